use super::Gemini;
use crate::clis::meter::Meter;

impl Meter for Gemini {}
