//! The programs that clawteam runs: git, tmux and the agent CLIs. Each is asked for its version.

use std::time::Duration;

use clawteam_transport::parallel_map;

use super::report::Report;
use crate::base::{Environment, text};
use crate::clis;
use crate::process::limited;

const TIME_TO_ANSWER: Duration = Duration::from_secs(15);
/// How many agent CLIs are named to someone who has none.
const CLIS_SUGGESTED: usize = 4;

/// A program that some part of clawteam needs.
struct Tool {
    program: &'static str,
    version_flag: &'static str,
    /// Major and minor.
    least_version: (u32, u32),
    without_it: &'static str,
}

const TOOLS: [Tool; 2] = [
    Tool {
        program: "git",
        version_flag: "--version",
        least_version: (2, 39),
        without_it: "agents get no worktrees",
    },
    Tool {
        program: "tmux",
        version_flag: "-V",
        least_version: (3, 0),
        without_it: "agents can run only with the subprocess backend",
    },
];

/// What came of asking a program for its version.
#[derive(PartialEq)]
enum VersionAnswer {
    NotOnPath,
    Failed(String),
    Said(String),
}

pub fn check(report: &mut Report, environment: &Environment) {
    for tool in &TOOLS {
        check_tool(report, environment, tool);
    }
    check_agent_clis(report, environment);
}

fn check_tool(report: &mut Report, environment: &Environment, tool: &Tool) {
    let program = tool.program;
    let (major, minor) = tool.least_version;
    let install = format!("install {program} {major}.{minor} or later");

    match ask_version(environment, program, tool.version_flag) {
        VersionAnswer::NotOnPath => {
            report.warning(program, format!("not on PATH, so {}", tool.without_it), install);
        }
        VersionAnswer::Failed(failure) => {
            report.problem(program, format!("does not run: {failure}"), install)
        }
        VersionAnswer::Said(line)
            if version_in(&line).is_some_and(|version| version < tool.least_version) =>
        {
            report.problem(program, format!("{line} is too old"), install);
        }
        VersionAnswer::Said(line) => report.ok(program, line),
    }
}

fn check_agent_clis(report: &mut Report, environment: &Environment) {
    let programs = clis::known_programs();
    // Those written for Node take a second each to start.
    let answers = parallel_map(&programs, |program| ask_version(environment, program, "--version"));

    if answers.iter().all(|answer| *answer == VersionAnswer::NotOnPath) {
        let suggested = programs[..CLIS_SUGGESTED].join(", ");
        let install = format!("install one of {suggested}, or give `spawn` a command of your own");
        report.warning("agent CLIs", "none is on PATH", install);
    }
    for (program, answer) in programs.into_iter().zip(answers) {
        match answer {
            VersionAnswer::NotOnPath => {}
            VersionAnswer::Failed(failure) => {
                report.warning(
                    program,
                    format!("`{program} --version` failed: {failure}"),
                    "install it again",
                );
            }
            VersionAnswer::Said(line) => report.ok(program, line),
        }
    }
}

fn ask_version(environment: &Environment, program: &str, flag: &str) -> VersionAnswer {
    let Some(path) = environment.find_program(program) else {
        return VersionAnswer::NotOnPath;
    };
    let mut command = environment.command(path);
    command.arg(flag).current_dir("/");

    let outcome = match limited::run(command, TIME_TO_ANSWER) {
        Ok(outcome) => outcome,
        Err(cause) => return VersionAnswer::Failed(cause.to_string()),
    };
    match outcome.failure {
        Some(failure) => VersionAnswer::Failed(text::one_line(&format!("{failure} {}", outcome.stderr), 200)),
        None => VersionAnswer::Said(text::one_line(outcome.stdout.lines().next().unwrap_or_default(), 60)),
    }
}

/// The first two numbers in `line`, as the major and the minor version.
fn version_in(line: &str) -> Option<(u32, u32)> {
    let runs_of_digits = line.split(|letter: char| !letter.is_ascii_digit());
    let mut numbers = runs_of_digits.filter_map(|digits| digits.parse().ok());
    let major = numbers.next()?;
    let minor = numbers.next()?;
    Some((major, minor))
}
