//! Teams, settings and identity.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{Host, assert_says, strings};

#[test]
fn members_added_at_once_are_all_kept() {
    let host = Host::new().with_team(&[]);
    let adding: Vec<_> =
        (0..16).map(|number| host.run(&format!("team add-member t w{number}")).start()).collect();
    adding.into_iter().for_each(|adding| drop(adding.ok()));
    assert_eq!(host.run("team discover").json()[0]["memberCount"], 17);
}

#[test]
fn of_several_creators_of_one_team_one_wins() {
    let host = Host::new();
    let creating: Vec<_> =
        (0..8).map(|number| host.run(&format!("team spawn-team t -n w{number}")).start()).collect();
    let won = creating
        .into_iter()
        .filter_map(|mut creating| creating.child().wait().unwrap().success().then_some(()));
    assert_eq!(won.count(), 1);
}

#[test]
fn names_that_differ_only_in_case_are_refused() {
    let host = Host::new().with_team(&["ann"]);
    assert_says(&host.run("team spawn-team T").refused(), "already a team 't'");
    assert_says(&host.run("team add-member t Ann").refused(), "already has a member 'ann'");
}

#[test]
fn two_users_may_each_have_an_agent_of_one_name() {
    let host = Host::new().with_team(&[]);
    for user in ["kim", "lee"] {
        host.run("team add-member t dev").env("CLAWTEAM_USER", user).ok();
    }
    assert_says(&host.run("inbox send t dev hi").refused(), "kim_dev, lee_dev");
    host.run("inbox send t lee_dev hi").ok();
    assert_eq!(host.run_as("dev", "inbox peek t").env("CLAWTEAM_USER", "lee").json()["count"], 1);
}

#[test]
fn everything_stored_is_private_to_its_user() {
    let mut host = Host::p2p().with_team(&["ann"]);
    for line in ["inbox send t ann hi", "task create t job", "team invite t", "node stop"] {
        host.run(line).ok();
    }
    let is_private = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
    assert_eq!(host.files().into_keys().chain([host.data("")]).find(|path| !is_private(path)), None);

    host.variables.remove("CLAWTEAM_DATA_DIR");
    let default = host.root().join(".clawteam");
    fs::create_dir(&default)
        .and_then(|()| fs::set_permissions(&default, fs::Permissions::from_mode(0o755)))
        .unwrap();
    host.run("team spawn-team u").ok();
    assert!(is_private(&default));
}

#[test]
fn reads_create_nothing() {
    let host = Host::new();
    for line in ["team discover", "config show", "config health", "identity show", "node status", "node stop"]
    {
        host.run(line).ok();
    }
    assert_eq!(fs::read_dir(host.root()).unwrap().count(), 0);
    let host = host.with_team(&[]);
    let before = host.files();
    for line in [
        "team status t",
        "team hosts t",
        "inbox peek t",
        "inbox log t",
        "inbox dead-letters t",
        "task list t",
        "task stats t",
    ] {
        host.run_as("leader", line).ok();
    }
    assert_eq!(host.files(), before);
}

#[test]
fn a_damaged_team_is_named_and_not_taken_for_a_missing_one() {
    let host = Host::new().with_team(&[]);
    host.run("team spawn-team u").ok();
    fs::write(host.data("teams/t/config.json"), "{").unwrap();
    assert_says(&host.run("inbox send t leader hi").refused(), "teams/t/config.json is damaged");
    assert_says(&host.run("team spawn-team t").refused(), "already a team");
    assert_says(&String::from_utf8_lossy(&host.run("team discover").output().stderr), "is damaged");
    assert_eq!(strings(&host.run("team discover").json(), "name"), ["u"]);
}

#[test]
fn unknown_keys_survive_a_rewrite() {
    let host = Host::new().with_team(&[]);
    let task = host.task("job");
    let (settings, team, task_file) = (
        host.root().join(".clawteam/config.json"),
        host.data("teams/t/config.json"),
        host.data(&format!("tasks/t/task-{task}.json")),
    );
    host.run("config set user kim").ok();
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    for path in [&settings, &team, &task_file] {
        let mut value = read(path);
        value["future"] = json!({ "x": [1] });
        fs::write(path, value.to_string()).unwrap();
    }
    for line in ["config set timezone UTC", "team add-member t ann", &format!("task update t {task} -p high")]
    {
        host.run(line).ok();
    }
    assert!(
        [&settings, &team, &task_file].into_iter().all(|path| read(path)["future"] == json!({ "x": [1] }))
    );
}

#[test]
fn cleanup_needs_confirming_and_removes_only_its_team() {
    let host = Host::new().with_team(&[]);
    host.run("team spawn-team t2").ok();
    host.task("job");
    assert_says(&host.run("team cleanup t").refused(), "--force");
    host.run("team cleanup t --force").ok();
    assert_eq!(strings(&host.run("team discover").json(), "name"), ["t2"]);
    assert_eq!(host.with_team(&[]).run("task list t").json(), json!([]));
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let host = Host::new();
    let get = |call: crate::sandbox::Call| call.args("config get transport").json();
    host.run("config set Transport P2P").ok();
    assert_eq!(get(host.run("")), json!({ "key": "transport", "value": "p2p", "source": "file" }));
    assert_eq!(get(host.run("").env("CLAWTEAM_TRANSPORT", "file"))["value"], "file");
    assert_eq!(get(host.run("--transport p2p").env("CLAWTEAM_TRANSPORT", "file"))["value"], "p2p");
    host.run("config set transport ''").ok();
    assert_eq!(get(host.run(""))["source"], "default");
}

#[test]
fn wrong_settings_are_refused_and_can_be_corrected() {
    let host = Host::new();
    assert_says(&host.run("config set transprot p2p").refused(), "did you mean 'transport'?");
    assert_says(&host.run("config set timezone Mars/Olympus").refused(), "not a time zone");
    let file = host.root().join(".clawteam/config.json");
    fs::create_dir(file.parent().unwrap())
        .and_then(|()| fs::write(&file, "\u{feff}{\r\n\"Transport\": \"zmq\"}"))
        .unwrap();
    assert_says(&host.run("team discover").refused(), "config set transport");
    host.run("config set transport file").ok();
    host.run("team discover").ok();
    fs::write(&file, "{\n\"user\": }").unwrap();
    assert_says(&host.run("team discover").refused(), "config.json is damaged: expected value at line 2");
}

#[test]
fn identity_set_prints_what_a_shell_can_evaluate() {
    let host = Host::new();
    let exports = host.run("identity set --agent-name ann --agent-type").arg("it's $(odd)").ok();
    let script = format!("{exports}\nexec \"$0\" identity show \"$@\"");
    let shown = host.program("sh").arg("-c").arg(script).arg(crate::sandbox::PROGRAM).json();
    assert_eq!((&shown["agentName"], &shown["agentType"]), (&json!("ann"), &json!("it's $(odd)")));
    assert_eq!(host.run("identity show").env("CLAUDE_CODE_AGENT_NAME", "cy").json()["agentName"], "cy");
}
