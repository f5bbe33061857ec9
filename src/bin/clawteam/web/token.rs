//! The secret in the board's link. It is kept, so that a link and an open page outlast the server.
//!
//! Its file is at the top of the data dir, where no sandbox writes.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use clawteam::Result;
use clawteam::transport::{durable, random_hex};

const TOKEN_BYTES: usize = 16;
const GROUP_AND_OTHERS: u32 = 0o077;

/// The token of this data dir. If it has none that is fit for use, or `renew` is set, it gets a new one.
pub fn load(data_dir: &Path, renew: bool) -> Result<String> {
    // Two servers that start together must end up with the same token.
    let _lock = durable::Lock::exclusive(&data_dir.join(".board-token.lock"))?;

    let path = data_dir.join("board-token");
    if !renew && let Some(token) = read(&path)? {
        return Ok(token);
    }

    let token = random_hex::<TOKEN_BYTES>();
    durable::replace(&path, token.as_bytes())?;
    Ok(token)
}

/// A token that is cut short could be guessed, and one that is open to other users may be known to them.
fn read(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = durable::read(path)? else { return Ok(None) };

    let is_whole = bytes.len() == 2 * TOKEN_BYTES && bytes.iter().all(u8::is_ascii_hexdigit);
    let is_private = path.metadata().is_ok_and(|file| file.mode() & GROUP_AND_OTHERS == 0);
    if is_whole && is_private { Ok(String::from_utf8(bytes).ok()) } else { Ok(None) }
}
