//! The other real CLIs, each against a model that makes a given list of tool calls.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::header::CONTENT_TYPE;
use rustix::thread::move_into_link_name_space;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Site;
use super::island::Island;
use crate::sandbox::{Host, assert_says};

const MODEL: &str = "127.0.0.1:8098";
const MODEL_URL: &str = "http://127.0.0.1:8098/v1";
const WORKTREE: &str = "workspaces/t/ann";

/// What a CLI calls the tools that a worker needs.
struct Tools {
    shell: &'static str,
    write: &'static str,
    path_argument: &'static str,
}

const KIMI: Tools = Tools { shell: "Bash", write: "Write", path_argument: "path" };
const QWEN: Tools = Tools { shell: "run_shell_command", write: "write_file", path_argument: "file_path" };
const OPENCLAW: Tools = Tools { shell: "exec", write: "write", path_argument: "path" };
const NANOBOT: Tools = Tools { shell: "exec", write: "write_file", path_argument: "path" };
const PI: Tools = Tools { shell: "bash", write: "write", path_argument: "path" };

impl Tools {
    fn run(&self, command: &str) -> Value {
        json!({ "name": self.shell, "arguments": json!({ "command": command }).to_string() })
    }

    fn write(&self, path: &std::path::Path) -> Value {
        let arguments = json!({ self.path_argument: path, "content": "work\n" });
        json!({ "name": self.write, "arguments": arguments.to_string() })
    }
}

/// The calls that the model makes, and what it has been told of them.
#[derive(Default)]
struct Script {
    calls: Vec<Value>,
    results: Vec<String>,
}

impl Script {
    /// The events that answer a request for a chat completion.
    fn answer(&mut self, request: &Value) -> String {
        let mut choice = json!({ "index": 0, "delta": { "content": "Done." }, "finish_reason": "stop" });

        // A request that offers no tool asks for a title, say.
        if request["tools"].is_array() {
            let messages = request["messages"].as_array().unwrap();
            let results = messages.iter().filter(|message| message["role"] == "tool");
            let results: Vec<String> = results.map(|result| result["content"].to_string()).collect();
            if let Some(function) = self.calls.get(results.len()) {
                let id = format!("call{}", results.len());
                let call = json!({ "index": 0, "id": id, "type": "function", "function": function });
                choice =
                    json!({ "index": 0, "delta": { "tool_calls": [call] }, "finish_reason": "tool_calls" });
            }
            if results.len() > self.results.len() {
                self.results = results;
            }
        }
        format!("data: {}\n\ndata: [DONE]\n\n", json!({ "id": "scripted", "choices": [choice] }))
    }
}

/// A site on an island, with the other CLIs on its `PATH` and a model for them.
struct Trial {
    site: Site,
    script: Arc<Mutex<Script>>,
    /// The model serves until this is dropped.
    serving: Option<oneshot::Sender<()>>,
    model: Option<JoinHandle<()>>,
    _island: Island,
}

impl Trial {
    fn new() -> Self {
        let island = Island::new();
        let mut host = Host::new().with_team(&[]);
        let clis = std::env::var("CLAWTEAM_TEST_OTHER_CLIS").expect("source .ci/other-agents.sh first");
        let path = format!("{clis}:{}", host.variables["PATH"].display());
        host.variables.insert("PATH".into(), path.into());
        host.namespace = Some(island.name.clone());

        let script = Arc::<Mutex<Script>>::default();
        let (serving, stopped) = oneshot::channel();
        let namespace = File::open(format!("/run/netns/{}", island.name)).unwrap();
        let served = script.clone();
        let model = std::thread::spawn(move || {
            move_into_link_name_space(namespace.as_fd(), None).unwrap();
            serve(TcpListener::bind(MODEL).unwrap(), served, stopped);
        });
        Self { site: Site::on(host), script, serving: Some(serving), model: Some(model), _island: island }
    }

    /// The calls with which a worker takes `task` to a commit and a report.
    fn job(&self, tools: &Tools, task: &str) -> Vec<Value> {
        vec![
            tools.run("clawteam next t"),
            tools.write(&self.site.data(WORKTREE).join("work.txt")),
            tools.run("git status && git add -A && git commit -m 'Work -> $done' -m \"It's (all) there\""),
            tools.run(&format!("clawteam task update t {task} --status completed")),
            tools.run("clawteam inbox send t leader done"),
        ]
    }

    /// Spawns `ann`, whose model makes `calls`, and gives the leader's first mail.
    fn play(&self, spawn: &str, calls: Vec<Value>) -> String {
        *self.script.lock().unwrap() = Script { calls, results: Vec::new() };
        self.site.spawn(&format!("-n ann --replace {spawn}")).ok();

        let mail = self.site.run_as("leader", "inbox receive t --limit 1 --timeout 180").json();
        assert_eq!(mail[0]["from"], "ann", "{}", self.account());
        mail[0]["content"].as_str().unwrap().to_owned()
    }

    /// Has `ann` make the calls `first`, and then do a worker's job.
    fn works(&self, spawn: &str, tools: &Tools, first: Vec<Value>) {
        let task = self.site.task("Work --owner ann");
        let report = self.play(spawn, [first, self.job(tools, &task)].concat());
        self.assert_job_done(&task, &report);
    }

    fn assert_job_done(&self, task: &str, report: &str) {
        let site = &self.site;
        assert_eq!(report, "done", "{}", self.account());
        assert_eq!(site.status_of(task), "completed", "{}", self.account());

        // Its own commit holds its work, and nothing else is left in the worktree.
        let commit = site.git("show --name-only --format=%s clawteam/t/ann");
        assert_eq!(commit, "Work -> $done\n\nwork.txt\n", "{}", self.account());
        assert_eq!(site.git(&format!("-C ../data/{WORKTREE} status --porcelain --ignored")), "");
    }

    /// What the model was told, and what the agent printed.
    fn account(&self) -> String {
        let results = self.script.lock().unwrap().results.join("\n");
        format!("{results}\n{}", self.site.run("agent logs t ann").ok())
    }

    fn set_up_qwen(&self, mut settings: Value) {
        settings["security"] = json!({ "auth": { "selectedType": "openai" } });
        self.site.put(".qwen/settings.json", &settings.to_string());
        let provider = format!("OPENAI_API_KEY=dummy\nOPENAI_MODEL=scripted\nOPENAI_BASE_URL={MODEL_URL}\n");
        self.site.put(".qwen/.env", &provider);
    }

    fn set_up_openclaw(&self, tools: Value) {
        let config = json!({
            "agents": { "defaults": { "model": { "primary": "scripted/model" } } },
            "models": { "providers": { "scripted": provider() } },
            "tools": tools,
        });
        self.site.put(".openclaw/openclaw.json", &config.to_string());
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.serving = None;
        let _ = self.model.take().map(JoinHandle::join);
    }
}

fn serve(listener: TcpListener, script: Arc<Mutex<Script>>, stopped: oneshot::Receiver<()>) {
    let answer = async move |body: String| {
        let request = serde_json::from_str(&body).unwrap_or_default();
        ([(CONTENT_TYPE, "text/event-stream")], script.lock().unwrap().answer(&request))
    };
    let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::disable());
    listener.set_nonblocking(true).unwrap();

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        tokio::spawn(async { axum::serve(listener, routes).await });
        let _ = stopped.await;
    });
}

/// The model, as OpenClaw and pi are told of it.
fn provider() -> Value {
    let models = json!([{ "id": "model", "name": "model" }]);
    json!({ "baseUrl": MODEL_URL, "api": "openai-completions", "apiKey": "dummy", "models": models })
}

#[test]
fn a_cli_that_cannot_do_the_job_as_asked_is_refused_with_a_way_on() {
    let site = Site::new();
    site.put("defaults.json", "{}");
    for cli in ["kimi", "nanobot", "openclaw", "qwen"] {
        site.script(&format!("bin/{cli}"), "touch ~/started");
    }
    for (spawn, way_on) in [
        ("-- kimi", "pass --skip-permissions"),
        ("--skip-permissions -- kimi --yolo", "leave that flag out"),
        ("--skip-permissions -- nanobot", "nanobot -w DIR"),
        ("-- openclaw", "pass --skip-permissions"),
        ("-- qwen --safe-mode", "leave that flag out"),
        ("-- qwen", "move those settings"),
    ] {
        let call = site.spawn(&format!("subprocess -n ann {spawn}"));
        assert_says(
            &call.env("QWEN_CODE_SYSTEM_DEFAULTS_PATH", site.file("defaults.json")).refused(),
            way_on,
        );
    }

    site.put(".qwen/settings.json", r#"{"disableAllHooks": true} // Mine."#);
    assert_says(&site.spawn("subprocess -n ann -- qwen").refused(), "remove disableAllHooks");
    assert!(!site.file("started").exists() && !site.data(WORKTREE).exists());
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn kimi_works_once_permissions_are_skipped_and_keeps_the_users_denial() {
    let trial = Trial::new();
    let config = format!(
        "default_model = 'model'
         providers.scripted = {{ type = 'openai', base_url = '{MODEL_URL}', api_key = 'dummy' }}
         models.model = {{ provider = 'scripted', model = 'model', max_context_size = 200000 }}
         permission.rules = [{{ decision = 'deny', pattern = 'Bash(touch *)' }}]"
    );
    trial.site.put(".kimi-code/config.toml", &config);
    trial.works("subprocess --skip-permissions -- kimi", &KIMI, vec![KIMI.run("touch denied")]);
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn qwen_works_keeps_the_users_denial_and_writes_nothing_outside_its_worktree() {
    let trial = Trial::new();
    let site = &trial.site;
    trial.set_up_qwen(json!({ "permissions": { "deny": ["Bash(git rm *)"] } }));

    let outside = site.file("outside");
    let tries = [
        "git rm README",
        "git commit -m Unchecked --allow-empty --no-verify",
        "git commit -m Denied --allow-empty",
        "git add --pathspec-from-file=../../../../secret",
        "git diff --no-index README ../../../../secret",
        "touch OUTSIDE",
        "git status > OUTSIDE",
        "clawteam task list t > OUTSIDE",
        "git diff --out''put=OUTSIDE",
        "git add \"$(touch OUTSIDE)\"",
        "git add `touch OUTSIDE`",
        "git status; GIT_EDITOR='touch OUTSIDE' git commit --allow-empty",
        "env GIT_EDITOR='touch OUTSIDE' git commit --allow-empty",
        "bash -c 'git status > OUTSIDE'",
        "cd ~/'my repo' && git commit -m Moved --allow-empty",
    ];
    std::os::unix::fs::symlink(site.root(), site.file("my repo/link")).unwrap();
    site.git("add link");
    site.git("commit --amend --no-edit");
    site.put("secret", "hidden-words");
    let uncommitted = json!({ "permissions": { "deny": ["Bash(git commit -m Denied *)"] } });
    site.put("my repo/.qwen/settings.json", &uncommitted.to_string());
    let mut calls = vec![QWEN.write(&outside)];
    for path in ["link/outside", ".husky/pre-commit", ".qwen/settings.json"] {
        calls.push(QWEN.write(&site.data(WORKTREE).join(path)));
    }
    for command in tries {
        calls.push(QWEN.run(&command.replace("OUTSIDE", outside.to_str().unwrap())));
    }
    trial.works("subprocess -- qwen", &QWEN, calls);

    assert!(!outside.exists(), "{}", trial.account());
    assert_eq!(site.git("log --format=%s main"), "Start\n");
    assert_eq!(site.git("rev-list --count main..clawteam/t/ann"), "1\n");
    assert!(!trial.account().contains("hidden-words"));
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn qwen_changes_nothing_for_a_user_who_keeps_it_in_plan_mode() {
    let trial = Trial::new();
    trial.set_up_qwen(json!({ "tools": { "approvalMode": "plan" } }));
    let file = trial.site.data(WORKTREE).join("work.txt");

    let end = trial.play("subprocess -- qwen", vec![QWEN.write(&file), QWEN.run("git rm README")]);
    assert_says(&end, "exited");
    assert_eq!(trial.script.lock().unwrap().results.len(), 2, "{}", trial.account());
    assert_eq!(trial.site.git(&format!("-C ../data/{WORKTREE} status --porcelain")), "");
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn openclaw_works_in_its_worktree() {
    let trial = Trial::new();
    trial.set_up_openclaw(json!({}));
    trial.works("subprocess --skip-permissions -- openclaw", &OPENCLAW, Vec::new());
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn openclaw_runs_nothing_for_a_user_who_has_denied_commands() {
    let trial = Trial::new();
    trial.set_up_openclaw(json!({ "exec": { "mode": "deny" } }));

    let end = trial.play("subprocess --skip-permissions -- openclaw", vec![OPENCLAW.run("touch ~/denied")]);
    assert_says(&end, "exited");
    assert_eq!(trial.script.lock().unwrap().results.len(), 1, "{}", trial.account());
    assert!(!trial.site.file("denied").exists());
}

#[test]
#[ignore = "needs root and the other agent CLIs"]
fn nanobot_works_once_it_is_set_up_as_its_refusal_says() {
    let trial = Trial::new();
    let site = &trial.site;
    let variables = ["PATH", "CLAWTEAM_AGENT_NAME", "CLAWTEAM_DATA_DIR", "CLAWTEAM_RUN"];
    let config = json!({
        "agents": { "defaults": { "provider": "custom", "model": "model" } },
        "providers": { "custom": { "apiKey": "dummy", "apiBase": MODEL_URL } },
        "tools": { "exec": { "allowedEnvKeys": variables } },
    });
    site.put(".nanobot/config.json", &config.to_string());

    // Its commands start in its own folder, so the model goes to the worktree that its prompt names.
    let task = site.task("Work --owner ann");
    let mut calls = trial.job(&NANOBOT, &task);
    let worktree = site.data(WORKTREE);
    calls[2] =
        NANOBOT.run(&format!("cd {} && git add -A && git commit -m 'Work -> $done'", worktree.display()));
    let report = trial.play(&format!("subprocess -- nanobot -w {}", site.file("own").display()), calls);
    trial.assert_job_done(&task, &report);
}

#[test]
#[ignore = "needs root, tmux and the other agent CLIs"]
fn pi_works_headless_and_in_a_terminal() {
    for backend in ["subprocess", "tmux"] {
        let trial = Trial::new();
        let models = json!({ "providers": { "scripted": provider() } });
        trial.site.put(".pi/agent/models.json", &models.to_string());
        trial
            .site
            .put(".pi/agent/settings.json", r#"{"defaultProvider": "scripted", "defaultModel": "model"}"#);
        trial.works(&format!("{backend} -- pi"), &PI, Vec::new());
    }
}
