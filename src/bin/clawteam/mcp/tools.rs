//! The tools, by subject. Their names and arguments are those of the Python ClawTeam, where it has them.
//!
//! To add one, write its struct and its function in its subject's file, and list it in that file's `tools`.

mod mail;
mod overview;
mod plans;
mod tasks;
mod teams;
mod workspaces;

use super::tool::Tool;

/// In the order of `tools/list`.
pub fn all() -> Vec<Tool> {
    [teams::tools(), tasks::tools(), mail::tools(), plans::tools(), overview::tools(), workspaces::tools()]
        .concat()
}
