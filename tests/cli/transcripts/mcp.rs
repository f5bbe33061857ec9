//! The MCP server: its list of tools, and a call of each.

use serde_json::{Value, json};

use super::{Transcript, team, worktrees};
use crate::sandbox::Host;

/// Runs a server for `agent` on a greeting and one request, and gives the answer to each.
fn answers(host: &Host, agent: &str, method: &str, params: Value) -> Vec<Value> {
    let about = json!({ "name": "test", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about });
    let messages = [
        json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }),
    ];

    let mut call = host.run_as(agent, "mcp");
    call.0.stdin(std::process::Stdio::piped());
    let mut server = call.start();
    let mut requests = server.child().stdin.take().unwrap();
    for message in messages {
        std::io::Write::write_all(&mut requests, format!("{message}\n").as_bytes()).unwrap();
    }

    // The input stays open until the answer is here, since its end would cancel the call.
    let output = serde_json::Deserializer::from_reader(server.child().stdout.as_mut().unwrap());
    let answers = output.into_iter().take(2).map(Result::unwrap).collect();
    drop(requests);
    server.ok();
    answers
}

/// Plays lines of the form `AGENT> TOOL ARGUMENTS`, which may label new ids as commands do.
fn call_tools(host: &Host, script: &str) -> Transcript {
    let mut transcript = Transcript::default();
    for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (line, names) = line.split_once(" # ").unwrap_or((line, ""));
        let (agent, call) = line.split_once("> ").unwrap();
        let (tool, arguments) = call.split_once(' ').unwrap();
        let arguments: Value = serde_json::from_str(&transcript.labels.to_ids(arguments)).unwrap();

        let answers = answers(host, agent, "tools/call", json!({ "name": tool, "arguments": arguments }));
        let answer = describe(answers[1].clone());
        transcript.labels.name_new_ids(&answer, names);
        transcript.record(line, &answer);
    }
    transcript
}

/// An answer, with its text left out where that only repeats the structured content.
fn describe(mut answer: Value) -> String {
    let Some(result) = answer.get_mut("result") else { return format!("{answer:#}\n") };
    let text = result["content"][0]["text"].as_str().unwrap();
    if let Ok(parsed) = serde_json::from_str::<Value>(text) {
        if parsed == result["structuredContent"] {
            result["content"][0]["text"] = "[structuredContent]".into();
        } else if parsed == result["structuredContent"]["result"] {
            result["content"][0]["text"] = "[structuredContent.result]".into();
        }
    }
    match result.as_object_mut().unwrap().shift_remove("structuredContent") {
        Some(structured) => format!("{result}\nstructuredContent: {structured:#}\n"),
        None => format!("{result}\n"),
    }
}

#[test]
fn the_server_lists_its_tools_with_their_schemas() {
    let mut answers = answers(&Host::new(), "ann", "tools/list", json!({}));
    assert_eq!(answers[0]["result"]["serverInfo"]["version"].take(), env!("CARGO_PKG_VERSION"));

    // The order of a schema's keys means nothing to a client.
    answers.iter_mut().for_each(Value::sort_all_objects);
    let mut transcript = Transcript::default();
    transcript.record("> initialize", &format!("{:#}\n", answers[0]));
    transcript.record("> tools/list", &format!("{:#}\n", answers[1]));
    assert_transcript!(transcript);
}

#[test]
fn the_team_tools_answer_and_refuse() {
    let script = r#"
        ann> team_list {}
        ann> team_create {"team_name": "t", "leader_name": "boss", "leader_id": "b1", "description": "Mine"}
        ann> team_create {"team_name": "t"}
        ann> team_member_add {"team_name": "t", "member_name": "ann", "agent_type": "tester", "user": "kim"}
        ann> team_member_add {"team_name": "t", "member_name": "a b"}
        ann> team_list {}
        ann> team_get {"team_name": "t"}
        ann> team_members_list {"team_name": "t"}
        ann> board_overview {}
        ann> board_team {"team_name": "t"}
        ann> cost_summary {"team_name": "t"}
        ann> team_get {"team_name": "tt"}
        ann> team_get {}
        ann> team_get {"team_name": 7}
        ann> team_get {"team_name": "t", "taem": "t"}
        ann> team_gte {"team_name": "t"}
    "#;
    assert_transcript!(call_tools(&Host::new(), script));
}

#[test]
fn the_task_tools_answer_and_refuse() {
    let script = r#"
        ann> task_claim {"team_name": "t"}
        ann> next {"team_name": "t", "timeout": 0.05}
        ann> task_create {"team_name": "t", "subject": "First", "priority": "high", "metadata": {"size": 3}} # [first]
        ann> task_create {"team_name": "t", "subject": "Second", "owner": "bob", "blocked_by": ["[first]"]} # [second]
        ann> task_create {"team_name": "t", "subject": "Third", "priority": "hihg"}
        ann> task_claim {"team_name": "t"}
        bob> task_update {"team_name": "t", "task_id": "[first]", "status": "completed"}
        bob> task_update {"team_name": "t", "task_id": "[second]", "status": "in_progress"}
        bob> task_update {"team_name": "t", "task_id": "[first]", "status": "completed", "force": true}
        bob> next {"team_name": "t"}
        ann> task_update {"team_name": "t", "task_id": "[second]", "owner": "ann", "caller": "leader", "metadata": {"a": 1}}
        ann> task_get {"team_name": "t", "task_id": "[second]"}
        ann> task_get {"team_name": "t", "task_id": "zzz"}
        ann> task_list {"team_name": "t", "status": "completed", "sort_by_priority": true}
        ann> task_stats {"team_name": "t"}
        > task_claim {"team_name": "t"}
        ann> task_claim {"team_name": "t", "agent_name": "anne"}
    "#;
    assert_transcript!(call_tools(&team(), script));
}

#[test]
fn the_mail_and_plan_tools_answer_and_refuse() {
    let script = r#"
        ann> mailbox_send {"team_name": "t", "to": "bob", "content": "hello", "key": "greeting"} # [hello]
        bob> mailbox_send {"team_name": "t", "to": "ann", "content": "hi", "reply_to": "[hello]"}
        ann> mailbox_send {"team_name": "t", "to": "leadr", "content": "hello"}
        ann> mailbox_send {"team_name": "t", "to": "stranger", "content": "hello"}
        ann> mailbox_send {"team_name": "t", "to": "leader", "msg_type": "idle", "last_task": "abc", "status": "done"}
        ann> mailbox_send {"team_name": "t", "to": "bob", "msg_type": "shout"}
        leader> mailbox_broadcast {"team_name": "t", "content": "all", "exclude": ["ann"]}
        bob> mailbox_peek_count {"team_name": "t"}
        bob> mailbox_peek {"team_name": "t", "limit": 1}
        bob> mailbox_receive {"team_name": "t"}
        bob> mailbox_receive {"team_name": "t", "timeout": 0.05}
        > mailbox_receive {"team_name": "t"}
        ann> next {"team_name": "t"}
        ann> mailbox_ask {"team_name": "t", "to": "bob", "content": "Well?", "timeout": 0.05}
        ann> plan_submit {"team_name": "t", "plan_content": "My plan", "summary": "Mine"} # [mine]
        bob> plan_submit {"team_name": "t", "plan_content": "Another"} # [other]
        leader> plan_get {"team_name": "t", "plan_id": "[mine]", "agent_name": "ann"}
        leader> plan_get {"team_name": "t", "plan_id": "nothing"}
        leader> plan_approve {"team_name": "t", "plan_id": "[mine]", "agent_name": "ann", "feedback": "Go on"}
        leader> plan_reject {"team_name": "t", "plan_id": "[mine]", "agent_name": "ann"}
        leader> plan_reject {"team_name": "t", "plan_id": "[other]", "agent_name": "bob"}
    "#;
    assert_transcript!(call_tools(&team(), script));
}

#[test]
fn the_workspace_tools_answer_and_refuse() {
    let project = worktrees::project();
    project.commit(&project.data("workspaces/t/ann"), "parser", "text");
    let script = r#"
        bob> workspace_agent_diff {"team_name": "t", "agent_name": "ann", "repo": "ignored"}
        bob> workspace_agent_summary {"team_name": "t", "agent_name": "ann"}
        bob> workspace_cross_branch_log {"team_name": "t", "limit": 5}
        bob> workspace_file_owners {"team_name": "t"}
        bob> workspace_agent_diff {"team_name": "t", "agent_name": "leader"}
        bob> task_create {"team_name": "t", "subject": "Parser", "owner": "ann"} # [parser]
        bob> task_diff {"team_name": "t", "task_id": "[parser]"}
        ann> task_update {"team_name": "t", "task_id": "[parser]", "status": "completed"}
        bob> task_diff {"team_name": "t", "task_id": "[parser]"}
        leader> task_reopen {"team_name": "t", "task_id": "[parser]", "reason": "Shorter"}
    "#;
    assert_transcript!(call_tools(&project, script));
}

#[test]
fn a_long_patch_is_cut_between_characters_and_still_names_every_file() {
    let project = worktrees::project();
    project.sh(&project.data("workspaces/t/ann"), "yes 团队 | head -n 99999 > large; echo x > small");
    let task = project.task("large --owner ann");
    project.run_as("ann", &format!("task update t {task} --status completed")).ok();

    let call = json!({ "name": "task_diff", "arguments": { "team_name": "t", "task_id": task } });
    let diff = &answers(&project, "bob", "tools/call", call)[1]["result"]["structuredContent"];

    assert_eq!(diff["truncated"], true);
    assert_eq!(diff["files"][1]["file"], "small");
    assert!((39_998..=40_000).contains(&diff["patch"].as_str().unwrap().len()));
}
