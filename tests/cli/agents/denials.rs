//! Gemini and OpenCode keep the user's denials, and cannot write outside the worktree.
