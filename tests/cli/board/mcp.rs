use std::io::{BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::{Call, Host, Running, assert_says, eventually, strings};
use crate::worktrees::Project;

/// A client that controls every byte, and when it is read.
struct Client {
    server: Running,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Client {
    fn of(host: &Host, agent: &str) -> Self {
        Self::start(host.run_as(agent, "mcp"))
    }

    fn start(mut call: Call) -> Self {
        call.0.stdin(Stdio::piped());
        let mut server = call.start();
        let (requests, answers) =
            (server.child().stdin.take().unwrap(), server.child().stdout.take().unwrap());
        let mut client = Self { server, requests, answers: BufReader::new(answers) };
        let about = json!({ "name": "test", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        client.write(json!({ "id": 0, "method": "initialize", "params": hello }));
        client.read();
        client.write(json!({ "method": "notifications/initialized" }));
        client
    }

    fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.requests.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    fn read(&mut self) -> Value {
        serde_json::from_str(&self.answers.by_ref().lines().next().unwrap().unwrap()).unwrap()
    }

    fn begin(&mut self, id: u32, tool: &str, mut arguments: Value) {
        arguments["team_name"] = "t".into();
        self.write(
            json!({ "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }),
        );
    }

    fn cancel(&mut self, id: u32) {
        self.write(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(99, tool, arguments);
        self.read()["result"].take()
    }

    fn hang_up(self) {
        drop(self.requests);
        self.server.ok();
    }
}

fn unread(host: &Host, agent: &str) -> u64 {
    host.run_as(agent, "inbox peek t").json()["count"].as_u64().unwrap()
}

fn is_in_next(host: &Host, agent: &str) -> bool {
    clawteam::transport::durable::Lock::is_held(&host.data(&format!("teams/t/waiting/{agent}"))).unwrap()
}

#[test]
#[ignore = "needs the MCP client from PyPI"]
fn the_official_client_can_use_every_tool() {
    let project = Project::new();
    let mut client = project.client("mcp_client.py");
    client.0.current_dir(&project.repo);
    client.ok();
}

#[test]
fn mail_is_acked_once_its_answer_is_written() {
    let host = Host::new().with_team(&["ann"]);
    let mut client = Client::of(&host, "ann");
    host.run("inbox send t ann one").ok();
    assert_eq!(
        strings(&client.call("mailbox_receive", json!({}))["structuredContent"]["result"], "content"),
        ["one"]
    );
    eventually("a quiet client's mail is acked", || unread(&host, "ann") == 0);

    host.run("inbox send t ann two").ok();
    assert_eq!(client.call("next", json!({}))["structuredContent"]["messages"][0]["content"], "two");
    client.hang_up();
    assert_eq!(unread(&host, "ann"), 0);
}

#[test]
fn mail_stays_if_its_answer_cannot_be_written() {
    let host = Host::new().with_team(&["ann"]);
    host.run("inbox send t ann kept").ok();
    let Client { server, mut requests, answers } = Client::of(&host, "ann");
    drop(answers);
    let call = json!({ "name": "mailbox_receive", "arguments": { "team_name": "t" } });
    writeln!(requests, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call }))
        .unwrap();
    drop(requests);
    server.ok();
    assert_eq!(host.receive("ann"), ["kept"]);
}

#[test]
fn mail_stays_if_the_server_is_killed_while_writing_it() {
    let host = Host::new().with_team(&["ann"]);
    let larger_than_a_pipe = "x".repeat(1 << 20);
    host.run("inbox send t ann").stdin(&larger_than_a_pipe).ok();
    let mut client = Client::of(&host, "ann");
    client.begin(1, "mailbox_receive", json!({}));
    assert!(!client.answers.fill_buf().unwrap().is_empty());
    drop(client.server);
    assert_eq!(host.receive("ann"), [larger_than_a_pipe]);
}

#[test]
fn a_cancelled_wait_ends_and_takes_no_later_mail() {
    let host = Host::new().with_team(&["ann"]);
    let mut client = Client::of(&host, "ann");
    client.begin(1, "next", json!({ "timeout": 600 }));
    eventually("it waits", || is_in_next(&host, "ann"));
    client.cancel(1);
    eventually("it stops waiting", || !is_in_next(&host, "ann"));
    host.run("inbox send t ann later").ok();
    client.hang_up();
    assert_eq!(host.receive("ann"), ["later"]);
}

#[test]
fn a_cancellation_that_crosses_the_answer_loses_nothing() {
    let host = Host::new().with_team(&["ann"]);
    host.run("inbox send t ann crossed").ok();
    let mut client = Client::of(&host, "ann");
    client.begin(1, "mailbox_receive", json!({}));
    assert!(!client.answers.fill_buf().unwrap().is_empty());
    client.cancel(1);
    client.hang_up();
    assert_eq!(host.receive("ann"), ["crossed"]);
}

#[test]
fn closing_the_input_ends_a_wait_and_the_server() {
    let host = Host::new().with_team(&["ann"]);
    let mut client = Client::of(&host, "ann");
    client.begin(1, "next", json!({ "timeout": 600 }));
    eventually("it waits", || is_in_next(&host, "ann"));
    let Client { server, requests, mut answers } = client;
    drop(requests);
    let mut last_words = String::new();
    answers.read_to_string(&mut last_words).unwrap();
    assert_says(&last_words, r#""kind":"timeout""#);
    server.ok();
}

#[test]
fn a_wrong_argument_is_named_and_changes_nothing() {
    let host = Host::new().with_team(&["ann"]);
    let mut client = Client::of(&host, "ann");
    for (arguments, wanted) in [
        (json!({ "subject": "x", "blockedBy": [] }), "did you mean 'blocked_by'?"),
        (json!({ "subject": "x", "priority": "soon" }), "use urgent, high, medium, low"),
        (json!({}), "'subject' is missing"),
    ] {
        let result = client.call("task_create", arguments);
        assert_eq!(result["isError"], true);
        assert_says(result["content"][0]["text"].as_str().unwrap(), wanted);
    }
    assert_eq!(host.run("task list t").json(), json!([]));
}

#[test]
fn a_hint_names_tools_and_arguments_and_never_a_flag() {
    let host = Host::new().with_team(&["ann", "bob"]);
    let done = host.task("Done");
    host.run(&format!("task update t {done} --status completed")).ok();
    let held = host.task("Held");
    host.run_as("bob", "task claim t").ok();
    let waiting = host.task("Waiting");
    host.run(&format!("task update t {waiting} --add-blocked-by {held}")).ok();
    let parked = host.task("Parked");
    host.run(&format!("task update t {parked} --status blocked")).ok();

    let start = |id: &str| json!({ "task_id": id, "status": "in_progress", "caller": "ann" });
    let refusals = [
        ("task_update", start(&held), "ask 'bob' to release it, or set force to true"),
        ("task_update", start(&done), "reopen it, or set force to true"),
        ("task_update", start(&waiting), "set force to true"),
        ("task_update", start(&parked), "pending first, or set force to true"),
        ("task_update", json!({ "task_id": held, "status": "completed" }), "set caller to 'bob'"),
        ("task_update", json!({ "task_id": waiting, "status": "pending" }), "remove_blocked_by"),
        ("task_get", json!({ "task_id": "zzz" }), "`task_list`"),
        ("mailbox_peek", json!({}), "give agent_name"),
        ("mailbox_send", json!({ "to": "bob", "content": "x", "reply_to": "zzz" }), "`board_team`"),
        ("plan_get", json!({ "plan_id": "zzz" }), "`board_team`"),
    ];

    let mut client = Client::start(host.run("mcp"));
    for (tool, arguments, wanted) in refusals {
        let result = client.call(tool, arguments);
        let text = result["content"][0]["text"].as_str().unwrap();
        assert_says(text, wanted);
        assert!(!text.contains("--") && !text.contains("clawteam "), "{text}");
    }
}

#[test]
fn the_tools_work_from_another_host() {
    let home = Host::p2p().with_team(&[]);
    let away = Host::p2p().joining(&home, "bea");
    let (mut client, id) = (Client::of(&away, "bea"), home.task("Build"));
    assert_eq!(client.call("task_claim", json!({}))["structuredContent"]["id"], id);
    assert_eq!(home.status_of(&id), "in_progress");
    client.call("mailbox_send", json!({ "to": "leader", "content": "from afar" }));
    assert_eq!(home.collect("leader", 1), ["from afar"]);
}
