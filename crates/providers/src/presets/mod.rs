//! Vendors as data: the `[providers.NAME]` table that each name starts from.

#[cfg(test)]
mod tests;

use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct File {
    preset: Vec<Map<String, Value>>,
}

/// Every preset by name, in the order in which a set key variable picks the default provider.
pub fn all() -> Vec<(String, Value)> {
    let file: File = toml::from_str(include_str!("presets.toml")).expect("the presets are valid TOML");
    let named = |mut table: Map<String, Value>| match table.remove("name") {
        Some(Value::String(name)) => (name, table.into()),
        _ => unreachable!("every preset has a name"),
    };
    file.preset.into_iter().map(named).collect()
}
