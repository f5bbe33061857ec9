//! MessagePack, the form of what passes between hosts and processes, and of caches.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, Result};

/// A little deeper than JSON is read, and far less than would exhaust a thread's stack.
const MAX_DEPTH: usize = 160;

/// Fields go by name, so that a version with one field more is still understood.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(value).expect("operations and their results have a MessagePack form")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut reader).map_err(|cause| {
        Error::invalid(format!("the other host's words make no sense here: {cause}"))
            .hint("install the same version of clawteam on both")
            .caused_by(cause)
    })
}
