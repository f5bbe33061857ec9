//! The MCP tools. Each caller has a server of its own, as each agent does.

use serde_json::{Value, json};

use super::script::{Caller, Interface, Step, ours, require_all, table, untimed};
use crate::rig::{Host, OURS, Running};

/// A tool's name, and its arguments.
const STEPS: &[Step] = &[
    ours(r#"team_list {}"#),
    ours(r#"team_get {"team_name": "t"}"#),
    ours(r#"team_members_list {"team_name": "t"}"#),
    ours(r#"mailbox_send {"team_name": "t", "to": "w2", "content": "{text}"}"#),
    ours(r#"mailbox_receive {"team_name": "t", "agent_name": "w2", "limit": 1}"#),
    ours(r#"mailbox_peek {"team_name": "t"}"#),
    ours(r#"mailbox_peek_count {"team_name": "t"}"#),
    ours(r#"plan_submit {"team_name": "t", "agent_name": "w1", "plan_content": "{text}"}"#).keeping(PLAN),
    ours(r#"plan_get {"team_name": "t", "plan_id": "{it}"}"#),
    ours(r#"plan_approve {"team_name": "t", "plan_id": "{it}", "agent_name": "w1"}"#),
    untimed(r#"plan_submit {"team_name": "t", "agent_name": "w1", "plan_content": "a plan"}"#).keeping(PLAN),
    ours(r#"plan_reject {"team_name": "t", "plan_id": "{it}", "agent_name": "w1"}"#),
    ours(r#"next {"team_name": "t", "agent_name": "w1"}"#),
    ours(r#"task_create {"team_name": "t", "subject": "extra", "description": "{text}"}"#).keeping(TASK),
    ours(r#"task_get {"team_name": "t", "task_id": "{it}"}"#),
    untimed(r#"team_member_add {"team_name": "t", "member_name": "a{n}"}"#),
    ours(r#"task_claim {"team_name": "t", "agent_name": "a{n}"}"#).keeping(TASK),
    ours(r#"task_update {"team_name": "t", "task_id": "{it}", "status": "completed"}"#),
    ours(r#"task_list {"team_name": "t"}"#),
    ours(r#"task_stats {"team_name": "t"}"#),
    ours(r#"cost_summary {"team_name": "t"}"#),
    ours(r#"mailbox_broadcast {"team_name": "t", "content": "hello", "exclude": ["w2"]}"#),
    ours(r#"board_team {"team_name": "t"}"#),
    ours(r#"board_overview {}"#),
    ours(r#"workspace_agent_diff {"team_name": "t", "agent_name": "coder"}"#),
    ours(r#"workspace_agent_summary {"team_name": "t", "agent_name": "coder"}"#),
    ours(r#"workspace_file_owners {"team_name": "t"}"#),
    ours(r#"workspace_cross_branch_log {"team_name": "t"}"#),
    untimed(r#"task_create {"team_name": "t", "subject": "job{n}", "owner": "coder"}"#).keeping(TASK),
    untimed(r#"task_update {"team_name": "t", "task_id": "{it}", "status": "completed"}"#),
    ours(r#"task_diff {"team_name": "t", "task_id": "{it}"}"#),
    ours(r#"task_reopen {"team_name": "t", "task_id": "{it}", "reason": "again"}"#),
    untimed(r#"task_update {"team_name": "t", "task_id": "{it}", "status": "completed"}"#),
    ours(r#"team_create {"team_name": "u{n}"}"#),
    ours(r#"team_member_add {"team_name": "u{n}", "member_name": "ann"}"#),
];
const PLAN: &str = "/result/structuredContent/planId";
const TASK: &str = "/result/structuredContent/id";
/// It lasts as long as the other agent takes.
const OPEN_ENDED: &str = "mailbox_ask";

struct Client {
    server: Running,
    requests: usize,
}

impl Client {
    fn of(host: &Host) -> Self {
        let mut client = Self { server: host.start("mcp"), requests: 0 };
        let about = json!({ "name": "bench", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
        client.request("initialize", &hello.to_string());
        client
    }

    fn request(&mut self, method: &str, params: &str) -> String {
        self.requests += 1;
        let id = self.requests;
        self.server.write(&format!(
            r#"{{"jsonrpc": "2.0", "id": {id}, "method": "{method}", "params": {params}}}{}"#,
            "\n"
        ));
        let reply = self.server.line();
        assert!(reply.contains(r#""result":"#) && !reply.contains(r#""isError":true"#), "{params}: {reply}");
        reply
    }
}

struct Servers(Host);

impl Interface for Servers {
    fn host(&self) -> &Host {
        &self.0
    }

    fn caller(&self) -> Caller<'_> {
        let mut client = Client::of(&self.0);
        Box::new(move |_, line| {
            let (name, arguments) = line.split_once(' ').unwrap();
            client.request("tools/call", &format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#)).into()
        })
    }
}

pub fn run() {
    let tool = |line: &str| line.split(' ').next().unwrap().to_owned();
    let listed: Value =
        serde_json::from_str(&Client::of(&Host::new(OURS)).request("tools/list", "{}")).unwrap();
    let names =
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    require_all(names, |name| name == OPEN_ENDED || STEPS.iter().any(|step| tool(step.line) == name));
    table(
        "MCP",
        STEPS,
        |line| format!("`{}`", tool(line)),
        |host, factor| {
            let host = host.with_repository(200 * factor);
            host.time("spawn subprocess --team t --agent-name coder -- sh -c 'echo new > new; sleep 600'");
            Servers(host)
        },
    );
}
