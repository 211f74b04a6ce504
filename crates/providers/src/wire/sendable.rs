//! A step as it may be sent to one model, in spellings that every API accepts.

use std::borrow::Cow;

use detent_core::{Call, Origin, Part, Reply, Stop, ToolResult, names};

use super::is_blank;

/// Said for the user where a reply would otherwise come first, come last or follow another reply.
pub(crate) const CONTINUE: &str = "Continue.";

/// A step that has something to say.
pub(crate) struct Sendable<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// Whether the reader itself paused here, and goes on unprompted.
    pub paused: bool,
}

pub(crate) enum Piece<'a> {
    /// The text may be blank.
    Text {
        text: &'a str,
        opaque: Option<&'a str>,
    },
    Call(SentCall<'a>),
    Reasoning(&'a str),
    Opaque(&'a str),
}

pub(crate) struct SentCall<'a> {
    pub id: &'a str,
    pub name: Cow<'a, str>,
    /// Always a JSON object.
    pub arguments: &'a str,
    pub opaque: Option<&'a str>,
    /// Never blank.
    pub result: &'a str,
    pub failed: bool,
}

impl<'a> Sendable<'a> {
    /// `None` if nothing of the reply is for `reader`: APIs refuse an empty message.
    pub fn of(reply: &'a Reply, results: &'a [ToolResult], reader: &Origin) -> Option<Self> {
        let own = reply.origin == *reader;
        let mut results = results.iter();
        let pieces = reply.parts.iter().filter_map(|part| match part {
            Part::Text { text, opaque } => Some(Piece::Text { text, opaque: opaque.as_deref().filter(|_| own) }),
            Part::Call(call) => Some(Piece::Call(SentCall::of(call, results.next(), own))),
            Part::Reasoning { json } => own.then_some(Piece::Reasoning(json)),
            Part::Opaque { json } => own.then_some(Piece::Opaque(json)),
            Part::Thought { .. } => None,
        });
        let mut pieces: Vec<Piece> = pieces.collect();
        // Reasoning that leads to nothing is refused too.
        let last = pieces.iter().rposition(|piece| match piece {
            Piece::Text { text, .. } => !is_blank(text),
            Piece::Call(_) | Piece::Opaque(_) => true,
            Piece::Reasoning(_) => false,
        })?;
        pieces.truncate(last + 1);
        Some(Self { pieces, paused: own && reply.stop == Stop::Pause })
    }

    pub fn calls(&self) -> impl Iterator<Item = &SentCall<'a>> {
        self.pieces.iter().filter_map(|piece| if let Piece::Call(call) = piece { Some(call) } else { None })
    }

    pub fn reasoning(&self) -> Option<&'a str> {
        self.pieces.iter().find_map(|piece| if let Piece::Reasoning(json) = piece { Some(*json) } else { None })
    }
}

impl<'a> SentCall<'a> {
    fn of(call: &'a Call, result: Option<&'a ToolResult>, own: bool) -> Self {
        let failed = result.is_none_or(|result| result.is_error);
        let stand_in = if failed { "(failed, with no output)" } else { "(no output)" };
        Self {
            id: call.vendor_id.as_deref().filter(|_| own).unwrap_or(&call.id),
            name: plain_name(&call.name),
            arguments: if call.parse_arguments().is_ok() { &call.arguments } else { "{}" },
            opaque: call.opaque.as_deref().filter(|_| own),
            result: result.map(|result| &*result.text).filter(|text| !is_blank(text)).unwrap_or(stand_in),
            failed,
        }
    }
}

/// A model can make up any name, but no API takes any name back.
fn plain_name(name: &str) -> Cow<'_, str> {
    match names::is_plain(name) {
        true => name.into(),
        false => std::iter::once('_').chain(names::respelt(name)).take(names::LONGEST).collect(),
    }
}
