//! Writes a Responses request.

use std::collections::BTreeMap;

use detent_core::{Opening, Origin, Turn};
use detent_http::Encoder;
use detent_http::json::Json;
use detent_ports::Model;
use serde_json::value::RawValue;

use crate::wire::{CONTINUE, Piece, Sendable, is_blank, list_field, merge_fields};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    /// The user's words or a call's result.
    Prompt,
    Reply,
}

#[derive(Debug, Clone)]
pub struct ResponsesEncoder {
    reader: Origin,
    last: Last,
}

impl ResponsesEncoder {
    pub(super) fn open(model: &Model, opening: &Opening, body: &mut Json) -> Self {
        list_field(body, "tools", &opening.tools, |tool, body| {
            body.raw(r#"{"type":"function""#).field("name", &tool.name).field("description", &tool.description);
            body.field("parameters", &tool.parameters).raw(r#","strict":false}"#);
        });
        if !is_blank(&opening.system) {
            body.field("instructions", &opening.system);
        }
        body.raw(r#","input":["#);
        Self { reader: model.origin.clone(), last: Last::Nothing }
    }

    fn user_text(&self, text: &str, body: &mut Json) {
        body.raw(if self.last == Last::Nothing { "" } else { "," });
        body.raw(r#"{"role":"user""#).field("content", text).raw("}");
    }

    /// Leaves the input at a point where the model speaks next.
    fn hand_over(&self, body: &mut Json) {
        if self.last != Last::Prompt {
            self.user_text(CONTINUE, body);
        }
    }

    fn step(&mut self, step: &Sendable, body: &mut Json) {
        self.hand_over(body);
        // Ids tie items to their reasoning: either all of those go back, or none.
        let tied = step.reasoning().is_some();
        for piece in &step.pieces {
            match piece {
                Piece::Text { text, opaque } if is_blank(text) && !(tied && opaque.is_some()) => {}
                Piece::Text { text, opaque } => {
                    body.raw(r#",{"type":"message","role":"assistant","content":[{"type":"output_text""#);
                    end_item(body.field("text", text).raw(r#","annotations":[]}]"#), *opaque, tied);
                }
                Piece::Call(call) => {
                    body.raw(r#",{"type":"function_call""#).field("call_id", call.id).field("name", &call.name);
                    end_item(body.field("arguments", call.arguments), call.opaque, tied);
                }
                Piece::Reasoning(item) | Piece::Opaque(item) => _ = body.raw(",").raw(item),
            }
        }
        self.last = Last::Reply;
        for call in step.calls() {
            body.raw(r#",{"type":"function_call_output""#)
                .field("call_id", call.id)
                .field("output", call.result)
                .raw("}");
            self.last = Last::Prompt;
        }
    }
}

/// Closes an item with the further fields that it came with.
fn end_item(body: &mut Json, fields: Option<&str>, tied: bool) {
    match fields {
        Some(fields) if tied => merge_fields(body, fields),
        Some(fields) => {
            let fields: BTreeMap<&str, &RawValue> = serde_json::from_str(fields).unwrap_or_default();
            for (name, value) in fields.into_iter().filter(|(name, _)| !matches!(*name, "id" | "status")) {
                body.field(name, value);
            }
        }
        None => {}
    }
    body.raw("}");
}

impl Encoder for ResponsesEncoder {
    fn push(&mut self, turn: &Turn, body: &mut Json) {
        match turn {
            Turn::User(text) | Turn::Notice(text) => {
                self.user_text(text, body);
                self.last = Last::Prompt;
            }
            Turn::Step { reply, results } => {
                Sendable::of(reply, results, &self.reader).inspect(|step| self.step(step, body));
            }
        }
    }

    fn close(&self, tail: &mut Json) {
        self.hand_over(tail);
        tail.raw("]");
    }
}
