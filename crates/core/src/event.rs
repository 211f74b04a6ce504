//! The journal's events: the whole record of a run, and the format that later releases must read.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Brief, Conclusion, Cost, Ending, Fault, Micros, Origin, Reach, Reply, RunId, Settings, Text, ThreadId, Timestamp,
    ToolResult, Usage,
};

/// The version of the event format.
pub const FORMAT: u32 = 1;

/// One fact about a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// The format version.
    pub v: u32,
    /// The run.
    pub run: RunId,
    /// Its place in the run, from 0, with no gaps.
    pub seq: u64,
    /// The conversation that it belongs to.
    pub thread: ThreadId,
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    #[serde(flatten)]
    pub fact: Fact,
}

/// What happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fact {
    /// The run began.
    RunStarted {
        /// A random value that keeps this run's keys apart from every other run's.
        nonce: String,
        /// The folder that it works in.
        workspace: String,
        /// What steers it.
        settings: Arc<Settings>,
        /// What the front end needs in order to resume it, such as the configuration file's path.
        launch: Value,
    },
    /// A process took the run up again. Whatever was in flight before has an unknown outcome.
    RunResumed {
        /// The folder that it works in from here on.
        workspace: String,
        /// What steers it from here on.
        settings: Arc<Settings>,
        /// What the front end needs in order to resume it.
        launch: Value,
    },
    /// The events before this one were copied from another run, whose money and time are not this run's.
    RunForked {
        /// The original.
        from: RunId,
        /// This run's own nonce.
        nonce: String,
    },
    /// The run ended, until it is resumed.
    RunEnded(Ending),
    /// A conversation began.
    ThreadStarted(Arc<Brief>),
    /// A sub-agent or a flow's node ended.
    ThreadEnded(Conclusion),
    /// A flow came to a node.
    NodeEntered {
        /// The node's name.
        node: String,
        /// For a node that runs once per item, their number.
        items: Option<usize>,
    },
    /// The command that verifies an answer is about to run.
    VerifyStarted {
        /// The command.
        command: String,
    },
    /// An answer was checked. An error goes back to the model, and the thread goes on.
    AnswerChecked {
        /// The id under which `recall` finds the output.
        call: String,
        /// What the check said.
        #[serde(flatten)]
        output: CallOutput,
    },
    /// The user gave a task or a follow-up.
    UserMessage {
        /// Their words.
        text: Text,
    },
    /// Detent told the model something.
    Notice {
        /// Its words.
        text: Text,
    },
    /// The provider counted a request's tokens, free of charge.
    TokensCounted {
        /// The model whose tokens they are.
        model: Origin,
        /// The request's size, as a bound on its tokens.
        size: u64,
        /// The count; null if the provider gave none.
        tokens: Option<u64>,
    },
    /// Money was reserved and a request is about to be sent.
    RequestStarted(Request),
    /// A request failed.
    RequestFailed {
        /// The model that was asked.
        model: Origin,
        /// How it failed.
        fault: Fault,
    },
    /// A reservation ended without a reply.
    HoldClosed {
        /// The reservation.
        hold: u64,
        /// Whether a reply may have been billed and lost, so that the reservation counts as spent.
        kept: bool,
    },
    /// A model replied: one step.
    ReplyReceived {
        /// The step's number in the run, from 1.
        step: u32,
        /// What the model said.
        reply: Arc<Reply>,
        /// A guardrail withheld the answer; this is what the model is told.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        withheld: Option<String>,
        /// What it took.
        #[serde(flatten)]
        bill: Bill,
    },
    /// A call needs a person's decision.
    ApprovalRequested {
        /// The call's id.
        call: String,
        /// Why it asks.
        why: String,
    },
    /// A person decided on a call.
    ApprovalDecided {
        /// The call's id.
        call: String,
        /// Whether it may run, once.
        approved: bool,
        /// Their words to the model.
        reason: Option<String>,
    },
    /// A call is about to run.
    CallStarted {
        /// The call's id.
        call: String,
        /// Its `DETENT_CALL_KEY`.
        key: String,
        /// What it can change.
        reach: Reach,
        /// The sandbox tier that confines it, for a call that starts a program.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sandbox: Option<String>,
        /// Money reserved for it, under this event's `seq`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        spend: Option<Spend>,
    },
    /// A call got its one result.
    CallFinished {
        /// The call's id.
        call: String,
        /// Its result.
        #[serde(flatten)]
        output: CallOutput,
    },
    /// The view changed. The history in the journal stays whole.
    ContextTrimmed(Trim),
    /// A model summarised the start of the view.
    SummaryReceived {
        /// The summary; null if it was discarded.
        text: Option<Text>,
        /// What it took.
        #[serde(flatten)]
        bill: Bill,
    },
}

impl Fact {
    /// The output that it holds, and the id under which `recall` finds it.
    pub fn output(&self) -> Option<(&str, &CallOutput)> {
        match self {
            Self::CallFinished { call, output } | Self::AnswerChecked { call, output } => Some((call, output)),
            _ => None,
        }
    }
}

/// One attempt at a model request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The model that is asked.
    pub model: Origin,
    /// The `Idempotency-Key`.
    pub key: String,
    /// A hash of the body, without its output limit.
    pub hash: String,
    /// The body's size, as a bound on its tokens.
    pub size: u64,
    /// The output limit.
    pub max_output_tokens: u64,
    /// The reservation: the `seq` of the event that made it. A replay shares its first attempt's.
    pub hold: u64,
    /// The worst case; null for a model with no price.
    pub reserved_micros: Option<Micros>,
    /// For a summary, how many turns at the start of the view it covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summarises: Option<usize>,
}

/// What a reply took.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Bill {
    /// Its tokens; null if the provider reported none.
    pub usage: Option<Usage>,
    /// Its cost.
    #[serde(flatten)]
    pub cost: Cost,
    /// The gateway's balance after it, if reported.
    pub balance_micros: Option<i64>,
}

/// The most that a call may pay a model, such as one that embeds text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Spend {
    /// The model.
    pub model: Origin,
    /// The worst case; null for a model with no price.
    pub reserved_micros: Option<Micros>,
}

/// The result of a call, as the journal keeps it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CallOutput {
    /// What the model reads.
    #[serde(flatten)]
    pub result: ToolResult,
    /// Where the text was cut: the name of the blob that holds the rest too. The name is a hash of its content.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
    /// The call waits on purpose, so repeating it is no loop.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub polling: bool,
    /// The call was cut short, and may or may not have had its effect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outcome_unknown: bool,
    /// What it paid a model. Without this, money that was reserved for it counts as spent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bill: Option<Bill>,
}

impl CallOutput {
    /// A failure or refusal, in words that the model can act on.
    pub fn error(text: impl Into<Text>) -> Self {
        let result = ToolResult { text: text.into(), is_error: true };
        Self { result, blob: None, polling: false, outcome_unknown: false, bill: None }
    }
}

/// One batch of changes to the view. It drops all signed reasoning, which it would invalidate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trim {
    /// Long results in this many turns at the start of the view give way to stubs.
    pub turns: usize,
    /// Long results in later turns keep only this many bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clip_bytes: Option<usize>,
}
