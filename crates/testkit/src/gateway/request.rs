//! A model request, read into terms that are the same for every format.

use std::time::Instant;

use bytes::Bytes;
use hyper::HeaderMap;
use serde_json::Value;

use super::Format;

/// A request as it came off the wire.
pub(super) struct Incoming {
    /// The path and query.
    pub target: String,
    pub headers: HeaderMap,
    pub bytes: Bytes,
}

impl Incoming {
    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// One piece of a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Item {
    /// The system prompt.
    System(String),
    /// Words in the user's role.
    User(String),
    /// The model's words.
    Assistant(String),
    /// The signature of the model's reasoning.
    Signature(String),
    /// The model's call.
    Call {
        /// Its id.
        id: String,
        /// Its tool.
        name: String,
        /// Its arguments; null if they are not JSON.
        arguments: Value,
    },
    /// A call's result.
    Result {
        /// The call's id.
        id: String,
        /// What the model reads.
        text: String,
    },
}

impl Item {
    /// Its words; a call or a signature has none.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::System(text) | Self::User(text) | Self::Assistant(text) | Self::Result { text, .. } => Some(text),
            Self::Signature(_) | Self::Call { .. } => None,
        }
    }

    fn is_the_models(&self) -> bool {
        matches!(self, Self::Assistant(_) | Self::Signature(_) | Self::Call { .. })
    }
}

/// A request to a model.
#[derive(Debug)]
pub struct Request {
    /// Its wire format.
    pub format: Format,
    /// Its path and query.
    pub target: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body as sent.
    pub bytes: Bytes,
    /// Its body as JSON.
    pub body: Value,
    /// Its conversation.
    pub items: Vec<Item>,
    /// When it arrived.
    pub at: Instant,
}

impl Request {
    pub(super) fn read(format: Format, incoming: &Incoming) -> Result<Self, String> {
        let body = serde_json::from_slice(&incoming.bytes).map_err(|fault| format!("the body is not JSON: {fault}"))?;
        let (target, headers, bytes) = (incoming.target.clone(), incoming.headers.clone(), incoming.bytes.clone());
        Ok(Self { format, target, headers, bytes, items: format.dialect().items(&body), body, at: Instant::now() })
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Its `Idempotency-Key`; empty if it has none.
    pub fn key(&self) -> &str {
        self.header("idempotency-key").unwrap_or_default()
    }

    /// The model that it asks.
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// Whether it asks for a stream.
    pub fn streams(&self) -> bool {
        self.body["stream"] == true
    }

    /// Its output limit, under any of its names.
    pub fn output_limit(&self) -> Option<u64> {
        ["max_tokens", "max_completion_tokens", "max_output_tokens"].iter().find_map(|name| self.body[name].as_u64())
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        self.format.dialect().tools(&self.body).into_iter().map(|(name, _)| name).collect()
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        words(self.items.iter().filter(|item| matches!(item, Item::System(_))))
    }

    /// The first words in the user's role.
    pub fn task(&self) -> &str {
        self.items.iter().find(|item| matches!(item, Item::User(_))).and_then(Item::text).unwrap_or_default()
    }

    /// The text of every tool result, in order.
    pub fn results(&self) -> Vec<&str> {
        self.items.iter().filter(|item| matches!(item, Item::Result { .. })).filter_map(Item::text).collect()
    }

    /// All the words of the conversation, a piece a line.
    pub fn text(&self) -> String {
        words(self.items.iter())
    }

    /// What the model has not seen before: the words after its latest reply, without the system prompt.
    pub fn news(&self) -> String {
        let unseen = self.items.rsplit(Item::is_the_models).next().unwrap_or_default();
        words(unseen.iter().filter(|item| !matches!(item, Item::System(_))))
    }

    /// How many of the model's replies the conversation holds.
    pub fn replies(&self) -> usize {
        let turns = self.items.chunk_by(|one, next| one.is_the_models() == next.is_the_models());
        turns.filter(|turn| turn[0].is_the_models()).count()
    }

    /// Whether the body holds this text anywhere.
    pub fn mentions(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.bytes).contains(text)
    }
}

fn words<'a>(items: impl Iterator<Item = &'a Item>) -> String {
    items.filter_map(Item::text).collect::<Vec<_>>().join("\n")
}
