//! `.mcp.json`, the list of servers that a workspace shares with other programs, as a layer of the configuration.

use std::path::Path;

use config::{Map, ValueKind};
use detent_ports::Error;
use serde_json::Value;

pub(super) fn parse(path: &Path, text: &str) -> Result<Map<String, config::Value>, Error> {
    let origin = path.display().to_string();
    let servers = detent_mcp::tables_in_json(text).map_err(|error| error.within(&origin))?;
    Ok(Map::from([("mcp".into(), from(&origin, servers.into()))]))
}

/// The same value, each part of which knows the file that it came from.
fn from(origin: &String, value: Value) -> config::Value {
    let kind = match value {
        Value::Null => ValueKind::Nil,
        Value::Bool(switch) => switch.into(),
        Value::Number(number) => number.as_f64().into(),
        Value::String(text) => text.into(),
        Value::Array(items) => ValueKind::Array(items.into_iter().map(|item| from(origin, item)).collect()),
        Value::Object(table) => {
            ValueKind::Table(table.into_iter().map(|(key, value)| (key, from(origin, value))).collect())
        }
    };
    config::Value::new(Some(origin), kind)
}
