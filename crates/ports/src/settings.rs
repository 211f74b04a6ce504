//! Reads a table of settings as its type, with errors that name the key.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Error;

/// A setting that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadSetting {
    /// The keys that lead to it, from the table that was read.
    pub path: Vec<String>,
    /// What is wrong.
    pub error: Error,
}

impl BadSetting {
    /// Puts the keys of the enclosing tables before its path.
    #[must_use]
    pub fn under(mut self, keys: &[&str]) -> Self {
        self.path.splice(..0, keys.iter().map(ToString::to_string));
        self
    }
}

impl From<Error> for BadSetting {
    fn from(error: Error) -> Self {
        Self { path: Vec::new(), error }
    }
}

/// The schema of a settings type, with nothing left behind a reference.
pub fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Reads a table as `T`. Check it with [`check_keys`] first: serde passes over keys that it does not know.
pub fn read<T: DeserializeOwned>(table: Value) -> Result<T, BadSetting> {
    serde_path_to_error::deserialize(table).map_err(|fault| BadSetting {
        path: fault.path().iter().map(ToString::to_string).collect(),
        error: Error::new(fault.inner()),
    })
}

/// Merges tables key by key, at any depth. Any other value of `over` takes the place of what is `under` it.
pub fn lay_over(under: &mut Value, over: &Value) {
    match over.as_object().filter(|_| under.is_object()) {
        Some(fields) => fields.iter().for_each(|(name, value)| lay_over(&mut under[name], value)),
        None => *under = over.clone(),
    }
}

/// Refuses the first key that none of `schemas` knows, and suggests the nearest that one does.
pub fn check_keys(value: &Value, schemas: &[&Value]) -> Result<(), BadSetting> {
    let alternatives = |schema| ["anyOf", "oneOf"].iter().filter_map(move |name| Value::get(schema, name)?.as_array());
    let schemas: Vec<&Value> =
        schemas.iter().flat_map(|&schema| alternatives(schema).flatten().chain([schema])).collect();
    let inner = |keyword: &str| -> Vec<&Value> { schemas.iter().filter_map(|schema| schema.get(keyword)).collect() };
    match value {
        Value::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
            check_keys(item, &inner("items")).map_err(|bad| bad.under(&[&format!("[{index}]")]))
        }),
        Value::Object(table) => table.iter().try_for_each(|(key, value)| {
            let (named, mut any) = (inner("properties"), inner("additionalProperties"));
            any.retain(|schema| **schema != false);
            let own: Vec<&Value> = named.iter().filter_map(|properties| properties.get(key)).collect();
            let is_table = schemas.iter().any(|schema| schema["type"] == "object") || !named.is_empty();
            if own.is_empty() && any.is_empty() && is_table {
                let known = named.iter().filter_map(|properties| properties.as_object()).flat_map(|map| map.keys());
                return Err(unknown_key(key, known.map(String::as_str)));
            }
            check_keys(value, if own.is_empty() { &any } else { &own }).map_err(|bad| bad.under(&[key]))
        }),
        _ => Ok(()),
    }
}

/// The fault of a key that is not among `known`. Its path names the key, so its message does not.
pub fn unknown_key<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> BadSetting {
    BadSetting { path: vec![key.into()], error: Error { message: "unknown setting".into(), ..unknown("", key, known) } }
}

/// The error for a name that is not among `known`. It suggests the nearest.
pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let error = Error::new(format!("unknown {what} `{name}`"));
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    let typed: String = name.to_lowercase().chars().take(100).collect();
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed, &candidate.to_lowercase());
    match known.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) if likeness(nearest) > 0.8 => error.hint(format!("did you mean `{nearest}`?")),
        Some(_) => error.hint(format!("the known ones are `{}`", known.join("`, `"))),
        None => error,
    }
}

/// A length of time as people write it: `90s`, `10m`, `1h 30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span(pub Duration);

impl Span {
    /// Longer than any wait that makes sense, and safe to add to an instant.
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

    /// So many seconds.
    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |_| Error::new(format!("`{text}` is no length of time")).hint("write it like `90s`, `10m` or `1h`");
        // Lower case, because humantime reads `10M` as ten months.
        humantime::parse_duration(&text.trim().to_lowercase()).map(|span| Self(span.min(Self::LONGEST))).map_err(bad)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let typed = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        typed.parse().map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "time-span"})
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Inner {
        max_steps: u32,
        timeout: Option<Span>,
    }

    #[derive(Debug, Default, Deserialize, JsonSchema)]
    #[serde(default)]
    struct Outer {
        optional: Option<Inner>,
        named: BTreeMap<String, Inner>,
        list: Vec<Inner>,
        free: serde_json::Map<String, Value>,
    }

    fn check(value: Value) -> Result<(), (String, String)> {
        check_keys(&value, &[&schema_of::<Outer>()]).map_err(|bad| (bad.path.join("."), bad.error.to_string()))
    }

    #[test]
    fn a_misspelt_key_is_found_at_any_depth() {
        let message = "unknown setting; did you mean `max_steps`?".to_owned();
        let table = json!({"max_stpes": 1});
        assert_eq!(check(json!({"optional": table})), Err(("optional.max_stpes".into(), message.clone())));
        assert_eq!(check(json!({"named": {"a": table}})), Err(("named.a.max_stpes".into(), message.clone())));
        assert_eq!(check(json!({"list": [{}, table]})), Err(("list.[1].max_stpes".into(), message)));
        assert_eq!(check(json!({"free": {"any": table}})), Ok(()));
    }

    #[test]
    fn a_bad_value_is_named_by_its_path() {
        let bad = read::<Outer>(json!({"named": {"a": {"timeout": 5}}})).unwrap_err();
        assert_eq!(bad.path, ["named", "a", "timeout"]);
        assert!(bad.error.message.contains("`90s`"), "{bad:?}");
    }

    #[test]
    fn a_capital_m_still_means_minutes() {
        assert_eq!(" 10M ".parse(), Ok(Span::seconds(600)));
    }
}
