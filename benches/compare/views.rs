//! MCP, and the boards.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use clawteam::message::Draft;
use clawteam::task::{ClaimTask, CreateTask, GetTask, ListTasks};
use serde_json::{Value, json};

use crate::report::{compare, comparisons, median, ms, state, time};
use crate::rig::{Host, OURS, Size, processor_use, text};

pub fn run() {
    comparisons();
    mcp();
    boards();
}

fn mcp() {
    let host = Host::new(OURS).with_team(Size::USUAL);
    let (team, mut server, mut ids) = (host.team(), host.start("mcp"), 0..);
    let mut request = |method: &str, params: &Value| {
        time(|| {
            server.write(&format!(
                "{}\n",
                json!({ "jsonrpc": "2.0", "id": ids.next(), "method": method, "params": params })
            ));
            let reply = server.line();
            assert!(reply.contains(r#""result":"#) && !reply.contains(r#""isError":true"#), "{reply}");
        })
    };
    request(
        "initialize",
        &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "bench", "version": "1" } }),
    );
    let id = team.run(ListTasks::default()).unwrap().tasks.remove(0).id;
    let calls: [(&str, Value, &dyn Fn()); 8] = [
        ("team_get", json!({}), &|| drop(team.roster().unwrap())),
        ("mailbox_send", json!({ "to": "w2", "content": text() }), &|| {
            drop(team.send("w2", Draft::text(text())).unwrap())
        }),
        ("mailbox_peek", json!({}), &|| drop(team.inbox(None).unwrap().peek(100).unwrap())),
        ("task_get", json!({ "task_id": id }), &|| drop(team.run(GetTask { id: id.clone() }).unwrap())),
        ("task_claim", json!({}), &|| drop(team.run(ClaimTask).unwrap())),
        ("task_list", json!({}), &|| drop(team.run(ListTasks::default()).unwrap())),
        ("cost_summary", json!({}), &|| drop(team.run(clawteam::cost::ShowCosts::default()).unwrap())),
        ("task_create", json!({ "subject": "extra" }), &|| {
            drop(team.run(CreateTask::titled("extra")).unwrap())
        }),
    ];
    for (name, mut arguments, direct) in calls {
        arguments["team_name"] = "t".into();
        let call = json!({ "name": name, "arguments": arguments });
        compare(
            &format!("MCP `{name}`"),
            median(200, || request("tools/call", &call)),
            "the library",
            median(200, || time(direct)),
        );
    }
}

fn boards() {
    let host = Host::new(OURS).with_team(Size { tasks: 2000, history: 100_000, ..Size::USUAL });
    state("`board show`, 2,000 tasks and 100,000 messages, the first time", ms(host.time("board show t")));
    let team = host.team();
    let after_a_send = || {
        team.send("w2", Draft::text(text())).unwrap();
        host.time("board show t")
    };
    state("The same, after each new message", ms(median(20, after_a_send)));

    let mut server = host.start("--json board serve t --port 0");
    let link: Value = serde_json::from_str(&server.line()).unwrap();
    let open = |method: &str, path: &str, body: &str| {
        let mut stream = TcpStream::connect(("127.0.0.1", link["port"].as_u64().unwrap() as u16)).unwrap();
        let headers = format!(
            "Host: localhost\r\nAuthorization: Bearer {}\r\nContent-Type: application/json",
            link["token"].as_str().unwrap()
        );
        let request =
            format!("{method} {path} HTTP/1.0\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        let (mut response, mut status) = (BufReader::new(stream), String::new());
        response.read_line(&mut status).unwrap();
        assert!(status.contains(" 20"), "{path}: {status}");
        response
    };
    for (method, path, body) in [
        ("GET", "/api/team/t", ""),
        ("GET", "/api/overview", ""),
        ("POST", "/api/team/t/messages", r#"{"to": "w2", "content": "hello"}"#),
        ("POST", "/api/team/t/tasks", r#"{"subject": "extra"}"#),
    ] {
        let whole = || time(|| drop(open(method, path, body).read_to_end(&mut Vec::new())));
        state(&format!("`{method} {path}`"), ms(median(50, whole)));
    }
    let (mut events, mut marks) = (open("GET", "/api/events/t", "").lines().map(Result::unwrap), 0..);
    let mut until_shown = |change: &dyn Fn(String)| {
        median(20, || {
            std::thread::sleep(Duration::from_millis(200));
            let mark = format!("mark-{}.", marks.next().unwrap());
            time(|| {
                change(mark.clone());
                events.find(|line| line.contains(&mark)).unwrap();
            })
        })
    };
    state(
        "A new task until the page is sent it",
        ms(until_shown(&|mark| drop(team.run(CreateTask::titled(mark)).unwrap()))),
    );
    state(
        "A new message until the page is sent it",
        ms(until_shown(&|mark| drop(team.send("w2", Draft::text(mark)).unwrap()))),
    );
    state("An open, idle board", processor_use(server.child.id(), Duration::from_secs(20)));
}
