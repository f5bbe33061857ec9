//! Claude Code and Codex under their users' own settings.
