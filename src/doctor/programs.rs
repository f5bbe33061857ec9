//! The programs that clawteam runs.

use std::time::Duration;

use clawteam_transport::side_by_side;

use super::Report;
use crate::hook::run_limited;
use crate::spawn::known_programs;
use crate::{Environment, text};

const TIME_TO_ANSWER: Duration = Duration::from_secs(15);

/// What a program says its version is, or how asking failed. `None` if it is not on `PATH`.
fn version(environment: &Environment, program: &str, flag: &str) -> Option<Result<String, String>> {
    let mut command = environment.command(environment.find_program(program)?);
    command.arg(flag).current_dir("/");
    Some(run_limited(command, TIME_TO_ANSWER).map_err(|cause| cause.to_string()).and_then(|run| {
        match run.failure {
            None => Ok(text::one_line(run.stdout.lines().next().unwrap_or_default(), 60)),
            Some(failure) => Err(text::one_line(&format!("{failure} {}", run.stderr), 200)),
        }
    }))
}

/// The first `major.minor` in `said`.
fn number(said: &str) -> Option<(u32, u32)> {
    let mut numbers =
        said.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    numbers.next().zip(numbers.next())
}

pub(super) fn check(report: &mut Report, environment: &Environment) {
    for (program, flag, least, lost) in [
        ("git", "--version", (2, 38), "agents get no worktrees"),
        ("tmux", "-V", (3, 0), "agents can run only with the subprocess backend"),
    ] {
        let install = format!("install {program} {}.{} or later", least.0, least.1);
        match version(environment, program, flag) {
            None => report.warning(program, format!("not on PATH, so {lost}"), install),
            Some(Err(failure)) => report.problem(program, format!("does not run: {failure}"), install),
            Some(Ok(said)) if number(&said).is_some_and(|number| number < least) => {
                report.problem(program, format!("{said} is too old"), install);
            }
            Some(Ok(said)) => report.ok(program, said),
        }
    }
    // Those written for Node take a second each to start.
    let versions = side_by_side(&known_programs(), |program| version(environment, program, "--version"));
    if versions.iter().all(Option::is_none) {
        let install = format!(
            "install one of {}, or give `spawn` a command of your own",
            known_programs()[..4].join(", ")
        );
        report.warning("agent CLIs", "none is on PATH", install);
    }
    for (program, version) in known_programs().into_iter().zip(versions) {
        match version {
            None => {}
            Some(Ok(said)) => report.ok(program, said),
            Some(Err(failure)) => {
                report.warning(
                    program,
                    format!("`{program} --version` failed: {failure}"),
                    "install it again",
                );
            }
        }
    }
}
