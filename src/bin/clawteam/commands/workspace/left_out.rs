//! Saying what a checkpoint, a sync or a merge did not take.

use clawteam::text::brief_list;
use clawteam::workspace::LeftOut;

/// A line to add to a command's text, with the line break before it. Empty if nothing was left out.
pub fn describe(left_out: &[LeftOut]) -> String {
    if left_out.is_empty() {
        return String::new();
    }
    let entries: Vec<String> = left_out.iter().map(LeftOut::to_string).collect();
    format!("\nLeft out: {}.", brief_list(&entries, ", "))
}
