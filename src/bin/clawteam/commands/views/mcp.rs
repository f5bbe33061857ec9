//! The MCP server. Each tool calls the library method that its command calls.

#[macro_use]
mod tool;
mod connection;
mod mail;
mod overviews;
mod tasks;
mod teams;

use clawteam::{Clawteam, Error, ErrorKind, Result};
use connection::{Connection, OpenCalls};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tool::{Call, Tool};

const INSTRUCTIONS: &str = "Mail and a task board for a team of agents. As a worker, call `next`, do what it \
    gives you, mark a finished task completed with `task_update`, and call `next` again. Where an agent's name is \
    optional, it is your own.";

fn tools() -> impl Iterator<Item = &'static Tool> {
    [teams::TOOLS, tasks::TOOLS, mail::TOOLS, overviews::TOOLS].into_iter().flatten()
}

struct Server {
    clawteam: Clawteam,
    calls: OpenCalls,
}

/// Serves until the client closes standard input.
pub fn serve(clawteam: Clawteam) -> Result<()> {
    let failed = |cause: &dyn std::error::Error| {
        Error::new(ErrorKind::System, format!("the MCP connection failed: {cause}"))
            .hint("this command is for an MCP client to run")
    };
    let calls = OpenCalls::default();
    let served = super::block_on(async {
        match (Server { clawteam, calls: calls.clone() }).serve(Connection::stdio(calls.clone())).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| failed(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failed(&cause)),
        }
    });
    calls.ack_answered(|_| true);
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("clawteam", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools().map(Tool::describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = tools().find(|tool| tool.name == request.name).ok_or_else(|| {
            let unknown = Error::not_found(format!("there is no tool '{}'", request.name));
            ErrorData::invalid_params(
                described(&unknown.suggest(&request.name, tools().map(|tool| tool.name))),
                None,
            )
        })?;
        let call = Call { clawteam: self.clawteam.clone(), calls: self.calls.clone(), id: context.id };
        let running =
            tokio::task::spawn_blocking(move || tool.call(&call, request.arguments.unwrap_or_default()));
        let result = running.await.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        Ok(result.map_or_else(|error| failure(&error), success).into())
    }
}

fn success(value: Value) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(value.to_string())]);
    // Structured content must be an object. `json!` would copy all of the value.
    result.structured_content =
        Some(if value.is_object() { value } else { Value::from_iter([("result", value)]) });
    result
}

fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(described(error))])
}

fn described(error: &Error) -> String {
    error.hint.as_ref().map_or_else(|| error.to_string(), |hint| format!("{error}\nhint: {hint}"))
}
