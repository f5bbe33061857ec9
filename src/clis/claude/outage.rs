use super::Claude;
use crate::clis::outage::OutageSigns;

impl OutageSigns for Claude {}
