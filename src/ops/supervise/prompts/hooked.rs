//! Withdraws the request of a CLI's hook once a person deals with its prompt in the pane.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::base::{Name, Result, time};
use crate::clis::signals::Prompting;
use crate::clis::{Reading, Screens};
use crate::ops::scope::TeamScope;
use crate::process::console::Console;
use crate::store::permissions::{PermissionStore, Settlement};

/// A dialog counts as gone once it has been so for this long. A repaint takes less.
const STEADY: Duration = Duration::from_millis(300);

pub struct HookedPrompts {
    store: PermissionStore,
    agent: Name,
    prompting: Prompting,
    screens: &'static Screens,
    /// The dialog of each open request, by its id.
    open: HashMap<String, Dialog>,
}

#[derive(Clone, Copy)]
enum Dialog {
    NotYetSeen,
    Showing,
    GoneSince(Instant),
}

impl HookedPrompts {
    pub fn new(team: &TeamScope, agent: Name, prompting: Prompting, screens: &'static Screens) -> Self {
        Self { store: PermissionStore::new(team.paths()), agent, prompting, screens, open: HashMap::new() }
    }

    /// Gives the time of the next look, if one is due though nothing happens.
    pub fn look(&mut self, console: &Console, now: Instant) -> Result<Option<Instant>> {
        let mut requests = self.store.open_requests()?;
        requests.retain(|request| request.agent == self.agent);

        let known_before = self.open.len();
        self.open.retain(|id, _| requests.iter().any(|request| request.id == *id));
        if self.open.len() < known_before {
            // A hook that was ended has changed no file. Taking the lock records that, which wakes the boards.
            self.store.lock()?;
        }

        let mut next_look = None;
        for request in requests {
            let dialog = self.open.entry(request.id.clone()).or_insert(Dialog::NotYetSeen);
            if matches!(self.prompting, Prompting::BesideDialog) {
                *dialog = dialog.after(self.screens.read(&console.screen(), true), now);
            }
            let request_age = time::since(&request.asked_at).unwrap_or_default();
            let has_had_key =
                console.traffic().typed_at.is_some_and(|typed_at| typed_at.elapsed() < request_age);

            let reason = match (self.prompting, *dialog) {
                (Prompting::BeforeDialog, _) if has_had_key => {
                    "A key was pressed in the pane, so it is asked there."
                }
                (_, Dialog::GoneSince(since)) if now >= since + STEADY => "It was answered in the pane.",
                (_, Dialog::GoneSince(since)) => {
                    next_look = Some(since + STEADY);
                    continue;
                }
                _ => continue,
            };
            self.store.lock()?.settle(request, Settlement::withdrawn(reason))?;
        }
        Ok(next_look)
    }
}

impl Dialog {
    fn after(self, reading: Reading, now: Instant) -> Self {
        match (reading, self) {
            (Reading::Asking, _) => Self::Showing,
            (Reading::Working | Reading::Idle { .. }, Self::Showing) => Self::GoneSince(now),
            _ => self,
        }
    }
}
