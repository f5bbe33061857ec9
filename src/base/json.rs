//! JSON files in the data dir.

use std::path::Path;

use clawteam_transport::durable::{self, Lock};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Result, text};

/// Keys that this version does not know, kept so that a rewrite loses nothing.
pub type Extra = serde_json::Map<String, serde_json::Value>;

/// `None` only if there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match durable::read(path)? {
        Some(bytes) => parse(path, &bytes).map(Some),
        None => Ok(None),
    }
}

/// Reads the bytes of the file at `path`, which an error names.
pub fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T> {
    from_bytes(bytes).map_err(|cause| Error::damaged(path, cause))
}

/// Reads JSON in any encoding that [`text::decode`] does.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_str(&text::decode(bytes, "it")?)
        .map_err(|cause| Error::invalid(cause.to_string()).caused_by(cause))
}

pub fn to_bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec_pretty(value)
        .map_err(|cause| Error::invalid(format!("cannot be stored: {cause}")).caused_by(cause))
}

/// Replaces a file, wholly or not at all, and syncs it.
pub fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(durable::replace(path, &to_bytes(value)?)?)
}

/// Reads, changes and writes a file under `<file>.lock`. A missing file starts as the default.
pub fn update<T: Default + Serialize + DeserializeOwned, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let _lock = Lock::exclusive(&path.with_added_extension("lock"))?;
    let mut value = read(path)?.unwrap_or_default();
    let result = change(&mut value)?;
    write(path, &value)?;
    Ok(result)
}
