//! Writes a Messages request. The user's message stays open, so that results and further words join it.

use detent_core::{Opening, Origin, Turn};
use detent_http::Encoder;
use detent_http::json::Json;
use detent_ports::Model;

use crate::wire::{CONTINUE, Piece, Sendable, is_blank, list_field};

const CACHE_MARK: &str = r#","cache_control":{"type":"ephemeral"}"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Last {
    Nothing,
    User,
    Reply,
    PausedReply,
}

#[derive(Debug, Clone)]
pub struct MessagesEncoder {
    reader: Origin,
    cache: bool,
    last: Last,
    /// Inside the end of the user's latest block: where this request's cache entry ends.
    latest_block: Option<usize>,
    /// The same as it was before the latest reply. A mark finds an older entry only some 20 blocks back, so after a
    /// step with many calls this second mark is the one that hits.
    block_before_reply: Option<usize>,
}

impl MessagesEncoder {
    pub(super) fn open(model: &Model, opening: &Opening, body: &mut Json) -> Self {
        // The cached prefix runs tools, then system: the last of them takes the mark that never moves.
        let (mark, has_system) = (if model.cache { CACHE_MARK } else { "" }, !is_blank(&opening.system));
        let mut left = opening.tools.len();
        list_field(body, "tools", &opening.tools, |tool, body| {
            left -= 1;
            body.raw(r#"{"name":"#).value(&tool.name).field("description", &tool.description);
            body.field("input_schema", &tool.parameters).raw(if left == 0 && !has_system { mark } else { "" }).raw("}");
        });
        if has_system && model.cache {
            body.raw(r#","system":[{"type":"text""#).field("text", &opening.system).raw(mark).raw("}]");
        } else if has_system {
            body.field("system", &opening.system);
        }
        body.raw(r#","messages":["#);
        let reader = model.origin.clone();
        Self { reader, cache: model.cache, last: Last::Nothing, latest_block: None, block_before_reply: None }
    }

    /// Adds the block whose fields `write` gives to the user's message.
    fn user_block(&mut self, body: &mut Json, write: impl FnOnce(&mut Json) -> &mut Json) {
        body.raw(match self.last {
            Last::Nothing => r#"{"role":"user","content":[{"#,
            Last::User => ",{",
            Last::Reply | Last::PausedReply => r#",{"role":"user","content":[{"#,
        });
        self.latest_block = Some(write(body).offset());
        self.last = Last::User;
        body.raw("}");
    }

    fn user_text(&mut self, text: &str, body: &mut Json) {
        self.user_block(body, |body| body.raw(r#""type":"text""#).field("text", text));
    }

    /// Leaves the messages at a point where the model speaks next.
    fn hand_over(&mut self, body: &mut Json) {
        if matches!(self.last, Last::Nothing | Last::Reply) {
            self.user_text(CONTINUE, body);
        }
        if self.last == Last::User {
            body.raw("]}");
        }
    }

    fn step(&mut self, step: &Sendable, body: &mut Json) {
        self.block_before_reply = self.latest_block;
        self.hand_over(body);
        body.raw(r#",{"role":"assistant","content":["#);
        let blocks = step.pieces.iter().filter(|piece| !matches!(piece, Piece::Text { text, .. } if is_blank(text)));
        for (index, piece) in blocks.enumerate() {
            body.raw(if index == 0 { "" } else { "," });
            match piece {
                Piece::Text { text, .. } => body.raw(r#"{"type":"text""#).field("text", text).raw("}"),
                Piece::Call(call) => {
                    body.raw(r#"{"type":"tool_use""#).field("id", call.id).field("name", &call.name);
                    body.raw(r#","input":"#).raw(call.arguments).raw("}")
                }
                Piece::Reasoning(block) | Piece::Opaque(block) => body.raw(block),
            };
        }
        body.raw("]}");
        self.last = if step.paused { Last::PausedReply } else { Last::Reply };
        for call in step.calls() {
            self.user_block(body, |body| {
                body.raw(r#""type":"tool_result""#).field("tool_use_id", call.id).field("content", call.result);
                body.raw(if call.failed { r#","is_error":true"# } else { "" })
            });
        }
    }
}

impl Encoder for MessagesEncoder {
    fn push(&mut self, turn: &Turn, body: &mut Json) {
        match turn {
            Turn::User(text) | Turn::Notice(text) => self.user_text(text, body),
            Turn::Step { reply, results } => {
                Sendable::of(reply, results, &self.reader).inspect(|step| self.step(step, body));
            }
        }
    }

    fn close(&self, tail: &mut Json) {
        self.clone().hand_over(tail);
        tail.raw("]");
    }

    fn marks(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let earlier = self.block_before_reply.filter(|&offset| Some(offset) != self.latest_block);
        [earlier, self.latest_block].into_iter().flatten().filter(|_| self.cache).map(|offset| (offset, CACHE_MARK))
    }
}
