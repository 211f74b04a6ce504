//! OpenAI's Responses format, stateless: the whole history goes with every request.

mod decode;
mod encode;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use detent_core::Opening;
use detent_http::json::Json;
use detent_http::{Api, Format};
use detent_ports::{Factory, Model, Provider};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::wire::Rules;

/// Providers of the kind `openai-responses`.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    detent_http::factory::<Responses>()
}

/// OpenAI's Responses API.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Responses {
    /// Whether the server is asked to enforce an answer's schema, if that keeps to its strict rules. Default: `false`.
    #[serde(default)]
    structured_output: bool,
}

impl Format for Responses {
    const API: Api = Api {
        kind: "openai-responses",
        path: "/responses",
        count_path: Some("/responses/input_tokens"),
        version_after_prefix: false,
        key_headers: &["authorization"],
        headers: &[],
    };

    type Encoder = encode::ResponsesEncoder;
    type Decoder = decode::ResponsesDecoder;

    fn limit_field(&self) -> &'static str {
        "max_output_tokens"
    }

    fn options(&self, model: &Model, _stream: bool) -> Value {
        let (request, schema) = (&model.request, Rules::OpenAi.schema(model));
        let format =
            |schema| json!({"format": {"type": "json_schema", "name": "answer", "strict": true, "schema": schema}});
        // No `include`: OpenAI sends encrypted reasoning unasked, and its models without reasoning refuse the request.
        json!({
            "store": false,
            "temperature": request.temperature,
            "reasoning": request.reasoning_effort.as_ref().map(|effort| json!({"effort": effort})),
            "text": schema.filter(|_| self.structured_output).map(format),
        })
    }

    fn encoder(&self, model: &Model, opening: &Opening, body: &mut Json) -> Self::Encoder {
        encode::ResponsesEncoder::open(model, opening, body)
    }

    fn decoder(&self, max_output_tokens: u64) -> Self::Decoder {
        decode::ResponsesDecoder::new(max_output_tokens)
    }
}
