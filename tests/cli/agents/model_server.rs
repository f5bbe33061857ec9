//! A scripted model behind the four CLIs' APIs.
//!
//! It runs the command in the latest `Run: clawteam …`, which is also how an agent is woken. If that
//! gives a task, it writes a file, commits, completes and reports. If it gives `ping`, it answers.
//! A test may give it a list of steps to take instead. A pool's agents, which work side by side, follow a function.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use axum::{Json, Router};
use serde_json::{Value, json};

const ORDER: &str = "Run: clawteam ";
/// What a pool's agent is told at each start.
pub const POOL_ORDER: &str = "You are here for one task.";
const DONE: &str = "Nothing more to do.";

/// What the model has been asked.
#[derive(Default)]
pub struct Heard {
    /// When each turn started.
    pub turns: Vec<Instant>,
    /// The latest conversation, as JSON.
    pub conversation: String,
    /// The steps to take after an order, in place of the usual ones, whatever their results.
    pub script: Vec<Step>,
    /// What a pool's agents do.
    pub pool_script: Option<PoolScript>,
    /// Each request of a pool's agent, as JSON.
    pub pool_conversations: Vec<String>,
    /// A request that holds these words waits for its answer until they are changed.
    pub held_back: Option<&'static str>,
    /// While it is set, it answers each request, by its path, in place of the model.
    pub refusal: Option<fn(path: &str) -> Refusal>,
    /// The tokens of all the answers to the agents' own requests.
    pub served: Tokens,
}

pub struct Refusal {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

/// No token is in two of these.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tokens {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

impl Tokens {
    /// They differ from answer to answer, so that one which is missed or counted twice shows.
    fn for_request(request: &Value) -> Self {
        let size = request.to_string().len() as u64;
        // Gemini compacts only a conversation that is longer than its summary.
        Self { input: 20_000 + size % 97, cached: 40 + size % 31, output: 10 + size % 13 }
    }

    fn prompt(self) -> u64 {
        self.input + self.cached
    }

    fn total(self) -> u64 {
        self.prompt() + self.output
    }
}

/// Gives the next step from the turn so far, in which `results` calls have been answered.
pub type PoolScript = fn(turn: &str, results: usize) -> Option<Step>;

#[derive(Clone)]
pub enum Step {
    Run(String),
    /// Under Codex, this asks for permission. Other CLIs go by the command.
    RunUnconfined(String),
    Write(String),
    Finish,
}

/// A tool and its arguments.
type ToolCall = (&'static str, Value);

struct Api {
    path: &'static str,
    conversation: &'static str,
    /// Only requests that offer it are the agent's own; others ask for a title, say.
    shell_tool: &'static str,
    result_mark: &'static str,
    call: fn(Step) -> Option<ToolCall>,
    events: fn(Option<ToolCall>, &str, Tokens) -> Vec<Value>,
}

const APIS: [Api; 4] = [
    Api {
        path: "/messages",
        conversation: "messages",
        shell_tool: "\"Bash\"",
        result_mark: r#""type":"tool_result""#,
        call: |step| step.call("Bash", "Write", "file_path"),
        events: |call, id, tokens| {
            let (block, delta, reason) = match call {
                Some((name, input)) => (
                    json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
                    json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
                    "tool_use",
                ),
                None => (
                    json!({ "type": "text", "text": "" }),
                    json!({ "type": "text_delta", "text": DONE }),
                    "end_turn",
                ),
            };
            let usage = json!({ "input_tokens": tokens.input, "cache_read_input_tokens": tokens.cached, "output_tokens": tokens.output });
            let message = json!({ "id": id, "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage });
            vec![
                json!({ "type": "message_start", "message": message }),
                json!({ "type": "content_block_start", "index": 0, "content_block": block }),
                json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
                json!({ "type": "content_block_stop", "index": 0 }),
                json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
                json!({ "type": "message_stop" }),
            ]
        },
    },
    Api {
        path: "/responses",
        conversation: "input",
        shell_tool: "exec_command",
        result_mark: r#""type":"function_call_output""#,
        call: |step| {
            let command = match step {
                Step::Run(command) => command,
                Step::RunUnconfined(command) => {
                    let arguments = json!({ "cmd": command, "sandbox_permissions": "require_escalated", "justification": "Needed" });
                    return Some(("exec_command", arguments));
                }
                Step::Write(path) => format!("echo work > '{path}'"),
                Step::Finish => return None,
            };
            // By default it would answer after 10 s, with a slow command still running.
            Some(("exec_command", json!({ "cmd": command, "yield_time_ms": 30_000 })))
        },
        events: |call, id, tokens| {
            let item = match call {
                Some((name, input)) => {
                    json!({ "type": "function_call", "call_id": id, "name": name, "arguments": input.to_string() })
                }
                None => {
                    json!({ "type": "message", "role": "assistant", "id": id, "content": [{ "type": "output_text", "text": DONE }] })
                }
            };
            let usage = json!({
                "input_tokens": tokens.prompt(),
                "input_tokens_details": { "cached_tokens": tokens.cached },
                "output_tokens": tokens.output,
                "total_tokens": tokens.total(),
            });
            vec![
                json!({ "type": "response.created", "response": { "id": id } }),
                json!({ "type": "response.output_item.done", "item": item }),
                json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
            ]
        },
    },
    Api {
        path: ":streamGenerateContent",
        conversation: "contents",
        shell_tool: "run_shell_command",
        result_mark: r#""functionResponse":"#,
        call: |step| step.call("run_shell_command", "write_file", "file_path"),
        events: |call, _, tokens| {
            let part = call.map_or(
                json!({ "text": DONE }),
                |(name, args)| json!({ "functionCall": { "name": name, "args": args } }),
            );
            let candidate =
                json!({ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" });
            let usage = json!({
                "promptTokenCount": tokens.prompt(),
                "cachedContentTokenCount": tokens.cached,
                "candidatesTokenCount": tokens.output,
                "totalTokenCount": tokens.total(),
            });
            vec![json!({ "candidates": [candidate], "usageMetadata": usage })]
        },
    },
    Api {
        path: "/chat/completions",
        conversation: "messages",
        shell_tool: "\"bash\"",
        result_mark: r#""role":"tool""#,
        call: |step| step.call("bash", "write", "filePath"),
        events: |call, id, tokens| {
            let (delta, reason) = call.map_or((json!({ "content": DONE }), "stop"), |(name, input)| {
                let function = json!({ "name": name, "arguments": input.to_string() });
                (json!({ "tool_calls": [{ "index": 0, "id": id, "type": "function", "function": function }] }), "tool_calls")
            });
            let usage = json!({
                "prompt_tokens": tokens.prompt(),
                "prompt_tokens_details": { "cached_tokens": tokens.cached },
                "completion_tokens": tokens.output,
                "total_tokens": tokens.total(),
            });
            let choice = json!({ "index": 0, "delta": delta, "finish_reason": reason });
            vec![json!({ "id": id, "choices": [choice], "usage": usage })]
        },
    },
];

impl Step {
    fn call(self, shell: &'static str, write: &'static str, path_key: &str) -> Option<ToolCall> {
        match self {
            Self::Run(command) | Self::RunUnconfined(command) => {
                Some((shell, json!({ "command": command, "description": "Next step" })))
            }
            Self::Write(path) => Some((write, json!({ path_key: path, "content": "work\n" }))),
            Self::Finish => None,
        }
    }

    /// `turn` is what follows the order, in which `results` calls have been answered.
    fn next(conversation: &str, turn: &str, results: usize) -> Option<Self> {
        let between = |text: &str, start: &str, ends: &[char]| {
            Some(text.split_once(start)?.1.split(ends).next()?.to_owned())
        };
        let task = between(turn, "clawteam task update t ", &[' ']);
        Some(match (results, task) {
            (0, _) => Self::Run(format!("clawteam {}", between(turn, "", &['\\', '"', '<'])?.trim())),
            (1, Some(task)) => Self::Write(format!(
                "{}/{task}.txt",
                between(conversation, "your own git worktree, ", &[','])?
            )),
            (2, Some(_)) => Self::Run("git status && git diff && git add -A && git commit -m Work".into()),
            (3, Some(task)) => Self::Run(format!(
                "clawteam task update t {task} --status completed && clawteam inbox send t leader done"
            )),
            (1, None) if turn.contains("\\nping") => Self::Run("clawteam inbox send t leader pong".into()),
            _ => Self::Finish,
        })
    }
}

fn answer(path: &str, request: &Value, heard: &Mutex<Heard>) -> Option<String> {
    let api = APIS.iter().find(|api| path.ends_with(api.path))?;
    let (conversation, mut step) = (request[api.conversation].to_string(), None);
    let is_agents_own = request["tools"].to_string().contains(api.shell_tool);
    let pool_script = heard.lock().unwrap().pool_script.filter(|_| is_agents_own);
    if let Some(script) = pool_script {
        // A turn begins with a start, or with a waking.
        let start = conversation.rfind(POOL_ORDER).max(conversation.rfind(ORDER))?;
        let turn = &conversation[start..];
        step = script(turn, turn.matches(api.result_mark).count());
        heard.lock().unwrap().pool_conversations.push(conversation);
    } else if let Some((_, turn)) = conversation.rsplit_once(ORDER).filter(|_| is_agents_own) {
        let (results, mut heard) = (turn.matches(api.result_mark).count(), heard.lock().unwrap());
        heard.turns.extend((results == 0).then(Instant::now));
        heard.conversation.clone_from(&conversation);
        step = if heard.script.is_empty() {
            Step::next(&conversation, turn, results)
        } else {
            heard.script.get(results).cloned()
        };
    }

    let tokens = Tokens::for_request(request);
    if is_agents_own {
        let served = &mut heard.lock().unwrap().served;
        served.input += tokens.input;
        served.cached += tokens.cached;
        served.output += tokens.output;
    }
    let events = (api.events)(step.and_then(api.call), &clawteam::transport::random_hex::<6>(), tokens);
    let named =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    Some(events.iter().map(|event| format!("{}data: {event}\n\n", named(event))).collect())
}

/// Serves until the test program ends.
pub fn serve(listener: TcpListener) -> Arc<Mutex<Heard>> {
    let heard = Arc::<Mutex<Heard>>::default();
    let notes = heard.clone();
    let handle = async move |uri: Uri, body: String| {
        while notes.lock().unwrap().held_back.is_some_and(|words| body.contains(words)) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        if let Some(refusal) = notes.lock().unwrap().refusal {
            let Refusal { status, headers, body } = refusal(uri.path());
            return (StatusCode::from_u16(status).unwrap(), AppendHeaders(headers), Json(body))
                .into_response();
        }
        // Gemini asks in this way for the summary of a conversation.
        if uri.path().ends_with(":generateContent") && body.contains("state_snapshot") {
            let content = json!({ "role": "model", "parts": [{ "text": DONE }] });
            return Json(json!({ "candidates": [{ "content": content, "finishReason": "STOP" }] }))
                .into_response();
        }
        let events = answer(uri.path(), &serde_json::from_str(&body).unwrap_or_default(), &notes);
        events
            .map(|events| ([(CONTENT_TYPE, "text/event-stream")], events))
            .ok_or(StatusCode::NOT_FOUND)
            .into_response()
    };
    let routes = Router::new().fallback(handle).layer(DefaultBodyLimit::disable());
    listener.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::spawn(move || {
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await })
    });
    heard
}
