//! Whatever frames a member sends, the link survives them.
#![no_main]

use clawteam_transport::p2p::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fuzzing::frames(bytes);
    fuzzing::frames(&fuzzing::overlaid(fuzzing::frames_sample(), bytes));
});
