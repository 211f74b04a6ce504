//! What a wire format supplies: its routes, an encoder and a decoder.

use detent_core::{Fault, Micros, Opening, Part, Stop, Turn, Usage};
use detent_ports::Model;
use serde_json::Value;

use crate::Progress;
use crate::json::Json;

/// A wire format whose request is one JSON object that ends in the list of messages.
///
/// The value holds the format's own settings, which are read from the provider's table.
pub trait Format: Send + Sync + 'static {
    /// Its names and paths.
    const API: Api;

    /// Writes requests.
    type Encoder: Encoder;
    /// Reads replies.
    type Decoder: Decoder;

    /// The request's field for the output limit.
    fn limit_field(&self) -> &'static str;

    /// An object of the request's further fields, such as the temperature. Null fields are left out.
    fn options(&self, model: &Model, stream: bool) -> Value;

    /// What goes in place of `options`, the user's among them, if they do not suit a request with this output limit.
    fn options_within(&self, _options: &Value, _max_output_tokens: u64) -> Option<Value> {
        None
    }

    /// Goes on from `{"model":"NAME"` in `body`, up to where the first turn goes.
    fn encoder(&self, model: &Model, opening: &Opening, body: &mut Json) -> Self::Encoder;

    /// Starts on the reply to a request with this output limit.
    fn decoder(&self, max_output_tokens: u64) -> Self::Decoder;
}

/// The names and paths of a wire format.
#[derive(Debug, Clone, Copy)]
pub struct Api {
    /// Its `kind` in the configuration.
    pub kind: &'static str,
    /// Where requests go, below the version: `/messages`.
    pub path: &'static str,
    /// Where input is counted, if anywhere. The answer is `{"input_tokens": N}`.
    pub count_path: Option<&'static str>,
    /// Whether `/v1` is added after any prefix in `base_url`, and not only to an empty path.
    pub version_after_prefix: bool,
    /// The headers that carry the key, unless the settings name others.
    pub key_headers: &'static [&'static str],
    /// The headers of every request, in lower case.
    pub headers: &'static [(&'static str, &'static str)],
}

/// Appends turns to a request. The same turns must always give the same bytes.
pub trait Encoder: Clone + Send + 'static {
    /// Appends one turn to `body`.
    fn push(&mut self, turn: &Turn, body: &mut Json);

    /// Writes what closes the list of messages, but not the object around it. It is not kept.
    fn close(&self, tail: &mut Json);

    /// JSON to splice into this one request, at rising offsets of the body: cache marks.
    /// These and the tail together stay under 256 bytes.
    fn marks(&self) -> impl Iterator<Item = (usize, &'static str)> {
        std::iter::empty()
    }
}

/// Reads one reply, from events or from a whole body.
pub trait Decoder: Send + 'static {
    /// Takes the data of one server-sent event, and says whether it was the last.
    fn event(&mut self, data: &str, progress: &mut Progress) -> Result<Flow, Fault>;

    /// Takes a whole body, as the only event of its stream.
    fn whole(&mut self, body: &str, progress: &mut Progress) -> Result<(), Fault>;

    /// The reply, or a fault if the input ended before it did.
    fn finish(self) -> Result<Decoded, Fault>;
}

/// Whether a stream goes on after an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// More is to come.
    More,
    /// That was the last event.
    Done,
}

/// What a reply's body holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decoded {
    /// Its pieces, in order.
    pub parts: Vec<Part>,
    /// Why it ended.
    pub stop: Stop,
    /// The wording of a refusal, or what to tell the model about an unreadable reply.
    pub detail: Option<String>,
    /// Its tokens, if reported.
    pub usage: Option<Usage>,
    /// Its cost, if reported.
    pub cost: Option<Micros>,
}

/// The `cost` that gateways add to a usage object, in dollars.
pub fn cost_in(usage: &Value) -> Option<Micros> {
    let dollars = |amount: &Value| Micros::from_dollars(amount.as_f64()?);
    let cost = dollars(&usage["cost"])?;
    // With the user's own vendor key, OpenRouter's `cost` is only its fee.
    if usage["is_byok"] == true {
        return Some(cost + dollars(&usage["cost_details"]["upstream_inference_cost"])?);
    }
    Some(cost)
}
