//! Reads a Chat Completions reply. A whole one is a single chunk whose `message` is the delta.

use detent_core::{Fault, Part};
use detent_http::json::{List, broken_off, parse, tree};
use detent_http::{Decoded, Decoder, Flow, Progress, cost_in, error_in_reply, is_error, no_reply};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::calls::{Calls, WireCall};
use super::reasoning::Reasoning;
use crate::wire::{Ending, inclusive_usage};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<List<Choice<'a>>>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
    /// With `detail`, the sign of an error whose fields are at the top level.
    message: Option<&'a RawValue>,
    detail: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Delta<'a>>,
    finish_reason: Option<String>,
    native_finish_reason: Option<String>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<&'a RawValue>,
    #[serde(default)]
    reasoning_details: List<&'a RawValue>,
    extra_content: Option<&'a RawValue>,
    #[serde(default)]
    tool_calls: List<WireCall<'a>>,
}

/// An entry of a `content` that is an array.
#[derive(Deserialize)]
struct ContentPart<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    text: Option<String>,
    refusal: Option<String>,
    thinking: Option<&'a RawValue>,
}

#[derive(Debug, Default)]
pub struct ChatDecoder {
    text: String,
    reasoning: Reasoning,
    calls: Calls,
    ending: Ending,
    /// Whether any reason said so, the gateway's or that of the provider behind it.
    cut: bool,
    complete: bool,
}

impl ChatDecoder {
    pub(super) fn new(limit: u64) -> Self {
        Self { ending: Ending::new(limit), ..Self::default() }
    }

    fn chunk(&mut self, json: &str, whole: bool, progress: &mut Progress) -> Result<(), Fault> {
        let chunk: Chunk = parse(json)?;
        if let Some(usage) = chunk.usage.map(|usage| tree(usage.get())) {
            let counts = inclusive_usage(&usage, ["prompt_tokens", "prompt_tokens_details", "completion_tokens"]);
            self.ending.usage = counts.inspect(|_| progress.billed()).or(self.ending.usage);
            self.ending.cost = cost_in(&usage).or(self.ending.cost);
        }
        if chunk.error.is_some_and(|error| is_error(error.get())) {
            return Err(error_in_reply(json));
        }
        let Some(choice) = chunk.choices.unwrap_or_default().0.into_iter().next() else {
            return if whole || chunk.message.or(chunk.detail).is_some() { Err(no_reply(json)) } else { Ok(()) };
        };
        // In a stream, a `message` beside the deltas repeats them.
        let nothing_yet = self.text.is_empty() && self.calls.is_empty();
        match (choice.delta, choice.message) {
            (_, Some(message)) if whole => self.delta(message, true, progress)?,
            (Some(delta), _) => self.delta(delta, whole, progress)?,
            (None, Some(message)) if nothing_yet => self.delta(message, true, progress)?,
            _ => {}
        }
        if let Some(error) = choice.error.filter(|error| is_error(error.get())) {
            return Err(error_in_reply(error.get()));
        }
        // A second reason, sent with the usage, may be a mere `stop`.
        let reasons = [&choice.finish_reason, &choice.native_finish_reason];
        self.cut |= reasons.into_iter().flatten().any(|reason| Ending::means_cut(reason));
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            self.ending.reason = reason;
            self.complete = true;
        }
        Ok(())
    }

    fn delta(&mut self, delta: Delta, whole: bool, progress: &mut Progress) -> Result<(), Fault> {
        for part in content_parts(delta.content)? {
            let thought = content_parts(part.thinking)?.into_iter().filter_map(|inner| inner.text);
            append(&mut self.reasoning.shown_only, Some(thought.collect()), progress);
            append(&mut self.ending.refusal, part.refusal, progress);
            match (part.kind, part.text) {
                (None | Some("text" | "output_text"), Some(text)) => {
                    progress.text(&text);
                    self.text.push_str(&text);
                }
                (_, other) => append(&mut self.reasoning.shown_only, other, progress),
            }
        }
        append(&mut self.ending.refusal, delta.refusal, progress);
        append(&mut self.reasoning.reasoning_content, delta.reasoning_content, progress);
        append(&mut self.reasoning.reasoning, delta.reasoning.and_then(|text| parse(text.get()).ok()), progress);
        for detail in delta.reasoning_details.0 {
            self.reasoning.add_detail(detail.get(), whole, progress)?;
        }
        if let Some(extra) = delta.extra_content.filter(|extra| extra.get() != "{}") {
            progress.content(extra.get().len());
            self.reasoning.extra_content = Some(extra.to_owned());
        }
        delta.tool_calls.0.into_iter().for_each(|call| self.calls.add(call, whole, progress));
        Ok(())
    }
}

/// The parts of a content, which may be a bare string.
fn content_parts(content: Option<&RawValue>) -> Result<Vec<ContentPart<'_>>, Fault> {
    match content.map(RawValue::get) {
        None => Ok(Vec::new()),
        Some(parts) if parts.starts_with('[') => Ok(parse::<List<_>>(parts)?.0),
        Some(text) => Ok(vec![ContentPart { kind: None, text: Some(parse(text)?), refusal: None, thinking: None }]),
    }
}

fn append(text: &mut String, piece: Option<String>, progress: &mut Progress) {
    let piece = piece.unwrap_or_default();
    progress.content(piece.len());
    text.push_str(&piece);
}

impl Decoder for ChatDecoder {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<Flow, Fault> {
        if data != "[DONE]" {
            return self.chunk(data, false, progress).map(|()| Flow::More);
        }
        // A few servers give no reason. A gateway also sends `[DONE]` after a break, but then with no usage.
        self.complete |= self.ending.usage.is_some() || self.calls.have_ended();
        Ok(Flow::Done)
    }

    fn whole(&mut self, body: &str, progress: &mut Progress) -> Result<(), Fault> {
        self.complete = true;
        self.chunk(body, true, progress)
    }

    fn finish(mut self) -> Result<Decoded, Fault> {
        if !self.complete {
            return Err(broken_off());
        }
        if self.cut {
            self.ending.reason = "length".to_owned();
        }
        let mut parts = self.reasoning.into_parts()?;
        parts.extend((!self.text.is_empty()).then(|| Part::text(self.text)));
        parts.extend(self.calls.finish().into_iter().map(Part::Call));
        self.ending.conclude(parts)
    }
}
