use super::Codex;
use crate::clis::meter::Meter;

impl Meter for Codex {}
