//! Money in integer micro-dollars, token counts and prices.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MILLION: u128 = 1_000_000;

/// Millionths of a US dollar. Arithmetic saturates, so that a wild figure from outside cannot wrap around a cap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Micros(pub u64);

impl Micros {
    /// `None` for a negative amount, or one that is not a number.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        (dollars.is_finite() && dollars >= 0.0).then(|| Self((dollars * 1e6).round() as u64))
    }

    pub(crate) fn saturating(amount: u128) -> Self {
        Self(u64::try_from(amount).unwrap_or(u64::MAX))
    }
}

impl Add for Micros {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Micros {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Micros {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Micros {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self(0), Add::add)
    }
}

/// Dollars, exactly, with at least two decimals: `$5.00`, `$0.0036`.
impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!("{:06}", self.0 % 1_000_000);
        f.pad(&format!("${}.{:0<2}", self.0 / 1_000_000, fraction.trim_end_matches('0')))
    }
}

/// Token counts. The four are disjoint.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub input_tokens: u64,
    /// Input read from the cache.
    pub cache_read_tokens: u64,
    /// Input written to the cache.
    pub cache_write_tokens: u64,
    /// Output, reasoning included.
    pub output_tokens: u64,
}

impl Usage {
    /// The size of the whole prompt.
    pub fn prompt_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.cache_read_tokens).saturating_add(self.cache_write_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(other.cache_write_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
    }
}

/// Where a cost comes from, strongest first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostSource {
    /// The gateway reported it.
    #[default]
    Gateway,
    /// Reported tokens at the configured prices.
    Prices,
    /// The reserved worst case, because nothing was reported.
    Estimate,
    /// Nothing was reported and the model has no price.
    Unknown,
}

/// An amount and its source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cost {
    /// Null when the cost is unknown.
    pub cost_micros: Option<Micros>,
    /// Where the amount comes from.
    pub cost_source: CostSource,
}

impl Cost {
    /// The cost of a request that was not billed.
    pub const NOTHING: Self = Self { cost_micros: Some(Micros(0)), cost_source: CostSource::Gateway };

    /// An amount from `source`, or an unknown cost if there is no amount.
    pub fn new(amount: Option<Micros>, source: CostSource) -> Self {
        Self { cost_micros: amount, cost_source: amount.map_or(CostSource::Unknown, |_| source) }
    }
}

/// Micro-dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rates {
    /// Uncached input.
    pub input: u64,
    /// Output.
    pub output: u64,
    /// Input read from the cache.
    pub cache_read: u64,
    /// Input written to the cache.
    pub cache_write: u64,
}

impl Rates {
    /// The most that a token of input can cost.
    pub fn dearest_input(&self) -> u64 {
        self.input.max(self.cache_read).max(self.cache_write)
    }
}

/// Rates that apply to a whole request once its prompt is long.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tier {
    /// The tier applies to prompts of more than this many tokens.
    pub above: u64,
    /// Its rates.
    pub rates: Rates,
}

/// What a model charges.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Price {
    /// The rates below every tier.
    pub base: Rates,
    /// Long-prompt tiers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
}

impl Price {
    fn tiers_reached(&self, prompt_tokens: u64) -> impl Iterator<Item = &Tier> {
        self.tiers.iter().filter(move |tier| prompt_tokens > tier.above)
    }

    /// The rates for a prompt of this size.
    pub fn rates(&self, prompt_tokens: u64) -> Rates {
        self.tiers_reached(prompt_tokens).max_by_key(|tier| tier.above).map_or(self.base, |tier| tier.rates)
    }

    /// What `usage` costs, to the nearest micro-dollar.
    pub fn cost(&self, usage: &Usage) -> Micros {
        let rates = self.rates(usage.prompt_tokens());
        let total = total(&[
            (usage.input_tokens, rates.input),
            (usage.cache_read_tokens, rates.cache_read),
            (usage.cache_write_tokens, rates.cache_write),
            (usage.output_tokens, rates.output),
        ]);
        Micros::saturating(total.saturating_add(MILLION / 2) / MILLION)
    }

    /// The most that a request with at most these counts can cost, whatever is cached and whichever tier applies.
    pub fn worst_case(&self, input_tokens: u64, output_tokens: u64) -> Micros {
        let possible = self.tiers_reached(input_tokens).map(|tier| &tier.rates).chain([&self.base]);
        let totals =
            possible.map(|rates| total(&[(input_tokens, rates.dearest_input()), (output_tokens, rates.output)]));
        Micros::saturating(totals.max().unwrap_or(0).div_ceil(MILLION))
    }

    /// Whether marking a prefix for the cache can pay.
    pub fn cache_is_cheaper(&self) -> bool {
        self.base.cache_read < self.base.input
    }
}

fn total(tokens_at_rates: &[(u64, u64)]) -> u128 {
    tokens_at_rates.iter().fold(0, |sum, &(tokens, rate)| sum.saturating_add(u128::from(tokens) * u128::from(rate)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rates() -> impl Strategy<Value = Rates> {
        any::<[u32; 4]>().prop_map(|rates| {
            let [input, output, cache_read, cache_write] = rates.map(u64::from);
            Rates { input, output, cache_read, cache_write }
        })
    }

    #[test]
    fn dollars_are_shown_exactly() {
        let shown = [0, 3600, 5_000_000, 4_996_401].map(|micros| Micros(micros).to_string());
        assert_eq!(shown, ["$0.00", "$0.0036", "$5.00", "$4.996401"]);
    }

    #[test]
    fn a_long_prompt_pays_its_tier_on_every_token() {
        let flat = |rate| Rates { input: rate, output: rate, cache_read: rate, cache_write: rate };
        let price = Price { base: flat(1_000_000), tiers: vec![Tier { above: 100, rates: flat(2_000_000) }] };
        let cost = |cache_read_tokens| {
            price.cost(&Usage { input_tokens: 50, cache_read_tokens, output_tokens: 10, ..Usage::default() })
        };
        assert_eq!((cost(50), cost(51)), (Micros(110), Micros(222)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_usage_costs_more_than_the_worst_case(
            base in rates(), tier in rates(), above in 0..200_000u64, counts in any::<[u16; 4]>(), slack in 0..100_000u64,
        ) {
            let [input_tokens, cache_read_tokens, cache_write_tokens, output_tokens] = counts.map(u64::from);
            let usage = Usage { input_tokens, cache_read_tokens, cache_write_tokens, output_tokens };
            let price = Price { base, tiers: vec![Tier { above, rates: tier }] };
            prop_assert!(price.cost(&usage) <= price.worst_case(usage.prompt_tokens() + slack, output_tokens));
        }
    }
}
