//! What the process was started with. Everything else is given these as values.

use std::collections::BTreeMap;
use std::path::PathBuf;

use detent_ports::{Error, Registry};
use etcetera::BaseStrategy;

pub(crate) struct App {
    pub registry: Registry,
    pub env: BTreeMap<String, String>,
    /// The folder of the user's `config.toml`.
    pub config_home: PathBuf,
    /// The folder of the journal and all other data.
    pub data: PathBuf,
    /// Knows which MCP servers have yet to end.
    pub mcp: detent_mcp::Client,
    pub traces: detent_otel::Traces,
}

impl App {
    pub fn new(registry: Registry) -> Result<Self, Error> {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let env = std::env::vars_os().filter_map(text).collect();
        let (config_home, data) = match std::env::var_os("DETENT_HOME").filter(|home| !home.is_empty()) {
            Some(home) => {
                let home = std::path::absolute(home).map_err(|fault| Error::new(fault).within("DETENT_HOME"))?;
                (home.clone(), home)
            }
            None => {
                let platform =
                    etcetera::choose_base_strategy().map_err(|fault| Error::new(fault).hint("set DETENT_HOME"))?;
                (platform.config_dir().join("detent"), platform.data_dir().join("detent"))
            }
        };
        let traces = detent_otel::Traces::new(&env);
        Ok(Self { registry, env, traces, config_home, data, mcp: detent_mcp::Client::default() })
    }

    /// Waits for what outlives a run by a moment: its MCP servers' ends and its last spans.
    pub async fn finish(&self) {
        self.mcp.finish().await;
        self.traces.finish();
    }

    pub fn user_config(&self) -> PathBuf {
        self.config_home.join("config.toml")
    }
}
