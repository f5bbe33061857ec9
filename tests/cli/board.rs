//! The boards, the doctor and the MCP server.

mod mcp;

use crate::sandbox::{Call, Host, PROGRAM};

impl Host {
    /// A script from `tests/clients`, run by a Python that has the MCP client and Playwright.
    fn client(&self, script: &str) -> Call {
        let python = std::env::var_os("CLAWTEAM_TEST_PYTHON").expect("source .ci/views.sh, which sets this");
        let script = format!("{}/tests/clients/{script}", env!("CARGO_MANIFEST_DIR"));
        self.program(python).arg("-B").arg(script).arg(PROGRAM)
    }
}
