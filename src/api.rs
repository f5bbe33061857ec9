pub mod agents;
pub mod git;
pub mod lead;
pub mod views;
