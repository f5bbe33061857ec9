//! Starting a program in the background, with no terminal.

use std::ffi::OsStr;
use std::thread;

use clawteam_transport::detach;

use crate::base::{Environment, Error, Result};

/// Starts `command`, a program and its arguments, in a session of its own.
pub fn start(environment: &Environment, command: &[&OsStr]) -> Result<()> {
    let program = command[0];
    let mut process = environment.command(program);
    process.args(&command[1..]).current_dir("/");
    let mut child = detach(&mut process)
        .spawn()
        .map_err(|cause| Error::io(format!("run {}", program.display()), cause))?;

    // A caller that lives on must not gather zombies. It cannot join this thread, since the child is
    // meant to outlive it. The thread holds nothing but the child, and ends when that does.
    thread::spawn(move || child.wait());
    Ok(())
}
