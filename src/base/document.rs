//! Files that people write, in JSON or TOML.

mod tree;

use std::cell::Cell;
use std::path::Path;

use serde::de::{DeserializeOwned, DeserializeSeed};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toml_parser::lexer::TokenKind;

pub use tree::MAX_LIST_LENGTH;
use tree::PlainValue;

use super::{Error, Result, text};

/// Enough for a plan of the most tasks, with five keys each.
const MAX_TOML_TOKENS: usize = 4_000_000;
/// Each opening bracket or dot may make a table, which takes the parser a kilobyte.
const MAX_TOML_OPENINGS: usize = 400_000;

/// Reads either form, with every key in lower case and `_` for `-`. The file's extension decides
/// which; without one, its first characters do.
pub fn parse(path: &Path, bytes: &[u8]) -> Result<Value> {
    let source = text::decode(bytes, &path.display().to_string())?.replace("\r\n", "\n");
    let reading = PlainValue { values_read: &Cell::new(0) };
    let parsed =
        if is_json(path, &source) { parse_json(&source, reading) } else { parse_toml(&source, reading) };
    parsed.map_err(|error| error.prefixed(path.display()))
}

fn is_json(path: &Path, source: &str) -> bool {
    match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "json" => true,
        Some(extension) if extension == "toml" => false,
        _ => {
            // TOML may start with a bracket too, but then a name follows it.
            let start: String =
                source.chars().filter(|character| !character.is_whitespace()).take(2).collect();
            start.starts_with('{') || start == "[{" || start == "[]"
        }
    }
}

fn parse_json(source: &str, reading: PlainValue) -> Result<Value> {
    let invalid = |cause: serde_json::Error| Error::invalid(cause.to_string()).caused_by(cause);
    let mut reader = serde_json::Deserializer::from_str(source);
    let value = reading.deserialize(&mut reader).map_err(invalid)?;
    reader.end().map_err(invalid)?;
    Ok(value)
}

fn parse_toml(source: &str, reading: PlainValue) -> Result<Value> {
    require_toml_within_limits(source)?;
    let parsed = toml::Deserializer::parse(source).and_then(|reader| reading.deserialize(reader));
    parsed.map_err(|cause| {
        let before = cause.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        Error::invalid(format!("{} at line {line}", cause.message())).caused_by(cause)
    })
}

/// The parser builds a whole tree of its own before any of it can be counted, so this counts the tokens.
fn require_toml_within_limits(source: &str) -> Result<()> {
    let too_many = |limit: usize, what: &str| {
        Error::invalid(format!("TOML is read only up to {limit} {what}"))
            .hint("split the file, or write it as JSON")
    };
    let mut openings = 0;
    for (at, token) in toml_parser::Source::new(source).lex().enumerate() {
        if at == MAX_TOML_TOKENS {
            return Err(too_many(MAX_TOML_TOKENS, "words and signs"));
        }
        if matches!(token.kind(), TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket | TokenKind::Dot)
        {
            openings += 1;
        }
        if openings > MAX_TOML_OPENINGS {
            return Err(too_many(MAX_TOML_OPENINGS, "opening brackets and dots"));
        }
    }
    Ok(())
}

fn scalar<E: serde::de::Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(E::custom(format!("expected text, not {}", text::one_line(&other.to_string(), 40)))),
    }
}

/// Text, which may have been written as a number.
pub fn text<'de, D: Deserializer<'de>>(reader: D) -> Result<String, D::Error> {
    scalar(Value::deserialize(reader)?)
}

/// A list of such text, which may have been written as its one item.
pub fn texts<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<String>, D::Error> {
    let mut items = match Value::deserialize(reader)? {
        Value::Array(items) => items.into_iter().map(scalar).collect::<Result<_, _>>()?,
        item => vec![scalar(item)?],
    };
    items.retain(|item| !item.trim().is_empty());
    Ok(items)
}

/// A record in the settings file, read however its keys are spelt and whether or not its numbers
/// are in quotes. Keys that it does not have stay as they are, for a rewrite to keep.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Lenient<T>(pub T);

impl<'de, T: Default + Serialize + DeserializeOwned> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(reader: D) -> Result<Self, D::Error> {
        // The default record shows which keys there are, and of which type each is.
        let default = serde_json::json!(T::default());
        let mut tidy = serde_json::Map::new();
        for (key, value) in serde_json::Map::deserialize(reader)? {
            let mut fields = default.as_object().into_iter().flatten();
            let field = fields.find(|(name, _)| text::same_word(name, &key));
            let value = match (field, value) {
                (Some(_), Value::Null) => continue,
                (Some((_, Value::Bool(_) | Value::Number(_))), Value::String(quoted)) => {
                    serde_json::from_str(&quoted.to_lowercase()).unwrap_or(quoted.into())
                }
                (_, value) => value,
            };
            let name = field.map_or(&key, |(name, _)| name);
            if tidy.insert(name.clone(), value).is_some() {
                return Err(serde::de::Error::custom(format!("the key '{key}' is given twice")));
            }
        }
        T::deserialize(Value::Object(tidy)).map(Self).map_err(serde::de::Error::custom)
    }
}
