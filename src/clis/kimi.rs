//! Kimi CLI, which is run headless even in a terminal.

use super::agent_cli::{AgentCli, Mode, ProviderVariables};

pub struct Kimi;

impl AgentCli for Kimi {
    fn names(&self) -> &'static [&'static str] {
        &["kimi"]
    }

    fn headless(&self) -> Mode {
        Mode { flags: &["-w", "{dir}"], ..Mode::prompt_after(&["--print", "-p"]) }
    }

    fn provider_variables(&self) -> Option<ProviderVariables> {
        Some(ProviderVariables { endpoint: "KIMI_BASE_URL", key: "KIMI_API_KEY" })
    }

    fn bypass_flag(&self) -> Option<&'static str> {
        Some("--yolo")
    }
}
