//! Named ways to start an agent.
