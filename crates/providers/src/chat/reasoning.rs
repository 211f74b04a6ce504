//! Collects a message's reasoning, in whichever fields its server uses, and keeps it in those for the way back.

use std::collections::BTreeMap;

use detent_core::{Fault, Part};
use detent_http::Progress;
use detent_http::json::{malformed, parse};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::wire::is_blank;

#[derive(Debug, Default, Serialize)]
pub(super) struct Reasoning {
    /// DeepSeek, Z.ai and llama.cpp. It stays the first field: the encoder looks for it there.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning_content: String,
    /// Groq, Ollama and vLLM. OpenRouter repeats its details here.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// OpenRouter's signed or encrypted entries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Detail>,
    /// Gemini's signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Box<RawValue>>,
    /// Mistral's thinking parts, which it does not need back.
    #[serde(skip)]
    pub shown_only: String,
}

/// An entry's fields. Strings are decoded, since they may grow.
type Detail = BTreeMap<String, Field>;

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Other(Box<RawValue>),
}

impl Field {
    fn as_str(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Other(json) if json.get() == "null" => "",
            Self::Other(json) => json.get(),
        }
    }
}

const GROWING: [&str; 2] = ["text", "summary"];

impl Reasoning {
    /// Adds an entry of `reasoning_details`, or unless it is `whole` a piece of the latest one.
    pub fn add_detail(&mut self, json: &str, whole: bool, progress: &mut Progress) -> Result<(), Fault> {
        let fields = parse::<BTreeMap<String, &RawValue>>(json)?.into_iter();
        let field = |json: &RawValue| parse(json.get()).map_or_else(|_| Field::Other(json.to_owned()), Field::Text);
        let piece: Detail = fields.map(|(name, json)| (name, field(json))).collect();
        let Some(latest) = self.reasoning_details.last_mut().filter(|latest| !whole && continues(&piece, latest))
        else {
            progress.part();
            progress.content(json.len());
            self.reasoning_details.push(piece);
            return Ok(());
        };
        for (name, value) in piece.into_iter().filter(|(_, value)| !value.as_str().is_empty()) {
            match latest.get_mut(&name) {
                Some(Field::Text(text)) if GROWING.contains(&name.as_str()) => {
                    progress.content(value.as_str().len());
                    text.push_str(value.as_str());
                }
                Some(known) if known.as_str() == value.as_str() => {}
                _ => {
                    progress.part();
                    progress.content(name.len() + value.as_str().len());
                    latest.insert(name, value);
                }
            }
        }
        Ok(())
    }

    /// What people read, then what goes back.
    pub fn into_parts(mut self) -> Result<Vec<Part>, Fault> {
        let plain =
            [&self.reasoning_content, &self.reasoning, &self.shown_only].into_iter().find(|text| !is_blank(text));
        let in_details =
            || self.reasoning_details.iter().flat_map(|detail| GROWING.map(|name| get(detail, name))).collect();
        let text: String = plain.cloned().unwrap_or_else(in_details);
        if !self.reasoning_content.is_empty() || !self.reasoning_details.is_empty() {
            self.reasoning.clear();
        }
        let json = serde_json::to_string(&self).map_err(malformed)?;
        let thought = (!is_blank(&text)).then_some(Part::Thought { text });
        Ok(thought.into_iter().chain((json != "{}").then_some(Part::Reasoning { json })).collect())
    }
}

fn get<'a>(detail: &'a Detail, name: &str) -> &'a str {
    detail.get(name).map_or("", Field::as_str)
}

/// Pieces share a type and an index, and end with the signature. Encrypted entries come whole.
fn continues(piece: &Detail, latest: &Detail) -> bool {
    let alike = ["type", "index"].iter().all(|name| get(piece, name) == get(latest, name));
    let after_signature = !get(latest, "signature").is_empty() && !get(piece, "text").is_empty();
    alike && !after_signature && get(piece, "data").is_empty()
}
