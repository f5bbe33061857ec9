//! Saved states of a team.
