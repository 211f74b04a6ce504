//! The ways a model request fails. Adapters classify; the core decides what follows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The class of a failed request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// No connection was made, so nothing was sent.
    Unreached,
    /// The outcome is unknown: a lost connection, 502, 504, or a reply that broke off, is malformed or too large.
    Lost,
    /// The outcome is unknown because a deadline passed.
    Timeout,
    /// 409: an earlier request with this key is still running.
    InProgress,
    /// A definite refusal that may pass: a rate limit, an overload, a server error.
    Transient,
    /// The gateway says that the model's provider is down.
    Unavailable,
    /// The credit or a spending limit is used up.
    Quota,
    /// The prompt does not fit the model's window.
    Overflow,
    /// Signed reasoning in the history is no longer accepted.
    StaleReasoning,
    /// Sending it again cannot help.
    Fatal,
}

impl FaultKind {
    /// Whether the provider may have made a reply that never arrived.
    pub fn outcome_unknown(self) -> bool {
        matches!(self, Self::Lost | Self::Timeout | Self::InProgress)
    }
}

/// A failed request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// Its class.
    pub kind: FaultKind,
    /// The provider's message or the cause: bounded, and free of keys.
    pub message: String,
    /// How long the provider asks to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// A reply had begun to arrive, so the attempt may have been billed whatever its class.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub began: bool,
    /// The model's window in tokens, where an overflow error states it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The refused prompt's tokens, where an overflow error states them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt_tokens: Option<u64>,
}

impl Fault {
    /// A fault with no further details.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after_ms: None, began: false, window: None, prompt_tokens: None }
    }
}
