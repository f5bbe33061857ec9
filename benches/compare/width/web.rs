//! The web board's requests.

use std::io::Read;

use super::script::{Caller, Interface, Step, ours, table, untimed};
use crate::rig::{Host, output};
use crate::server::Server;

/// A method, a path and a body; or else a command.
const STEPS: &[Step] = &[
    ours("GET /"),
    ours("GET /api/teams"),
    ours("GET /api/overview"),
    ours("GET /api/team/t"),
    ours("GET /api/team/t/messages?words=auth"),
    ours("GET /api/team/t/messages?words=nowhere"),
    ours(r#"POST /api/team/t/messages {"to": "w2", "content": "{text}"}"#),
    ours(r#"POST /api/team/t/tasks {"subject": "extra", "description": "{text}"}"#).keeping("/id"),
    ours(r#"POST /api/team/t/owners {"task": "{it}", "owner": "w3"}"#),
    untimed("--json plan submit t w1 'a plan'").keeping("/planId"),
    ours(r#"POST /api/team/t/answers {"request": "{it}", "approved": true}"#),
];

struct Served {
    server: Server,
    host: Host,
}

impl Interface for Served {
    fn host(&self) -> &Host {
        &self.host
    }

    fn caller(&self) -> Caller<'_> {
        Box::new(|step, line| {
            if !step.is_timed {
                return output(self.host.command(line));
            }
            let mut body = Vec::new();
            self.server.request(line).read_to_end(&mut body).unwrap();
            body
        })
    }
}

pub fn run() {
    let label = |line: &str| format!("`{}`", line.split(" {").next().unwrap());
    table("Web", STEPS, label, |host, _| Served { server: Server::of(&host), host });
}
