//! Requests and their answers: to join, to approve a plan, to shut down, or any question.
//!
//! They are ordinary mail. A request is looked up in the history, so it can be answered whether or not it
//! has been read, and answering touches no inbox.

pub mod idle;
pub mod join;
pub mod plan;
pub mod question;
mod request;
pub mod shutdown;
