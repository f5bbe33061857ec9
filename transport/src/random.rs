//! Random bytes, for keys, secrets and names that must not clash.

/// Bytes from the system's secure generator.
pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a random number generator");
    bytes
}

/// `N` random bytes as `2 * N` hexadecimal digits.
pub fn random_hex<const N: usize>() -> String {
    data_encoding::HEXLOWER.encode(&random_bytes::<N>())
}
