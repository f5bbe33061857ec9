//! Starting an agent.
