//! Anthropic's Messages format.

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

const LEAST_THINKING: u64 = 1024;

/// Providers of the kind `anthropic`.
pub fn factory() -> Factory<Arc<dyn Provider>> {
    detent_http::factory::<Messages>()
}

/// Anthropic's Messages API.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct Messages {
    /// Whether the server is asked to enforce an answer's schema, if that keeps to its strict rules. Default: `false`.
    #[serde(default)]
    structured_output: bool,
}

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

    fn options(&self, model: &Model, _stream: bool) -> Value {
        let mut config = Value::Null;
        if let Some(effort) = &model.request.reasoning_effort {
            config["effort"] = json!(effort);
        }
        if let Some(schema) = Rules::Anthropic.schema(model).filter(|_| self.structured_output) {
            config["format"] = json!({"type": "json_schema", "schema": schema});
        }
        json!({"temperature": model.request.temperature, "output_config": config})
    }

    /// A fixed thinking budget must stay below the output limit, which falls as the money runs out.
    fn options_within(&self, options: &Value, max_output_tokens: u64) -> Option<Value> {
        options["thinking"]["budget_tokens"].as_u64().filter(|&budget| budget >= max_output_tokens)?;
        let mut options = options.clone();
        match max_output_tokens > LEAST_THINKING {
            true => options["thinking"]["budget_tokens"] = LEAST_THINKING.max(max_output_tokens / 2).into(),
            false => options["thinking"] = Value::Null,
        }
        Some(options)
    }

    fn encoder(&self, model: &Model, opening: &Opening, body: &mut Json) -> Self::Encoder {
        encode::MessagesEncoder::open(model, opening, body)
    }

    fn decoder(&self, max_output_tokens: u64) -> Self::Decoder {
        decode::MessagesDecoder::new(max_output_tokens)
    }
}
