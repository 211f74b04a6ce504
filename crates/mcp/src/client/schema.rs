//! A tool's schema in a form that model APIs accept. It may allow more than the original, which stays the judge.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::names;

type Object = Map<String, Value>;

/// How many unions and references are followed from the root, in all. References may form a cycle.
const MOST_BRANCHES: usize = 200;
const ONE_SCHEMA: [&str; 9] = [
    "items",
    "additionalProperties",
    "propertyNames",
    "contains",
    "not",
    "if",
    "then",
    "else",
    "unevaluatedProperties",
];
const MANY_SCHEMAS: [&str; 8] =
    ["properties", "patternProperties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"];

pub(super) struct Adapted {
    /// An object with properties, and no union or reference at its root.
    pub parameters: Value,
    /// Arguments whose names had to change: the new name, then the server's.
    pub renamed: Vec<(String, String)>,
    /// What a union at the root demanded, in words.
    pub remark: Option<String>,
}

pub(super) fn adapt(original: &Value) -> Adapted {
    let mut flat = Flat { root: original, properties: BTreeMap::new(), choices: Vec::new(), branches: 0 };
    let required = flat.take_in(original);
    let Flat { properties, choices, .. } = flat;

    let renamed = properties.keys().map(|name| (names::argument(name), name.to_string()));
    let renamed = renamed.filter(|(new, old)| new != old).collect();
    let any_of = |kinds: &[&Value]| if let [only] = kinds { (*only).clone() } else { json!({"anyOf": kinds}) };
    let mut parameters = json!({"type": "object"});
    parameters["properties"] = properties.iter().map(|(name, kinds)| (names::argument(name), any_of(kinds))).collect();
    if !required.is_empty() {
        parameters["required"] = required.into_iter().map(names::argument).collect();
    }
    for keyword in ["additionalProperties", "patternProperties", "$defs", "definitions"] {
        original.get(keyword).into_iter().for_each(|value| parameters[keyword] = value.clone());
    }
    let mut references = BTreeSet::new();
    visit(&mut parameters, &mut |schema| {
        references.extend(schema.get("$ref").and_then(Value::as_str).map(String::from))
    });
    references.retain(|reference| resolve(&parameters, reference).is_some());
    visit(&mut parameters, &mut |schema| modernise(schema, &references));
    let remark = (!choices.is_empty()).then(|| format!("Give {}.", choices.join("; and ")));
    Adapted { parameters, renamed, remark }
}

/// The properties of all the root's branches together.
struct Flat<'a> {
    root: &'a Value,
    /// Each form that a branch gives the property.
    properties: BTreeMap<&'a str, Vec<&'a Value>>,
    choices: Vec<String>,
    branches: usize,
}

impl<'a> Flat<'a> {
    /// Adds a schema's properties, and returns those that it requires whichever branch holds.
    fn take_in(&mut self, schema: &'a Value) -> BTreeSet<&'a str> {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let kinds = self.properties.entry(name).or_default();
            if !kinds.contains(&property) {
                kinds.push(property);
            }
        }
        let list = |keyword| schema[keyword].as_array().into_iter().flatten();
        let mut required: BTreeSet<&str> = list("required").filter_map(Value::as_str).collect();
        let target = schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference));
        for part in list("allOf").chain(target) {
            required.extend(self.branch(part));
        }
        for part in ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword)) {
            self.branch(part);
        }
        for keyword in ["anyOf", "oneOf"] {
            let needs: Vec<BTreeSet<&str>> = list(keyword).map(|part| self.branch(part)).collect();
            let common = needs.iter().cloned().reduce(|one, other| &one & &other).unwrap_or_default();
            let spell = |name: &&str| format!("`{}`", names::argument(name));
            let own = |need: &BTreeSet<&str>| need.difference(&common).map(spell).collect::<Vec<_>>().join(" and ");
            let ways: Vec<String> = needs.iter().map(own).collect();
            if ways.len() > 1 && ways.iter().all(|way| !way.is_empty()) {
                self.choices.push(ways.join(", or "));
            }
            required.extend(common);
        }
        required
    }

    fn branch(&mut self, schema: &'a Value) -> BTreeSet<&'a str> {
        self.branches += 1;
        if self.branches > MOST_BRANCHES { BTreeSet::new() } else { self.take_in(schema) }
    }
}

/// Nothing outside the schema is ever fetched.
fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(reference.strip_prefix('#')?)
}

/// Shows `change` each schema within this one, the outer first.
pub(super) fn visit(schema: &mut Value, change: &mut dyn FnMut(&mut Object)) {
    let Some(schema) = schema.as_object_mut() else { return };
    change(schema);
    for (keyword, inner) in schema {
        let is_many = MANY_SCHEMAS.contains(&keyword.as_str());
        match inner {
            Value::Object(named) if is_many => named.values_mut().for_each(|schema| visit(schema, change)),
            Value::Array(listed) if is_many => listed.iter_mut().for_each(|schema| visit(schema, change)),
            _ if ONE_SCHEMA.contains(&keyword.as_str()) => visit(inner, change),
            _ => {}
        }
    }
}

/// One faulty schema makes an API refuse the whole request, so what older drafts allowed is rewritten or dropped.
fn modernise(schema: &mut Object, sound_references: &BTreeSet<String>) {
    schema.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("$ref", Value::String(reference)) => sound_references.contains(reference),
        ("$schema" | "$id", _) | ("required" | "exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => false,
        (_, Value::Null) => ["const", "default"].contains(&keyword.as_str()),
        _ => true,
    });
    if let Some(tuple) = schema.get_mut("items").filter(|items| items.is_array()).map(Value::take) {
        schema.extend([("prefixItems".into(), tuple), ("items".into(), json!({}))]);
    }
    let kind = schema.get("type").unwrap_or(&Value::Null);
    if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&"array".into())) {
        schema.entry("items").or_insert(json!({}));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_ordinary_schema_is_kept() {
        let properties = json!({"required": {"type": "boolean"}, "to": {"$ref": "#/$defs/place"}});
        let schema = json!({
            "type": "object", "properties": properties, "required": ["to"], "additionalProperties": false,
            "$defs": {"place": {"type": "string", "default": null}},
        });
        assert_eq!(adapt(&schema).parameters, schema);
        assert_eq!(adapt(&json!({})).parameters, json!({"type": "object", "properties": {}}));
    }

    #[test]
    fn a_union_becomes_one_object_and_a_remark() {
        let way = |kind: &str, key: &str| json!({"properties": {"kind": {"const": kind}, key: {}}, "required": ["kind", key]});
        let schema = json!({"oneOf": [way("a", "id"), {"$ref": "#/$defs/b"}], "$defs": {"b": way("b", "url")}});
        let Adapted { parameters, remark, .. } = adapt(&schema);
        let kind = json!({"anyOf": [{"const": "a"}, {"const": "b"}]});
        assert_eq!(parameters["properties"], json!({"kind": kind, "id": {}, "url": {}}));
        assert_eq!(parameters["required"], json!(["kind"]));
        assert_eq!(remark.unwrap(), "Give `id`, or `url`.");
    }

    #[test]
    fn what_an_api_would_refuse_is_mended() {
        let schema = json!({"required": ["$top"], "properties": {
            "$top": {"type": "integer", "exclusiveMinimum": true, "required": true, "description": null},
            "list": {"type": "array"},
            "pair": {"type": "array", "items": [{"$ref": "https://elsewhere.invalid/schema"}]},
        }});
        let Adapted { parameters, renamed, .. } = adapt(&schema);
        let [(top, original)] = renamed.as_slice() else { panic!("{renamed:?}") };
        let expected = json!({
            top: {"type": "integer"},
            "list": {"type": "array", "items": {}},
            "pair": {"type": "array", "prefixItems": [{}], "items": {}},
        });
        assert_eq!((original.as_str(), &parameters["required"]), ("$top", &json!([top])));
        assert_eq!(parameters["properties"], expected);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_root_becomes_a_plain_object(
            schema in crate::any_object(&["properties", "anyOf", "oneOf", "allOf", "$ref", "required", "type", "items"])
        ) {
            let parameters = adapt(&schema).parameters;
            prop_assert!(parameters["type"] == "object" && parameters["properties"].is_object());
            prop_assert!(["anyOf", "oneOf", "allOf", "$ref"].iter().all(|keyword| parameters.get(keyword).is_none()));
        }
    }
}
