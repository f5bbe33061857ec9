//! Starting a whole team from a template: all of it, or none.
//!
//! A template is found (`catalog`) and read (`parse`). With the caller's options it becomes a list of
//! agents and tasks (`prepare`), which is checked before anything is created. Then the team is made
//! and its agents are started (`start`); a failure there undoes all of it.

mod catalog;
mod parse;
mod prepare;
mod start;
mod template;

pub use catalog::{TemplateSummary, template, templates};
pub use prepare::LaunchOptions;
pub use start::{Launched, launch};
pub use template::{Role, Template, TemplateHeader};
