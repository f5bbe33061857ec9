use super::Claude;
use crate::clis::meter::Meter;

impl Meter for Claude {}
