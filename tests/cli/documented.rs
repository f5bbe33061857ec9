//! The program has each command and flag that its documents name.

use std::collections::HashMap;
use std::path::Path;

use crate::sandbox::{Host, assert_says};

const MIGRATION: &str = include_str!("../../docs/migration.md");

/// What the program answers when asked for help, asked only once for each command.
struct Help(Host, HashMap<String, String>);

impl Help {
    fn of(&mut self, words: &str) -> &str {
        self.1.entry(words.to_owned()).or_insert_with(|| {
            // Twice, since a flag may take the first for its value.
            let output = self.0.run(&format!("{words} --help --help")).output();
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        })
    }

    /// What is wrong with a command line, if anything is.
    fn fault(&mut self, line: &str) -> Option<String> {
        let mut words = shlex::split(line).unwrap_or_else(|| line.split(' ').map(String::from).collect());
        words.truncate(
            words
                .iter()
                .position(|word| ["--", "|", "||", "&&", ";", "&"].contains(&&**word))
                .unwrap_or(words.len()),
        );
        let (mut command, mut has_begun) = (String::new(), false);
        for (at, word) in words.iter().enumerate() {
            let is_value = at > 0 && ["--data-dir", "--transport"].contains(&&*words[at - 1]);
            let is_plain = word.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
            if let Some(flag) = word
                .split('=')
                .next()
                .filter(|flag| flag.starts_with('-') && flag.contains(char::is_alphabetic))
            {
                let is_listed = self.of(&command).split([' ', ',', '\n', ']']).any(|listed| listed == flag);
                let is_alias = |help: &mut Self| {
                    !help.of(&format!("{command} {flag}")).contains("unexpected argument")
                        && help.of(&format!("{command} --no-such-flag")).contains("unexpected argument")
                };
                if !flag.contains(' ') && !is_listed && !is_alias(self) {
                    return Some(format!("{line}: no flag {flag}"));
                }
            } else if !is_value && !has_begun && is_plain && self.of(&command).contains("Commands:") {
                command = format!("{command} {word}");
                if self.of(&command).contains("unrecognized subcommand") {
                    return Some(format!("{line}: no command{command}"));
                }
            } else {
                has_begun |= !is_value;
            }
        }
        None
    }
}

/// The lines of the first block of code after `heading`.
fn block(heading: &str) -> Vec<&'static str> {
    let section = MIGRATION.split_once(heading).unwrap().1;
    section.split("```").nth(1).unwrap().lines().skip(1).collect()
}

#[test]
fn every_command_and_flag_that_is_said_to_carry_over_does() {
    let (lines, mut help) = (block("## Commands that carry over"), Help(Host::new(), HashMap::new()));
    assert!(lines.len() > 70);
    let faults: Vec<_> = lines.iter().filter_map(|line| help.fault(&line.replace('/', " "))).collect();
    assert_eq!(faults, [""; 0]);
    assert!(help.fault("cost show TEAM --agnet").is_some() && help.fault("cost list").is_some());
}

#[test]
fn every_command_line_in_the_documents_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut paths, mut help) = (
        ["README.md", "docs", "skills", "templates"].map(|name| root.join(name)).to_vec(),
        Help(Host::new(), HashMap::new()),
    );
    let (mut faults, mut seen) = (Vec::new(), 0);
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        let in_blocks = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let quoted = text.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
        for line in in_blocks
            .chain(quoted)
            .filter_map(|line| line.trim_start_matches(['$', ' ']).strip_prefix("clawteam "))
        {
            seen += 1;
            faults.extend(help.fault(line).map(|fault| format!("{}: {fault}", path.display())));
        }
    }
    assert!(seen > 50);
    assert_eq!(faults, [""; 0]);
}

#[test]
fn a_command_that_is_not_provided_says_so_and_where_to_read_on() {
    let host = Host::new();
    for line in block("## Commands that are not provided") {
        let said = host.run(line.split("  ").next().unwrap()).args("anything --flag").refused();
        assert_says(&said, "not provided");
        assert_says(&said, "migration.md");
    }
    assert_says(&host.run("hook add -e TeamLaunch -a python -c my.module").refused(), "migration.md");
}
