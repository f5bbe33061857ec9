//! The command line that each CLI gets, seen by stand-ins that only record it.

use super::Site;
use crate::sandbox::assert_says;

impl Site {
    /// The arguments that `cli` gets as `ann`, with `PROMPT`, `HOOK` and `DIR` for those.
    fn arguments_of(&self, cli: &str, spawn: &str) -> String {
        self.script(
            &format!("bin/{cli}"),
            r#"for one; do printf '%s\0' "$one"; done > ~/part; mv ~/part ~/arguments"#,
        );
        let _ = std::fs::remove_file(self.file("arguments"));
        self.spawn(&format!("subprocess -n ann --replace --task Go {spawn}")).ok();
        let all =
            self.text_with("arguments", "\0").replace(self.data("workspaces/t/ann").to_str().unwrap(), "DIR");
        let words = all.split_terminator('\0').map(|word| match word {
            _ if word.starts_with("You are") => "PROMPT",
            _ if word.starts_with("hooks.") => "HOOK",
            _ => word,
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn each_cli_gets_its_prompt_and_its_bypass_in_its_own_way() {
    let site = Site::new();
    for (cli, wanted) in [
        (
            "codex",
            "exec -c allow_login_shell=false --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox \
             -c HOOK -c HOOK -c HOOK PROMPT",
        ),
        ("opencode", "run --auto PROMPT"),
        ("kimi", "-p PROMPT"),
        ("qwen", "--yolo -p PROMPT"),
        ("openclaw", "agent exec --timeout 0 --cwd DIR PROMPT"),
        ("pi", "-p PROMPT"),
        ("other", "-p PROMPT"),
    ] {
        assert_eq!(site.arguments_of(cli, &format!("--skip-permissions -- {cli}")), wanted);
    }
    assert_eq!(site.arguments_of("qwen", "-- 'qwen --model x -p'"), "--model x -p PROMPT");
    assert_eq!(site.arguments_of("nanobot", "-- nanobot -w /own"), "agent -w /own --session ann -m PROMPT");
    for given in ["agent", "agent exec"] {
        let arguments =
            site.arguments_of("openclaw", &format!("--skip-permissions -- openclaw {given} --json"));
        assert_eq!(arguments, "agent exec --json --timeout 0 --cwd DIR PROMPT");
    }
}

#[test]
fn by_default_only_commits_mail_and_tasks_are_allowed() {
    let site = Site::new();
    site.run("config set allow 'make check, npm test'").ok();
    let given = site.arguments_of("claude", "--allow 'cargo  test *' -- claude");
    for allowed in
        ["git commit -m", "clawteam next", "clawteam inbox send", "make check", "npm test", "cargo test"]
    {
        assert_says(&given, &format!("Bash({allowed} *)"));
    }
    let rules: Vec<_> = given.split("Bash(").skip(1).map(|rule| rule.split_once(" *)").unwrap().0).collect();
    for command in [
        "spawn",
        "launch",
        "hook add",
        "inbox watch",
        "runtime watch",
        "workspace merge",
        "config set",
        "profile test",
    ] {
        assert!(!rules.iter().any(|rule| format!("clawteam {command}").starts_with(rule)), "{command}");
    }
    assert!(!given.contains("dangerously"));
    assert_eq!(site.git("-C ../data/workspaces/t/ann status --porcelain --ignored"), "");
}

#[test]
fn the_bypass_that_the_python_tool_saves_unasked_is_not_obeyed() {
    let site = Site::new();
    site.put(".clawteam/config.json", r#"{"workspace": "auto", "skip_permissions": true}"#);
    site.run("config set timezone UTC").ok();
    assert_eq!(site.arguments_of("qwen", "-- qwen"), "-p PROMPT");
    assert_says(&site.spawn("subprocess qwen -n bob").ok(), "config set skip_permissions true");
    site.run("config set skip_permissions true").ok();
    assert_eq!(site.arguments_of("qwen", "-- qwen"), "--yolo -p PROMPT");
    assert_eq!(site.arguments_of("qwen", "--no-skip-permissions -- qwen"), "-p PROMPT");
}

#[test]
#[ignore = "needs root"]
fn root_is_told_that_claude_code_refuses_the_bypass() {
    let site = Site::new();
    site.script("bin/claude", "true");
    assert_says(
        &site.spawn("subprocess claude --skip-permissions").refused(),
        "refuses to skip permissions as root",
    );
}

#[test]
fn resume_continues_the_agents_own_conversation_or_the_one_it_saved() {
    let site = Site::new();
    let first = site.arguments_of("claude", "--resume -- claude");
    let id = first.split_once("--session-id ").unwrap().1.split(' ').next().unwrap();
    site.spawn("subprocess claude -n bob").ok();
    site.await_state("bob", "exited");
    assert_says(&site.arguments_of("claude", "--resume -- claude"), &format!("--resume {id} -- PROMPT"));
    site.run_as("ann", "session save t --session-id saved").ok();
    assert_says(&site.arguments_of("claude", "--resume -- claude"), "--resume saved -- PROMPT");
}
