//! A whole team from a template.
