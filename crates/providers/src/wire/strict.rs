//! Which schemas a vendor enforces by itself. It answers any other with a 400, so this knows only a plain part of what
//! each accepts. The core checks every answer anyway.

use detent_ports::Model;
use serde_json::{Map, Value};

const DEEPEST: usize = 5;
const MOST_PROPERTIES: usize = 100;
const MOST_CHOICES: usize = 250;
const MOST_UNIONS: usize = 8;
const LARGEST_BYTES: usize = 7500;

/// How the names begin of the models that came before structured output.
const TOO_OLD: [&str; 13] = [
    "claude-3",
    "claude-opus-4-0",
    "claude-opus-4-1",
    "claude-opus-4-2025",
    "claude-sonnet-4-0",
    "claude-sonnet-4-2025",
    "chatgpt-",
    "gpt-3",
    "gpt-4-",
    "gpt-4o-2024-05",
    "o1-mini",
    "o1-preview",
    "grok-beta",
];

/// Whose rules apply.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Rules {
    Anthropic,
    OpenAi,
}

impl Rules {
    /// The schema of the model's answer, if it can go into the request as it is.
    pub fn schema(self, model: &Model) -> Option<&Value> {
        let schema = model.output_schema.as_ref()?;
        // With a dash at its end, a bare `gpt-4` is told from `gpt-4o`.
        let name = format!("{}-", model.origin.model.rsplit('/').next().unwrap_or_default());
        let mut tally = Tally::default();
        let is_plain = schema["type"] == "object" && tally.accepts(schema, 0);
        let most_optional = match self {
            Self::Anthropic => 12,
            Self::OpenAi => 0,
        };
        let is_small = tally.optional <= most_optional
            && tally.properties <= MOST_PROPERTIES
            && tally.choices <= MOST_CHOICES
            && tally.unions <= MOST_UNIONS
            && schema.to_string().len() <= LARGEST_BYTES;
        (is_plain && is_small && !TOO_OLD.iter().any(|old| name.starts_with(old))).then_some(schema)
    }
}

#[derive(Default)]
struct Tally {
    properties: usize,
    optional: usize,
    choices: usize,
    unions: usize,
}

impl Tally {
    fn accepts(&mut self, schema: &Value, depth: usize) -> bool {
        let Some(keywords) = schema.as_object().filter(|_| depth <= DEEPEST) else { return false };
        let only = |own: &[&str]| {
            let is_note =
                |keyword: &str| matches!(keyword, "title" | "description") || (depth, keyword) == (0, "$schema");
            keywords.keys().all(|keyword| is_note(keyword) || own.contains(&keyword.as_str()))
        };
        let is_scalar =
            |kind: &Value| ["string", "number", "integer", "boolean", "null"].iter().any(|name| kind == name);
        match &schema["type"] {
            kind if kind == "object" => {
                only(&["type", "properties", "required", "additionalProperties"])
                    && schema["additionalProperties"] == false
                    && schema["properties"].as_object().is_some_and(|fields| self.accepts_fields(schema, fields, depth))
            }
            kind if kind == "array" => only(&["type", "items"]) && self.accepts(&schema["items"], depth + 1),
            kind if kind == "string" && keywords.contains_key("enum") => {
                let choices = schema["enum"].as_array().map_or(&[][..], Vec::as_slice);
                self.choices += choices.len();
                let is_word =
                    |text: &str| !text.contains(|letter: char| letter.is_control() || "\"\\".contains(letter));
                only(&["type", "enum"])
                    && !choices.is_empty()
                    && choices.iter().all(|choice| choice.as_str().is_some_and(is_word))
            }
            Value::Array(kinds) => {
                self.unions += 1;
                only(&["type"]) && kinds.iter().all(is_scalar)
            }
            Value::Null => {
                self.unions += 1;
                let cases = schema["anyOf"].as_array();
                only(&["anyOf"]) && cases.is_some_and(|cases| cases.iter().all(|case| self.accepts(case, depth + 1)))
            }
            kind => only(&["type"]) && is_scalar(kind),
        }
    }

    fn accepts_fields(&mut self, schema: &Value, fields: &Map<String, Value>, depth: usize) -> bool {
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        self.properties += fields.len();
        self.optional += fields.len().saturating_sub(required.len());
        !fields.is_empty()
            && required.iter().all(|name| name.as_str().is_some_and(|name| fields.contains_key(name)))
            && fields.values().all(|field| self.accepts(field, depth + 1))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::wire::tests::{KINDS, Rig, model, user};

    fn object(field: Value) -> Value {
        json!({"type": "object", "properties": {"a": field}, "required": ["a"], "additionalProperties": false})
    }

    /// Whether Anthropic and OpenAI get it.
    fn sent(name: &str, schema: Value) -> [bool; 2] {
        let mut model = Model { output_schema: Some(schema), ..model() };
        model.origin.model = name.into();
        [Rules::Anthropic, Rules::OpenAi].map(|rules| rules.schema(&model).is_some())
    }

    #[test]
    fn only_what_the_vendor_accepts_is_sent() {
        let text = json!({"type": "string", "description": "Words."});
        let plain = [
            json!({"type": "array", "items": object(text.clone())}),
            json!({"type": "string", "enum": ["low", "high"]}),
            json!({"type": ["integer", "null"]}),
            json!({"anyOf": [text, {"type": "null"}]}),
        ];
        plain.into_iter().for_each(|field| assert_eq!(sent("gpt-4o", object(field.clone())), [true; 2], "{field}"));
        let refused = [
            json!({}),
            json!({"type": "integer", "minimum": 1}),
            json!({"type": "array"}),
            json!({"type": "object", "properties": {"b": text}, "required": ["b"]}),
            json!({"$ref": "#"}),
            json!({"type": "string", "anyOf": [text]}),
            json!({"type": "string", "enum": ["a\nb"]}),
            (0..DEEPEST).fold(text.clone(), |inner, _| object(inner)),
        ];
        refused.into_iter().for_each(|field| assert_eq!(sent("gpt-4o", object(field.clone())), [false; 2], "{field}"));
        assert_eq!(sent("gpt-4o", json!({"type": "array", "items": text})), [false; 2]);

        let mut optional = object(text.clone());
        optional["required"] = json!([]);
        assert_eq!(sent("claude-sonnet-5", optional), [true, false]);
        for old in ["gpt-4", "openai/gpt-4-turbo", "claude-sonnet-4-20250514"] {
            assert_eq!(sent(old, object(text.clone())), [false; 2], "{old}");
        }
    }

    #[test]
    fn each_format_has_its_place_for_the_schema_and_sends_none_unasked() {
        let places = ["/output_config/format/schema", "/response_format/json_schema/schema", "/text/format/schema"];
        let schema = object(json!({"type": "boolean"}));
        for (kind, place) in KINDS.into_iter().zip(places) {
            let switched = [true, false].map(|on| (json!({"structured_output": on}), on));
            for (settings, expected) in switched.into_iter().chain([(json!({}), false)]) {
                let mut rig = Rig::new(kind, settings);
                (rig.model.output_schema, rig.model.request.reasoning_effort) =
                    (Some(schema.clone()), Some("low".into()));
                let request = rig.request(&[user("Go")]);
                assert_eq!(request.body.pointer(place), expected.then_some(&schema), "{place}");
                assert!(request.mentions(r#"effort":"low""#));
            }
        }
    }
}
