//! Our git takes no repository or config from where an agent can write.
