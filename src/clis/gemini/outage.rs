use super::Gemini;
use crate::clis::outage::OutageSigns;

impl OutageSigns for Gemini {}
