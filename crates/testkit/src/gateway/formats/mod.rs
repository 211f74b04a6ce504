//! The three wire formats: how each is read, judged and written.

pub(super) mod anthropic;
mod chat;
mod responses;

use detent_core::Usage;
use serde_json::{Value, json};

use super::cue::Speech;
use super::{Cue, Item, Request};

/// The most characters in one delta of a stream.
const DELTA: usize = 6;
/// What a model that thinks has to say for itself.
const THOUGHT: &str = "Let me think.";

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
}

impl Format {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Chat, Self::Responses];

    /// Its `kind` in Detent's configuration.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Chat => "openai-chat",
            Self::Responses => "openai-responses",
        }
    }

    /// How the path of its endpoint ends.
    pub fn path(self) -> &'static str {
        match self {
            Self::Anthropic => "/messages",
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
        }
    }

    /// How every signature that the gateway makes in this format begins.
    pub fn signature_prefix(self) -> String {
        format!("signed.{}.", self.kind())
    }

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Chat => &chat::Chat,
            Self::Responses => &responses::Responses,
        }
    }
}

/// A reply that is ready to be written in a format.
pub(super) struct Draft<'a> {
    pub request: &'a Request,
    pub speech: &'a Speech,
    pub usage: Usage,
    /// The reply's number at this gateway, which keeps ids apart.
    pub serial: usize,
}

impl Draft<'_> {
    /// Each call's id, tool and arguments.
    fn calls(&self) -> impl Iterator<Item = (String, &str, &str)> {
        let numbered = self.speech.calls.iter().enumerate();
        numbered.map(|(index, (tool, arguments))| (format!("call_{}_{index}", self.serial), &**tool, &**arguments))
    }
}

/// One format's ways. The errors default to those that the two OpenAI formats share.
pub(super) trait Dialect {
    fn items(&self, body: &Value) -> Vec<Item>;

    /// The name and schema of each tool on offer.
    fn tools<'a>(&self, body: &'a Value) -> Vec<(&'a str, &'a Value)>;

    /// The rules of this format alone.
    fn judge(&self, request: &Request) -> Result<(), String>;

    fn whole(&self, draft: &Draft) -> Value;

    /// A stream's events. A string stands for a `data` line that is no JSON.
    fn events(&self, draft: &Draft) -> Vec<Value>;

    fn error(&self, code: &str, message: &str) -> Value {
        json!({"error": {"type": code, "code": code, "message": message, "param": null}})
    }

    /// An error body as an event inside a stream.
    fn as_event(&self, error: Value) -> Value {
        error
    }

    fn overflow(&self, tokens: u64, window: u64) -> Cue {
        let message = format!(
            "This model's maximum context length is {window} tokens. However, your messages resulted in {tokens} tokens."
        );
        Cue::error(400, "context_length_exceeded", &message)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text of content that is a string or a list of parts.
fn text_of(content: &Value) -> String {
    content.as_str().map_or_else(|| list(content).iter().map(|part| word(&part["text"])).collect(), Into::into)
}

/// Words as an item, by the role that says them.
fn spoken(role: &Value, text: String) -> Item {
    match word(role) {
        "system" | "developer" => Item::System(text),
        "assistant" => Item::Assistant(text),
        _ => Item::User(text),
    }
}

/// A call whose arguments travel as JSON text.
fn function_call(id: &Value, function: &Value) -> Item {
    let arguments = serde_json::from_str(word(&function["arguments"])).unwrap_or_default();
    Item::Call { id: word(id).into(), name: word(&function["name"]).into(), arguments }
}

fn deltas(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(DELTA).map(String::from_iter).collect()
}

/// `base` with the fields of `changes` set.
fn with(base: &Value, changes: Value) -> Value {
    let fields = [base.clone(), changes].into_iter().filter_map(|value| value.as_object().cloned());
    Value::Object(fields.flatten().collect())
}
