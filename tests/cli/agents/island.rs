//! Where real CLIs run, with dummy keys: a network namespace that holds only a scripted model.

use std::fs::File;
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::thread::move_into_link_name_space;
use serde_json::json;
use tempfile::TempDir;

use super::Site;
use super::model_server::{self, Heard};
use crate::sandbox::{Call, Host};

pub const MODEL: &str = "127.0.0.1:8099";
pub const ASK: &str = "--task 'Run: clawteam next t'";

/// A namespace with nothing but loopback. Whatever still runs in it is ended on drop.
pub struct Island {
    pub name: String,
    pub heard: Arc<Mutex<Heard>>,
    /// Codex will not keep its helpers under /tmp.
    codex_homes: TempDir,
    /// These CLIs are heavy, so they take turns.
    _alone: MutexGuard<'static, ()>,
}

impl Island {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let alone = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let name = format!("ct-agents-{}", std::process::id());
        for line in [format!("netns add {name}"), format!("-n {name} link set lo up")] {
            Call(Command::new("ip")).args(&line).ok();
        }
        let namespace = File::open(format!("/run/netns/{name}")).unwrap();
        let listen =
            move || move_into_link_name_space(namespace.as_fd(), None).map(|()| TcpListener::bind(MODEL));
        let heard = model_server::serve(std::thread::spawn(listen).join().unwrap().unwrap().unwrap());
        Self { name, heard, codex_homes: tempfile::tempdir_in("/var/tmp").unwrap(), _alone: alone }
    }

    /// A site on which each CLI is set up for the model, and has trusted nothing yet.
    pub fn site(&self, mut host: Host) -> Site {
        let clis = std::env::var("CLAWTEAM_TEST_AGENT_CLIS").expect("source .ci/agents.sh first");
        let (url, codex) =
            (format!("http://{MODEL}"), self.codex_homes.path().join(host.root().file_name().unwrap()));
        let path = format!("{clis}:{}", host.variables["PATH"].display());
        let variables = [
            ("PATH", path.as_str()),
            ("ANTHROPIC_BASE_URL", &url),
            ("ANTHROPIC_AUTH_TOKEN", "dummy"),
            ("GOOGLE_GEMINI_BASE_URL", &url),
            ("GEMINI_API_KEY", "dummy"),
            ("CODEX_HOME", codex.to_str().unwrap()),
        ];
        host.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
        host.namespace = Some(self.name.clone());
        let site = Site::on(host);
        site.put(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
        let gemini = json!({ "security": { "auth": { "selectedType": "gemini-api-key" } }, "model": { "name": "gemini-2.5-pro" } });
        site.put(".gemini/settings.json", &gemini.to_string());
        let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": "dummy" });
        let provider =
            json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "model": {} } });
        site.put(
            ".config/opencode/opencode.json",
            &json!({ "model": "scripted/model", "provider": { "scripted": provider } }).to_string(),
        );
        // The data dir is under /tmp, which the sandbox would otherwise leave open.
        let settings = format!(
            "model = 'scripted'\nmodel_provider = 'scripted'\nsandbox_workspace_write.exclude_slash_tmp = true\n\
             model_providers.scripted = {{ name = 'scripted', base_url = '{url}/v1', wire_api = 'responses' }}\n"
        );
        site.put(codex.join("config.toml").to_str().unwrap(), &settings);
        site
    }

    /// Has `agent`, on `site`, take a task from `home` to a commit and a report.
    pub fn works(&self, home: &Site, site: &Site, agent: &str, spawn: &str) {
        let task = home.task(&format!("Work --owner {agent}"));
        site.spawn(&format!("{spawn} -n {agent} {ASK}")).ok();
        expect_report(home, site, agent, "done");
        assert_eq!(home.status_of(&task), "completed");
        assert_eq!(site.git(&format!("show clawteam/t/{agent}:{task}.txt")), "work\n");
        assert_eq!(site.git(&format!("-C ../data/workspaces/t/{agent} status --porcelain --ignored")), "");
    }

    pub fn wakes(&self, home: &Site, site: &Site, agent: &str) {
        let wake = |_| {
            site.await_state(agent, "idle");
            std::thread::sleep(Duration::from_secs(1));
            let (sent, turns) = (Instant::now(), self.heard.lock().unwrap().turns.len());
            home.run_as("leader", &format!("inbox send t {agent} ping")).ok();
            expect_report(home, site, agent, "pong");
            let heard = self.heard.lock().unwrap();
            assert_eq!(heard.turns.len(), turns + 1);
            (heard.turns[turns] - sent).as_millis()
        };
        println!("{agent}: from send to the model's request, ms: {:?}", [1, 2, 3].map(wake));
    }
}

impl Drop for Island {
    fn drop(&mut self) {
        let script = r#"ip netns pids "$0" | xargs -r kill -KILL; ip netns delete "$0""#;
        let _ = Command::new("sh").args(["-c", script, &self.name]).output();
    }
}

#[track_caller]
pub fn expect_report(home: &Site, site: &Site, agent: &str, wanted: &str) {
    let mail = home.run_as("leader", "inbox receive t --limit 1 --timeout 40").json();
    let screen = || site.run("agent logs t").arg(agent).ok();
    assert_eq!([&mail[0]["from"], &mail[0]["content"]], [agent, wanted], "{}", screen());
}
