//! The other real CLIs.
