//! The configuration: its tables, its layers and its schema. An adapter owns the settings of its own table.

pub(crate) mod layers;
mod mcp_file;
pub(crate) mod money;
pub(crate) mod provider;
pub(crate) mod schema;
pub(crate) mod trust;
mod variables;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use detent_core::Strategy;
use detent_core::approval::Policy;
use detent_ports::settings::Span;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use money::Dollars;
use provider::Protocol;

/// A table whose keys depend on the adapter that it names.
pub(crate) type Table = Map<String, Value>;

/// Detent's configuration.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Config {
    /// The model, as `PROVIDER/MODEL`, split at the first slash. Default: that of the first preset whose key is set.
    pub model: Option<String>,
    /// Models that take a step, in this order, when the one before cannot. Default: the provider's `fallback`.
    pub fallback: Option<Vec<String>>,
    /// How tools are offered and called. Default: `native`.
    pub protocol: Protocol,
    /// Further instructions in the system prompt. Default: none.
    pub system: String,
    /// Sources of models, by name. A preset's name changes that preset.
    pub providers: BTreeMap<String, Table>,
    /// Limits on a run. They count the whole run, across resumes.
    pub limits: Limits,
    /// How failed requests are tried again.
    pub retry: Retry,
    /// What is sent of a long history.
    pub context: Context,
    /// The tools on offer, and a table of settings for each.
    pub tools: Tools,
    /// The ReAct protocol.
    pub react: detent_providers::react::Settings,
    /// What commands and file tools may reach.
    pub sandbox: detent_sandbox::Settings,
    /// Which calls run, ask or are refused.
    pub approval: Policy,
    /// Checks on the task, calls, results and the answer. Those of all layers add up.
    pub guardrails: Vec<detent_guard::Guardrail>,
    /// MCP servers, by name. A trusted `.mcp.json` in the workspace adds to them.
    pub mcp: BTreeMap<String, detent_mcp::Settings>,
    /// Named agents, for `--agent`, `delegate` and the nodes of a flow.
    pub agents: detent_teams::Agents,
    /// Documents and notes that outlast runs.
    pub memory: detent_memory::Settings,
    /// Where the journal is kept.
    pub store: Table,
    /// The Temporal server that hands runs to workers. It needs a build with the `fleet` feature.
    pub fleet: detent_fleet::Settings,
}

#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Limits {
    /// The most model replies. Default: `20`.
    pub max_steps: Option<NonZeroU32>,
    /// The most dollars a run. Default: `5.0`.
    pub max_cost: Option<Dollars>,
    /// The most dollars for all runs of this store, by UTC day. Default: none.
    pub daily_cost: Option<Dollars>,
    /// The most time spent running; parked time does not count. Default: `1h`.
    pub max_time: Option<Span>,
    /// How often the same calls may give the same results before the run stops. Default: `5`.
    pub max_repeats: Option<NonZeroU32>,
}

#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Retry {
    /// Attempts per model and step, the first included. Default: `4`.
    pub attempts: Option<NonZeroU32>,
    /// The longest wait between attempts. A longer `Retry-After` is not waited for. Default: `60s`.
    pub max_wait: Option<Span>,
}

#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Context {
    /// Whether old results give way to stubs. Default: `auto`.
    pub strategy: Strategy,
    /// A longer tool result is cut to this many bytes, and `recall` reads the rest. At least 200. Default: `24000`.
    pub tool_output_bytes: Option<usize>,
}

#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Tools {
    /// Name patterns of the tools to offer. `recall` comes with any tool but `calc`. Default: all.
    pub enabled: Option<Vec<String>>,
    #[serde(flatten)]
    pub tables: Table,
}

/// What every `[store]` table has.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct StoreKeys {
    /// The kind of journal. Default: `sqlite`.
    pub kind: Option<String>,
}

impl Limits {
    /// These limits where they are set, and `base` where they are not.
    pub fn over(self, base: detent_core::Limits) -> detent_core::Limits {
        detent_core::Limits {
            max_steps: self.max_steps.map_or(base.max_steps, NonZeroU32::get),
            max_cost: self.max_cost.map_or(base.max_cost, |dollars| dollars.0),
            max_time_ms: self.max_time.map_or(base.max_time_ms, |span| detent_core::millis(span.0)),
            max_repeats: self.max_repeats.map_or(base.max_repeats, NonZeroU32::get),
        }
    }
}

impl Retry {
    pub fn policy(&self) -> detent_core::RetryPolicy {
        let base = detent_core::RetryPolicy::default();
        detent_core::RetryPolicy {
            attempts: self.attempts.map_or(base.attempts, NonZeroU32::get),
            max_wait_ms: self.max_wait.map_or(base.max_wait_ms, |span| detent_core::millis(span.0)),
        }
    }
}
