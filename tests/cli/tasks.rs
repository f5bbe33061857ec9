//! The board on one host.

mod archive;
mod conversations;
#[cfg(target_os = "linux")]
mod index;
mod python;
mod reassigning;

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::{Host, assert_says, eventually, strings};

fn team() -> Host {
    Host::new().with_team(&["ann", "bob"])
}

impl Host {
    /// Sets a task's status as `agent`.
    pub fn set(&self, agent: &str, task: &str, status: &str) -> crate::sandbox::Call {
        self.run_as(agent, &format!("task update t {task} --status {status}"))
    }

    /// Writes a registry in which `agent` has died.
    fn bury(&self, agent: &str) {
        let registry = json!({ agent: { "backend": "subprocess", "pid": i32::MAX, "command": [] } });
        fs::write(self.data("teams/t/spawn_registry.json"), registry.to_string()).unwrap();
    }

    /// Whether `agent` is asleep in `next`.
    pub fn is_in_next(&self, agent: &str) -> bool {
        clawteam::transport::durable::Lock::is_held(&self.data("teams/t/waiting").join(agent)).unwrap()
    }
}

#[test]
fn a_blocked_task_is_neither_started_nor_completed_without_force() {
    let host = team();
    let first = host.task("first");
    let second = host.task(&format!("second --blocked-by {first}"));
    for status in ["in_progress", "completed", "pending"] {
        assert_says(&host.set("ann", &second, status).refused(), &format!("waits for {first}"));
    }
    host.set("ann", &second, "in-progress --force").ok();
    assert_eq!(host.set("ann", &second, "pending").json()["status"], "blocked");
    assert_eq!(
        host.run(&format!("task update t {second} --remove-blocked-by {first}")).json()["status"],
        "pending"
    );
}

#[test]
fn only_the_holder_the_leader_or_force_ends_a_hold() {
    let host = team();
    for (agent, extra) in [("ann", ""), ("leader", ""), ("bob", "--force")] {
        let task = host.task("job");
        host.set("ann", &task, "in_progress").ok();
        for status in ["in_progress", "pending", "completed"] {
            assert_says(&host.set("bob", &task, status).refused(), "held by 'ann'");
        }
        assert_says(&host.run_as("bob", "task delete t").arg(&task).refused(), "held by 'ann'");
        assert!(
            host.set(agent, &task, "completed").args(extra).json()["metadata"]["duration_seconds"]
                .is_number()
        );
    }
}

#[test]
fn a_claim_takes_the_most_urgent_task_that_is_the_callers_or_nobodys() {
    let host = team();
    for task in
        ["low -p low", "bobs -p urgent -o bob", "older", "newer", "anns -p high -o ann", "later -o cy"]
    {
        host.task(task);
    }
    let mut taken = Vec::new();
    while let Value::Object(task) = host.run_as("ann", "task claim t").json() {
        assert_eq!(
            host.run_as("ann", "task claim t").json()["id"],
            task["id"],
            "a holder gets the same task again"
        );
        host.set("ann", task["id"].as_str().unwrap(), "completed").ok();
        taken.push(task["subject"].clone());
    }
    assert_eq!(taken, ["anns", "older", "newer", "low"]);
}

#[test]
fn a_released_task_keeps_only_an_owner_that_was_assigned() {
    let host = team();
    for (options, owner) in [("", ""), ("-o ann -p urgent", "ann")] {
        let task = host.task(&format!("job {options}"));
        assert_eq!(host.run_as("ann", "task claim t").json()["owner"], "ann");
        assert_eq!(host.set("ann", &task, "pending").json()["owner"], owner);
    }
}

#[test]
fn a_dead_holders_task_is_taken_and_an_unknown_holders_is_not() {
    let host = team();
    let task = host.task("job -o ann");
    host.set("ann", &task, "in_progress").ok();
    assert_eq!(host.run_as("bob", "task claim t").json(), Value::Null);
    host.bury("ann");
    assert_eq!(host.run_as("bob", "task claim t").json()["id"], task);
}

#[test]
fn an_id_may_be_cut_short_while_it_is_unique() {
    let host = team();
    let ids = strings(
        &host.run("task import t -").stdin(json!(vec![json!({ "subject": "job" }); 17]).to_string()).json(),
        "id",
    );
    assert_eq!(host.run("task get t").arg(ids[0][..7].to_uppercase()).json()["id"], ids[0]);
    let shared = ids.iter().find(|id| ids.iter().filter(|other| other[..1] == id[..1]).count() > 1).unwrap();
    assert_says(&host.run("task get t").arg(&shared[..1]).refused(), "several tasks start with");
    assert_says(&host.run("task get t ../../x").refused(), "has no task");
}

#[test]
fn a_long_cycle_is_refused_and_shown_briefly() {
    let host = team();
    let chain: Vec<_> = (0..3000)
        .map(|at| json!({ "name": at, "blocked_by": Vec::from_iter((at > 0).then(|| at - 1)) }))
        .collect();
    let ids = strings(&host.run("task import t -").stdin(json!(chain).to_string()).json(), "id");
    let said = host.run(&format!("task update t {} --add-blocked-by {}", ids[0], ids[2999])).refused();
    assert!(said.contains("wait for each other") && said.len() < 400, "{said}");
    assert_says(
        &host.run(&format!("task create t x --blocks {} --blocked-by {}", ids[0], ids[5])).refused(),
        "the new task",
    );
    assert_says(&host.run(&format!("task update t {0} --add-blocks {0}", ids[0])).refused(), "itself");
    assert_eq!(host.run("task stats t").json()["blocked"], 2999);
}

#[test]
fn a_plan_is_read_the_same_however_it_was_saved() {
    let toml = "[[tasks]]\nname = \"db\"\nsubject = \"Schéma\"\npriority = \"high\"\n\n[[tasks]]\nsubject = \"API\"\nblocked_by = [\"db\"]\n";
    let utf16: Vec<u8> =
        "\u{feff}".encode_utf16().chain(toml.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let json = r#"{"Tasks": [{"id": "DB", "title": "Schéma", "priority": " High"}, {"subject": "API", "blockedBy": "db ", "owner": null}]}"#;
    let windows = format!("\u{feff}{}", toml.replace('\n', "\r\n").replace("blocked_by", "Blocked-By"));
    for (name, bytes) in [
        ("a.toml", toml.as_bytes()),
        ("b.TOML", &utf16),
        ("c.json", json.as_bytes()),
        ("d.txt", windows.as_bytes()),
    ] {
        let host = team();
        fs::write(host.root().join(name), bytes).unwrap();
        let tasks = host.run("task import t").arg(name).json();
        assert_eq!(
            (&tasks[0]["subject"], &tasks[0]["priority"]),
            (&json!("Schéma"), &json!("high")),
            "{name}"
        );
        assert_eq!(
            (&tasks[1]["status"], &tasks[1]["blockedBy"][0]),
            (&json!("blocked"), &tasks[0]["id"]),
            "{name}"
        );
    }
}

#[test]
fn a_faulty_plan_creates_nothing() {
    let host = team();
    for (plan, said) in [
        (r#"[{"name": "schema"}, {"name": "b", "blocked_by": ["shema"]}]"#, "did you mean 'schema'?"),
        (r#"[{"name": "a", "blocks": ["b"]}, {"name": "b", "blocks": ["a"]}]"#, "a -> b -> a"),
        (r#"[{"name": "a"}, {"name": "A"}]"#, "task 2 of the plan: the name 'A' is already taken"),
        (r#"[{"name": "a"}, {"name": "b", "after": "a"}]"#, "task 2: unknown field `after`"),
        (r#"[{"name": "a"}, {}]"#, "needs a subject"),
        ("[[tasks]]\nname = \"a\"\nsubject = oops\n", "line 3"),
    ] {
        assert_says(&host.run("task import t -").stdin(plan).refused(), said);
    }
    assert_eq!(host.run("task list t").json(), json!([]));
}

#[test]
fn the_graph_keeps_finished_edges_and_its_labels_are_only_text() {
    let host = team();
    let second = host.task("second");
    let first = host.task(&format!("'\"]; click <b>' --blocks {second}"));
    host.set("ann", &first, "completed").ok();
    assert_says(host.run("task graph t").ok().lines().nth(1).unwrap(), &format!("second  <- {first}"));
    let chart = host.run("task graph t --mermaid").ok();
    assert_says(&chart, "#34;#93;#59; click #60;b#62;\"]");
    assert_says(&chart, "t1 --> t0");
}

#[test]
fn a_damaged_task_is_named_still_blocks_and_is_never_done() {
    let host = team();
    let broken = host.task("broken");
    let dependent = host.task(&format!("dependent --blocked-by {broken}"));
    fs::write(host.data(&format!("tasks/t/task-{broken}.json")), "{").unwrap();
    assert_says(
        &String::from_utf8_lossy(&host.run("task list t").output().stderr),
        &format!("task-{broken}.json is damaged"),
    );
    assert_eq!(strings(&host.run("task list t").json(), "status"), ["blocked"]);
    host.set("ann", &dependent, "completed --force").ok();
    assert_says(&host.run("task wait t").refused(), "cannot be read");
    host.run("task delete t --force").arg(&broken).ok();
    host.run("task wait t").ok();
}

#[test]
fn completing_a_task_frees_its_dependents_on_disk_whoever_linked_them() {
    let host = team();
    let path = |task: &str| host.data(&format!("tasks/t/task-{task}.json"));
    let stored = |task: &str| serde_json::from_slice::<Value>(&fs::read(path(task)).unwrap()).unwrap();
    let [first, second, third] = ["first", "second", "third"].map(|subject| host.task(subject));
    let ours = host.task(&format!("ours --blocked-by {second}"));
    let theirs = host.task("theirs");
    host.set("ann", &first, "completed").ok();
    host.set("ann", &second, "completed").ok();
    assert_eq!(stored(&ours)["status"], "pending");

    // As the Python ClawTeam does it: one end only, by replacing the file.
    let mut task = stored(&theirs);
    (task["status"], task["blockedBy"]) = (json!("blocked"), json!([third]));
    fs::write(host.data("tasks/t/new.tmp"), task.to_string()).unwrap();
    fs::rename(host.data("tasks/t/new.tmp"), path(&theirs)).unwrap();
    host.task("later");
    host.set("ann", &ours, "completed").ok();
    host.set("ann", &third, "completed").ok();
    assert_eq!((&stored(&theirs)["status"], &stored(&theirs)["blockedBy"]), (&json!("pending"), &json!([])));
}

#[test]
fn task_wait_reports_progress_mail_and_deaths() {
    let host = team();
    let task = host.task("job");
    host.set("ann", &task, "in_progress").ok();
    host.bury("ann");
    host.run_as("bob", "inbox send t leader hello").ok();
    let waiting = host.run("--json task wait t --timeout 30").start();
    eventually("the task is released", || host.status_of(&task) == "pending");
    host.set("bob", &task, "completed").ok();
    let events: Value =
        waiting.ok().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(strings(&events, "event"), ["message", "agent_dead", "progress", "progress", "result"]);
    assert_eq!((&events[4]["status"], &events[4]["messages_received"]), (&json!("completed"), &json!(1)));
    host.task("another");
    assert_says(&host.run("task wait t --timeout 0").refused(), "Timed out");
}

#[test]
fn next_gives_a_shutdown_then_mail_then_a_task_then_a_timeout() {
    let host = team();
    let task = host.task("job");
    host.run("inbox send t ann hello").ok();
    let request = host.run("lifecycle request-shutdown t leader ann").json();
    let next = || host.run_as("ann", "next t --timeout 0");
    let shutdown = next().json();
    assert_eq!((&shutdown["kind"], &shutdown["requestId"]), (&json!("shutdown"), &request["requestId"]));
    assert_eq!(next().json()["messages"][0]["content"], "hello");
    let complete = format!("clawteam task update t {task} --status completed");
    let report = r#"clawteam inbox send t leader "SUMMARY""#;
    assert!(next().ok().ends_with(&format!("{complete} && {report} && clawteam next t\n")));
    host.set("ann", &task, "completed").ok();
    assert_eq!(next().json(), json!({ "kind": "timeout" }));
}

#[test]
fn a_shutdown_request_passes_a_long_inbox_that_next_has_begun_on() {
    let host = team();
    let lines: String = (0..400).map(|number| format!("{number}\n")).collect();
    host.run("inbox send t ann --each-line").stdin(lines).ok();
    let next = || host.run_as("ann", "next t --timeout 0").json();
    assert_eq!(next()["messages"][0]["content"], "0");
    host.run("lifecycle request-shutdown t leader ann").ok();
    assert_eq!(next()["kind"], "shutdown");
    assert_eq!(next()["messages"][0]["content"], "10");

    // What a restore brings back comes first too.
    host.run("lifecycle request-shutdown t leader ann").ok();
    let snapshot = host.run("team snapshot t").json();
    assert_eq!(next()["kind"], "shutdown");
    assert_eq!(next()["messages"][0]["content"], "20");
    host.run("team restore t --force").arg(snapshot["id"].as_str().unwrap()).ok();
    assert_eq!(next()["kind"], "shutdown");
    assert_eq!(next()["messages"][0]["content"], "20");
}

#[test]
fn next_shows_as_waiting_until_it_is_woken() {
    let host = team();
    let worker = host.run_as("ann", "--json next t --timeout 30").start();
    eventually("ann waits", || host.is_in_next("ann"));
    let task = host.task("job");
    assert_eq!(worker.json()["task"]["id"], task);
    assert!(!host.is_in_next("ann"));
}

#[test]
fn hooks_hear_of_mail_and_tasks_and_may_use_the_board() {
    let host = team();
    let command = format!(
        r#"echo "$CLAWTEAM_EVENT_TYPE $OH_NEW_STATUS" >> events; '{}' task create t more"#,
        crate::sandbox::PROGRAM
    );
    let hooks = ["BeforeInboxSend", "AfterInboxReceive", "AfterTaskUpdate", "TaskCompleted"]
        .map(|event| json!({ "event": event, "command": command }));
    let task = host.task("job");
    fs::create_dir(host.root().join(".clawteam")).unwrap();
    fs::write(host.root().join(".clawteam/config.json"), json!({ "hooks": hooks }).to_string()).unwrap();
    host.run("inbox send t ann hi").ok();
    host.receive("ann");
    (0..2).for_each(|_| drop(host.run_as("ann", "task claim t").ok()));
    host.set("ann", &task, "completed").ok();
    let heard = "BeforeInboxSend \nAfterInboxReceive \nAfterTaskUpdate in_progress\nAfterTaskUpdate completed\nTaskCompleted completed\n";
    assert_eq!(fs::read_to_string(host.root().join("events")).unwrap(), heard);
    assert_eq!(host.run("task stats t").json()["total"], 6);
}

#[test]
fn a_dependency_added_to_a_held_task_holds_up_its_completion() {
    let host = team();
    let held = host.task("held");
    host.set("ann", &held, "in_progress").ok();
    let first = host.task(&format!("first --blocks {held}"));
    assert_says(&host.set("ann", &held, "completed").refused(), &format!("waits for {first}"));
    host.set("bob", &first, "completed").ok();
    host.set("ann", &held, "completed").ok();
    assert_says(&host.set("bob", &held, "in_progress").refused(), "already completed");
}

#[test]
fn a_task_records_who_did_it_whoever_owned_or_closed_it() {
    let host = team();
    let task = host.task("job --owner bob");
    host.set("ann", &task, "in_progress").ok();
    assert_eq!(host.set("leader", &task, "completed").json()["metadata"]["completed_by"], "ann");
}

#[test]
fn a_holder_is_known_in_any_spelling_but_not_confused_with_a_namesake() {
    let host = team();
    let task = host.task("job");
    assert_says(&host.run("task claim t --agent anm").refused(), "did you mean 'ann'?");
    host.run("team add-member t kim").ok();
    host.run_as("Kim", "task claim t").ok();
    host.set("kim", &task, "pending").ok();

    let users = ["u1", "u2"];
    users.iter().for_each(|user| drop(host.run("team add-member t dev").env("CLAWTEAM_USER", user).ok()));
    let claims =
        users.map(|user| host.run_as("dev", "task claim t").env("CLAWTEAM_USER", user).json()["id"].take());
    assert_eq!(claims, [json!(task), Value::Null]);
}

#[test]
fn a_mistyped_option_is_not_taken_for_a_subject() {
    let host = team();
    assert_says(&host.run("task create t --priorty").refused(), "no such option");
    assert_eq!(host.run("task create t '--force is ignored'").json()["subject"], "--force is ignored");
}
