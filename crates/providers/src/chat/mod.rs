//! OpenAI's Chat Completions format, and the dialects of those who copy it.

mod calls;
mod decode;
mod encode;
mod reasoning;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use detent_core::Opening;
use detent_http::json::Json;
use detent_http::{Api, Format};
use detent_ports::{Factory, Model, Provider};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::wire::Rules;

/// Providers of the kind `openai-chat`.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    detent_http::factory::<Chat>()
}

/// OpenAI's Chat Completions API. Replies are read in every dialect; these settings say how to write requests.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Chat {
    /// The name of the output limit: `max_tokens` or `max_completion_tokens`. Default: `max_tokens`.
    limit_field: LimitField,
    /// Whether a stream is asked for its usage through `stream_options`. Default: `true`.
    stream_usage: bool,
    /// Whether every assistant message has a `reasoning_content`, if only an empty one. Default: `false`.
    always_reasoning_content: bool,
    /// Whether call ids must be nine letters or digits. Default: `false`.
    short_call_ids: bool,
    /// Whether an assistant message must stand between tool results and the user's words. Default: `false`.
    assistant_after_results: bool,
    /// The `extra_content` of a reply's first call if it has none of its own, as when another model made it.
    /// Default: none.
    unsigned_call_content: Option<Map<String, Value>>,
    /// Whether Claude is asked to cache the prompt through a top-level `cache_control`, where cached input is
    /// cheaper. Default: `false`.
    cache_control: bool,
    /// Whether the server is asked to enforce an answer's schema, if that keeps to its strict rules. Default: `false`.
    structured_output: bool,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LimitField {
    MaxTokens,
    MaxCompletionTokens,
}

impl Default for Chat {
    fn default() -> Self {
        Self {
            limit_field: LimitField::MaxTokens,
            stream_usage: true,
            always_reasoning_content: false,
            short_call_ids: false,
            assistant_after_results: false,
            unsigned_call_content: None,
            cache_control: false,
            structured_output: false,
        }
    }
}

impl Format for Chat {
    const API: Api = Api {
        kind: "openai-chat",
        path: "/chat/completions",
        count_path: None,
        version_after_prefix: false,
        key_headers: &["authorization"],
        headers: &[],
    };

    type Encoder = encode::ChatEncoder;
    type Decoder = decode::ChatDecoder;

    fn limit_field(&self) -> &'static str {
        match self.limit_field {
            LimitField::MaxTokens => "max_tokens",
            LimitField::MaxCompletionTokens => "max_completion_tokens",
        }
    }

    fn options(&self, model: &Model, stream: bool) -> Value {
        let (request, schema) = (&model.request, Rules::OpenAi.schema(model).filter(|_| self.structured_output));
        let format = |schema| json!({"name": "answer", "strict": true, "schema": schema});
        // Other makers' models cache unasked.
        let caches = self.cache_control && model.cache && model.origin.model.to_ascii_lowercase().contains("claude");
        json!({
            "cache_control": caches.then(|| json!({"type": "ephemeral"})),
            "temperature": request.temperature,
            "reasoning_effort": request.reasoning_effort,
            "response_format": schema.map(|schema| json!({"type": "json_schema", "json_schema": format(schema)})),
            "stream_options": (stream && self.stream_usage).then(|| json!({"include_usage": true})),
        })
    }

    fn encoder(&self, model: &Model, opening: &Opening, body: &mut Json) -> Self::Encoder {
        encode::ChatEncoder::open(self.clone(), model, opening, body)
    }

    fn decoder(&self, max_output_tokens: u64) -> Self::Decoder {
        decode::ChatDecoder::new(max_output_tokens)
    }
}
