//! What an agent needs in order to resume.
