//! An agent's permission prompts, as requests that a person can answer from outside its pane.
//!
//! | Module | Its job |
//! |---|---|
//! | [`asking`] | The agent's side: a request is open while a process waits for its answer |
//! | [`answering`] | The person's side |
//! | [`always`] | Which commands an answer for always covers |

mod always;
mod answering;
mod asking;

pub use self::answering::{
    Answer, ListedRequest, Permissions, answer, answering_person, asker_elsewhere, forget, list,
    require_person,
};
pub use self::asking::{Asking, denial_for_model, withdraw_for};
