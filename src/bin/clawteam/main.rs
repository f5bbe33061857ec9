//! The `clawteam` program.

mod commands;

fn main() -> std::process::ExitCode {
    commands::main()
}
