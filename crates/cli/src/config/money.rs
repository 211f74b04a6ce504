//! Dollars as people write them, read into integer micro-dollars.

use std::str::FromStr;

use detent_core::{Micros, Price, Rates, Tier};
use detent_ports::Error;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(description = "")]
pub(crate) struct Dollars(pub Micros);

impl TryFrom<f64> for Dollars {
    type Error = Error;

    fn try_from(dollars: f64) -> Result<Self, Error> {
        Micros::from_dollars(dollars).map(Self).ok_or_else(|| no_amount(&dollars.to_string()))
    }
}

impl FromStr for Dollars {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim().trim_start_matches('$');
        number.parse::<f64>().map_err(|_| no_amount(text))?.try_into()
    }
}

fn no_amount(text: &str) -> Error {
    Error::new(format!("`{text}` is no amount of dollars")).hint("write it like `5` or `0.25`")
}

/// Dollars per million tokens.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub(crate) struct PriceTable {
    #[serde(flatten)]
    base: RatesTable,
    /// Other rates for long prompts: each has `above`, in tokens, and rates as here. Default: none.
    #[serde(default)]
    tiers: Vec<TierTable>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct TierTable {
    /// The tier applies to the whole request once its prompt has more tokens than this. Required.
    above: u64,
    #[serde(flatten)]
    rates: RatesTable,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct RatesTable {
    /// Uncached input. Required.
    input: Dollars,
    /// Output. Required.
    output: Dollars,
    /// Input read from the cache. Default: `input`.
    cache_read: Option<Dollars>,
    /// Input written to the cache. Default: `input`, and a quarter more where `cache_read` is cheaper.
    cache_write: Option<Dollars>,
}

impl RatesTable {
    fn rates(&self) -> Rates {
        let micros = |dollars: Dollars| dollars.0.0;
        let input = micros(self.input);
        let cache_read = self.cache_read.map_or(input, micros);
        // A cheap cache turns cache marks on, and a reservation must cover what writing to it usually costs.
        let usual_write = if cache_read < input { input.saturating_add(input / 4) } else { input };
        Rates {
            input,
            output: micros(self.output),
            cache_read,
            cache_write: self.cache_write.map_or(usual_write, micros),
        }
    }
}

impl PriceTable {
    pub fn price(&self) -> Price {
        let tiers = self.tiers.iter().map(|tier| Tier { above: tier.above, rates: tier.rates.rates() });
        Price { base: self.base.rates(), tiers: tiers.collect() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_amount_is_a_plain_number_of_dollars() {
        assert_eq!([" 0.25", "$0.25"].map(str::parse), [const { Ok(Dollars(Micros(250_000))) }; 2]);
        assert!(["-1", "NaN", "inf", "1,5", ""].iter().all(|text| text.parse::<Dollars>().is_err()));
    }

    #[test]
    fn missing_cache_rates_never_make_a_reservation_too_low() {
        let rates = |table| serde_json::from_value::<PriceTable>(table).unwrap().price().base;
        let flat = rates(json!({"input": 4, "output": 20}));
        assert_eq!((flat.cache_read, flat.cache_write), (4_000_000, 4_000_000));
        assert_eq!(rates(json!({"input": 4, "output": 20, "cache_read": 0.4})).cache_write, 5_000_000);
    }
}
