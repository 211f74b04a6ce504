//! Messages in the JSON shapes of the GenAI conventions, for those who opt in.

use detent_core::text::ends;
use detent_core::{Part, Reply, Stop};
use serde_json::{Value, json};

/// Collectors refuse large requests whole, so a longer text keeps only its two ends.
const LONGEST_TEXT: usize = 16_000;

pub(crate) fn bounded(text: &str) -> String {
    match ends(text, LONGEST_TEXT) {
        (whole, "") => whole.into(),
        (head, tail) => format!("{head}\n[{} bytes left out]\n{tail}", text.len() - head.len() - tail.len()),
    }
}

pub(crate) fn text(words: &str) -> Value {
    json!({"type": "text", "content": bounded(words)})
}

pub(crate) fn user(words: &str) -> Value {
    json!({"role": "user", "parts": [text(words)]})
}

pub(crate) fn result(call: &str, text: &str) -> Value {
    json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": call, "response": bounded(text)}]})
}

pub(crate) fn reply(reply: &Reply) -> Value {
    let parts = reply.parts.iter().filter_map(|part| match part {
        Part::Text { text: words, .. } => Some(text(words)),
        Part::Thought { text } => Some(json!({"type": "reasoning", "content": bounded(text)})),
        Part::Call(call) => {
            let arguments = bounded(&call.arguments);
            let arguments = serde_json::from_str(&arguments).unwrap_or(Value::String(arguments));
            Some(json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments}))
        }
        Part::Reasoning { .. } | Part::Opaque { .. } => None,
    });
    json!({"role": "assistant", "parts": parts.collect::<Vec<_>>(), "finish_reason": finish_reason(reply)})
}

pub(crate) fn finish_reason(reply: &Reply) -> &'static str {
    match reply.stop {
        Stop::End if reply.calls().next().is_some() => "tool_call",
        Stop::End => "stop",
        Stop::Cut => "length",
        Stop::Pause => "pause",
        Stop::Refusal => "content_filter",
        Stop::Unreadable => "error",
    }
}
