use super::OpenCode;
use crate::clis::outage::OutageSigns;

impl OutageSigns for OpenCode {}
