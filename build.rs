//! Links the release binary on GNU/Linux so that it starts quickly: statically, since loading shared
//! libraries is a quarter of a command's time, and with the code that most commands run kept
//! together, so that fewer pages are mapped. `CLAWTEAM_LINK=dynamic` turns both off.
//!
//! The usual `+crt-static` flag cannot be set by a package, and so would not reach `cargo install`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const ARCHIVES: [&str; 3] = ["libc.a", "libgcc_eh.a", "libgcc.a"];
const HOT_CODE: &str = include_str!("link/hot-code.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs\ncargo::rerun-if-env-changed=CLAWTEAM_LINK");
    let wanted = variable("PROFILE") == "release"
        && variable("CLAWTEAM_LINK") != "dynamic"
        && variable("TARGET") == variable("HOST")
        && variable("TARGET").ends_with("-linux-gnu")
        && variable("RUSTC_LINKER").is_empty();
    if !wanted {
        return Ok(());
    }
    let dir = PathBuf::from(variable("OUT_DIR"));
    gather_hot_code(&dir)?;
    link_statically(&dir)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn gather_hot_code(dir: &Path) -> io::Result<()> {
    // Here Rust brings its own linker, unless flags choose another. Not all of those know `INSERT`.
    if variable("TARGET") != "x86_64-unknown-linux-gnu"
        || variable("CARGO_ENCODED_RUSTFLAGS").contains("link")
    {
        return Ok(());
    }
    let sections: String =
        HOT_CODE.lines().map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = dir.join("hot-code.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}

fn link_statically(dir: &Path) -> io::Result<()> {
    // Before glibc 2.34, threads were a library of their own, which does not link well statically.
    if variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
        || locate("libpthread.so").is_some()
        || locate("rcrt1.o").is_none()
    {
        return Ok(());
    }
    // Some distributions ship the archives in a package of their own.
    let (Some(c), Some(math)) =
        (ARCHIVES.map(locate).into_iter().collect::<Option<Vec<_>>>(), locate("libm.a"))
    else {
        return Ok(());
    };
    // The linker takes the first match on its path, so these scripts hide the shared libraries.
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
