//! The largest message, between hosts, beside the work that cannot be spared.

use std::hint::black_box;
use std::io::Write;

use clawteam::message::Draft;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use tempfile::NamedTempFile;

use crate::fabric::until_in_inbox;
use crate::report::{compare, in_turn, time};
use crate::rig::{Host, text};

pub fn run(home: &Host, away: &Host) {
    let large = text().repeat((16 << 20) / 200);
    // Kept, as messages are: a file that takes over a deleted one's memory is far quicker to write.
    let write_twice = || {
        time(|| {
            for _ in 0..2 {
                let (mut file, _) = NamedTempFile::new_in(home.home()).unwrap().keep().unwrap();
                file.write_all(large.as_bytes()).and_then(|()| file.sync_all()).unwrap();
            }
        })
    };
    let carry = || {
        let draft = Draft::text(&large);
        until_in_inbox(away, || drop(home.team().send("bea", draft).unwrap()))
    };
    let [carrying, writing, coding] =
        in_turn([&carry, &write_twice, &|| time(|| encode_seal_and_open(&large))]);
    compare("16 MiB into an inbox on another host", carrying, "writing it twice, synced", writing);
    compare("", carrying, "that, and only its JSON and its cipher", writing + coding);
}

fn encode_seal_and_open(text: &str) {
    let key = LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &[7; 32]).unwrap());
    let nonce = || Nonce::assume_unique_for_key([0; 12]);
    let mut json = serde_json::to_vec(text).unwrap();
    for piece in json.chunks_mut(1 << 16) {
        let tag = key.seal_in_place_separate_tag(nonce(), Aad::empty(), piece).unwrap();
        key.open_in_place_separate_tag(nonce(), Aad::empty(), tag, piece, 0..).unwrap();
    }
    black_box(serde_json::from_slice::<serde::de::IgnoredAny>(&json).unwrap());
}
