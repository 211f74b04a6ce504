//! Anthropic's Messages format.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use detent_core::Opening;
use detent_http::json::Json;
use detent_http::{Api, Format};
use detent_ports::{Factory, Model, Provider, RequestSettings};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// Providers of the kind `anthropic`.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    detent_http::factory::<Messages>()
}

/// Anthropic's Messages API.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Messages {}

impl Format for Messages {
    const API: Api = Api {
        kind: "anthropic",
        path: "/messages",
        count_path: Some("/messages/count_tokens"),
        version_after_prefix: true,
        // A gateway may know only one of the two.
        key_headers: &["x-api-key", "authorization"],
        // Every gateway knows this version, and the later one only adds refusals.
        headers: &[("anthropic-version", "2023-06-01")],
    };

    type Encoder = encode::MessagesEncoder;
    type Decoder = decode::MessagesDecoder;

    fn limit_field(&self) -> &'static str {
        "max_tokens"
    }

    fn options(&self, request: &RequestSettings, _stream: bool) -> Value {
        let effort = request.reasoning_effort.as_ref().map(|effort| json!({"effort": effort}));
        json!({"temperature": request.temperature, "output_config": effort})
    }

    fn encoder(&self, model: &Model, opening: &Opening, body: &mut Json) -> Self::Encoder {
        encode::MessagesEncoder::open(model, opening, body)
    }

    fn decoder(&self, max_output_tokens: u64) -> Self::Decoder {
        decode::MessagesDecoder::new(max_output_tokens)
    }
}
