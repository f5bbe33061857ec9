//! Whatever is typed as an invite code, it is refused, or it prints as a code that means the same.
#![no_main]

use blake2::{Blake2s256, Digest};
use clawteam::remote::InviteCode;
use clawteam_transport::p2p::fuzzing;

/// A code's text, with a checksum that fits, which the fuzzer would never find.
fn typed(body: &[u8]) -> String {
    let checksum = &Blake2s256::digest(body)[..4];
    format!("ct1-{}", data_encoding::BASE32_NOPAD.encode(&[body, checksum].concat()))
}

/// The body of a valid code: a MessagePack array of four.
fn sample() -> Vec<u8> {
    let team = b"\xa3api";
    let home_key = [&b"\xc4\x20"[..], &[1; 32]].concat();
    let secret = [&b"\xc4\x10"[..], &[2; 16]].concat();
    let addresses = b"\x91\x81\xa2V4\x92\x94\x7f\0\0\x01\x50";
    [&b"\x94"[..], team, &home_key, &secret, addresses].concat()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert!(typed(&sample()).parse::<InviteCode>().is_ok());

    let overlaid = fuzzing::overlaid(sample(), bytes);
    for text in [String::from_utf8_lossy(bytes).into_owned(), typed(bytes), typed(&overlaid)] {
        if let Ok(code) = text.parse::<InviteCode>() {
            assert!(code.to_string().parse().ok() == Some(code));
        }
    }
});
