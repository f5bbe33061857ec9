//! The boards, the doctor and the MCP server.

mod doctor;
mod mcp;
mod model;
mod terminal;
mod told;
mod web;

use serde_json::Value;

use crate::sandbox::{Call, Host, PROGRAM, strings};

impl Host {
    /// A script from `tests/clients`, run by a Python that has the MCP client and Playwright.
    pub fn client(&self, script: &str) -> Call {
        let python = std::env::var_os("CLAWTEAM_TEST_PYTHON").expect("source .ci/views.sh, which sets this");
        let script = format!("{}/tests/clients/{script}", env!("CARGO_MANIFEST_DIR"));
        self.program(python).arg("-B").arg(script).arg(PROGRAM)
    }

    fn board(&self) -> Value {
        self.run("board show t").json()
    }

    /// The titles of what needs a person.
    fn needs(&self) -> Vec<String> {
        strings(&self.board()["attention"], "title")
    }

    /// Has `agent` submit a plan, and gives its id.
    fn submit(&self, agent: &str, plan: &str) -> String {
        self.run("plan submit t").arg(agent).arg(plan).json()["planId"].as_str().unwrap().to_owned()
    }
}
