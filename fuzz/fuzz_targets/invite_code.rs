#![no_main]

use blake2::{Blake2s256, Digest};
use clawteam::remote::InviteCode;
use clawteam_transport::p2p::fuzzing;

/// With a checksum that fits, which the fuzzer would never find.
fn typed(body: &[u8]) -> String {
    format!("ct1-{}", data_encoding::BASE32_NOPAD.encode(&[body, &Blake2s256::digest(body)[..4]].concat()))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let address = b"\x91\x81\xa2V4\x92\x94\x7f\0\0\x01\x50";
    let sample = [&b"\x94\xa3api\xc4\x20"[..], &[1; 32], b"\xc4\x10", &[2; 16], address].concat();
    assert!(typed(&sample).parse::<InviteCode>().is_ok());
    let overlaid = fuzzing::overlaid(sample, bytes);
    for text in [String::from_utf8_lossy(bytes).into_owned(), typed(bytes), typed(&overlaid)] {
        if let Ok(code) = text.parse::<InviteCode>() {
            assert!(code.to_string().parse() == Ok(code));
        }
    }
});
