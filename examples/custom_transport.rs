//! A `Transport` of your own: this one wraps the file transport, and audits what is delivered.

use std::sync::{Arc, Mutex};

use clawteam::message::Draft;
use clawteam::team::NewTeam;
use clawteam::transport::{Claims, FileTransport, Letter, Result, Transport, Watch};
use clawteam::{Clawteam, Environment};

struct Audited {
    inner: FileTransport,
    trail: Mutex<Vec<String>>,
}

impl Transport for Audited {
    fn deliver(&self, letters: &[Letter]) -> Result<()> {
        self.inner.deliver(letters)?;
        let lines =
            letters.iter().map(|letter| format!("{} bytes for {}", letter.body.len(), letter.recipient));
        self.trail.lock().expect("no holder panics").extend(lines);
        Ok(())
    }

    fn claim<'a>(&'a self, recipient: &str, wanted: &'a dyn Fn(&[u8]) -> bool) -> Result<Claims<'a>> {
        self.inner.claim(recipient, wanted)
    }

    fn peek(&self, recipient: &str, limit: usize) -> Result<Vec<Vec<u8>>> {
        self.inner.peek(recipient, limit)
    }

    fn count(&self, recipient: &str) -> Result<usize> {
        self.inner.count(recipient)
    }

    fn recipients(&self) -> Result<Vec<String>> {
        self.inner.recipients()
    }

    fn watch(&self, recipient: &str, watch: &mut Watch) -> Result<()> {
        self.inner.watch(recipient, watch)
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let team = Clawteam::open(Environment::at(home.path()))?.create_team(NewTeam::named("api".parse()?))?;
    let audited = Arc::new(Audited { inner: FileTransport::new(team.dir()), trail: Mutex::default() });
    let team = team.with_transport(audited.clone());

    team.send("leader", Draft::text("hello"))?;
    assert_eq!(team.inbox(Some("leader"))?.claim(1)?.messages[0].text(), "hello");
    let trail = audited.trail.lock().expect("no holder panics");
    assert_eq!(trail.len(), 1);
    println!("{}", trail[0]);
    Ok(())
}
