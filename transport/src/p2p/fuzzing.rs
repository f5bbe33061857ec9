//! What must hold of the parsers for any bytes. The targets in `fuzz/` and the tests call these.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::Parcel;
use super::gate::{self, MAX_FRAME_BYTES, STRANGER_BYTES};
use super::link::{Effect, Link};
use super::wire::{self, Beat, Frame, Hello, Welcome};
use crate::file::Tag;

/// Reads from memory never wait.
fn at_once<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("it waits with all its input at hand"),
    }
}

/// Whatever the network sends, ZeroMQ sees only whole, single, bounded frames.
pub fn gate(bytes: &[u8]) {
    let mut stream = tokio::io::join(bytes, tokio::io::sink());
    let frames = at_once(gate::shake_hands(&mut stream, None)).map_or(bytes, |_| *stream.reader());
    for trusted in [false, true] {
        let mut passed = Vec::new();
        assert!(at_once(gate::admit_frames(frames, &mut passed, async { trusted })).is_err());
        assert!(trusted || passed.len() <= STRANGER_BYTES);
        let mut rest = &passed[..];
        while let Some((&[flags, ref length @ ..], body)) = rest.split_first_chunk::<9>() {
            let length = u64::from_be_bytes(*length) as usize;
            assert!(flags == 0b010 && length <= MAX_FRAME_BYTES);
            rest = &body[length..];
        }
        assert!(rest.is_empty());
    }
}

/// Whatever a member seals, it is refused or means one thing, and the link survives it. The input
/// is a series of frames, each after a byte with its length.
pub fn frames(bytes: &[u8]) {
    let _ = (wire::decode::<Hello>(bytes), wire::decode::<Welcome>(bytes));
    let (mut link, mut now, mut rest) = (Link::new(1), Duration::from_secs(100), bytes);
    link.connected(now);
    link.receive(Some(Frame::Beat(Beat { run: 2, clock: now, echo: None })), now);
    link.offer(0, Vec::new(), now);
    while let Some((length, tail)) = rest.split_first() {
        let encoded;
        (encoded, rest) = tail.split_at(tail.len().min(usize::from(*length)));
        let Ok(frame) = wire::decode::<Frame>(encoded) else { continue };
        assert_eq!(wire::decode::<Frame>(&wire::encode(&frame)).ok().as_ref(), Some(&frame));
        now += Duration::from_millis(100);
        link.call(Vec::new(), now, now, now);
        link.receive(Some(frame), now);
        while let Some(effect) = link.next_effect() {
            match effect {
                Effect::Run { run, id, .. } => link.ran(run, id, None, now),
                Effect::Store { parcels, .. } => {
                    let mut tags = parcels.iter().filter_map(|parcel| Tag::parse(&parcel.tag));
                    assert!(tags.all(|tag| !tag.to_string().contains(['/', '.', '@', '\0'])));
                    link.stored(Some(Vec::new()), now);
                }
                _ => {}
            }
        }
        link.wakes_at();
    }
}

/// A handshake, a short frame and a long one.
pub fn gate_sample() -> Vec<u8> {
    let mut bytes = b"\xff\0\0\0\0\0\0\0\0\x7f\x03\0NULL".to_vec();
    bytes.resize(64, 0);
    bytes.extend(b"\x04\x1a\x05READY\x0bSocket-Type\0\0\0\x04PUSH\0\x03abc\x02\0\0\0\0\0\0\x13\x88");
    bytes.extend([7; 5000]);
    bytes
}

/// Frames with the largest numbers that each field can hold.
pub fn frames_sample() -> Vec<u8> {
    let (most, forever) = (u64::MAX, Duration::MAX);
    let parcel = Parcel { tag: "1700000000000-0a".into(), recipient: "ann".into(), body: vec![1] };
    let frames = [
        Frame::Beat(Beat { run: most, clock: forever, echo: Some(forever) }),
        Frame::Mail { version: most, parcels: vec![parcel] },
        Frame::Ack { refused: vec![wire::Refusal { index: usize::MAX, reason: "no".into() }] },
        Frame::Call { id: most, oldest_open: most, expires: forever, request: vec![1].into() },
        Frame::Answer { id: 1, body: None },
        Frame::Roster(vec![1].into()),
        Frame::Goodbye,
    ];
    frames.iter().map(wire::encode).flat_map(|frame| [vec![frame.len() as u8], frame].concat()).collect()
}

/// `sample` with `changes` made: each is three bytes, a place and what to put there. So a fuzzer
/// starts from valid input with no corpus.
pub fn overlaid(mut sample: Vec<u8>, changes: &[u8]) -> Vec<u8> {
    for [high, low, byte] in changes.as_chunks().0 {
        let at = usize::from(u16::from_be_bytes([*high, *low])) % sample.len().min(1024);
        sample[at] = *byte;
    }
    sample
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn damaged_input_breaks_neither_the_gate_nor_the_link(changes in prop::collection::vec(any::<u8>(), 0..24)) {
            gate(&overlaid(gate_sample(), &changes));
            frames(&overlaid(frames_sample(), &changes));
        }
    }
}
