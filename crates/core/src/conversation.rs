//! A conversation in no vendor's terms.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Text that events and history share without copying.
pub type Text = Arc<str>;

/// Who made a reply. Opaque parts go back to an equal origin and to no other.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// The provider's name in the configuration.
    pub provider: Text,
    /// The provider's kind.
    pub api: Text,
    /// The model's name at that provider.
    pub model: Text,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// What a tool can change. It decides what runs side by side and what may run again after a crash.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// It changes nothing.
    Reads,
    /// It changes only what the sandbox contains.
    Inside,
    /// It can change the world outside.
    Outside,
}

/// A tool as the model sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolSpec {
    /// Up to 64 of `a-z`, `A-Z`, `0-9`, `_` and `-`.
    pub name: String,
    /// What it does. Every step pays for these words.
    pub description: String,
    /// A JSON Schema whose root is an object.
    pub parameters: Value,
}

/// What a thread opens with. It never changes, so that caches and signatures stay valid.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Opening {
    /// The system prompt; it may be empty.
    pub system: String,
    /// The tools on offer.
    pub tools: Vec<ToolSpec>,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    /// A provider puts the vendor's id here, or nothing. From the journal on, it is unique in the run and
    /// matches `[a-zA-Z0-9_-]{1,40}`: the core replaces an id that is not.
    pub id: String,
    /// The vendor's id, where the core replaced it for its spelling alone. It goes back to its origin only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor_id: Option<String>,
    /// The tool's name as the model wrote it.
    pub name: String,
    /// The arguments as the model wrote them: a JSON object, unless the model slipped.
    pub arguments: String,
    /// JSON text that the vendor attached, such as a signature. It goes back to its origin only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opaque: Option<String>,
}

impl Call {
    /// The arguments, if they are a JSON object.
    pub fn parse_arguments(&self) -> Result<Map<String, Value>, serde_json::Error> {
        serde_json::from_str(&self.arguments)
    }
}

/// One piece of a reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    /// Words for the user.
    Text {
        /// The words.
        text: String,
        /// JSON text that the vendor attached, such as an item's phase. It goes back to its origin only.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        opaque: Option<String>,
    },
    /// Reasoning for people to read. What a vendor needs back is in an opaque part.
    Thought {
        /// The reasoning.
        text: String,
    },
    /// A call for Detent to run.
    Call(Call),
    /// Reasoning as the vendor sent it. It goes back unchanged to its origin until the view before it changes.
    Reasoning {
        /// The vendor's JSON.
        json: String,
    },
    /// Any other block. It goes back unchanged to its origin.
    Opaque {
        /// The vendor's JSON.
        json: String,
    },
}

impl Part {
    /// Words with nothing attached.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), opaque: None }
    }
}

/// Why a reply ended. Whether it has calls shows in its parts, never here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model finished.
    End,
    /// The output limit or the window cut it off.
    Cut,
    /// The provider paused the turn, and goes on when the reply is sent back.
    Pause,
    /// The model or a filter refused.
    Refusal,
    /// It broke the agreed format.
    Unreadable,
}

/// What a model said in one step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// Who said it.
    pub origin: Origin,
    /// Its pieces, in order.
    pub parts: Vec<Part>,
    /// Why it ended.
    pub stop: Stop,
    /// The wording of a refusal, or what to tell the model about an unreadable reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Reply {
    /// All its words, joined.
    pub fn text(&self) -> String {
        let words = self.parts.iter().filter_map(|part| match part {
            Part::Text { text, .. } => Some(text.as_str()),
            _ => None,
        });
        words.collect()
    }

    /// Its calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }
}

/// What the model reads of a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// The text; it may be empty.
    pub text: Text,
    /// Whether the call failed or was refused.
    pub is_error: bool,
}

/// One entry of the view that a request is made from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Turn {
    /// The user's words; never blank.
    User(Text),
    /// Detent's words to the model, sent in the user's role; never blank.
    Notice(Text),
    /// A reply with the result of each of its calls, so that the two can never be parted.
    Step {
        /// The reply.
        reply: Arc<Reply>,
        /// One result per call, in call order.
        results: Vec<ToolResult>,
    },
}
