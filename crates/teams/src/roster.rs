//! Named agents: as they are configured, and as a thread starts with them.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use detent_core::{Brief, names};
use detent_ports::Error;
use detent_ports::settings::{BadSetting, unknown};
use schemars::JsonSchema;
use serde::Deserialize;

/// The `[agents.NAME]` tables.
pub type Agents = BTreeMap<String, Role>;

/// A named agent.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Role {
    /// What it is good for. A model that may delegate reads this at every step. Default: none.
    pub description: String,
    /// Its instructions, which follow the usual system prompt. Default: none.
    pub system: String,
    /// Name patterns of its tools, among those of whoever starts it. `recall` comes with any but `calc`. Default: all.
    pub tools: Option<Vec<String>>,
    /// Its model, as `PROVIDER/MODEL`. The run's fallbacks stand behind it. Default: the run's.
    pub model: Option<String>,
    /// The most model replies for one task. The nodes of a flow share the run's limit instead. Default: the run's.
    pub max_steps: Option<NonZeroU32>,
}

/// Refuses a name that could not also be a tool's, which it is when the agents are served over MCP.
pub fn check_agents(agents: &Agents) -> Result<(), BadSetting> {
    let Some(name) = agents.keys().find(|name| !names::is_plain(name)) else { return Ok(()) };
    Err(BadSetting::from(Error::new("an agent cannot have this name").hint(names::HINT)).under(&[name]))
}

/// The brief of each named agent, without a task.
#[derive(Debug, Clone, Default)]
pub struct Roster(pub BTreeMap<String, Brief>);

impl Roster {
    /// The brief of the agent with this name.
    pub fn brief(&self, name: &str) -> Result<&Brief, Error> {
        Self::find(&self.0, name)
    }

    /// What is known of the agent with this name, or else an error that suggests the nearest.
    pub fn find<'a, T>(agents: &'a BTreeMap<String, T>, name: &str) -> Result<&'a T, Error> {
        agents.get(name).ok_or_else(|| {
            let error = unknown("agent", name, agents.keys().map(String::as_str));
            if agents.is_empty() { error.hint(format!("add `[agents.{name}]` to the configuration")) } else { error }
        })
    }
}
