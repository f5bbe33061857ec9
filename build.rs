//! Links the release binary statically on GNU/Linux, since loading shared libraries is a quarter
//! of a command's time. `CLAWTEAM_LINK=dynamic` turns this off.
//!
//! The usual `+crt-static` flag cannot be set by a package, and so would not reach `cargo install`.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

const ARCHIVES: [&str; 3] = ["libc.a", "libgcc_eh.a", "libgcc.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs\ncargo::rerun-if-env-changed=CLAWTEAM_LINK");
    let variable = |name| env::var(name).unwrap_or_default();
    let wanted = variable("PROFILE") == "release"
        && variable("CLAWTEAM_LINK") != "dynamic"
        && variable("TARGET") == variable("HOST")
        && variable("TARGET").ends_with("-linux-gnu")
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    // Before glibc 2.34, threads were a library of their own, which does not link well statically.
    if !wanted || locate("libpthread.so").is_some() || locate("rcrt1.o").is_none() {
        return Ok(());
    }
    // Some distributions ship the archives in a package of their own.
    let (Some(c), Some(math)) =
        (ARCHIVES.map(locate).into_iter().collect::<Option<Vec<_>>>(), locate("libm.a"))
    else {
        return Ok(());
    };
    // The linker takes the first match on its path, so these scripts hide the shared libraries.
    let dir = PathBuf::from(variable("OUT_DIR"));
    for (name, archives) in [("libc.a", c.join(" ")), ("libgcc_s.a", c.join(" ")), ("libm.a", math)] {
        fs::write(dir.join(name), format!("GROUP({archives})"))?;
    }
    println!("cargo::rustc-link-arg-bins=-L{}\ncargo::rustc-link-arg-bins=-static-pie", dir.display());
    Ok(())
}

/// The quoted path of one of the C compiler's files.
fn locate(name: &str) -> Option<String> {
    let printed = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?.stdout;
    String::from_utf8(printed)
        .ok()
        .filter(|path| path.starts_with('/'))
        .map(|path| format!("\"{}\"", path.trim()))
}
