//! The supervisor: the process that starts an agent, stays with it, and reports its end.
//!
//! A spawn has a backend start `clawteam supervise`, and [hands the run over](handover) to it. In the
//! supervisor, each source of [`events`] has a thread that sleeps on it, and one loop decides.
//!
//! | Module | Its job |
//! |---|---|
//! | [`supervisor`] | The whole run: the registry, restarts, and the report of the end |
//! | [`attempt`] | One start of the agent's program, until that has ended |
//! | [`attendant`] | The rules for an agent that has a screen; [`driver`] carries them out |
//! | [`unfinished`] | The rule for an agent that ends its turn with its task undone |
//! | [`recovery`] | The rules for limits and outages; [`outage_monitor`] applies them |
//! | [`prompts`] | Keeps permission requests in step with the pane |
//! | [`metering`] | Measures what the agent spends |
//! | [`settling`] | The rule for when a program has started, where its screen does not tell |
//! | [`guard`] | Reports the end if the supervisor itself is killed |

mod attempt;
mod attendant;
mod driver;
mod events;
mod guard;
mod handover;
mod metering;
mod outage_monitor;
mod prompts;
mod recovery;
mod settling;
mod supervisor;
mod unfinished;

pub use self::handover::{RunRequest, hand_over};
pub use self::supervisor::supervise;
