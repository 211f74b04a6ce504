//! The settings that every HTTP provider has.

use std::collections::BTreeMap;

use detent_ports::settings::{Span, read};
use reqwest::header::HeaderMap;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// A provider that is reached over HTTP.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(bound = "F: DeserializeOwned")]
#[schemars(bound = "F: JsonSchema")]
pub(crate) struct Settings<F> {
    /// The server, with any port, prefix and query, or the endpoint's full URL. Required.
    pub base_url: String,
    /// The environment variable that holds the key. Default: no key is sent.
    pub api_key_env: Option<String>,
    /// Whether to go without a key while that variable is not set. Default: `false`.
    #[serde(default)]
    pub api_key_optional: bool,
    /// The headers that carry the key; in `authorization` it is a bearer token. Default: `authorization`, and for
    /// the `anthropic` kind `x-api-key` too.
    pub api_key_headers: Option<Vec<String>>,
    /// Whether replies are streamed. Default: `true`, but `false` where `cost_header` is set.
    pub stream: Option<bool>,
    /// The response header that holds a whole reply's cost. Default: none.
    pub cost_header: Option<MoneyHeader>,
    /// The response header that holds the account's balance. Default: none.
    pub balance_header: Option<MoneyHeader>,
    /// The longest that one request may take. Default: `10m`.
    pub timeout: Option<Span>,
    /// The longest that a stream may go without progress; keep-alives are none. Default: `5m`.
    pub idle_timeout: Option<Span>,
    /// Further headers of every request. Default: none.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Further body fields of every model request; a model's own go over them. Default: none.
    #[serde(default)]
    pub extra_body: Map<String, Value>,
    #[serde(flatten, deserialize_with = "naming_the_key")]
    pub format: F,
}

/// Serde loses the path to a flattened field, so the error names the key itself.
fn naming_the_key<'de, D: Deserializer<'de>, F: DeserializeOwned>(rest: D) -> Result<F, D::Error> {
    read(Value::deserialize(rest)?).map_err(|bad| D::Error::custom(format!("`{}`: {}", bad.path.join("."), bad.error)))
}

/// A response header that holds an amount of money.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct MoneyHeader {
    /// The header's name. Required.
    pub name: String,
    /// `micros` (millionths of a dollar) or `dollars`. Required.
    pub unit: Unit,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Micros,
    Dollars,
}

impl MoneyHeader {
    /// The amount in micro-dollars; `None` if the header is missing or holds no number.
    pub fn read(&self, headers: &HeaderMap) -> Option<i64> {
        let amount: f64 = headers.get(&self.name)?.to_str().ok()?.trim().parse().ok()?;
        let micros = match self.unit {
            Unit::Micros => amount,
            Unit::Dollars => amount * 1e6,
        };
        micros.is_finite().then(|| micros.round() as i64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_in_its_unit() {
        let read = |unit, text: &str| {
            let headers = HeaderMap::from_iter([("x-cost".parse().unwrap(), text.parse().unwrap())]);
            MoneyHeader { name: "X-Cost".into(), unit }.read(&headers)
        };
        assert_eq!(read(Unit::Micros, "4996401"), Some(4_996_401));
        assert_eq!(read(Unit::Micros, "-12"), Some(-12));
        assert_eq!(read(Unit::Dollars, "1.65e-03"), Some(1650));
        assert_eq!(["", "None", "NaN", "inf"].map(|text| read(Unit::Dollars, text)), [None; 4]);
    }
}
