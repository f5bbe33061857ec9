//! Permission requests. A test makes the calls of a CLI's hook itself, for an agent that only sleeps.

use std::io::Write;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::Site;
use crate::sandbox::{assert_says, eventually};

impl Site {
    pub fn open_requests(&self) -> Vec<Value> {
        self.run("permission list t").json()["requests"].as_array().unwrap().clone()
    }

    pub fn settled_requests(&self) -> Vec<Value> {
        self.run("permission list t --all").json()["settled"].as_array().unwrap().clone()
    }

    /// Waits for a request to run `command`, and gives its id.
    #[track_caller]
    pub fn request_for(&self, command: &str) -> String {
        let find = || self.open_requests().into_iter().find(|request| request["command"] == command);
        eventually(&format!("a request for {command:?}"), || find().is_some());
        find().unwrap()["id"].as_str().unwrap().to_owned()
    }

    fn run_hook(&self, agent: &str, input: &Value) -> Child {
        let mut call = self.run("signal t").arg(agent);
        let mut hook = call.0.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        hook.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
        hook
    }

    pub fn ask_permission(&self, agent: &str, command: &str) -> Child {
        let arguments = json!({ "command": command });
        let input =
            json!({ "hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": arguments });
        self.run_hook(agent, &input)
    }
}

fn site_with(agents: &[&str]) -> Site {
    let site = Site::new();
    for agent in agents {
        site.start(agent, "subprocess", "exec sleep 120");
    }
    site
}

/// Null if it printed nothing.
fn printed_by(hook: Child) -> Value {
    let output = hook.wait_with_output().unwrap();
    assert!(output.status.success());
    serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()["hookSpecificOutput"].take()
}

pub fn decision_of(hook: Child) -> Value {
    printed_by(hook)["decision"].take()
}

#[test]
fn each_request_is_answered_once_and_the_answer_is_recorded() {
    let site = site_with(&["ann"]);
    let first = site.ask_permission("ann", "make install");
    let second = site.ask_permission("ann", "rm -r ~\n\u{1b}[2J");
    let first_id = site.request_for("make install");
    let second_id = site.request_for("rm -r ~\n\u{1b}[2J");
    assert_eq!(site.agent("ann")["state"], "needs_input");
    assert!(!site.run("permission list t").ok().contains('\u{1b}'));

    site.run("permission deny t --reason 'Not that'").arg(&second_id).env("USER", "pat").ok();
    let denial = decision_of(second);
    assert_eq!(denial["behavior"], "deny");
    assert_says(denial["message"].as_str().unwrap(), "Not that");
    assert_says(&site.run("permission allow t").arg(&second_id).refused(), "already been denied by pat");

    site.run("permission allow t").arg(format!(" {} ", first_id.to_uppercase())).ok();
    assert_eq!(decision_of(first), json!({ "behavior": "allow" }));
    assert_eq!(site.agent("ann")["state"], "working");
    assert_eq!(site.settled_requests().len(), 2);
    assert_says(&site.run("permission allow t ../always").refused(), "no permission request");
}

#[test]
fn an_answer_to_a_prompt_that_has_gone_does_not_reach_the_next_one_like_it() {
    let site = site_with(&["ann"]);
    let mut gone = site.ask_permission("ann", "make");
    let gone_id = site.request_for("make");
    gone.kill().unwrap();
    gone.wait().unwrap();
    assert!(site.open_requests().is_empty());

    let next = site.ask_permission("ann", "make");
    let next_id = site.request_for("make");
    assert_says(&site.run("permission allow t").arg(&gone_id).refused(), "withdrawn");

    site.run("permission deny t").arg(&next_id).ok();
    assert_eq!(decision_of(next)["behavior"], "deny");
}

#[test]
fn a_request_is_withdrawn_once_its_call_has_run() {
    let site = site_with(&["ann"]);
    let hooks = [site.ask_permission("ann", "make a"), site.ask_permission("ann", "make b")];
    site.request_for("make a");
    let other = site.request_for("make b");

    let ran = json!({ "hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": { "command": "make a" } });
    printed_by(site.run_hook("ann", &ran));
    site.run("permission allow t").arg(other).ok();
    assert_eq!(hooks.map(decision_of), [Value::Null, json!({ "behavior": "allow" })]);
}

#[test]
fn an_answer_for_always_settles_what_starts_so_now_and_later_until_it_is_forgotten() {
    let site = site_with(&["ann", "bob"]);
    let anns = site.ask_permission("ann", "cargo test");
    let bobs = site.ask_permission("bob", "cargo test -p api");
    let chained = site.ask_permission("bob", "cargo test; rm x");
    let id = site.request_for("cargo test");
    site.request_for("cargo test -p api");
    let chained_id = site.request_for("cargo test; rm x");

    assert_says(&site.run("permission allow t ffff --always make").refused(), "no permission request");
    for start in ["FOO=1", "make\nrm", "make | sh"] {
        assert_says(&site.run("permission allow t --always").arg(start).refused(), "plain words");
    }
    site.run("permission allow t --always ' cargo  test '").arg(&id).ok();
    for hook in [anns, bobs, site.ask_permission("ann", "cargo test --doc")] {
        assert_eq!(decision_of(hook)["behavior"], "allow");
    }
    assert_eq!(site.run("permission list t").json()["always"].as_array().unwrap().len(), 1);
    site.run("permission deny t").arg(&chained_id).ok();
    assert_eq!(decision_of(chained)["behavior"], "deny");

    site.run("permission forget t 'cargo test'").ok();
    let again = site.ask_permission("ann", "cargo test");
    site.run("permission deny t").arg(site.request_for("cargo test")).ok();
    assert_eq!(decision_of(again)["behavior"], "deny");
}

#[test]
fn no_agent_can_answer() {
    let site = site_with(&["ann"]);
    let hook = site.ask_permission("ann", "make");
    let id = site.request_for("make");

    for mark in ["CLAWTEAM_RUN", "CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE"] {
        for answer in [format!("allow t {id}"), format!("deny t {id}"), "allow t --always make".into()] {
            assert_says(&site.run("permission").args(&answer).env(mark, "1").refused(), "only a person");
        }
    }
    site.run("permission deny t").arg(site.request_for("make")).ok();
    assert_eq!(decision_of(hook)["behavior"], "deny");
}

#[test]
fn a_prompt_that_nobody_answers_in_time_is_left_to_the_cli() {
    let site = site_with(&["ann"]);
    site.run("config set permission_timeout 0").ok();
    assert_eq!(decision_of(site.ask_permission("ann", "make")), Value::Null);
    assert!(site.settled_requests().is_empty());

    site.run("config set permission_timeout 0.05").ok();
    assert_eq!(decision_of(site.ask_permission("ann", "make")), Value::Null);
    assert_eq!(site.settled_requests()[0]["settlement"]["outcome"], "withdrawn");
}

#[test]
fn after_a_compaction_an_agent_is_told_who_it_is_its_task_and_the_loop() {
    let site = site_with(&["ann"]);
    let task = site.task_held_by("ann");
    let started = |source| {
        printed_by(site.run_hook("ann", &json!({ "hook_event_name": "SessionStart", "source": source })))
    };

    assert_eq!(started("startup"), Value::Null);
    for source in ["compact", "resume"] {
        let context = started(source)["additionalContext"].as_str().unwrap().to_owned();
        for part in ["You are ann", &format!("You hold task {task}"), "clawteam next t"] {
            assert_says(&context, part);
        }
    }
}
