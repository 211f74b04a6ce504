//! The port to secret masking and guardrails.

mod watch;

use std::borrow::Cow;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

pub use self::watch::Watch;
use crate::Exec;

/// Checks text before it is cut, stored, shown or sent.
#[async_trait]
pub trait Screen: Send + Sync {
    /// The text with every secret masked.
    fn mask<'a>(&self, text: &'a str) -> Cow<'a, str>;

    /// Whether more text could complete a secret that this one ends in. Streamed text is held back while it could.
    fn may_end_inside_secret(&self, _text: &str) -> bool {
        false
    }

    /// Whether the text holds a mask, so that writing it to a file would destroy a secret.
    fn holds_mask(&self, text: &str) -> bool;

    /// Whether any guardrail watches this stage.
    fn watches(&self, stage: Stage) -> bool;

    /// Masks secrets, then applies the stage's guardrails. `exec` runs those that are commands.
    async fn check(&self, stage: Stage, text: String, exec: &dyn Exec) -> Screened;
}

/// Where a guardrail stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The task and each follow-up.
    Task,
    /// A call's arguments.
    ToolCall,
    /// A call's result.
    ToolResult,
    /// The final answer.
    Answer,
}

/// What became of a text. A reason names the guardrail and never quotes the text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Screened {
    /// It may go on, in this form.
    Pass(String),
    /// It is withheld, and the model is told this reason.
    Block(String),
    /// It is withheld, and the run stops for this reason.
    Stop(String),
}
