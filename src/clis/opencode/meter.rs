use super::OpenCode;
use crate::clis::meter::Meter;

impl Meter for OpenCode {}
