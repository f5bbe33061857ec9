//! Enums that people type as a word, such as a status or a backend.

use std::fmt::Display;

use strum::VariantArray;

use super::{Error, Result, text};

/// The variant that `typed` names, in any letter case and with `-` for `_`. `what` is the enum in a
/// person's words.
pub fn parse_word<T: VariantArray + Copy + Display>(typed: &str, what: &str) -> Result<T>
where
    &'static str: From<T>,
{
    if let Some(known) = T::VARIANTS.iter().find(|known| text::same_word((**known).into(), typed)) {
        return Ok(*known);
    }
    let words: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
    Err(Error::invalid(format!("'{typed}' is not a {what}; use {}", words.join(", "))))
}

/// Has an enum read by [`parse_word`], from a command line or from a file. The enum derives strum's
/// `Display`, `IntoStaticStr` and `VariantArray`, and has `#[serde(try_from = "String")]`.
macro_rules! typed_as_word {
    ($name:ident, $what:literal) => {
        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            /// How it is written.
            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::base::Error;

            fn from_str(typed: &str) -> $crate::base::Result<Self> {
                $crate::base::parse_word(typed, $what)
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::base::Error;

            fn try_from(typed: String) -> $crate::base::Result<Self> {
                typed.parse()
            }
        }
    };
}
pub(crate) use typed_as_word;
