/// Declares an enum that is written as one of a few words, and read however people type them.
macro_rules! choice {
    ($(#[$doc:meta])* $visibility:vis enum $name:ident as $what:literal {
        $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        $visibility enum $name {
            $(#[doc = concat!("Written `", $word, "`.")] $(#[$variant_doc])* #[serde(rename = $word)] $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// How it is written.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(typed: &str) -> $crate::Result<Self> {
                Self::ALL.iter().copied().find(|known| $crate::text::same_word(known.as_str(), typed)).ok_or_else(|| {
                    $crate::Error::invalid(format!("'{typed}' is not a {}; use {}", $what, [$($word),+].join(", ")))
                })
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;

            fn try_from(typed: String) -> $crate::Result<Self> {
                typed.parse()
            }
        }
    };
}
