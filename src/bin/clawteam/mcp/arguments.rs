//! A tool's arguments: a struct, from which schemars makes the schema and which serde fills.
//!
//! Both ends are fitted to a language model. Every agent pays for each token of a schema, so it says
//! little. A model often gets an argument slightly wrong, so reading is lenient, and an error names
//! the argument.

use std::borrow::Cow;
use std::ops::Deref;

use clawteam::{Error, Name, Result};
use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::VariantArray;

/// What is kept of each argument's schema.
const KEYWORDS: [&str; 4] = ["type", "enum", "items", "description"];

/// What a tool's struct says of the tool.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// The struct's doc comment.
    description: String,
    properties: JsonObject,
    required: Vec<String>,
}

impl Schema {
    pub fn of<A: JsonSchema>() -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<A>();
        serde_json::from_value(schema.to_value()).expect("a struct's schema describes an object")
    }

    pub fn description(&self) -> String {
        self.description.replace('\n', " ")
    }

    /// The form in which clients get it.
    pub fn compact(&self) -> JsonObject {
        let properties =
            self.properties.iter().map(|(name, schema)| (name.clone(), compact_property(schema)));
        JsonObject::from_iter([
            ("type".to_owned(), json!("object")),
            ("properties".to_owned(), properties.collect()),
            ("required".to_owned(), json!(self.required)),
        ])
    }

    /// Fills the struct that this is the schema of.
    pub fn read<A: DeserializeOwned>(&self, tool: &str, mut given: JsonObject) -> Result<A> {
        if let Some(unknown) = given.keys().find(|name| !self.properties.contains_key(*name)) {
            let known = self.properties.keys().map(String::as_str);
            return Err(Error::invalid(format!("{tool} has no argument '{unknown}'")).suggest(unknown, known));
        }
        given.retain(|_, value| !value.is_null());
        if let Some(missing) = self.required.iter().find(|name| !given.contains_key(*name)) {
            return Err(Error::invalid(format!("the argument '{missing}' is missing")));
        }

        loop {
            let error = match serde_path_to_error::deserialize(&given) {
                Ok(arguments) => return Ok(arguments),
                Err(error) => error,
            };
            let name = error.path().iter().next().map(ToString::to_string).unwrap_or_default();

            // Models, and callers of the Python ClawTeam, write an empty text for "none". Where that is no
            // value of an optional argument, it is left out, and the rest are read again.
            let means_none =
                !self.required.contains(&name) && given.get(&name).is_some_and(|value| value == "");
            if !means_none {
                let cause = error.into_inner();
                return Err(
                    Error::invalid(format!("the argument '{name}' is wrong: {cause}")).caused_by(cause)
                );
            }
            given.remove(&name);
        }
    }
}

/// Leaves out formats and defaults, and the `null` that an `Option` adds to the choices.
fn compact_property(schema: &Value) -> Value {
    let mut compact = JsonObject::new();
    for keyword in KEYWORDS {
        let value = match (keyword, schema.get(keyword)) {
            (_, None) => continue,
            ("type", Some(Value::Array(type_and_null))) => type_and_null[0].clone(),
            ("enum", Some(Value::Array(words))) => {
                words.iter().filter(|word| !word.is_null()).cloned().collect()
            }
            (_, Some(value)) => value.clone(),
        };
        compact.insert(keyword.to_owned(), value);
    }
    compact.into()
}

/// A [`Name`] with a schema, which the library's types do not have.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(description = "")]
pub struct NameArgument(#[schemars(with = "String")] Name);

impl Deref for NameArgument {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.0
    }
}

impl From<NameArgument> for Name {
    fn from(argument: NameArgument) -> Self {
        argument.0
    }
}

/// One of the library's enums, such as a status, with a schema that lists its words.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Word<T>(T);

impl<T> Word<T> {
    pub fn value(self) -> T {
        self.0
    }
}

impl<T: VariantArray + Serialize> JsonSchema for Word<T> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<T>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({ "type": "string", "enum": T::VARIANTS })
    }
}
