//! A server's settings, from `[mcp.NAME]` or from `.mcp.json`.

use std::collections::BTreeMap;

use detent_ports::Error;
use detent_ports::settings::Span;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// An MCP server. Its tools are offered as `NAME__TOOL`. Any text here may hold `${VAR}` or `${VAR:-default}`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The program of a server on stdio. It runs outside the sandbox, and no shell reads it. Default: none.
    pub command: Option<String>,
    /// The program's arguments. Default: none.
    pub args: Vec<String>,
    /// The program's variables beyond the allow-list: a table of values, or a list of names to pass on. They are
    /// masked like any secret. Default: none.
    pub env: Variables,
    /// The folder that the program starts in. Default: the workspace.
    pub cwd: Option<String>,
    /// The endpoint of a server on streamable HTTP, in place of `command`. Default: none.
    pub url: Option<String>,
    /// Headers for each request to `url`. They are masked like any secret. Default: none.
    pub headers: BTreeMap<String, String>,
    /// How long start-up may take, and each call. Default: `60s`.
    pub timeout: Option<Span>,
    /// `false` leaves out a server that fails to start, with a warning. Default: `true`.
    pub required: Option<bool>,
    /// `false` leaves the server out, such as one that `.mcp.json` lists. Default: `true`.
    pub enabled: Option<bool>,
}

/// The variables of a server's program.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list of names, or a table of values in quotes")]
pub enum Variables {
    /// Variables of Detent's own that are passed on.
    Names(Vec<String>),
    /// Names and their values.
    Values(BTreeMap<String, String>),
}

impl Default for Variables {
    fn default() -> Self {
        Self::Names(Vec::new())
    }
}

impl Variables {
    /// Each name, and its value before expansion.
    pub(crate) fn templates(&self) -> Vec<(String, String)> {
        match self {
            Self::Names(names) => names.iter().map(|name| (name.clone(), format!("${{{name}}}"))).collect(),
            Self::Values(values) => values.clone().into_iter().collect(),
        }
    }
}

/// The servers of a `.mcp.json`, as the tables of `[mcp]`. Other programs read that file too, so the keys that mean
/// nothing here are passed over.
pub fn tables_in_json(text: &str) -> Result<Map<String, Value>, Error> {
    let file: Value =
        if text.trim().is_empty() { json!({}) } else { serde_json::from_str(text).map_err(Error::new)? };
    let shape = "write it like `{\"mcpServers\": {\"NAME\": {\"command\": \"PROGRAM\"}}}`";
    let misshapen = |what: &str| Error::new(what).hint(shape);
    let file = file.as_object().ok_or_else(|| misshapen("it is no JSON object"))?;
    let lists: Vec<&Value> = ["servers", "mcpServers"].iter().filter_map(|key| file.get(*key)).collect();
    if lists.is_empty() && !file.is_empty() {
        return Err(misshapen("it has neither `mcpServers` nor `servers`"));
    }
    let mut tables = Map::new();
    for list in lists {
        for (name, entry) in list.as_object().ok_or_else(|| misshapen("its servers are no JSON object"))? {
            let entry = entry.as_object().ok_or_else(|| misshapen(&format!("`{name}` is no JSON object")))?;
            tables.insert(name.clone(), entry.iter().filter_map(|(key, value)| setting(key, value)).collect());
        }
    }
    Ok(tables)
}

fn setting<'a>(key: &'a str, value: &Value) -> Option<(&'a str, Value)> {
    let text = |value: &Value| match value {
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        other => other.clone(),
    };
    let value = match (key, value) {
        (_, Value::Null) => return None,
        ("disabled", Value::Bool(disabled)) => return Some(("enabled", (!disabled).into())),
        ("args", Value::Array(items)) => items.iter().map(text).collect(),
        ("env" | "headers", Value::Object(table)) => {
            table.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, text(value))).collect()
        }
        // A bare number is seconds to some programs and milliseconds to others.
        ("timeout", Value::String(_))
        | ("command" | "args" | "env" | "cwd" | "url" | "headers" | "required" | "enabled", _) => value.clone(),
        _ => return None,
    };
    Some((key, value))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn both_spellings_are_read_and_foreign_keys_passed_over() {
        let entry = json!({
            "type": "stdio", "command": "srv", "args": ["--port", 80], "env": {"ON": true, "GONE": null},
            "timeout": 600, "autoApprove": ["all"], "disabled": true, "cwd": null,
        });
        let expected =
            json!({"a": {"command": "srv", "args": ["--port", "80"], "env": {"ON": "true"}, "enabled": false}});
        for key in ["mcpServers", "servers"] {
            let tables = tables_in_json(&json!({key: {"a": entry}, "inputs": []}).to_string()).unwrap();
            assert_eq!(Value::Object(tables), expected);
        }
    }

    #[test]
    fn another_shape_is_refused_with_an_example() {
        for text in ["[]", r#"{"a": {"command": "x"}}"#, r#"{"servers": []}"#, r#"{"servers": {"a": 1}}"#] {
            assert!(tables_in_json(text).unwrap_err().to_string().contains("write it like"), "{text}");
        }
        assert_eq!(tables_in_json(" \r\n"), Ok(Map::new()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_known_settings_come_out(entry in crate::any_object(&["command", "env", "args", "type", "timeout", "x"])) {
            let tables = tables_in_json(&json!({"servers": {"a": entry}}).to_string()).unwrap();
            let schema = detent_ports::settings::schema_of::<Settings>();
            prop_assert!(tables["a"].as_object().unwrap().keys().all(|key| schema["properties"].get(key).is_some()));
        }
    }
}
