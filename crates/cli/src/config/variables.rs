//! The `DETENT_` variables, as a layer of the configuration.

use std::collections::BTreeMap;

use config::{Map, Value, ValueKind};

/// `DETENT_` variables that are no settings.
const RESERVED: [&str; 2] = ["DETENT_HOME", "DETENT_CALL_KEY"];
const LISTS: [&str; 8] = [
    "fallback",
    "tools.enabled",
    "sandbox.env",
    "sandbox.read",
    "sandbox.write",
    "approval.allow",
    "approval.ask",
    "approval.deny",
];
/// Settings of free text, which may look like a number or a switch.
const TEXTS: [&str; 3] = ["system", "description", "model"];
/// Tables whose values are all free text.
const TABLES_OF_TEXTS: [&str; 2] = ["env", "headers"];

/// The values by their dotted keys. An empty variable counts as unset.
pub(super) fn layer(env: &BTreeMap<String, String>) -> Map<String, Value> {
    let setting = |(name, text): (&String, &String)| {
        let key = name.strip_prefix("DETENT_")?.to_lowercase().replace("__", ".");
        let value = with_origin(typed(&key, text));
        Some((key, value))
    };
    env.iter()
        .filter(|(name, text)| !text.is_empty() && !RESERVED.contains(&name.as_str()))
        .filter_map(setting)
        .collect()
}

fn typed(key: &str, text: &str) -> ValueKind {
    if LISTS.contains(&key) {
        return ValueKind::Array(text.split(',').map(|item| with_origin(item.trim().into())).collect());
    }
    let mut keys = key.rsplit('.');
    let is_text = keys.next().is_some_and(|last| TEXTS.contains(&last))
        || keys.next().is_some_and(|table| TABLES_OF_TEXTS.contains(&table));
    let number = || text.parse().map(ValueKind::I64).ok().or_else(|| text.parse().map(ValueKind::Float).ok());
    let parsed = text.to_lowercase().parse().map(ValueKind::Boolean).ok().or_else(number);
    parsed.filter(|_| !is_text).unwrap_or_else(|| text.into())
}

fn with_origin(kind: ValueKind) -> Value {
    Value::new(Some(&"the environment".into()), kind)
}
