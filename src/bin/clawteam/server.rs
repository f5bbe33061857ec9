//! The runtime of the two servers, MCP and the web board.
//!
//! It has one thread for all their tasks. The library blocks, so its calls run on the runtime's pool.

use std::time::Duration;

use clawteam::{Error, Result};

/// A read of standard input or a call to another host cannot be interrupted, and must not delay the exit.
const TIME_TO_END: Duration = Duration::from_millis(300);

/// Runs a server to its end, then ends its tasks and joins the pool's threads.
pub fn run(server: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::io("start the server", cause))?;

    let served = runtime.block_on(server);
    runtime.shutdown_timeout(TIME_TO_END);
    served
}
