//! Profiles and hooks, and the settings file that holds them.

use serde_json::json;

use crate::sandbox::{Host, assert_says, read_json};

fn write_settings(host: &Host, bytes: impl AsRef<[u8]>) {
    std::fs::create_dir_all(host.root().join(".clawteam")).unwrap();
    std::fs::write(host.root().join(".clawteam/config.json"), bytes).unwrap();
}

#[test]
fn a_profiles_secret_reaches_its_agent_and_is_never_shown() {
    let host = Host::new();
    let script = r#"printf '%s\n' "$THEIR_KEY $URL $MAPPED $DB_PASSWORD $PLAIN" "$@" | tee seen"#;
    let set = host.run(
        "profile set p --model m1 --base-url https://me:pw-1@example.test/v1 --base-url-env URL --arg --fast",
    );
    let set = set.args("--api-key-env MY_KEY --api-key-target-env THEIR_KEY --env-map MAPPED=OTHER --env PLAIN=a=b --env DB_PASSWORD=pw-2");
    set.arg("--command").arg(format!("sh -c {} sh", shlex::try_quote(script).unwrap())).ok();
    assert_says(&host.run("profile test p").env("OTHER", "x").refused(), "MY_KEY, which is not set");

    let commands = [
        "profile test P --prompt hi",
        "profile test p --prompt hi --json",
        "profile show p",
        "profile list --json",
    ];
    let shown = commands.map(|line| host.run(line).env("MY_KEY", "pw-3").env("OTHER", "pw-4").ok()).concat();

    let seen = std::fs::read_to_string(host.root().join("seen")).unwrap();
    assert_eq!(seen, "pw-3 https://me:pw-1@example.test/v1 pw-4 pw-2 a=b\n--model\nm1\n--fast\n-p\nhi\n");
    assert!(!shown.contains("pw-"), "{shown}");
    assert!(!host.run("profile set p --api-key-env sk-pasted").refused().contains("sk-pasted"));
}

#[test]
fn a_profile_is_changed_in_part_and_what_we_do_not_know_survives() {
    let host = Host::new();
    write_settings(
        &host,
        r#"{"presets": {"a": 1}, "profiles": {"fast": {"agent": "false", "model": "m1", "later": [1]}}}"#,
    );
    host.run("profile set FAST --model m2").ok();
    host.run("hook add -e teamlaunch -c true").ok();
    host.run("profile set empty --model m").refused();

    let file = read_json(host.root().join(".clawteam/config.json"));
    let fast = &file["profiles"]["fast"];
    assert_eq!(
        json!([file["presets"], fast["agent"], fast["model"], fast["later"]]),
        json!([{ "a": 1 }, "false", "m2", [1]])
    );
    assert_says(&host.run("profile test fast").refused(), "exit status: 1");
    assert_says(&host.run("profile remove fsat").refused(), "did you mean 'fast'");
    host.run("profile remove fast").ok();
    assert_eq!(host.run("profile list").json(), json!({}));
}

#[test]
fn hooks_run_in_order_with_their_data_as_variables_and_can_be_removed() {
    let host = Host::new();
    host.run("hook add -e WorkerCrash -p 5 -c 'echo second; exit 4'").ok();
    host.run("hook add -e workercrash -p -1 -c").arg(r#"echo "$OH_AGENT_NAME""#).ok();
    assert_says(&host.run("hook add -e WorkerCrashed -c true").refused(), "WorkerCrash,");

    let said = host.run("hook test -e WorkerCrash -n").arg("$(touch owned)").refused();

    assert_says(&said, "ok\n  $(touch owned)\necho second; exit 4: exit status: 4\n  second");
    assert!(!host.root().join("owned").exists());
    host.run("hook remove -e WorkerCrash -c 'echo second; exit 4'").ok();
    assert_eq!(host.run("hook list").json()[0]["priority"], -1);
    host.run("hook remove -e WorkerCrash").ok();
    host.run("hook test -e WorkerCrash").refused();
}

#[test]
fn damaged_settings_are_an_error_and_stay_as_they_are() {
    let host = Host::new();
    for (settings, command, cause) in [
        ("{\n\"transport\": \"file\",\n}", "config set user me", "line 3"),
        (
            "{\"hooks\": [{\"event\": \"TeamLaunch\"}]}",
            "hook add -e TeamLaunch -c true",
            "missing field `command`",
        ),
        ("{\"profiles\": []}", "profile set p --agent x", "in \"profiles\""),
    ] {
        write_settings(&host, settings);
        assert_says(&host.run(command).refused(), cause);
        assert_eq!(std::fs::read_to_string(host.root().join(".clawteam/config.json")).unwrap(), settings);
    }
}

#[test]
fn hooks_and_profiles_mean_the_same_however_their_keys_are_spelt() {
    let host = Host::new();
    let hooks = r#"[{"Event": "teamlaunch", "COMMAND": "true", "Enabled": "False", "priority": "2", "action": null}]"#;
    let profiles =
        r#"{"fast": {"Agent": "claude", "Base-URL": "http://x.test", "ENV": {"Mixed_Case": "b"}}}"#;
    write_settings(&host, format!("\u{feff}{{\r\n\"Hooks\": {hooks},\r\n\"Profiles\": {profiles}}}"));

    let (hook, fast) = (&host.run("hook list").json()[0], host.run("profile show fast").json());

    assert_eq!(json!([hook["enabled"], hook["priority"], hook["action"]]), json!([false, 2, "shell"]));
    assert_eq!(json!([fast["base_url"], fast["env"]]), json!(["http://x.test", { "Mixed_Case": "b" }]));
}
