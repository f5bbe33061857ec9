//! What a tool is. One declaration gives its description, its schema and its code.

use std::time::Duration;

use clawteam::mailbox::Delivery;
use clawteam::message::Kind;
use clawteam::task::{Priority, Status};
use clawteam::{Clawteam, Error, Name, Result, Team, Watch};
use rmcp::model::{JsonObject, RequestId, ToolAnnotations};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::connection::OpenCalls;

/// Declares `TOOLS`. Each is marked `reads` or `writes`, and its body gives the result.
macro_rules! tools {
    ($(
        $(#[doc = $description:literal])+
        $effect:ident $name:ident($call:ident $(, $(#[doc = $about:literal])? $argument:ident: $type:ty)* $(,)?)
        $body:block
    )+) => {
        pub const TOOLS: &[super::tool::Tool] = &[$(super::tool::Tool {
            name: stringify!($name),
            description: concat!($($description),+),
            only_reads: tools!(@only_reads $effect),
            parameters: &[$(super::tool::Parameter::of::<$type>(stringify!($argument), concat!($($about)?))),*],
            run: |$call, _arguments| {
                $(let $argument: $type = super::tool::take(_arguments, stringify!($argument))?;)*
                super::tool::to_value(&$body)
            },
        }),+];
    };
    (@only_reads reads) => { true };
    (@only_reads writes) => { false };
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub only_reads: bool,
    pub parameters: &'static [Parameter],
    pub run: fn(&Call, &mut JsonObject) -> Result<Value>,
}

pub struct Parameter {
    name: &'static str,
    about: &'static str,
    required: bool,
    schema: fn() -> Value,
}

impl Parameter {
    pub const fn of<T: Argument>(name: &'static str, about: &'static str) -> Self {
        Self { name, about, required: T::REQUIRED, schema: T::schema }
    }
}

impl Tool {
    pub fn describe(&self) -> rmcp::model::Tool {
        let properties = self.parameters.iter().map(|parameter| {
            let mut schema = (parameter.schema)();
            if !parameter.about.is_empty() {
                schema["description"] = parameter.about.trim().into();
            }
            (parameter.name.to_owned(), schema)
        });
        let required = self.parameters.iter().filter(|parameter| parameter.required);
        let schema = JsonObject::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), properties.collect()),
            ("required".to_owned(), required.map(|parameter| parameter.name).collect()),
        ]);
        rmcp::model::Tool::new(self.name, self.description.trim(), schema)
            .annotate(ToolAnnotations::new().read_only(self.only_reads).open_world(false))
    }

    pub fn call(&self, call: &Call, mut arguments: JsonObject) -> Result<Value> {
        let known = || self.parameters.iter().map(|parameter| parameter.name);
        if let Some(unknown) = arguments.keys().find(|key| known().all(|name| name != *key)) {
            return Err(Error::invalid(format!("{} has no argument '{unknown}'", self.name))
                .suggest(unknown, known()));
        }
        (self.run)(call, &mut arguments)
    }
}

pub fn take<T: Argument>(arguments: &mut JsonObject, name: &str) -> Result<T> {
    match arguments.remove(name).unwrap_or_default() {
        Value::Null if T::REQUIRED => Err(Error::invalid(format!("the argument '{name}' is missing"))),
        // Models, and callers of the Python ClawTeam, write an empty text for "none".
        given => T::deserialize(&given)
            .or_else(
                |cause| if given == "" && !T::REQUIRED { T::deserialize(Value::Null) } else { Err(cause) },
            )
            .map_err(|cause| Error::invalid(format!("the argument '{name}' is wrong: {cause}"))),
    }
}

pub fn to_value(result: &impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(|cause| Error::invalid(format!("cannot be shown as JSON: {cause}")))
}

/// A type that a tool can take.
pub trait Argument: DeserializeOwned {
    const REQUIRED: bool = true;

    fn schema() -> Value;
}

impl<T: Argument> Argument for Option<T> {
    const REQUIRED: bool = false;

    fn schema() -> Value {
        T::schema()
    }
}

macro_rules! arguments {
    ($($type:ty => $schema:tt,)+) => {
        $(impl Argument for $type {
            fn schema() -> Value {
                json!($schema)
            }
        })+
    };
}

arguments! {
    String => { "type": "string" },
    Name => { "type": "string" },
    bool => { "type": "boolean" },
    usize => { "type": "integer" },
    f64 => { "type": "number" },
    Vec<String> => { "type": "array", "items": { "type": "string" } },
clawteam::TaskId => { "type": "string" },
Vec<clawteam::TaskId> => { "type": "array", "items": { "type": "string" } },
    JsonObject => { "type": "object" },
    Status => { "type": "string", "enum": Status::ALL },
    Priority => { "type": "string", "enum": Priority::ALL },
    Kind => { "type": "string", "enum": Kind::ALL },
}

/// One call of a tool.
pub struct Call {
    pub clawteam: Clawteam,
    pub calls: OpenCalls,
    pub id: RequestId,
}

impl Call {
    /// Under the minute that clients commonly allow a tool.
    const DEFAULT_WAIT_SECONDS: f64 = 50.0;

    pub fn team(&self, name: &Name) -> Result<Team> {
        self.clawteam.team(name)
    }

    /// The team, with `agent` as the caller if one is named.
    pub fn team_as(&self, name: &Name, agent: Option<Name>) -> Result<Team> {
        let team = self.team(name)?;
        Ok(agent.map(|agent| team.acting_as(agent)).unwrap_or(team))
    }

    /// A watch that also ends when the call is cancelled.
    pub fn watch(&self, seconds: Option<f64>) -> Result<Watch> {
        let timeout = Duration::try_from_secs_f64(seconds.unwrap_or(Self::DEFAULT_WAIT_SECONDS));
        let watch =
            Watch::new(Some(timeout.map_err(|_| Error::invalid("the timeout must be 0 or more seconds"))?));
        self.calls.cancel_with(&self.id, watch.waker());
        Ok(watch)
    }

    /// Has `delivery` acked once the answer has reached the client.
    pub fn hand_over(&self, delivery: Delivery) {
        if delivery.quarantined > 0 {
            tracing::warn!("set aside {}", clawteam::text::count(delivery.quarantined, "damaged letter"));
        }
        self.calls.hold(&self.id, delivery);
    }
}

/// A result, beside an account of whatever else could not be read.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Partial<T> {
    Whole(T),
    Damaged { result: T, damaged: Vec<Error> },
}

pub fn with_damage<T>(result: T, damaged: Vec<Error>) -> Partial<T> {
    if damaged.is_empty() { Partial::Whole(result) } else { Partial::Damaged { result, damaged } }
}
