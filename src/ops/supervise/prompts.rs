//! Keeps an agent's permission requests in step with its pane.
//!
//! A hook's request is withdrawn once a person deals with its prompt there ([`hooked`]). For a CLI with no hooks, the
//! request is read from the screen, and answered with a key ([`on_screen`]).

mod hooked;
mod on_screen;

use std::time::{Duration, Instant};

use clawteam_transport::Watch;

use self::hooked::HookedPrompts;
use self::on_screen::ScreenPrompts;
use super::events::EventSender;
use crate::base::Result;
use crate::clis::signals::Prompting;
use crate::clis::{self, Invocation};
use crate::ops::scope::TeamScope;
use crate::process::console::Console;
use crate::process::owned_thread::OwnedThread;
use crate::store::permissions::PermissionStore;

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);
/// How often requests are looked at, on a file system that sends no notifications.
const LOOK_ANYWAY: Duration = Duration::from_secs(30);

pub struct Prompts {
    route: Route,
    looked_at: Instant,
    _watcher: OwnedThread,
}

enum Route {
    Hook(HookedPrompts),
    Screen(Box<ScreenPrompts>),
}

impl Prompts {
    /// `None` for an agent that has no pane, or whose prompts are not known.
    pub fn start(team: &TeamScope, invocation: &Invocation, events: EventSender) -> Result<Option<Self>> {
        let cli = clis::of(&invocation.command);
        if !invocation.is_interactive(cli) {
            return Ok(None);
        }
        let agent = invocation.agent.clone();
        let route = match (cli.prompting(), cli.screens()) {
            (Some(Prompting::ByKeys(keys)), _) => {
                Route::Screen(Box::new(ScreenPrompts::new(team, agent, keys)?))
            }
            (Some(prompting), Some(screens)) => {
                Route::Hook(HookedPrompts::new(team, agent, prompting, screens))
            }
            _ => return Ok(None),
        };

        let mut watch = Watch::new(None).looking_every(LOOK_ANYWAY);
        PermissionStore::new(team.paths()).watch(&mut watch)?;
        Ok(Some(Self { route, looked_at: Instant::now(), _watcher: events.forward(watch) }))
    }

    /// Does whatever is due, and says when to call this again if nothing happens.
    pub fn attend(&mut self, console: &Console) -> Option<Instant> {
        let now = Instant::now();
        if now < self.looked_at + BETWEEN_LOOKS {
            return Some(self.looked_at + BETWEEN_LOOKS);
        }
        self.looked_at = now;

        let looked = match &mut self.route {
            Route::Hook(prompts) => prompts.look(console, now),
            Route::Screen(prompts) => prompts.look(console, now),
        };
        // The agent goes on whatever fails here, and its prompt can still be answered in the pane.
        looked.inspect_err(|error| tracing::info!("{error}")).unwrap_or(None)
    }
}
