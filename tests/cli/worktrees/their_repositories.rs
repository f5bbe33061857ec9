//! A new worktree is one that the repository's owner could work in.
