//! Whatever bytes the network sends, ZeroMQ gets only whole frames of a bounded size.
#![no_main]

use clawteam_transport::p2p::fuzzing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    fuzzing::gate(bytes);
    fuzzing::gate(&fuzzing::overlaid(fuzzing::gate_sample(), bytes));
});
