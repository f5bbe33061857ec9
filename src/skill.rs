//! The skill that teaches agents to use this tool.
