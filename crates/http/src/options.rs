//! The fields of a request beside its messages.

use detent_ports::settings::lay_over;
use serde_json::{Map, Value};

use crate::json::Json;

/// Fields that `extra_body` cannot set: each would replace the conversation, add input that was not reserved, or lift
/// the output limit at some server. They are compared without case and underscores, as some servers do.
const OWN_FIELDS: [&str; 20] = [
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "tools",
    "stream",
    "background",
    "prompt",
    "conversation",
    "previousresponseid",
    "maxtokens",
    "maxcompletiontokens",
    "maxoutputtokens",
    "maxnewtokens",
    "npredict",
    "numpredict",
    "n",
    "ncmpl",
    "bestof",
];

/// A format's `options` with each of `extras` laid over them.
pub(crate) fn merge(mut options: Value, extras: [&Map<String, Value>; 2], limit_field: &str) -> Value {
    for (name, value) in extras.into_iter().flatten() {
        if name == limit_field || OWN_FIELDS.contains(&name.to_lowercase().replace('_', "").as_str()) {
            tracing::warn!("`{name}` is Detent's own field, so it is left out of `extra_body`");
        } else {
            lay_over(&mut options[name], value);
        }
    }
    options
}

/// As `,"name":value` pairs.
pub(crate) fn encode(options: &Value) -> Json {
    let mut json = Json::default();
    for (name, value) in options.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        json.field(name, value);
    }
    json
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn extra_fields_merge_but_never_take_over() {
        let options = json!({"temperature": null, "reasoning": {"effort": "low"}});
        let provider = json!({"seed": 1, "cap": 9, "MaxTokens": 9, "n": 8, "stream": true, "messages": []});
        let model = json!({"seed": 2, "reasoning": {"summary": "auto"}, "max_output_tokens": 9});
        let fields = encode(&merge(options, [&provider, &model].map(|extra| extra.as_object().unwrap()), "cap"));
        assert_eq!(str::from_utf8(&fields.0), Ok(r#","reasoning":{"effort":"low","summary":"auto"},"seed":2"#));
    }
}
