//! Processes and terminals.

pub mod limited;
