//! A few numbers at the start of a file that is never synced, followed by the distance between the
//! wall clock and the boot clock. They are believed only while that distance stays, so not after a
//! power loss or a step of the clock.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::clock;

const CLOCK_JITTER_MICROS: u64 = 10_000;

/// How many bytes a note of so many numbers takes.
pub(super) const fn length(numbers: usize) -> usize {
    (numbers + 1) * size_of::<u64>()
}

pub(super) fn read<const N: usize>(file: &File) -> io::Result<Option<[u64; N]>> {
    let mut bytes = vec![0; length(N)];
    file.read_at(&mut bytes, 0)?;
    let number = |at: usize| u64::from_le_bytes(bytes.as_chunks().0[at]);
    Ok((number(N).abs_diff(booted()) <= CLOCK_JITTER_MICROS).then(|| std::array::from_fn(number)))
}

pub(super) fn write<const N: usize>(file: &File, numbers: [u64; N]) -> io::Result<()> {
    let bytes: Vec<_> = numbers.into_iter().chain([booted()]).flat_map(u64::to_le_bytes).collect();
    file.write_all_at(&bytes, 0)
}

fn booted() -> u64 {
    (clock::since_epoch().as_micros() as u64).wrapping_sub(clock::uptime().as_micros() as u64)
}
