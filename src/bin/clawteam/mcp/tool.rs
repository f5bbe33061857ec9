//! What a tool is: a name, a struct of arguments, and a function that takes that struct.
//!
//! The struct's doc comment is the tool's description, and those of its fields describe the arguments.

use std::sync::Arc;

use clawteam::{Error, Result};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arguments::Schema;
use super::call::Call;
use crate::render::errors;

/// A tool's function, with JSON on both sides.
type Function = dyn Fn(&Tool, &Call, JsonObject) -> Result<Value> + Send + Sync;

#[derive(Clone)]
pub struct Tool {
    name: &'static str,
    only_reads: bool,
    schema: Arc<Schema>,
    function: Arc<Function>,
}

impl Tool {
    /// A tool that changes something.
    pub fn writes<A>(name: &'static str, function: fn(&Call, A) -> Result<Value>) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        Self {
            name,
            only_reads: false,
            schema: Arc::new(Schema::of::<A>()),
            function: Arc::new(move |tool, call, given| function(call, tool.schema.read(name, given)?)),
        }
    }

    /// A tool that changes nothing, which a client may run without asking its user.
    pub fn reads<A>(name: &'static str, function: fn(&Call, A) -> Result<Value>) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
    {
        Self { only_reads: true, ..Self::writes(name, function) }
    }

    pub fn name(&self) -> &str {
        self.name
    }

    /// Its entry in `tools/list`.
    pub fn listing(&self) -> rmcp::model::Tool {
        let mut annotations = ToolAnnotations::new().read_only(self.only_reads).open_world(false);
        if !self.only_reads {
            // No tool deletes a team, a task or a file. A client that is not told so assumes the worst.
            annotations = annotations.destructive(false);
        }
        rmcp::model::Tool::new(self.name, self.schema.description(), self.schema.compact())
            .annotate(annotations)
    }

    pub fn run(&self, call: &Call, arguments: JsonObject) -> Result<Value> {
        (self.function)(self, call, arguments)
    }
}

/// A tool's result.
pub fn answer(result: impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(errors::has_no_json_form)
}

/// A tool's result, beside an account of whatever else could not be read.
pub fn answer_with_damage(result: impl Serialize, damaged: Vec<Error>) -> Result<Value> {
    if damaged.is_empty() {
        return answer(result);
    }
    Ok(Value::from_iter([("result", answer(result)?), ("damaged", answer(damaged)?)]))
}
