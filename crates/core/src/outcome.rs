//! How a run stands or ended, as users see it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cap, Cost, Micros, RunId, Timestamp, Usage};

/// The state of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A process is running it.
    Running,
    /// Its process died. It can be resumed.
    Crashed,
    /// It has a final answer.
    Answered,
    /// It cannot go on as it is.
    Failed,
    /// It met a limit.
    Stopped,
    /// It waits for an approval, a quota or a provider.
    Parked,
    /// A signal ended it.
    Interrupted,
}

/// Why a run ended without an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The provider refused the request.
    Provider,
    /// The model refused the task.
    Refusal,
    /// Three replies in a row were cut, empty or unreadable.
    BadReplies,
    /// The conversation cannot fit the model's window.
    Context,
    /// The journal could not be written.
    Store,
    /// A flow could not go on: a template or a condition failed.
    Flow,
    /// The step limit.
    MaxSteps,
    /// The cost limit.
    MaxCost,
    /// The time limit.
    MaxTime,
    /// The same calls kept giving the same results.
    Loop,
    /// A guardrail.
    Guardrail,
    /// A call waits for approval.
    Approval,
    /// A provider's quota or the daily cap is used up.
    Quota,
    /// No model could be reached.
    Unavailable,
    /// A signal.
    Signal,
}

impl Reason {
    /// The status that goes with it.
    pub fn status(self) -> Status {
        match self {
            Self::Provider | Self::Refusal | Self::BadReplies | Self::Context | Self::Store | Self::Flow => {
                Status::Failed
            }
            Self::MaxSteps | Self::MaxCost | Self::MaxTime | Self::Loop | Self::Guardrail => Status::Stopped,
            Self::Approval | Self::Quota | Self::Unavailable => Status::Parked,
            Self::Signal => Status::Interrupted,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The end of a run, until it is resumed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ending {
    /// How it ended.
    pub status: Status,
    /// Why; null for an answer.
    pub reason: Option<Reason>,
    /// The provider's message, the waiting call, or the limit that was met.
    pub detail: Option<String>,
    /// The shared cap that ended it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap: Option<Cap>,
}

impl Ending {
    /// With a final answer.
    pub const ANSWERED: Self = Self { status: Status::Answered, reason: None, detail: None, cap: None };

    /// Without one.
    pub fn because(reason: Reason, detail: impl Into<String>) -> Self {
        Self { status: reason.status(), reason: Some(reason), detail: Some(detail.into()), cap: None }
    }
}

/// The result object: a run at a glance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename = "result")]
pub struct Summary {
    /// The format version.
    pub v: u32,
    /// The run's name.
    pub run: RunId,
    /// How it stands.
    pub status: Status,
    /// Why it ended without an answer.
    pub reason: Option<Reason>,
    /// The provider's message, the waiting call, or the limit that was met.
    pub detail: Option<String>,
    /// The shared cap that ended it, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cap: Option<Cap>,
    /// The final answer or, without one, the model's latest text and what was done. Null until the run ends.
    pub answer: Option<String>,
    /// The answer's JSON, where a schema was demanded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<serde_json::Value>,
    /// Model replies so far.
    pub steps: u32,
    /// Tokens so far.
    pub usage: Usage,
    /// Money so far, with the weakest source among the steps.
    #[serde(flatten)]
    pub cost: Cost,
    /// The gateway's balance when it last reported one. It can be negative.
    pub balance_micros: Option<i64>,
    /// The start of the task.
    pub task: String,
    /// The first model of its chain, as `PROVIDER/MODEL`.
    pub model: String,
    /// The folder that it works in.
    pub workspace: String,
    /// When it started.
    pub started_at: Timestamp,
    /// When its latest event happened.
    pub updated_at: Timestamp,
}

impl Summary {
    /// `false` for a new run that ended before anything was journaled: there is nothing to resume.
    pub fn has_begun(&self) -> bool {
        self.started_at != Timestamp::default()
    }

    /// What it cost, if that is known.
    pub fn cost_micros(&self) -> Option<Micros> {
        self.cost.cost_micros
    }
}
