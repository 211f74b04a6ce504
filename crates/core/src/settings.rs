//! What the core is told when a run starts or resumes. It is journaled, so a fold needs nothing else.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Demands, Micros, Origin, Price};

/// What the core needs to know of a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ModelProfile {
    /// Which model it is.
    pub origin: Origin,
    /// Its window in tokens, if known.
    pub context_window: Option<u64>,
    /// The output limit to ask for when the budget allows.
    pub max_output_tokens: u64,
    /// Its price, if known.
    pub price: Option<Price>,
    /// Whether its provider replays a repeated key without charge for 24 hours.
    pub idempotent: bool,
}

/// Limits on the whole run, across resumes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Limits {
    /// The most model replies.
    pub max_steps: u32,
    /// The most money.
    pub max_cost: Micros,
    /// The most time spent running.
    pub max_time_ms: u64,
    /// How often the same calls may give the same results.
    pub max_repeats: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_steps: 20, max_cost: Micros(5_000_000), max_time_ms: 3_600_000, max_repeats: 5 }
    }
}

/// How failed requests are tried again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RetryPolicy {
    /// Attempts per model and step, the first included.
    pub attempts: u32,
    /// A longer `Retry-After` is not waited for.
    pub max_wait_ms: u64,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { attempts: 4, max_wait_ms: 60_000 }
    }
}

/// Whether old results may give way to stubs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    /// Trim when the model's prices say that it pays, or its window is near.
    #[default]
    Auto,
    /// Send the whole history.
    Off,
}

/// Money that several runs draw on, such as a batch's total.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pool {
    /// Runs that give the same name share it.
    pub name: String,
    /// The most that they may spend together.
    pub limit: Micros,
}

/// Everything that steers the core.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Settings {
    /// The model, then its fallbacks.
    pub models: Vec<ModelProfile>,
    /// Models that only some agents use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_models: Vec<ModelProfile>,
    /// What the final answer must meet.
    #[serde(default, skip_serializing_if = "Demands::is_empty")]
    pub demands: Demands,
    /// Limits on this run.
    pub limits: Limits,
    /// Retries.
    pub retry: RetryPolicy,
    /// Context planning.
    pub context: Strategy,
    /// The cap on all runs of the store, by UTC day.
    pub daily_cost: Option<Micros>,
    /// A further shared cap.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<Pool>,
}

impl Settings {
    /// The profile of any of its models.
    pub fn model(&self, origin: &Origin) -> Option<&ModelProfile> {
        self.models.iter().chain(&self.other_models).find(|model| model.origin == *origin)
    }

    /// The models of a thread: its own, if it has one, takes the place of the first.
    pub(crate) fn chain(&self, own: Option<&Origin>) -> Vec<&ModelProfile> {
        let first = own.and_then(|own| self.model(own)).or(self.models.first());
        first.into_iter().chain(self.models.iter().skip(1).filter(|&model| Some(model) != first)).collect()
    }
}
