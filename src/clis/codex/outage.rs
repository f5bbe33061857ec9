use super::Codex;
use crate::clis::outage::OutageSigns;

impl OutageSigns for Codex {}
