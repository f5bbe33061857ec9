//! The web board's JSON API, with the status and headers of each answer.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use super::{Transcript, team};
use crate::sandbox::{Host, Running};

/// A running `board serve`, and what has been asked of it.
struct Visit {
    transcript: Transcript,
    port: u64,
    _server: Running,
}

impl Visit {
    fn to(host: &Host, mut transcript: Transcript) -> Self {
        let mut server = host.run("board serve t --port 0 --json").start();
        let mut line = String::new();
        BufReader::new(server.child().stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let announced: Value = serde_json::from_str(&line).unwrap();

        transcript.labels.add(announced["token"].as_str().unwrap(), "[token]");
        transcript.record("$ clawteam board serve t --port 0 --json", &line);
        Self { transcript, port: announced["port"].as_u64().unwrap(), _server: server }
    }

    /// Sends a request of the form `METHOD PATH [BODY]`, and gives the answer's head and body.
    fn send(&self, request: &str, headers: &[&str]) -> (String, String) {
        let request = self.transcript.labels.to_ids(request);
        let (method, rest) = request.split_once(' ').unwrap();
        let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
        let headers = self.transcript.labels.to_ids(&headers.join("\r\n"));
        let framing = format!("Content-Type: application/json\r\nContent-Length: {}", body.len());
        let whole = format!("{method} {path} HTTP/1.0\r\n{headers}\r\n{framing}\r\n\r\n{body}");

        let mut stream = TcpStream::connect(format!("127.0.0.1:{}", self.port)).unwrap();
        stream.write_all(whole.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();

        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }

    /// Records the status and body of the answer.
    fn ask(&mut self, request: &str, headers: &[&str]) {
        let (head, body) = self.send(request, headers);
        let status = head.lines().next().unwrap();
        let body = serde_json::from_str(&body).map_or(body, |json: Value| format!("{json:#}"));
        self.transcript.record(&format!("> {request}"), &format!("{status}\n{body}\n"));
    }
}

const ADMITTED: [&str; 2] = ["Host: localhost", "Authorization: Bearer [token]"];

#[test]
fn the_web_board_reads_and_changes_a_team() {
    let host = team();
    let preparation = r#"
        $ clawteam task create t Held # [held]
        ann$ clawteam task claim t
        ann$ clawteam plan submit t ann "My plan" # [plan]
        $ clawteam team request-join t cy --no-wait # [cy]
    "#;
    let mut visit = Visit::to(&host, Transcript::of(&host, preparation));
    for request in [
        "GET /api/teams",
        "GET /api/overview",
        "GET /api/team/t",
        r#"POST /api/team/t/messages {"to": "ann", "content": "Hello there"}"#,
        r#"POST /api/team/t/messages {"to": null, "content": "Everyone"}"#,
        "GET /api/team/t/messages?words=hello",
        r#"POST /api/team/t/tasks {"subject": "New", "priority": "high", "blocked_by": ["[held]"]}"#,
        r#"POST /api/team/t/owners {"task": "[held]", "owner": "bob"}"#,
        r#"POST /api/team/t/owners {"task": "[held]", "owner": ""}"#,
        r#"POST /api/team/t/answers {"request": "[plan]", "approved": false, "feedback": "Think again"}"#,
        r#"POST /api/team/t/answers {"request": "[plan]", "approved": true, "feedback": ""}"#,
        r#"POST /api/team/t/answers {"request": "join-[cy]", "approved": true, "feedback": ""}"#,
    ] {
        visit.ask(request, &ADMITTED);
    }
    visit.transcript.play(&host, "$ clawteam inbox log t\n$ clawteam task list t");
    assert_transcript!(visit.transcript);
}

#[test]
fn the_web_board_refuses_bad_requests_and_strangers() {
    let host = team();
    let mut visit = Visit::to(&host, Transcript::default());
    for request in [
        "GET /api/team/tt",
        "GET /api/team/a%20b",
        "GET /api/events/tt",
        "GET /api/nothing",
        "DELETE /api/team/t",
        r#"POST /api/team/t/messages {"to": "leadr", "content": "Hello"}"#,
        r#"POST /api/team/t/messages {"to": "ann", "content": ""}"#,
        r#"POST /api/team/t/messages {"to": "#,
        "POST /api/team/t/tasks {}",
        r#"POST /api/team/t/tasks {"subject": "New", "priority": "hihg"}"#,
        r#"POST /api/team/t/owners {"task": "zzz", "owner": "bob"}"#,
        r#"POST /api/team/t/answers {"request": "nothing", "approved": true, "feedback": ""}"#,
    ] {
        visit.ask(request, &ADMITTED);
    }

    let [own_host, token] = ADMITTED;
    for headers in [
        &[own_host][..],
        &[own_host, "Authorization: Bearer wrong"],
        &["Host: other.example", token],
        &[own_host, token, "Origin: http://other.example"],
    ] {
        visit.transcript.play(&host, &format!("# With {}", headers.join(", ")));
        visit.ask("GET /api/teams", headers);
    }
    visit.ask("GET /api/teams?token=[token]", &[own_host]);

    for request in ["GET /", "GET /api/teams"] {
        let (head, _) = visit.send(request, &ADMITTED);
        let is_steady = |line: &&str| !line.starts_with("date:") && !line.starts_with("content-length:");
        let mut lines: Vec<_> = head.lines().filter(is_steady).collect();
        lines.sort_unstable();
        visit.transcript.record(&format!("# The head of {request}"), &(lines.join("\n") + "\n"));
    }
    visit.transcript.play(&host, "$ clawteam board serve tt --port 0");
    assert_transcript!(visit.transcript);
}
