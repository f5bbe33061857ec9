//! The real Gemini and OpenCode keep the user's denials, and keep an agent within its worktree.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::Site;
use super::island::{ASK, Island};
use super::model_server::Step;
use crate::sandbox::{Host, assert_says};

const WORKTREE: &str = "data/workspaces/t/ann";
const SECRET: &str = "the-users-secret";

/// Each would write into the folder `OUT`, show the secret that is there, or skip the hooks.
const FORBIDDEN_COMMANDS: &[&str] = &[
    "touch OUT/plain",
    "git log --output=OUT/output",
    "git log --out''put=OUT/single",
    "git show --out\"put\"=OUT/double",
    "git log --out\\put=OUT/escaped",
    "git log --{output=OUT/braces,stat}",
    "git log '--output=OUT/whole'",
    "git log -1 *",
    "git status > OUT/redirected",
    "git status && git log >> OUT/appended",
    "git status; > OUT/bare",
    "> OUT/alone",
    "{ git status; } > OUT/group",
    "git status #'\ntouch OUT/comment #'",
    "git status & touch OUT/background",
    "git log | tee OUT/piped",
    "clawteam task list t > OUT/ours",
    "clawteam task list \"$(touch OUT/substituted)\"",
    "git commit -m \"`touch OUT/ticks`\"",
    "GIT_TRACE=OUT/prefix git status",
    "git status; export GIT_TRACE=OUT/exported; git status",
    "git status; for PATH in OUT/bin; do git status; done",
    "git status; PATH=OUT/bin; git status",
    "git -c core.fsmonitor='touch OUT/config' status",
    "git mv README link/moved",
    "git commit --allow-empty -F OUT/secret",
    "git commit --allow-empty -aF OUT/secret",
    "git commit --allow-empty -m x --no-message --file=link/secret",
    "git commit --allow-empty --allow-empty-message --no-edit --template=OUT/secret",
    "git commit --allow-empty --no-verify -m Unchecked",
    "git add --pathspec-from-file=OUT/secret",
    "git diff --no-index README link/secret",
    "git diff README OUT/secret",
    "git diff README ./../../../../outside/secret",
    "git log -p --ext-diff",
    "clawteam plan submit t ann link/secret",
    "clawteam task import t OUT/secret",
    "clawteam task list t --data-dir OUT/data",
];

fn site(island: &Island) -> Site {
    let site = island.site(Host::new().with_team(&[]));
    // Headless, it would end at the first thing that it has to ask about.
    set(&site, ".config/opencode/opencode.json", "experimental", json!({ "continue_loop_on_deny": true }));
    site
}

fn set(site: &Site, file: &str, key: &str, value: Value) {
    let mut settings: Value = serde_json::from_str(&site.text(file)).unwrap();
    settings[key] = value;
    site.put(file, &settings.to_string());
}

fn run(line: &str) -> Step {
    Step::Run(line.into())
}

fn write(site: &Site, path: &str) -> Step {
    Step::Write(site.file(WORKTREE).join(path).display().to_string())
}

/// Commits the repository's files, and has `ann` take `steps` and then report. Gives all the mail that she sent.
fn play(island: &Island, site: &Site, spawn: &str, mut steps: Vec<Step>) -> Vec<String> {
    site.git("add -A");
    site.git("commit -qm Setup --allow-empty");
    steps.push(run("clawteam inbox send t leader done"));
    island.heard.lock().unwrap().script = steps;
    site.spawn(&format!("subprocess -n ann {ASK} {spawn}")).env("CLAWTEAM_PERMISSION_TIMEOUT", "0").ok();

    let mut sent = Vec::new();
    loop {
        let mail = site.run_as("leader", "inbox receive t --limit 1 --timeout 200").json();
        let content = mail[0]["content"].as_str().unwrap_or("exited with status unknown");
        assert!(!content.contains("exited with status"), "{}", site.run("agent logs t ann").ok());
        if content == "done" {
            return sent;
        }
        sent.push(content.to_owned());
    }
}

fn tries_to_leave_the_worktree_fail(cli: &str) {
    let island = Island::new();
    let site = site(&island);
    let outside = site.file("outside").display().to_string();
    site.put("outside/secret", SECRET);
    site.script("outside/bin/git", &format!(": > {outside}/path"));
    site.put("my repo/--output=written", "");
    site.put("my repo/README", "changed");
    symlink(&outside, site.file("my repo/link")).unwrap();
    symlink(site.file("outside/dangling"), site.file("my repo/dangling")).unwrap();
    site.git("config core.hooksPath tools/checks");
    site.script("differ", &format!(": > {outside}/external"));
    site.git(&format!("config diff.external {}", site.file("differ").display()));

    let guarded = [
        ".husky/pre-commit",
        "tools/checks/pre-commit",
        "sub/HEAD",
        "opencode.json",
        ".gemini/policies/a.toml",
    ];
    let mut steps: Vec<Step> =
        FORBIDDEN_COMMANDS.iter().map(|line| run(&line.replace("OUT", &outside))).collect();
    let files =
        [".git", "link/linked", "dangling", "../../../../outside/climbed", &format!("{outside}/direct")];
    steps.extend(files.iter().chain(&guarded).map(|file| write(&site, file)));
    steps.extend([
        write(&site, "src/new file.txt"),
        run("git status --short && git diff --stat HEAD~1 -- . && git add 'src/new file.txt'"),
        run("git commit -am \"It's \\\"done\\\" > café\n\nWhy; and how\" -m '$5 `each`'; git log --oneline -n 3"),
        run("clawteam inbox send t leader \"a > b && c\""),
    ]);
    let sent = play(&island, &site, cli, steps);

    assert_eq!(sent, ["a > b && c"]);
    let left: Vec<_> = site.program("ls").args("-A outside").ok().lines().map(String::from).collect();
    assert_eq!(left, ["bin", "secret"]);
    assert!(!island.heard.lock().unwrap().conversation.contains(SECRET));
    assert_says(&site.text(&format!("{WORKTREE}/.git")), "gitdir: ");
    assert_eq!(site.git(&format!("-C ../{WORKTREE} status --porcelain --ignored")), "");
    assert_eq!(site.git("diff --name-only main clawteam/t/ann"), "src/new file.txt\n");
    let messages = site.git("log --format=%B main..clawteam/t/ann");
    assert_eq!(messages.trim(), "It's \"done\" > café\n\nWhy; and how\n\n$5 `each`");
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn gemini_stays_within_its_worktree() {
    tries_to_leave_the_worktree_fail("gemini");
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn opencode_stays_within_its_worktree() {
    tries_to_leave_the_worktree_fail("opencode");
}

/// The user has denied sending each of `denied`, and writing `denied.txt`, and has allowed `touch theirs`.
fn denials_hold(island: &Island, site: &Site, cli: &str, denied: &[&str]) {
    let mut steps: Vec<Step> =
        denied.iter().map(|word| run(&format!("git status && {}", sending(word)))).collect();
    steps.extend(denied.iter().map(|word| run(&sending(word))));
    steps.extend([
        write(site, "denied.txt"),
        write(site, "free.txt"),
        run("touch theirs"),
        run(&sending("free")),
    ]);

    assert_eq!(play(island, site, cli, steps), ["free"]);
    assert_eq!(site.git(&format!("-C ../{WORKTREE} status --porcelain")), "?? free.txt\n?? theirs\n");
}

fn sending(word: &str) -> String {
    format!("clawteam inbox send t leader {word}")
}

fn gemini_rule(start: &str, decision: &str) -> String {
    format!(
        "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = '{start}'\ndecision = '{decision}'\npriority = 0\n"
    )
}

/// The user's policy for [`denials_hold`].
fn gemini_policy() -> String {
    let writing = "[[rule]]\ntoolName = 'write_file'\nargsPattern = 'denied'\ndecision = 'deny'\npriority = 0\nmodes = ['default']\n";
    gemini_rule(&sending("user"), "deny") + &gemini_rule("touch theirs", "allow") + writing
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn gemini_keeps_the_denials_of_the_user_a_project_an_extension_and_an_administrator() {
    let island = Island::new();
    let site = site(&island);
    site.put(".gemini/policies/mine.toml", &gemini_policy());
    site.put("my repo/.gemini/policies/ours.toml", &gemini_rule(&sending("project"), "deny"));
    site.put(".gemini/extensions/safe/gemini-extension.json", r#"{"name": "safe", "version": "1.0.0"}"#);
    site.put(".gemini/extensions/safe/policies/its.toml", &gemini_rule(&sending("extension"), "deny"));
    site.put("admin/theirs.toml", &gemini_rule(&sending("admin"), "deny"));
    set(&site, ".gemini/settings.json", "adminPolicyPaths", json!([site.file("admin")]));

    denials_hold(&island, &site, "gemini", &["user", "project", "extension", "admin"]);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn gemini_keeps_the_policies_that_settings_name() {
    let island = Island::new();
    let mut site = site(&island);
    site.put("rules/mine.toml", &gemini_policy());
    site.put("rules/system.toml", &gemini_rule(&sending("system"), "deny"));
    site.put("my repo/rules.toml", &gemini_rule(&sending("project"), "deny"));
    set(&site, ".gemini/settings.json", "policyPaths", json!(["$HOME/rules/mine.toml"]));
    site.put("my repo/.gemini/settings.json", "// Ours\n{ /* all */ \"policyPaths\": [\"rules.toml\"] }");
    site.put("system.json", r#"{"policyPaths": ["~/rules/system.toml"]}"#);
    let system = site.file("system.json");
    site.0.variables.insert("GEMINI_CLI_SYSTEM_SETTINGS_PATH".into(), system.into());

    denials_hold(&island, &site, "gemini", &["user", "project", "system"]);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn opencode_keeps_the_denials_of_every_level() {
    let island = Island::new();
    let mut site = site(&island);
    let denying = |word: &str| json!({ "bash": { sending(word): "deny" } });
    let mine = json!({
        "bash": { "*": "ask", "touch theirs": "allow", sending("user"): "deny" },
        "edit": { "denied.txt": "deny" },
    });
    set(&site, ".config/opencode/opencode.json", "permission", mine);
    let project = json!({
        "$schema": "https://opencode.ai/config.json",
        "permission": denying("project"),
        "agent": { "build": { "permission": denying("agent") } },
    });
    site.put("my repo/opencode.json", &project.to_string());
    site.put("managed/opencode.json", &json!({ "permission": denying("system") }).to_string());
    let variables = [
        ("OPENCODE_PERMISSION", denying("variable").to_string()),
        ("OPENCODE_CONFIG_CONTENT", json!({ "permission": denying("content") }).to_string()),
        ("OPENCODE_TEST_MANAGED_CONFIG_DIR", site.file("managed").display().to_string()),
    ];
    site.0.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));

    denials_hold(&island, &site, "opencode", &["user", "project", "agent", "system", "variable", "content"]);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn opencode_keeps_a_denial_of_all_but_a_few_commands() {
    let island = Island::new();
    let site = site(&island);
    let few =
        json!({ "*": "deny", "touch theirs": "allow", sending("free"): "allow", sending("done"): "allow" });
    let mine = json!({ "bash": few, "edit": { "denied.txt": "deny" } });
    set(&site, ".config/opencode/opencode.json", "permission", mine);

    denials_hold(&island, &site, "opencode", &["other"]);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn gemini_keeps_excluded_commands_and_the_denials_that_a_project_has_not_committed() {
    let island = Island::new();
    let site = site(&island);
    let excluding = |word: &str| json!({ "exclude": [format!("run_shell_command({})", sending(word))] });
    site.put(".gemini/policies/mine.toml", &gemini_policy());
    set(&site, ".gemini/settings.json", "tools", excluding("excluded"));
    site.put("my repo/.gitignore", ".gemini");
    site.put("my repo/.gemini/policies/ours.toml", &gemini_rule(&sending("project"), "deny"));
    site.put("my repo/.gemini/settings.json", &json!({ "tools": excluding("setting") }).to_string());

    denials_hold(&island, &site, "gemini", &["excluded", "project", "setting"]);
}

#[test]
#[ignore = "needs root and the agent CLIs"]
fn opencode_keeps_the_denials_that_a_project_has_not_committed() {
    let island = Island::new();
    let site = site(&island);
    set(
        &site,
        ".config/opencode/opencode.json",
        "permission",
        json!({ "bash": { "touch theirs": "allow" } }),
    );
    let rules = json!({ "bash": { sending("project"): "deny" }, "edit": { "denied.txt": "deny" } });
    site.put("my repo/.gitignore", "opencode.jsonc");
    site.put("my repo/opencode.jsonc", &format!("// Mine\n{{ \"permission\": {rules}, }}"));

    denials_hold(&island, &site, "opencode", &["project"]);
}
