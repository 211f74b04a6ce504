//! Reads a Responses reply. Its parts come from finished items; deltas are only for watching.
//! A whole reply is what the last event of a stream holds.

use std::collections::BTreeMap;

use detent_core::{Call, Fault, Part};
use detent_http::json::{List, broken_off, malformed, parse, tree};
use detent_http::{Decoded, Decoder, Flow, Progress, cost_in, error_in_reply, is_error, no_reply};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::wire::{Ending, arguments_text, inclusive_usage, is_blank};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: &'a str,
    output_index: Option<u64>,
    delta: Option<&'a RawValue>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Response<'a> {
    status: Option<&'a str>,
    output: Option<List<&'a RawValue>>,
    #[serde(default, borrow, deserialize_with = "even_if_null")]
    incomplete_details: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

fn even_if_null<'a, D: Deserializer<'a>>(field: D) -> Result<Option<&'a RawValue>, D::Error> {
    Deserialize::deserialize(field).map(Some)
}

/// An entry of an item's `content` or `summary`.
#[derive(Deserialize)]
struct Words {
    text: Option<String>,
    refusal: Option<String>,
}

#[derive(Debug, Default)]
pub struct ResponsesDecoder {
    /// The finished items with their places in the output. Their encrypted content is the one that counts.
    items: Vec<(Option<u64>, String)>,
    /// The bytes that deltas brought since the last finished item, which repeats them.
    counted: usize,
    ending: Ending,
    complete: bool,
}

impl ResponsesDecoder {
    pub(super) fn new(limit: u64) -> Self {
        Self { ending: Ending::new(limit), ..Self::default() }
    }

    fn add_item(&mut self, place: Option<u64>, item: &RawValue, progress: &mut Progress) {
        progress.part();
        progress.content(item.get().len().saturating_sub(std::mem::take(&mut self.counted)));
        self.items.push((place, item.get().to_owned()));
    }

    /// Takes the finished response. `status` is what the event around it implies.
    fn response(&mut self, response: Response, status: &str, progress: &mut Progress) -> Result<(), Fault> {
        if let Some(usage) = response.usage.map(|usage| tree(usage.get())) {
            let counts = inclusive_usage(&usage, ["input_tokens", "input_tokens_details", "output_tokens"]);
            (self.ending.usage, self.ending.cost) = (counts.inspect(|_| progress.billed()), cost_in(&usage));
        }
        if let Some(error) = response.error.filter(|error| is_error(error.get())) {
            return Err(error_in_reply(error.get()));
        }
        let filtered = || response.incomplete_details.is_some_and(|why| tree(why.get())["reason"] == "content_filter");
        self.ending.reason = match response.status.filter(|_| matches!(status, "" | "completed")).unwrap_or(status) {
            "incomplete" if filtered() => "content_filter",
            "incomplete" => "length",
            // llama.cpp lacks that field, and calls a cut reply completed: only its token count tells.
            "completed" if response.incomplete_details.is_none() => "",
            status => status,
        }
        .to_owned();
        let output = response.output.unwrap_or_default().0;
        self.items.sort_by_key(|(place, _)| *place);
        if output.len() > self.items.len() {
            let mut finished: BTreeMap<_, _> = self.items.drain(..).collect();
            let item =
                |(place, item): (u64, &RawValue)| finished.remove(&Some(place)).unwrap_or_else(|| item.get().into());
            self.items = (0..).zip(output).map(item).map(|item| (None, item)).collect();
        }
        self.complete = true;
        Ok(())
    }

    fn read_item(&mut self, json: &str, parts: &mut Vec<Part>) -> Result<(), Fault> {
        let mut fields: BTreeMap<&str, &RawValue> = parse(json)?;
        fields.retain(|_, value| value.get() != "null");
        if fields.get("status").is_some_and(|status| status.get() == r#""incomplete""#)
            && matches!(self.ending.reason.as_str(), "completed" | "")
        {
            self.ending.reason = "length".to_owned();
        }
        let string = |field: Option<&RawValue>| field.map_or(Ok(String::new()), |field| parse::<String>(field.get()));
        match string(fields.remove("type"))?.as_str() {
            "message" => {
                fields.remove("role");
                let words = words(fields.remove("content"))?;
                self.ending.refusal.extend(words.iter().filter_map(|words| words.refusal.as_deref()));
                let text = words.into_iter().filter_map(|words| words.text).collect();
                parts.push(Part::Text { text, opaque: further(&fields)? });
            }
            "function_call" => parts.push(Part::Call(Call {
                id: string(fields.remove("call_id"))?,
                vendor_id: None,
                name: string(fields.remove("name"))?,
                arguments: arguments_text(fields.remove("arguments")),
                opaque: further(&fields)?,
            })),
            "reasoning" => {
                let joined = |words: Vec<Words>| {
                    words.into_iter().filter_map(|words| words.text).collect::<Vec<_>>().join("\n\n")
                };
                let (content, summary) =
                    (joined(words(fields.remove("content"))?), joined(words(fields.remove("summary"))?));
                // With only its id, the item points at something that was never stored.
                let self_contained = !content.is_empty() || !string(fields.remove("encrypted_content"))?.is_empty();
                parts.extend(
                    [summary, content].into_iter().find(|text| !is_blank(text)).map(|text| Part::Thought { text }),
                );
                parts.extend(self_contained.then(|| Part::Reasoning { json: json.to_owned() }));
            }
            _ => parts.push(Part::Opaque { json: json.to_owned() }),
        }
        Ok(())
    }
}

fn words(list: Option<&RawValue>) -> Result<Vec<Words>, Fault> {
    match list.map(RawValue::get) {
        None => Ok(Vec::new()),
        Some(text) if text.starts_with('"') => Ok(vec![Words { text: Some(parse(text)?), refusal: None }]),
        Some(list) => Ok(parse::<List<Words>>(list)?.0),
    }
}

/// The fields of an item that its part has no place for, such as its id and phase.
fn further(fields: &BTreeMap<&str, &RawValue>) -> Result<Option<String>, Fault> {
    (!fields.is_empty()).then(|| serde_json::to_string(fields).map_err(malformed)).transpose()
}

impl Decoder for ResponsesDecoder {
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<Flow, Fault> {
        if data == "[DONE]" {
            return Ok(Flow::Done);
        }
        let event: Event = parse(data)?;
        if matches!(event.kind, "error" | "response.error") || event.error.is_some_and(|error| is_error(error.get())) {
            return Err(error_in_reply(data));
        }
        match (event.kind.strip_prefix("response.").unwrap_or_default(), event.item, event.response) {
            ("output_item.added", ..) => progress.part(),
            ("output_item.done", Some(item), _) => self.add_item(event.output_index, item, progress),
            (status @ ("completed" | "incomplete" | "failed" | "cancelled"), _, Some(response)) => {
                return self.response(parse(response.get())?, status, progress).map(|()| Flow::Done);
            }
            (kind, ..) => {
                let piece = event.delta.and_then(|piece| parse::<String>(piece.get()).ok()).unwrap_or_default();
                self.counted += piece.len();
                if kind == "output_text.delta" { progress.text(&piece) } else { progress.content(piece.len()) }
            }
        }
        Ok(Flow::More)
    }

    fn whole(&mut self, body: &str, progress: &mut Progress) -> Result<(), Fault> {
        match parse::<Response>(body) {
            Ok(response) if response.output.is_some() => self.response(response, "", progress),
            _ => Err(no_reply(body)),
        }
    }

    fn finish(mut self) -> Result<Decoded, Fault> {
        if !self.complete {
            return Err(broken_off());
        }
        let mut parts = Vec::new();
        std::mem::take(&mut self.items).iter().try_for_each(|(_, item)| self.read_item(item, &mut parts))?;
        self.ending.conclude(parts)
    }
}
