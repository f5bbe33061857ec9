//! What agents are told to run is allowed, and nothing allowed reaches outside the worktree.
