//! A JSON Schema as Markdown tables.

use std::collections::BTreeMap;

use serde_json::Value;

type Properties<'a> = BTreeMap<&'a str, &'a Value>;

/// The description on one line. Links that only rustdoc can follow become plain code.
pub fn description(schema: &Value) -> String {
    let text = schema["description"].as_str().unwrap_or_default();
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("[`", "`").replace("`]", "`").replace('|', "\\|")
}

fn choices(schema: &Value) -> impl Iterator<Item = &Value> {
    let listed = ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array());
    listed.flatten().filter(|choice| choice["type"] != "null")
}

fn properties(schema: &Value) -> Properties<'_> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, inner)| (name.as_str(), inner)).collect()
}

/// A value's type in a few words: `string`, `[integer]`, `{a, b}`, or the values that it may have.
fn kind(schema: &Value) -> String {
    let named = schema["type"].as_array().map_or(&schema["type"], |types| &types[0]).as_str();
    let values =
        schema["enum"].as_array().map_or(Vec::from_iter(schema.get("const")), |values| values.iter().collect());
    let mut alternatives: Vec<String> = choices(schema).map(kind).collect();
    alternatives.dedup();
    match named {
        _ if !values.is_empty() => Vec::from_iter(values.iter().filter_map(|value| value.as_str())).join(" \\| "),
        _ if !properties(schema).is_empty() => {
            format!("{{{}}}", Vec::from_iter(properties(schema).into_keys()).join(", "))
        }
        _ if !alternatives.is_empty() => alternatives.join(" \\| "),
        Some("array") => format!("[{}]", kind(&schema["items"])),
        Some("object") => "table".into(),
        other => other.unwrap_or("any").into(),
    }
}

fn rows(properties: &Properties) -> String {
    let row =
        |(name, schema): (&&str, &&Value)| format!("| `{name}` | `{}` | {} |\n", kind(schema), description(schema));
    format!("| Name | Type | Meaning |\n|---|---|---|\n{}", properties.iter().map(row).collect::<String>())
}

/// The fields of an object, without those of the objects inside it.
pub fn fields(schema: &Value) -> String {
    let mut properties = properties(schema);
    properties.remove("type");
    rows(&properties)
}

/// A section for each table of the configuration.
pub fn tables(schema: &Value) -> String {
    section("", "Top level", schema, properties(schema))
}

fn section(path: &str, title: &str, schema: &Value, own: Properties) -> String {
    let (mut plain, mut below) = (Properties::new(), String::new());
    for (name, inner) in own {
        let path = format!("{path}.{name}");
        let path = path.trim_start_matches('.');
        let (each, item) = (&inner["additionalProperties"], &inner["items"]);
        let is_table =
            |schema: &Value| !properties(schema).is_empty() || choices(schema).any(|c| !properties(c).is_empty());
        below += &match () {
            () if is_table(inner) => table(path, &format!("`[{path}]`"), inner, inner),
            () if is_table(each) => table(&format!("{path}.NAME"), &format!("`[{path}.NAME]`"), inner, each),
            () if is_table(item) => table(path, &format!("`[[{path}]]`"), inner, item),
            () => {
                plain.insert(name, inner);
                continue;
            }
        };
    }
    let described = if path.is_empty() { String::new() } else { description(schema) };
    let parts = [format!("## {title}"), described, if plain.is_empty() { String::new() } else { rows(&plain) }];
    let parts: Vec<&str> = parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    format!("\n{}\n{below}", parts.join("\n\n"))
}

/// A table with several kinds gets a section for what all have, and one for each set of kinds that has more.
fn table(path: &str, title: &str, described: &Value, schema: &Value) -> String {
    let kinds: Vec<&Value> = choices(schema).filter(|choice| !properties(choice).is_empty()).collect();
    let mut groups = BTreeMap::<Vec<&str>, Properties>::new();
    for (name, inner) in kinds.iter().flat_map(|kind| properties(kind)) {
        let having = kinds.iter().filter(|kind| kind["properties"].get(name).is_some());
        let having: Vec<&str> = having.filter_map(|kind| kind["properties"]["kind"]["const"].as_str()).collect();
        groups.entry(if having.len() == kinds.len() { Vec::new() } else { having }).or_default().insert(name, inner);
    }
    let any_kind = serde_json::json!({"description": "The adapter.", "enum": Vec::from_iter(kinds.iter().map(|kind| &kind["properties"]["kind"]["const"]))});
    let mut common = groups.remove(&Vec::new()).unwrap_or_else(|| properties(schema));
    common.entry("kind").and_modify(|kind| *kind = &any_kind);
    let special = groups
        .into_iter()
        .map(|(kinds, own)| section(path, &format!("{title} of kind `{}`", kinds.join("`, `")), &Value::Null, own));
    section(path, title, described, common) + &special.collect::<String>()
}
