//! The MCP server. Each tool calls the library method that its command calls.
//!
//! The tools are in [`tools`], by subject. [`tool`] says what one is, [`arguments`] describes and reads
//! what it takes, and [`call`] is what it is given to work with. [`connection`] and [`open_calls`] see to
//! it that a cancelled call stops waiting, and that mail is never lost with an answer.

mod arguments;
mod call;
mod connection;
mod open_calls;
mod tool;
mod tools;

use clawteam::{Clawteam, Error, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use self::call::Call;
use self::connection::Connection;
use self::open_calls::OpenCalls;
use self::tool::Tool;
use crate::render::errors;
use crate::render::hints::FrontEnd;
use crate::server;

const INSTRUCTIONS: &str = "Mail and a task board for a team of agents. As a worker, call `next`, do what it \
    gives you, mark a finished task completed with `task_update`, and call `next` again. Where an agent's name is \
    optional, it is your own.";

/// Serves until the client closes standard input.
pub fn serve(clawteam: Clawteam) -> Result<()> {
    let open_calls = OpenCalls::default();
    let handler = Handler { clawteam, tools: tools::all(), open_calls: open_calls.clone() };

    let served = server::run(async {
        let running = match handler.serve(Connection::stdio(open_calls.clone())).await {
            Ok(running) => running,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            Err(cause) => return Err(connection_failed(cause)),
        };
        running.waiting().await.map_err(connection_failed)?;
        Ok(())
    });

    // No cancellation can come any more, so the answers that were written stand.
    open_calls.ack_all_answered();
    served
}

fn connection_failed(cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::system(format!("the MCP connection failed: {cause}"))
        .hint("this command is for an MCP client to run")
        .caused_by(cause)
}

struct Handler {
    clawteam: Clawteam,
    tools: Vec<Tool>,
    open_calls: OpenCalls,
}

impl Handler {
    fn tool_named(&self, name: &str) -> Result<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            Error::not_found(format!("there is no tool '{name}'"))
                .suggest(name, self.tools.iter().map(Tool::name))
        })
    }
}

impl ServerHandler for Handler {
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
        Ok(ListToolsResult::with_all_items(self.tools.iter().map(Tool::listing).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = match self.tool_named(&request.name) {
            Ok(tool) => tool.clone(),
            Err(error) => {
                return Err(ErrorData::invalid_params(errors::with_hint(&error, FrontEnd::Mcp), None));
            }
        };
        let call = Call::new(self.clawteam.clone(), self.open_calls.clone(), context.id);
        let arguments = request.arguments.unwrap_or_default();

        // A tool may wait for minutes, and other calls are served meanwhile.
        let running = tokio::task::spawn_blocking(move || tool.run(&call, arguments));
        match running.await {
            Ok(Ok(value)) => Ok(success(value).into()),
            Ok(Err(error)) => Ok(failure(&error).into()),
            Err(panic) => Err(ErrorData::internal_error(panic.to_string(), None)),
        }
    }
}

fn success(value: Value) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(value.to_string())]);
    // Structured content must be an object. `json!` would copy all of the value.
    let object = if value.is_object() { value } else { Value::from_iter([("result", value)]) };
    result.structured_content = Some(object);
    result
}

/// A result that is marked as an error, so that the model reads it and can try again.
fn failure(error: &Error) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(errors::with_hint(error, FrontEnd::Mcp))])
}
