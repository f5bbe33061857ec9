//! Throwaway hosts that run the real binary, with a cleared environment and loopback only.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_clawteam");

/// One machine: its own HOME, data dir and tmux server. Its node is stopped on drop.
pub struct Host {
    root: TempDir,
    pub variables: BTreeMap<String, OsString>,
    /// The network namespace that its commands run in.
    pub namespace: Option<String>,
}

/// A command that has yet to be run.
pub struct Call(pub Command);

/// A command in the background, killed on drop.
pub struct Running(pub Option<Child>);

impl Host {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("ct-").tempdir_in("/tmp").unwrap();
        let variables = [
            ("HOME", root.path().into()),
            ("TMUX_TMPDIR", root.path().into()),
            ("CLAWTEAM_DATA_DIR", root.path().join("data").into()),
            ("PATH", std::env::var_os("PATH").unwrap()),
            ("LANG", "C.UTF-8".into()),
            ("CLAWTEAM_P2P_BIND", "127.0.0.1".into()),
        ];
        Self {
            root,
            variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
            namespace: None,
        }
    }

    pub fn p2p() -> Self {
        let mut host = Self::new();
        host.variables.insert("CLAWTEAM_TRANSPORT".into(), "p2p".into());
        host
    }

    /// Creates team `t`, led by `leader`.
    pub fn with_team(self, members: &[&str]) -> Self {
        self.run("team spawn-team t").ok();
        members.iter().for_each(|member| drop(self.run("team add-member t").arg(member).ok()));
        self
    }

    /// Joins team `t` of `home` as `agent`.
    pub fn joining(self, home: &Host, agent: &str) -> Self {
        let invite = home.run("team invite t").json();
        self.run("team join").arg(invite["code"].as_str().unwrap()).arg("--agent-name").arg(agent).ok();
        self
    }

    /// HOME, and the working directory.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// A path in the data dir.
    pub fn data(&self, path: &str) -> PathBuf {
        self.root().join("data").join(path)
    }

    /// Every file and folder in the data dir, with each file's bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.data("")]);
        while let Some(folder) = folders.pop() {
            for path in std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
                folders.extend(path.is_dir().then(|| path.clone()));
                found.insert(path.clone(), path.is_file().then(|| std::fs::read(path).unwrap()));
            }
        }
        found
    }

    /// Any program, in this host's environment.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Call {
        let mut command = match &self.namespace {
            None => Command::new(program),
            Some(namespace) => {
                let mut command = Command::new("ip");
                command.args(["netns", "exec", namespace]).arg(program);
                command
            }
        };
        command.env_clear().envs(&self.variables).current_dir(self.root());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Call(command)
    }

    /// `clawteam` with `line` split as a shell would, called by nobody in particular.
    pub fn run(&self, line: &str) -> Call {
        self.program(PROGRAM).args(line)
    }

    /// The same, called by `agent`.
    pub fn run_as(&self, agent: &str, line: &str) -> Call {
        self.run(line).env("CLAWTEAM_AGENT_NAME", agent)
    }

    /// Takes all of an agent's mail in team `t`, and gives the texts.
    pub fn receive(&self, agent: &str) -> Vec<String> {
        strings(&self.run_as(agent, "inbox receive t --limit 100000").json(), "content")
    }

    /// Receives until `count` messages have come.
    pub fn collect(&self, agent: &str, count: usize) -> Vec<String> {
        let mut texts = Vec::new();
        while texts.len() < count {
            let batch =
                strings(&self.run_as(agent, "inbox receive t --limit 100000 --timeout 30").json(), "content");
            assert!(!batch.is_empty(), "{agent} has only {} of {count} messages", texts.len());
            texts.extend(batch);
        }
        texts
    }

    /// Creates a task in team `t`, and gives its id.
    pub fn task(&self, arguments: &str) -> String {
        self.run("task create t").args(arguments).json()["id"].as_str().unwrap().to_owned()
    }

    pub fn status_of(&self, task: &str) -> String {
        self.run("task get t").arg(task).json()["status"].as_str().unwrap().to_owned()
    }

    /// Sends the node a signal, if it is running.
    pub fn signal_node(&self, signal: rustix::process::Signal) {
        let lock = self.data("node/lock");
        if clawteam::transport::durable::Lock::is_held(&lock).unwrap()
            && let Ok(pid) = std::fs::read_to_string(&lock).unwrap().trim().parse()
        {
            let _ = rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal);
        }
    }

    /// `kill -9` for the node.
    pub fn crash(&self) {
        eventually("the node dies", || {
            self.signal_node(rustix::process::Signal::KILL);
            !clawteam::transport::durable::Lock::is_held(&self.data("node/lock")).unwrap()
        });
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.signal_node(rustix::process::Signal::KILL);
    }
}

impl Call {
    pub fn arg(mut self, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        self.0.arg(argument);
        self
    }

    pub fn args(mut self, line: &str) -> Self {
        self.0.args(shlex::split(line).unwrap());
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<std::ffi::OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes.as_ref()).and_then(|()| file.rewind()).unwrap();
        self.0.stdin(file);
        self
    }

    pub fn output(mut self) -> Output {
        self.0.output().unwrap()
    }

    pub fn start(mut self) -> Running {
        Running(Some(self.0.spawn().unwrap()))
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        let described = format!("{:.200}", format!("{:?}", self.0.get_args().collect::<Vec<_>>()));
        succeeded(self.output(), &described)
    }

    /// The same with `--json` last, parsed.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.arg("--json").ok()).unwrap()
    }

    /// All that a command said in failing cleanly.
    #[track_caller]
    pub fn refused(self) -> String {
        let output = self.output();
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{}: {said}", output.status);
        said
    }
}

#[track_caller]
fn succeeded(output: Output, what: &str) -> String {
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{what}: {}{stdout:.500}", String::from_utf8_lossy(&output.stderr));
    stdout
}

impl Running {
    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    /// Waits for success, and gives standard output.
    #[track_caller]
    pub fn ok(mut self) -> String {
        succeeded(self.0.take().unwrap().wait_with_output().unwrap(), "in the background")
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// The JSON in a file.
pub fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// One text field of each object in a list; empty where it is missing.
pub fn strings(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap_or_default().to_owned()).collect()
}

/// The limit only stops a test from hanging. It is not a measure of speed.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(30), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_says(said: &str, wanted: &str) {
    assert!(said.contains(wanted), "{wanted:?} is not in:\n{said}");
}
