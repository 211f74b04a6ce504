//! JSON Schemas, compiled once and no sooner than they must be.

use std::sync::OnceLock;

use jsonschema::{ValidationError, Validator};
use serde_json::Value;

const MOST_FAULTS: usize = 20;
const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// A JSON Schema that values are checked against.
#[derive(Debug)]
pub struct Schema {
    source: Value,
    compiled: OnceLock<Result<Validator, String>>,
}

impl Schema {
    /// It is not looked at yet.
    pub fn new(source: Value) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// Why it cannot be used. A process's first compiling builds the meta-schema too, which takes milliseconds,
    /// so a schema that is sound on its face is spared it until a value is checked.
    pub fn check(&self) -> Result<(), String> {
        if is_plainly_sound(&self.source) { Ok(()) } else { self.validator().map(drop) }
    }

    /// Each way in which a value breaks it, by its place and without the value itself; `None` if it fits.
    /// The error says why the schema cannot be used.
    pub fn faults(&self, value: &Value) -> Result<Option<String>, String> {
        let describe = |fault: ValidationError| match fault.instance_path().as_str().strip_prefix('/') {
            Some(place) => format!("`{place}`: {}", fault.masked()),
            None => fault.masked().to_string(),
        };
        let faults: Vec<String> = self.validator()?.iter_errors(value).take(MOST_FAULTS).map(describe).collect();
        Ok((!faults.is_empty()).then(|| faults.join("; ")))
    }

    fn validator(&self) -> Result<&Validator, String> {
        let compile = || jsonschema::validator_for(&self.source).map_err(|why| format!("the schema is invalid: {why}"));
        self.compiled.get_or_init(compile).as_ref().map_err(String::clone)
    }
}

/// Whether it has only the everyday keywords, each in its usual form. `false` says nothing.
fn is_plainly_sound(schema: &Value) -> bool {
    let is_sound = |(keyword, value): (&String, &Value)| match (keyword.as_str(), value) {
        ("type", Value::String(name)) => TYPES.contains(&name.as_str()),
        ("title" | "description", Value::String(_)) | ("minimum" | "maximum", Value::Number(_)) => true,
        ("enum", Value::Array(choices)) => choices.iter().all(|choice| choice.is_string() || choice.is_number()),
        ("default", value) => !value.is_object() && !value.is_array(),
        ("minLength" | "maxLength" | "minItems" | "maxItems", count) => count.is_u64(),
        ("required", Value::Array(names)) => {
            names.iter().enumerate().all(|(place, name)| name.is_string() && !names[..place].contains(name))
        }
        ("properties", Value::Object(properties)) => properties.values().all(is_plainly_sound),
        ("items" | "additionalProperties", inner) => is_plainly_sound(inner),
        _ => false,
    };
    schema.is_boolean() || schema.as_object().is_some_and(|keywords| keywords.iter().all(is_sound))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_everyday_schema_is_compiled_by_its_first_value() {
        let properties = json!({"to": {"type": "string", "description": "Who."}, "cc": {"items": {"enum": ["a"]}}});
        let schema = Schema::new(json!({"type": "object", "properties": properties, "required": ["to"]}));
        assert!(schema.check().is_ok() && schema.compiled.get().is_none());
        assert_eq!(schema.faults(&json!({"to": "me"})), Ok(None));
        assert_eq!(schema.faults(&json!({"to": 1})), Ok(Some("`to`: value is not of type \"string\"".into())));
    }

    /// Objects of the everyday keywords and some others, with values that may or may not suit them.
    fn schemas() -> impl Strategy<Value = Value> {
        let keywords = "type title description minimum maximum enum default minLength maxLength minItems maxItems \
            required properties items additionalProperties pattern $ref $id";
        let leaves = json!(["string", "objekt", "(", 2, -1, 0.5, u64::MAX, true, null, [], ["a"], ["a", "a"], [1], {}]);
        select(leaves.as_array().unwrap().clone()).prop_recursive(3, 8, 2, move |inner| {
            let keyword = select(Vec::from_iter(keywords.split(' ')));
            prop::collection::vec((keyword, inner), 1..3).prop_map(Value::from_iter)
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, ..crate::seeded() })]

        #[test]
        fn the_check_refuses_what_compiling_refuses(source in schemas()) {
            prop_assert_eq!(Schema::new(source.clone()).check().is_ok(), jsonschema::validator_for(&source).is_ok());
        }
    }
}
