//! The dialects of Chat Completions.

mod replies;
mod requests;

use detent_http::Decoded;
use serde_json::{Value, json};

use super::Chat;
use crate::wire::tests::*;

fn chunk(delta: Value, reason: impl Into<Value>) -> Value {
    json!({"choices": [{"delta": delta, "finish_reason": reason.into()}]})
}

/// The reply of a stream with these deltas.
fn streamed(deltas: Value, reason: &str) -> Decoded {
    let chunks = deltas.as_array().unwrap().iter().map(|delta| chunk(delta.clone(), Value::Null));
    read::<Chat>(events(chunks.chain([chunk(json!({}), reason), "[DONE]".into()]))).unwrap()
}

fn whole(message: Value, reason: &str) -> Decoded {
    read::<Chat>(json!({"choices": [{"message": message, "finish_reason": reason}]})).unwrap()
}
