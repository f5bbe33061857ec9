//! Telling a shared server from the other processes that an agent leaves behind.
//!
//! Programs such as tmux, ssh-agent and gpg-agent start their server on first use, and everyone after that
//! uses the same one. It inherits the variables of whoever came first, and hands them on to all that it
//! starts, so those say nothing of whose it is.

use rustix::process::Pid;

/// Whether `process` has let go of its output and listens on a Unix socket, as such a server does.
#[cfg(target_os = "linux")]
pub fn is_shared_server(process: Pid) -> bool {
    use std::fs;
    use std::path::Path;

    /// In `/proc/net/unix`, the flags of a socket that accepts connections.
    const LISTENING: &str = "00010000";

    let output = fs::read_link(format!("/proc/{process}/fd/1"));
    if output.is_ok_and(|output| output != Path::new("/dev/null")) {
        return false;
    }

    let descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    let open: Vec<_> = descriptors.filter_map(|descriptor| fs::read_link(descriptor.path()).ok()).collect();
    let sockets = fs::read(format!("/proc/{process}/net/unix")).unwrap_or_default();
    String::from_utf8_lossy(&sockets).lines().any(|line| {
        let fields: Vec<_> = line.split_whitespace().collect();
        let [_, _, _, LISTENING, _, _, inode, ..] = fields[..] else { return false };
        open.contains(&format!("socket:[{inode}]").into())
    })
}

/// Whether `process` is one of the well-known servers, since this system does not list its sockets.
#[cfg(not(target_os = "linux"))]
pub fn is_shared_server(process: Pid) -> bool {
    const SERVERS: [&str; 7] = ["tmux", "screen", "zellij", "ssh", "ssh-agent", "gpg-agent", "watchman"];

    let mut ps = std::process::Command::new("/bin/ps");
    let Ok(listed) = ps.args(["-o", "ucomm=", "-p", &process.to_string()]).output() else { return false };
    SERVERS.contains(&String::from_utf8_lossy(&listed.stdout).trim())
}
