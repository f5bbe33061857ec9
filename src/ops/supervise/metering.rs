//! Measuring what an agent spends, while its program runs.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use clawteam_transport::Watch;

use crate::base::{Environment, Result};
use crate::clis::{self, Invocation};
use crate::ops::costs::Counter;
use crate::ops::scope::TeamScope;
use crate::process::owned_thread::OwnedThread;

/// A CLI writes in bursts, and other agents' records may share its folder. So it is not read more often than this.
const REST: Duration = Duration::from_millis(250);

/// It is started before the program, and dropped once that has ended. The drop waits for the last count.
pub struct Metering {
    _thread: OwnedThread,
}

impl Metering {
    /// `conversation` is the id of the program's conversation, if that is known yet.
    pub fn start(
        team: &TeamScope,
        invocation: &Invocation,
        environment: &Environment,
        conversation: Option<&str>,
    ) -> Result<Option<Self>> {
        let cli = clis::of(&invocation.command);
        let Some(counter) = Counter::open(team, &invocation.agent, cli, environment, conversation)? else {
            return Ok(None);
        };

        let watch = Watch::new(None);
        let waker = watch.waker();
        let (running, ended) = mpsc::channel();
        let stop = move || {
            drop(running);
            waker.cancel();
        };
        Ok(Some(Self { _thread: OwnedThread::spawn(move || count_to_the_end(counter, watch, &ended), stop) }))
    }
}

/// Nothing is sent on `ended`. It is closed once the program has ended.
fn count_to_the_end(mut counter: Counter, mut watch: Watch, ended: &Receiver<()>) {
    let mut is_home_behind = false;
    while ended.recv_timeout(REST) == Err(RecvTimeoutError::Timeout) {
        // The watch's timer has it tried again.
        if let Err(error) = count(&mut counter, &mut watch, &mut is_home_behind) {
            tracing::info!("home lacks the latest spending: {error}");
        }
        watch.wait();
    }

    if let Err(error) = counter.close() {
        tracing::warn!("the last count of the spending failed: {error}");
    }
}

fn count(counter: &mut Counter, watch: &mut Watch, is_home_behind: &mut bool) -> Result<()> {
    *is_home_behind |= counter.read_new()?;
    counter.watch(watch)?;
    if *is_home_behind {
        counter.send()?;
        *is_home_behind = false;
    }
    Ok(())
}
