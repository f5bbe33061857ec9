//! The watcher's loop.

use std::thread::sleep;
use std::time::{Duration, Instant};

use clawteam_transport::Watch;
use rustix::process::getpid;

use super::is_wanted;
use super::novelty::{Listing, Novelty};
use crate::base::log::BoundedLog;
use crate::base::{Name, Result, text};
use crate::ops::hooks::{self, Event};
use crate::ops::overview::{Attention, FrugalReader, Overview};
use crate::ops::scope::{LocalHost, TeamScope};
use crate::ops::tasks;
use crate::store::watcher::{Told, WatcherStore};

/// The least time between two looks, however busy the team is.
const PAUSE: Duration = Duration::from_millis(250);

struct Watcher {
    team: TeamScope,
    store: WatcherStore,
    watch: Watch,
    reader: FrugalReader,
    novelty: Novelty,
    saved: Told,
}

/// Runs as the watcher of `team` for as long as one is wanted. It returns at once if another is. `start_logging` is
/// handed the file to log to.
pub fn serve(local: &LocalHost, team: &Name, start_logging: impl FnOnce(BoundedLog)) -> Result<()> {
    let mut team = TeamScope::new(local, team.clone());
    let store = WatcherStore::new(team.paths());
    {
        let _in_use = team.keep_from_removal()?;
        start_logging(store.open_log()?);
    }

    // This is asked again with the lock free. Whoever set a hook just as the last one went has left it to us.
    while is_wanted(&team)? {
        let in_use = team.keep_from_removal()?;
        let Some(_lock) = store.lock().try_take()? else { break };
        drop(in_use);

        Watcher::new(&team)?.run();
        team = with_latest_settings(&team)?;
    }
    Ok(())
}

fn with_latest_settings(team: &TeamScope) -> Result<TeamScope> {
    let local = LocalHost::open(team.local().environment().clone())?;
    Ok(TeamScope::new(&local, team.name().clone()))
}

impl Watcher {
    fn new(team: &TeamScope) -> Result<Self> {
        let store = WatcherStore::new(team.paths());
        // To be told twice does less harm than never to be told again.
        let saved = store.told().unwrap_or_else(|error| {
            tracing::warn!("everything counts as new: {error}");
            Told::new()
        });
        let mut watch = Watch::new(None);
        tasks::watch_board(team, &mut watch)?;

        let novelty = Novelty::new(saved.clone());
        Ok(Self { team: team.clone(), store, watch, reader: FrugalReader::new(), novelty, saved })
    }

    fn run(mut self) {
        let mut last_failure = String::new();
        while self.has_its_team() {
            match self.look() {
                Ok(false) => return,
                Ok(true) => last_failure.clear(),
                // Whatever is damaged may be repaired, so it goes on.
                Err(error) if error.message != last_failure => {
                    tracing::warn!("{error}");
                    last_failure = error.message;
                }
                Err(_) => {}
            }
            self.watch.wait_at_most(self.reader.time_to_deadline());
            sleep(PAUSE);
        }
    }

    /// False once the team has been removed, which takes the lock's file along, even if there is a new one of its name.
    fn has_its_team(&self) -> bool {
        self.store.lock().holder().is_ok_and(|holder| holder == Some(getpid()))
    }

    /// Tells of whatever is new. False if there is nobody to tell any more.
    fn look(&mut self) -> Result<bool> {
        self.team = with_latest_settings(&self.team)?;
        if !is_wanted(&self.team)? {
            return Ok(false);
        }
        let Some(overview) = self.reader.read_if_due(&self.team, &mut self.watch)? else { return Ok(true) };

        let delay = self.team.local().settings().duration("attention_delay")?;
        let listing = Listing::of(&overview);
        for item in self.novelty.compare(&listing, Instant::now(), delay) {
            tell(&self.team, &overview, item);
            // This comes second, so that a kill between the two repeats a thing and does not lose it.
            self.novelty.note_told(item, &listing);
            self.save()?;
        }
        self.save()?;

        if let Some(deadline) = self.novelty.next_deadline() {
            self.reader.read_by(deadline);
        }
        Ok(true)
    }

    /// A write wakes this very loop, so there is none without a change.
    fn save(&mut self) -> Result<()> {
        if *self.novelty.told() != self.saved {
            let _in_use = self.team.keep_from_removal()?;
            self.store.set_told(self.novelty.told())?;
            self.saved = self.novelty.told().clone();
        }
        Ok(())
    }
}

fn tell(team: &TeamScope, overview: &Overview, item: &Attention) {
    let mut in_a_line = item.title.clone();
    if !item.gist.is_empty() {
        in_a_line += &format!(": {}", item.gist);
    }
    // The reader may be anywhere, so home is named too.
    let home = overview.records.hosts.iter().find(|host| host.home).map(|host| &host.name);
    let host = item.host.as_ref().or(home);

    let fields = [
        ("kind", &*item.kind.to_string()),
        ("key", &item.key),
        ("title", &text::harmless(&item.title)),
        ("text", &text::harmless(&in_a_line)),
        ("detail", &text::harmless(&item.detail)),
        ("command", &text::harmless(&item.command)),
        ("host", host.map_or("", Name::as_str)),
        ("agent_name", item.agent.as_ref().map_or("", Name::as_str)),
        ("request_id", item.request_id.as_deref().unwrap_or_default()),
    ];
    hooks::fire(team, Event::NeedsAttention, &fields);
}
