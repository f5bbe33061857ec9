//! A few numbers at the start of a file that is never synced.
//!
//! A power loss may leave old numbers there. So they are followed by the time of the boot, as the
//! wall clock has it, and are believed only while that stays the same: not after a reboot, nor
//! after a step of the clock.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::clock;

/// The boot time comes from two clocks that are read one after the other, so it varies a little.
const BOOT_TIME_JITTER_MICROS: u64 = 10_000;

/// How many bytes a header of so many numbers takes.
pub(super) const fn length(numbers: usize) -> usize {
    (numbers + 1) * size_of::<u64>()
}

/// `None` if the file has no header that can be believed.
pub(super) fn read<const N: usize>(file: &File) -> io::Result<Option<[u64; N]>> {
    // A short file leaves zeros here, which are no boot time.
    let mut bytes = vec![0; length(N)];
    file.read_at(&mut bytes, 0)?;
    let (words, _) = bytes.as_chunks();

    let boot_time_then = u64::from_le_bytes(words[N]);
    if boot_time_then.abs_diff(boot_time_micros()) > BOOT_TIME_JITTER_MICROS {
        return Ok(None);
    }
    Ok(Some(std::array::from_fn(|index| u64::from_le_bytes(words[index]))))
}

pub(super) fn write<const N: usize>(file: &File, numbers: [u64; N]) -> io::Result<()> {
    let mut bytes: Vec<_> = numbers.into_iter().flat_map(u64::to_le_bytes).collect();
    bytes.extend(boot_time_micros().to_le_bytes());
    file.write_all_at(&bytes, 0)
}

fn boot_time_micros() -> u64 {
    let now = clock::since_epoch().as_micros() as u64;
    let uptime = clock::uptime().as_micros() as u64;
    now.wrapping_sub(uptime)
}
