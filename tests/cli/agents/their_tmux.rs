//! Spawning under the user's own tmux settings.
