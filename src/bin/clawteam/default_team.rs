//! Reading a command line that leaves out TEAM, with the setting `default_team` in its place.
//!
//! A line is always tried as it was typed, so one that names its team costs nothing more. Only if that fails is it
//! read again, and only if its first word cannot be meant as a team. The parser says where TEAM goes, so this
//! serves every command that has an argument `team`.

use std::ffi::OsString;

use clap::{Arg, CommandFactory, FromArgMatches};
use clawteam::{Clawteam, Environment, Name, text};

use crate::commands::{Cli, GlobalOptions};

/// The arguments that name a member.
const MEMBER_ARGUMENTS: [&str; 3] = ["agent", "to", "from_agent"];
/// Other arguments, beside ids, as which a mistyped team would be refused.
const CHECKED_ARGUMENTS: [&str; 3] = ["host", "file", "dollars"];
/// A script whose variable is empty must not delete the default team.
const ALWAYS_NAMES_ITS_TEAM: &str = "clawteam team cleanup";

/// Gives the environment that a line's options make.
type EnvironmentOf = fn(&GlobalOptions) -> Environment;

/// The process's command line, read with the default team.
struct Reading {
    cli: Cli,
    clawteam: Clawteam,
    team: Name,
    /// The word that stood in TEAM's place, if any did.
    displaced: Option<Displaced>,
}

struct Displaced {
    word: String,
    /// The argument that it is in this reading.
    argument: String,
}

/// For a line that could not be parsed. `None` if the default team does not mend it, or would be a guess.
pub fn after_wrong_usage(environment_of: EnvironmentOf) -> Option<Cli> {
    let reading = Reading::new(environment_of)?;
    let Some(Displaced { word, argument }) = &reading.displaced else { return Some(reading.cli) };

    // As a subject, a message or a new member's name, a mistyped team would go unnoticed.
    let is_checked = argument.ends_with("id") || CHECKED_ARGUMENTS.contains(&argument.as_str());
    let is_several_words = word.split_whitespace().count() > 1;
    let is_safe = match argument.as_str() {
        // A sender need not be a member, so nothing later would refuse it.
        "from_agent" => reading.starts_with_member(),
        argument => is_checked || is_several_words || MEMBER_ARGUMENTS.contains(&argument),
    };
    is_safe.then_some(reading.cli)
}

/// For a line that was parsed, and failed since something was not found. If its TEAM is no team but a member of
/// the default one, as in `inbox send ann hello`, then it has done nothing and has one other meaning.
pub fn after_not_found(environment_of: EnvironmentOf) -> Option<Cli> {
    let reading = Reading::new(environment_of)?;
    reading.starts_with_member().then_some(reading.cli)
}

impl Reading {
    /// `None` if there is no such reading, or if the line's first word names a team.
    fn new(environment_of: EnvironmentOf) -> Option<Self> {
        let team: Name =
            Clawteam::open(Environment::current()).ok()?.settings().parsed("default_team").ok()??;
        let mut words: Vec<OsString> = std::env::args_os().collect();

        let mut parser = Cli::command().bin_name("clawteam");
        parser.build();
        let (command, end_of_name) = find_command(&parser, &words)?;
        if command.get_bin_name() == Some(ALWAYS_NAMES_ITS_TEAM) {
            return None;
        }
        let team_argument = command.get_arguments().find(|argument| argument.get_id() == "team")?;
        let team_word = match team_argument.get_long() {
            Some(flag) => format!("--{flag}={team}"),
            None => team.to_string(),
        };
        words.insert(end_of_name, team_word.into());

        let matches = Cli::command().try_get_matches_from(words).ok()?;
        let displaced = match command.get_positionals().nth(1) {
            // What follows `--` never stood in TEAM's place.
            Some(next) if team_argument.is_positional() && !next.is_last_set() => value_of(&matches, next),
            _ => None,
        };
        let cli = Cli::from_arg_matches(&matches).ok()?;

        let clawteam = Clawteam::open(environment_of(&cli.global)).ok()?;
        if let Some(Displaced { word, .. }) = &displaced {
            let teams = clawteam.team_names().ok()?;
            if teams.iter().chain([&team]).any(|name| text::same_word(name, word)) {
                return None;
            }
        }
        Some(Self { cli, clawteam, team, displaced })
    }

    fn starts_with_member(&self) -> bool {
        let Some(Displaced { word, argument }) = &self.displaced else { return false };
        let Ok(roster) = self.clawteam.team(&self.team).and_then(|team| team.roster()) else { return false };
        let is_member = roster.config.members.iter().any(|member| text::same_word(&member.name, word));
        is_member && MEMBER_ARGUMENTS.contains(&argument.as_str())
    }
}

/// The command that `words` name, and the index of the first word after its name.
fn find_command<'a>(parser: &'a clap::Command, words: &[OsString]) -> Option<(&'a clap::Command, usize)> {
    let mut command = parser;
    let mut index = 1;
    while command.has_subcommands() {
        let word = words.get(index)?.to_string_lossy();
        index += 1;
        match word.strip_prefix("--") {
            None => command = command.find_subcommand(word.as_ref())?,
            Some(flag) => {
                let option = command.get_arguments().find(|option| option.get_long() == Some(flag));
                if option.is_some_and(|option| option.get_action().takes_values()) {
                    index += 1;
                }
            }
        }
    }
    Some((command, index))
}

/// What was typed for `argument` of the innermost command.
fn value_of(mut matches: &clap::ArgMatches, argument: &Arg) -> Option<Displaced> {
    while let Some((_, inner)) = matches.subcommand() {
        matches = inner;
    }
    let word = matches.get_raw(argument.get_id().as_str())?.next()?;
    Some(Displaced { word: word.to_string_lossy().into_owned(), argument: argument.get_id().to_string() })
}
