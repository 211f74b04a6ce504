//! Writes a Chat Completions request. Many chat templates insist that the roles alternate, so the user's text stays
//! open and further words join it.

use std::borrow::Cow;

use detent_core::{Opening, Origin, Turn};
use detent_http::Encoder;
use detent_http::json::Json;
use detent_ports::Model;

use super::Chat;
use crate::wire::{CONTINUE, Piece, Sendable, SentCall, is_blank, list_field, merge_fields};

const SHORT_ID_LETTERS: usize = 9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    System,
    User,
    Reply,
    Results,
}

#[derive(Debug, Clone)]
pub struct ChatEncoder {
    dialect: Chat,
    reader: Origin,
    last: Last,
}

impl ChatEncoder {
    pub(super) fn open(dialect: Chat, model: &Model, opening: &Opening, body: &mut Json) -> Self {
        list_field(body, "tools", &opening.tools, |tool, body| {
            body.raw(r#"{"type":"function","function":{"name":"#).value(&tool.name);
            body.field("description", &tool.description).field("parameters", &tool.parameters).raw("}}");
        });
        body.raw(r#","messages":["#);
        let has_system = !is_blank(&opening.system);
        if has_system {
            body.raw(r#"{"role":"system""#).field("content", &opening.system).raw("}");
        }
        Self { dialect, reader: model.origin.clone(), last: if has_system { Last::System } else { Last::Nothing } }
    }

    /// Adds to the user's text, and leaves it open.
    fn user_text(&self, text: &str, body: &mut Json) {
        if self.last == Last::Results && self.dialect.assistant_after_results {
            body.raw(r#",{"role":"assistant","content":"I have the results.""#);
            self.reasoning(None, body);
            body.raw("}");
        }
        body.raw(match self.last {
            Last::Nothing => r#"{"role":"user","content":""#,
            Last::User => r"\n\n",
            Last::System | Last::Reply | Last::Results => r#",{"role":"user","content":""#,
        });
        body.unquoted(text);
    }

    /// Leaves the messages at a point where the model speaks next.
    fn hand_over(&self, body: &mut Json) {
        match self.last {
            Last::Results => return,
            Last::User => {}
            Last::Nothing | Last::System | Last::Reply => self.user_text(CONTINUE, body),
        }
        body.raw("\"}");
    }

    fn step(&mut self, step: &Sendable, body: &mut Json) {
        self.hand_over(body);
        let words = step.pieces.iter().map(|piece| if let Piece::Text { text, .. } = piece { *text } else { "" });
        let words = Some(words.collect::<String>()).filter(|words| !is_blank(words));
        body.raw(r#",{"role":"assistant""#).field("content", &words);
        self.reasoning(step.reasoning(), body);
        let calls: Vec<&SentCall> = step.calls().collect();
        let mut stand_in = self.dialect.unsigned_call_content.as_ref();
        list_field(body, "tool_calls", &calls, |call, body| {
            body.raw(r#"{"id":"#).value(&self.id(call)).raw(r#","type":"function","function":{"name":"#);
            body.value(&call.name).field("arguments", call.arguments).raw("}");
            match (call.opaque, stand_in.take()) {
                (Some(own), _) => body.raw(r#","extra_content":"#).raw(own).raw("}"),
                (None, Some(stand_in)) => body.field("extra_content", stand_in).raw("}"),
                (None, None) => body.raw("}"),
            };
        });
        body.raw("}");
        for call in &calls {
            body.raw(r#",{"role":"tool""#).field("tool_call_id", &self.id(call)).field("content", call.result).raw("}");
        }
        self.last = if calls.is_empty() { Last::Reply } else { Last::Results };
    }

    /// Adds the reasoning fields that a message came with.
    fn reasoning(&self, fields: Option<&str>, body: &mut Json) {
        let fields = fields.unwrap_or("{}");
        merge_fields(body, fields);
        // The decoder writes that field first.
        if self.dialect.always_reasoning_content && !fields.starts_with(r#"{"reasoning_content":"#) {
            body.field("reasoning_content", "");
        }
    }

    fn id<'a>(&self, call: &SentCall<'a>) -> Cow<'a, str> {
        const LETTERS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let is_short = call.id.len() == SHORT_ID_LETTERS && call.id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if is_short || !self.dialect.short_call_ids {
            return call.id.into();
        }
        let hash = blake3::hash(call.id.as_bytes());
        let letter = |byte: &u8| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]);
        hash.as_bytes()[..SHORT_ID_LETTERS].iter().map(letter).collect()
    }
}

impl Encoder for ChatEncoder {
    fn push(&mut self, turn: &Turn, body: &mut Json) {
        match turn {
            Turn::User(text) | Turn::Notice(text) => {
                self.user_text(text, body);
                self.last = Last::User;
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
