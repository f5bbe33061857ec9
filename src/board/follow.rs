//! A board that keeps itself current.
//!
//! Every change moves the team's *pulse*: the times of its folders, and the state of its locks and
//! links. That is far cheaper to take than a board, so a wake-up that finds it unmoved costs little.

mod source;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use clawteam_transport::{Waker, Watch, durable};
use serde::{Deserialize, Serialize};
use source::{SETTLE, Source};

use super::Board;
use crate::{Operation, Result, Team};

/// How long a change waits for the agents' part, which may be running git.
const AGENTS_MAY_LAG: Duration = Duration::from_millis(20);
/// Within the life of a call between hosts.
const HOME_WAITS: Duration = Duration::from_secs(3);
/// Home serves only so many calls at once, and claims must not queue behind boards.
const MAX_WAITING_AT_HOME: usize = 6;

impl Team {
    /// Hands over the board now and after each change, until `watch` ends or `show` fails.
    pub fn follow_board(&self, watch: &mut Watch, mut show: impl FnMut(Board) -> Result<()>) -> Result<()> {
        let is_away = self.fabric()?.is_some_and(|fabric| !fabric.is_home());
        let at_home = Arc::new(AtomicU64::new(0));
        if is_away {
            self.relay_pulse_of_home(&at_home, watch.waker());
        }
        let mut records = Source::new(self, watch, Team::board_records);
        let mut agents = Source::new(self, watch, Team::agents);
        let mut conflicts = Source::new(self, watch, Team::conflicts_by_host).costly();
        let mut local = None;
        let following = watch_all(watch, self, |pulse| {
            let pulse = pulse ^ at_home.load(Relaxed);
            records.refresh(pulse);
            agents.refresh(pulse);
            conflicts.refresh(pulse);
            let lag = if agents.latest().is_some() { AGENTS_MAY_LAG } else { Duration::MAX };
            let (has_records, has_agents) = (records.collect(Duration::MAX), agents.collect(lag));
            // A board also shows this host's roster and, while home is away, its links.
            let is_stale = records.latest().is_some_and(Result::is_err);
            let now = Some((self.roster()?.config, is_stale.then_some(pulse)));
            let news = [has_records, has_agents, conflicts.collect(Duration::ZERO), now != local];
            local = now;
            if let (true, Some(records), Some(agents)) =
                (news.contains(&true), records.latest(), agents.latest())
            {
                let conflicts = conflicts.latest().cloned().unwrap_or_default();
                show(self.assemble(records.clone(), agents.clone(), conflicts)?)?;
            }
            Ok(false)
        });
        following.map(drop)
    }

    /// Keeps `pulse` equal to home's, for as long as anyone else has it.
    fn relay_pulse_of_home(&self, pulse: &Arc<AtomicU64>, waker: Waker) {
        let (team, pulse) = (self.clone(), Arc::downgrade(pulse));
        thread::spawn(move || {
            let mut seen = 0;
            loop {
                let start = Instant::now();
                let now = team.run(AwaitChange { seen }).unwrap_or_default();
                let Some(pulse) = pulse.upgrade() else { return };
                if pulse.swap(now, Relaxed) == now {
                    thread::sleep((HOME_WAITS / 3).saturating_sub(start.elapsed()));
                } else {
                    waker.wake();
                    thread::sleep(SETTLE);
                }
                seen = now;
            }
        });
    }

    /// The folders whose changes show on a board, as far as they exist.
    fn folders_shown(&self) -> Result<Vec<PathBuf>> {
        let mut folders = vec![self.dir().to_owned()];
        folders.extend(["tasks", "costs", "workspaces"].map(|area| self.area(area)));
        folders.extend(["events", "activity", "waiting"].map(|name| self.dir().join(name)));
        for parent in ["inboxes", "dead_letters"].map(|name| self.dir().join(name)) {
            folders.extend(durable::list(&parent)?.into_iter().map(|name| parent.join(name)));
            folders.push(parent);
        }
        folders.retain(|folder| folder.is_dir());
        Ok(folders)
    }

    fn pulse(&self, folders: &[PathBuf]) -> Result<u64> {
        let mut pulse = DefaultHasher::new();
        folders.iter().for_each(|folder| durable::version(folder).hash(&mut pulse));
        for member in &self.roster()?.config.members {
            (self.liveness(&member.name).ok(), self.is_waiting(&member.name).ok()).hash(&mut pulse);
        }
        self.hosts()
            .iter()
            .flatten()
            .for_each(|host| (host.online, host.queued, host.obstacle.is_some()).hash(&mut pulse));
        Ok(pulse.finish())
    }
}

/// Takes the pulse now and at each wake-up, until `is_enough` or `watch` ends. Gives the last.
fn watch_all(watch: &mut Watch, team: &Team, mut is_enough: impl FnMut(u64) -> Result<bool>) -> Result<u64> {
    team.watch_board(watch)?;
    loop {
        let folders = team.folders_shown()?;
        folders.iter().for_each(|folder| watch.folder(folder));
        let pulse = team.pulse(&folders)?;
        if is_enough(pulse)? || !watch.wait() {
            return Ok(pulse);
        }
    }
}

/// Gives home's pulse once it differs from the one `seen`, or after a while.
#[derive(Serialize, Deserialize)]
pub(super) struct AwaitChange {
    seen: u64,
}

impl Operation for AwaitChange {
    const NAME: &'static str = "board.await";
    type Output = u64;

    fn apply(self, team: &Team) -> Result<u64> {
        static WAITING: AtomicUsize = AtomicUsize::new(0);
        let has_room = WAITING.fetch_add(1, Relaxed) < MAX_WAITING_AT_HOME;
        let mut watch = Watch::new(Some(if has_room { HOME_WAITS } else { Duration::ZERO }));
        let pulse = watch_all(&mut watch, team, |pulse| Ok(pulse != self.seen));
        WAITING.fetch_sub(1, Relaxed);
        // Ending notifications takes milliseconds, which the answer need not wait for.
        thread::spawn(move || drop(watch));
        pulse
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{ClaimTask, CreateTask};
    use crate::team::NewTeam;
    use crate::{Clawteam, Environment};

    #[test]
    fn each_of_several_task_changes_within_a_second_moves_the_pulse() {
        let home = tempfile::tempdir().unwrap();
        let clawteam = Clawteam::open(Environment::at(home.path())).unwrap();
        let team = clawteam.create_team(NewTeam::named("t".parse().unwrap())).unwrap();
        team.run(CreateTask::titled("first")).unwrap();
        team.run(ClaimTask).unwrap();
        let mut pulses = std::collections::HashSet::new();
        for _ in 0..5 {
            // Past one tick of the file system's clock.
            thread::sleep(Duration::from_millis(20));
            team.run(CreateTask::titled("more")).unwrap();
            assert!(pulses.insert(team.pulse(&team.folders_shown().unwrap()).unwrap()));
        }
    }
}
