//! Encodes and decodes a frame without copying a large letter, since fresh memory costs more than
//! the cipher. A batch ends with the letter that fills it, so that body ends the frame.

use std::io;

use serde::Deserialize;

use super::{Frame, decode, encode};
use crate::p2p::Parcel;

/// From this length on, MessagePack writes bytes after [`BIN_32`] and a length.
const LARGE: usize = 1 << 16;
const BIN_32: u8 = 0xc6;
const EMPTY_BIN: [u8; 2] = [0xc4, 0];

/// A [`Frame::Mail`] whose bodies are still in its buffer.
#[derive(Deserialize)]
enum Borrowed<'a> {
    Mail {
        version: u64,
        #[serde(borrow)]
        parcels: Vec<BorrowedParcel<'a>>,
    },
}

#[derive(Deserialize)]
struct BorrowedParcel<'a> {
    tag: String,
    recipient: String,
    body: &'a [u8],
}

impl Frame {
    /// Its encoding, in two parts.
    pub(in crate::p2p) fn into_bytes(mut self) -> (Vec<u8>, Vec<u8>) {
        let last = match &mut self {
            Self::Mail { parcels, .. } => parcels.last_mut().filter(|last| last.body.len() >= LARGE),
            _ => None,
        };
        let body = last.map(|last| std::mem::take(&mut last.body)).unwrap_or_default();
        let mut head = encode(&self);
        if !body.is_empty() {
            head.truncate(head.len() - EMPTY_BIN.len());
            head.push(BIN_32);
            head.extend((body.len() as u32).to_be_bytes());
        }
        (head, body)
    }

    pub(in crate::p2p) fn from_bytes(mut bytes: Vec<u8>) -> io::Result<Self> {
        let mail = (bytes.len() >= LARGE).then(|| decode(&bytes).ok()).flatten();
        let Some(Borrowed::Mail { version, parcels: mut borrowed }) = mail else { return decode(&bytes) };
        let ends_the_frame = |body: &[u8]| body.as_ptr_range().end == bytes.as_ptr_range().end;
        let large = borrowed.last_mut().filter(|last| last.body.len() >= LARGE && ends_the_frame(last.body));
        let head = large.map(|last| bytes.len() - std::mem::take(&mut last.body).len());
        let own = |BorrowedParcel { tag, recipient, body }| Parcel { tag, recipient, body: Vec::from(body) };
        let mut parcels: Vec<_> = borrowed.into_iter().map(own).collect();
        if let Some((last, head)) = parcels.last_mut().zip(head) {
            bytes.drain(..head);
            last.body = bytes;
        }
        Ok(Self::Mail { version, parcels })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn the_bytes_are_those_of_the_plain_encoding(
            lengths in prop::collection::vec(prop::sample::select(&[0, 3, 300, LARGE - 1, LARGE, 3 * LARGE][..]), 0..4),
            trailer in prop::collection::vec(any::<u8>(), 0..2),
        ) {
            let parcel = |(at, length): (usize, &usize)| Parcel {
                tag: format!("1700000000000-{at}"),
                recipient: "ann".into(),
                body: (0..*length).map(|byte| (byte % 251 + at) as u8).collect(),
            };
            let frame = Frame::Mail { version: 7, parcels: lengths.iter().enumerate().map(parcel).collect() };
            let (head, body) = frame.clone().into_bytes();
            prop_assert!([&head[..], &body].concat() == encode(&frame));
            prop_assert!(Frame::from_bytes([head, body, trailer].concat()).unwrap() == frame);
        }
    }
}
