//! Reading a document into a tree of values, with plain keys and in bounded memory.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::base::text;

/// The most tasks that a plan holds; no other list is near as long.
pub const MAX_LIST_LENGTH: usize = 100_000;
/// A value takes a hundred times the few bytes that can write it, so the file's size is no bound.
const MAX_VALUES: usize = 2_000_000;

/// Builds a value with every key in lower case and `_` for `-`, and with no key that is null. Unlike
/// `Value` itself, it refuses a key that is given twice rather than keep the last.
#[derive(Clone, Copy)]
pub struct PlainValue<'a> {
    pub values_read: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for PlainValue<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        self.values_read.set(self.values_read.get() + 1);
        if self.values_read.get() > MAX_VALUES {
            return Err(de::Error::custom(format!("a file holds at most {MAX_VALUES} values")));
        }
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for PlainValue<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = reader.next_element_seed(self)? {
            if items.len() == MAX_LIST_LENGTH {
                return Err(de::Error::custom(format!("a list holds at most {MAX_LIST_LENGTH} entries")));
            }
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let mut table = Map::new();
        while let Some(key) = reader.next_key::<String>()? {
            let value = reader.next_value_seed(self)?;
            if !value.is_null() && table.insert(text::folded(&key), value).is_some() {
                return Err(de::Error::custom(format!(
                    "the key '{}' is given twice",
                    text::one_line(&key, 70)
                )));
            }
        }
        Ok(table.into())
    }
}
