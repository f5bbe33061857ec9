use std::collections::BTreeMap;

use clawteam::skill::FILES;

use super::Site;
use crate::sandbox::{Host, assert_says, strings};

/// The commands in a text's code blocks and code spans, in order.
fn commands_in(text: &str) -> Vec<&str> {
    let pieces =
        text.lines().flat_map(|line| line.split('`').skip(usize::from(line.contains('`'))).step_by(2));
    pieces.filter_map(|piece| piece.strip_prefix("clawteam ")).collect()
}

/// `command` with each word in capitals replaced.
fn filled(command: &str, values: &BTreeMap<&str, String>) -> String {
    let fill = |word: &str| values.get(word.trim_matches('"')).cloned().unwrap_or(word.to_owned());
    command.split(' ').map(fill).collect::<Vec<_>>().join(" ")
}

fn site_with_claude(host: Host) -> Site {
    let mut site = Site::on(host);
    site.script("bin/claude", r#"echo "${@: -1}" > ~/prompt-$CLAWTEAM_AGENT_NAME; exec sleep 60"#);
    site.0.variables.insert("CLAWTEAM_DEFAULT_BACKEND".into(), "subprocess".into());
    site
}

fn values<const N: usize>(more: [(&'static str, String); N]) -> BTreeMap<&'static str, String> {
    [("TEAM", "t"), ("AGENT", "ann"), ("CHECK_COMMAND", "true")]
        .map(|(word, value)| (word, value.into()))
        .into_iter()
        .chain(more)
        .collect()
}

fn page(name: &str) -> Vec<&'static str> {
    commands_in(FILES.iter().find(|(file, _)| file.ends_with(name)).unwrap().1)
}

#[test]
fn every_command_that_the_skill_shows_a_leader_works() {
    let (site, mut values) = (site_with_claude(Host::new()), values([]));
    for command in page("lead.md") {
        if command.starts_with("task wait") {
            for task in strings(&site.run("task list t").json(), "id") {
                site.run_as("ann", &format!("task update t {task} --status completed")).ok();
            }
        }
        let answer = site.in_repo(site.run("--json").args(&filled(command, &values))).ok();
        let answer: serde_json::Value = serde_json::from_str(&answer).unwrap_or_default();
        values.extend(answer["id"].as_str().map(|id| ("TASK_ID", id.to_owned())));
    }
    assert!(!site.data("teams/t").exists());
}

#[test]
fn every_command_that_the_skill_shows_a_worker_or_for_recovery_works() {
    let site = site_with_claude(Host::new().with_team(&[]));
    site.spawn("-n ann").ok();
    let question = site.run_as("leader", "inbox send t ann Which?").json()["id"].as_str().unwrap().to_owned();
    let values = values([("TASK_ID", site.task("Work")), ("MESSAGE_ID", question)]);
    let answering = r#"--exec 'clawteam inbox send t ann Postgres --reply-to $CLAWTEAM_MSG_ID'"#
        .replace("clawteam", crate::sandbox::PROGRAM);
    let _answerers =
        ["leader", "human"].map(|name| site.run_as(name, "inbox watch t").args(&answering).start());
    let commands = ["SKILL.md", "work.md", "recovery.md"].map(page).concat();
    assert!(commands.len() > 15);
    for command in commands {
        if command.starts_with("task reopen") {
            site.run_as("ann", &filled("task update TEAM TASK_ID --status completed", &values)).ok();
        }
        site.in_repo(site.run_as("ann", &filled(command, &values))).ok();
    }
}

#[test]
fn every_command_that_the_skill_shows_for_several_hosts_works() {
    let (home, away) = (site_with_claude(Host::new().with_team(&[])), site_with_claude(Host::new()));
    away.git(&format!("pull -q --rebase '{}' main", home.file("my repo").display()));
    let mut values = values([("REMOTE_USER", "bea".into()), ("REMOTE_AGENT", "dee".into())]);
    for command in page("hosts.md") {
        let sites = match command {
            _ if command.starts_with("config") => vec![&home, &away],
            _ if command.contains("--agent-name") => vec![&away],
            _ => vec![&home],
        };
        if command.starts_with("workspace") {
            let task = away.task_held_by("dee");
            away.put("data/workspaces/t/dee/dee.txt", "hers");
            away.run_as("dee", &format!("task update t {task} --status completed")).ok();
        }
        for site in sites {
            let answer = site.in_repo(site.run(&filled(command, &values))).json();
            values.extend(answer["code"].as_str().map(|code| ("CODE", code.to_owned())));
        }
    }
    assert_eq!(home.git("show main:dee.txt"), "hers");
}

#[test]
fn every_command_in_the_prompts_works() {
    let site = site_with_claude(Host::new().with_team(&[]));
    for agent in ["leader", "ann"] {
        site.spawn("--no-workspace -n").arg(agent).ok();
        let prompt = site.text_with(&format!("prompt-{agent}"), "## Protocol");
        assert!(prompt.len() < 700 && commands_in(&prompt).len() >= 2, "{prompt}");
        site.run("inbox send t").arg(agent).arg("hello").ok();
        for command in commands_in(&prompt) {
            site.in_repo(site.run_as(agent, &filled(command, &values([("AGENT", "bob".into())])))).ok();
        }
    }
}

#[test]
fn the_skill_is_installed_where_the_clis_look_and_can_join_a_prompt() {
    let site = site_with_claude(Host::new());
    site.put(".claude/skills/clawteam/SKILL.md", "my own");
    site.run("skill install").ok();
    for (folder, (file, content)) in
        [".claude", ".agents"].iter().flat_map(|folder| FILES.map(|file| (folder, file)))
    {
        assert_eq!(site.text(&format!("{folder}/skills/clawteam/{file}")), content);
    }
    assert_eq!(site.text(".claude/skills/clawteam/SKILL.md.old"), "my own");
    site.put(".agents/skills/style/SKILL.md", "\u{feff}Use tabs.\r\nAlways.");
    site.spawn("-n ann --skill style").ok();
    assert_says(&site.text_with("prompt-ann", "## Protocol"), ":\nUse tabs.\nAlways.");
}

#[test]
fn every_command_that_the_skill_shows_for_a_plan_works() {
    let site = site_with_claude(Host::new());
    site.script(
        "bin/claude",
        r#"id=$(clawteam next t | sed -n '1s/^Task \([^ ]*\).*/\1/p'); touch "$id"; clawteam task update t "$id" -s completed"#,
    );
    let text = FILES.iter().find(|(file, _)| file.ends_with("plan.md")).unwrap().1;
    site.put("plan.toml", text.split("```").nth(1).unwrap().trim_start_matches("toml"));

    for command in page("plan.md") {
        site.in_repo(site.run(&filled(command, &values([("PLAN_FILE", "../plan.toml".into())])))).ok();
    }

    assert_eq!(site.git("show --first-parent --format= --name-only main").lines().count(), 2);
    site.run("team cleanup t --force").ok();
}
