//! The largest message, between hosts, beside the work that cannot be spared.

use std::fs;
use std::hint::black_box;
use std::io::Write;
use std::path::Path;

use clawteam::message::Draft;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use tempfile::NamedTempFile;

use crate::fabric::until_in_inbox;
use crate::report::{compare, in_turn, time};
use crate::rig::{Host, text};

pub fn run(home: &Host, away: &Host) {
    let large = text().repeat((16 << 20) / 200);
    let copies = home.home().join("copies");
    fs::create_dir(&copies).unwrap();
    let write_twice = || {
        time(|| {
            for _ in 0..2 {
                let (mut file, _) = NamedTempFile::new_in(&copies).unwrap().keep().unwrap();
                file.write_all(large.as_bytes()).and_then(|()| file.sync_all()).unwrap();
            }
        })
    };
    let carry = || {
        let draft = Draft::text(&large);
        until_in_inbox(away, || drop(home.team().send("bea", draft).unwrap()))
    };
    let [carrying, writing] = in_turn([&carry, &write_twice]);
    compare("16 MiB into an inbox on another host", carrying, "writing it twice, synced", writing);

    // In a virtual machine, a file that takes over a deleted one's memory is far quicker to write.
    let histories = [home, away].map(|host| host.team().dir().join("events"));
    let [carrying, writing, coding] = in_turn([
        &|| (histories.iter().for_each(|dir| empty(dir)), carry()).1,
        &|| (empty(&copies), write_twice()).1,
        &|| time(|| encode_seal_and_open(&large)),
    ]);
    compare("The same, each time deleting the last", carrying, "writing it twice, synced", writing);
    compare("", carrying, "that, and only its JSON and its cipher", writing + coding);
}

fn empty(dir: &Path) {
    let large =
        fs::read_dir(dir).unwrap().map(Result::unwrap).filter(|file| file.metadata().unwrap().len() > 0);
    large.for_each(|file| fs::remove_file(file.path()).unwrap());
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
