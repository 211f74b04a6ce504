//! Reads a Messages reply. A whole one is a `message_start` whose blocks need no deltas.

use std::collections::BTreeMap;

use detent_core::{Call, Fault, Part, Usage};
use detent_http::json::{List, broken_off, malformed, parse, tree};
use detent_http::{Decoded, Decoder, Flow, Progress, cost_in, error_in_reply, is_error, no_reply};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::wire::{Ending, arguments_text, is_blank};

type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: &'a str,
    #[serde(default)]
    index: u64,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    delta: Option<Fields<'a>>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<List<&'a RawValue>>,
    stop_reason: Option<&'a RawValue>,
    stop_details: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Debug)]
pub struct MessagesDecoder {
    blocks: Vec<Block>,
    /// Each block's place in `blocks`, by its index on the wire.
    places: BTreeMap<u64, usize>,
    ending: Ending,
    /// The usage so far. Later counts are cumulative, and may leave fields out.
    counts: Usage,
    stopped: bool,
}

/// A block as it began, and the text that deltas added to each of its fields.
#[derive(Debug)]
struct Block {
    start: String,
    added: BTreeMap<String, String>,
}

impl MessagesDecoder {
    pub(super) fn new(limit: u64) -> Self {
        let ending = Ending::new(limit);
        Self { blocks: Vec::new(), places: BTreeMap::new(), ending, counts: Usage::default(), stopped: false }
    }

    fn message(&mut self, message: Message, progress: &mut Progress) -> Result<(), Fault> {
        self.count(message.usage, progress);
        self.stop_reason(message.stop_reason, message.stop_details);
        for (index, block) in (0..).zip(message.content.unwrap_or_default().0) {
            self.start_block(index, block, progress);
        }
        message.error.filter(|error| is_error(error.get())).map_or(Ok(()), |error| Err(error_in_reply(error.get())))
    }

    fn start_block(&mut self, index: u64, block: &RawValue, progress: &mut Progress) {
        progress.part();
        progress.content(block.get().len());
        self.places.insert(index, self.blocks.len());
        self.blocks.push(Block { start: block.get().to_owned(), added: BTreeMap::new() });
    }

    /// Every kind of delta, known or not, names the field that its text goes to.
    fn delta(&mut self, index: u64, delta: Fields, progress: &mut Progress) -> Result<(), Fault> {
        let place = self.places.get(&index).ok_or_else(|| malformed("a delta belongs to no block"))?;
        let added = &mut self.blocks[*place].added;
        for (name, piece) in delta.into_iter().filter(|(name, piece)| *name != "type" && piece.get().starts_with('"')) {
            let piece: String = parse(piece.get())?;
            if name == "text" {
                progress.text(&piece)
            } else {
                progress.content(piece.len())
            }
            if let Some(text) = added.get_mut(name) {
                text.push_str(&piece);
            } else if !piece.is_empty() {
                progress.part();
                progress.content(name.len());
                added.insert(name.to_owned(), piece);
            }
        }
        Ok(())
    }

    fn stop_reason(&mut self, reason: Option<&RawValue>, details: Option<&RawValue>) {
        if let Some(Ok(reason)) = reason.map(|reason| parse(reason.get())) {
            self.ending.reason = reason;
        }
        if let Some(details) = details.filter(|_| self.ending.reason == "refusal").map(|details| tree(details.get())) {
            self.ending.refusal = details["explanation"].as_str().or(details["category"].as_str()).unwrap_or("").into();
        }
    }

    fn count(&mut self, usage: Option<&RawValue>, progress: &mut Progress) {
        let Some(usage) = usage.map(|usage| tree(usage.get())) else { return };
        let mut counts = overlaid(self.counts, &usage);
        // What server-side compaction used is listed here alone.
        let mut all = Usage::default();
        usage["iterations"].as_array().into_iter().flatten().for_each(|one| all += overlaid(Usage::default(), one));
        if all.prompt_tokens() > counts.prompt_tokens() {
            counts = all;
        } else if counts.prompt_tokens() == 0 {
            // Some gateways fill the last event's input counts with zeros.
            counts = Usage { output_tokens: counts.output_tokens, ..self.counts };
        }
        self.counts = counts;
        self.ending.usage = Some(counts).filter(|counts| counts.prompt_tokens() > 0).inspect(|_| progress.billed());
        self.ending.cost = cost_in(&usage).or(self.ending.cost);
    }
}

fn overlaid(earlier: Usage, usage: &Value) -> Usage {
    let count = |name: &str, earlier| usage[name].as_u64().unwrap_or(earlier);
    Usage {
        input_tokens: count("input_tokens", earlier.input_tokens),
        cache_read_tokens: count("cache_read_input_tokens", earlier.cache_read_tokens),
        cache_write_tokens: count("cache_creation_input_tokens", earlier.cache_write_tokens),
        output_tokens: count("output_tokens", earlier.output_tokens),
    }
}

impl Decoder for MessagesDecoder {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<Flow, Fault> {
        if data == "[DONE]" {
            return Ok(Flow::Done);
        }
        let event: Event = parse(data)?;
        if event.kind == "error" || event.error.is_some_and(|error| is_error(error.get())) {
            return Err(error_in_reply(data));
        }
        match (event.kind, event.message, event.content_block) {
            ("message_start", ..) if !self.blocks.is_empty() => return Err(malformed("it starts a second time")),
            ("message_start", Some(message), _) => self.message(parse(message.get())?, progress)?,
            ("content_block_start", _, Some(block)) => {
                self.start_block(event.index, block, progress);
                progress.show(&parse::<Start>(block.get())?.words()?);
            }
            ("content_block_delta", ..) => self.delta(event.index, event.delta.unwrap_or_default(), progress)?,
            ("message_delta", ..) => {
                let delta = event.delta.unwrap_or_default();
                self.stop_reason(delta.get("stop_reason").copied(), delta.get("stop_details").copied());
                self.count(event.usage, progress);
            }
            ("message_stop", ..) => {
                // Without a reason, a gateway has closed a stream that its own provider broke off.
                self.stopped = !self.ending.reason.is_empty();
                return Ok(Flow::Done);
            }
            _ => {}
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &str, progress: &mut Progress) -> Result<(), Fault> {
        let message: Message = parse(body)?;
        if message.content.is_none() && message.stop_reason.is_none() {
            return Err(no_reply(body));
        }
        self.stopped = true;
        self.message(message, progress)
    }

    fn finish(self) -> Result<Decoded, Fault> {
        if !self.stopped {
            return Err(broken_off());
        }
        let (mut parts, cut) = (Vec::new(), Ending::means_cut(&self.ending.reason));
        self.blocks.into_iter().try_for_each(|block| block.into_parts(cut, &mut parts))?;
        self.ending.conclude(parts)
    }
}

/// The fields that known blocks start with. In an unknown block they may be of any type.
#[derive(Deserialize)]
struct Start<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    text: Option<&'a RawValue>,
    thinking: Option<&'a RawValue>,
    signature: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    name: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
}

impl Start<'_> {
    fn words(&self) -> Result<String, Fault> {
        string(self.text.filter(|_| self.kind == "text"))
    }
}

fn string(field: Option<&RawValue>) -> Result<String, Fault> {
    field.map_or(Ok(String::new()), |field| parse(field.get()))
}

impl Block {
    fn into_parts(mut self, cut: bool, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let start: Start = parse(&self.start)?;
        let added = |name: &str| self.added.get(name).map_or("", String::as_str);
        match start.kind {
            "text" => {
                parts.extend(Some(start.words()? + added("text")).filter(|text| !text.is_empty()).map(Part::text))
            }
            "tool_use" => {
                let streamed = self.added.remove("partial_json").filter(|json| !is_blank(json));
                let arguments = streamed.unwrap_or_else(|| arguments_text(start.input));
                parts.push(Part::Call(Call {
                    id: string(start.id)?,
                    name: string(start.name)?,
                    arguments,
                    ..Call::default()
                }));
            }
            "thinking" => {
                let text = string(start.thinking)? + added("thinking");
                let signed = !string(start.signature)?.is_empty() || !added("signature").is_empty();
                parts.extend((!is_blank(&text)).then_some(Part::Thought { text }));
                // Some servers never sign. One that does refuses a block that was cut before its signature.
                parts.extend(self.completed()?.filter(|_| signed || !cut).map(|json| Part::Reasoning { json }));
            }
            "redacted_thinking" => parts.extend(self.completed()?.map(|json| Part::Reasoning { json })),
            _ => parts.extend(self.completed()?.map(|json| Part::Opaque { json })),
        }
        Ok(())
    }

    /// The block as a whole reply would hold it; `None` if its input broke off.
    fn completed(&self) -> Result<Option<String>, Fault> {
        if self.added.is_empty() {
            return Ok(Some(self.start.clone()));
        }
        let mut fields: BTreeMap<&str, Box<RawValue>> = parse(&self.start)?;
        for (name, added) in &self.added {
            if name == "partial_json" {
                let Ok(input) = parse(added) else { return Ok(None) };
                fields.insert("input", input);
                continue;
            }
            // A signature comes whole, and replaces any stand-in.
            let begun = fields.get(name.as_str()).filter(|_| name != "signature");
            let text = begun.and_then(|begun| parse::<String>(begun.get()).ok()).unwrap_or_default() + added;
            fields.insert(name, to_raw_value(&text).map_err(malformed)?);
        }
        serde_json::to_string(&fields).map(Some).map_err(malformed)
    }
}
