//! One run's money: what is spent, what is set aside, and what the next request may ask for.

use std::collections::BTreeMap;

use crate::{Bill, Charge, Cost, CostSource, Micros, ModelProfile, Origin, Settlement, Usage};

/// A request with less room for output than this is not worth its input.
pub(crate) const LEAST_OUTPUT: u64 = 1024;
const PER_MILLE: u128 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Held {
    /// `None` for a model with no price.
    pub amount: Option<Micros>,
    /// A reply may have been billed without arriving.
    pub maybe_billed: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Budget {
    /// The costs that are known.
    spent: Micros,
    weakest: CostSource,
    pub usage: Usage,
    pub balance: Option<i64>,
    pub holds: BTreeMap<u64, Held>,
    /// In thousandths, for each model whose gateway has charged more than its price allows.
    markups: BTreeMap<Origin, u128>,
}

impl Budget {
    pub fn hold(&mut self, id: u64, amount: Option<Micros>) {
        self.holds.entry(id).or_insert(Held { amount, maybe_billed: false });
    }

    pub fn doubt(&mut self, id: u64) {
        self.holds.entry(id).and_modify(|held| held.maybe_billed = true);
    }

    /// Replaces a hold with what was billed.
    pub fn settle(&mut self, hold: u64, bill: &Bill) -> Option<Settlement> {
        self.holds.remove(&hold)?;
        let usage = bill.usage.unwrap_or_default();
        self.spent += bill.cost.cost_micros.unwrap_or_default();
        self.weakest = self.weakest.max(bill.cost.cost_source);
        self.usage += usage;
        self.balance = bill.balance_micros.or(self.balance);
        Some(Settlement { hold, charge: Some(Charge { usage, cost: bill.cost.cost_micros }) })
    }

    /// Ends a hold that got no bill: all of it counts as spent, or none.
    pub fn close(&mut self, hold: u64, kept: bool) -> Option<Settlement> {
        if kept {
            let cost = Cost::new(self.holds.get(&hold)?.amount, CostSource::Estimate);
            return self.settle(hold, &Bill { usage: None, cost, balance_micros: None });
        }
        self.holds.remove(&hold).map(|_| Settlement { hold, charge: None })
    }

    /// A gateway's prices may be above the list prices that stand in for them. Later reservations then rise to match.
    pub fn learn(&mut self, model: &ModelProfile, bill: &Bill) {
        let (Some(price), Some(usage), Some(cost)) = (&model.price, bill.usage, bill.cost.cost_micros) else { return };
        let most = price.worst_case(usage.prompt_tokens(), usage.output_tokens);
        if cost > most && most > Micros(0) {
            let markup = (u128::from(cost.0) * PER_MILLE).div_ceil(u128::from(most.0));
            let known = self.markups.entry(model.origin.clone()).or_default();
            *known = markup.max(*known);
        }
    }

    /// What is left of `cap` for a new hold.
    pub fn room(&self, cap: Micros) -> Micros {
        cap - self.spent - self.holds.values().filter_map(|held| held.amount).sum()
    }

    /// The run's cost so far. A reply that may have been billed counts at its worst case until it is replayed.
    pub fn cost(&self) -> Cost {
        let doubted = self.holds.values().filter(|held| held.maybe_billed);
        let (amount, source) = doubted.fold((self.spent, self.weakest), |(amount, source), held| {
            let cost = Cost::new(held.amount, CostSource::Estimate);
            (amount + held.amount.unwrap_or_default(), source.max(cost.cost_source))
        });
        Cost::new((source != CostSource::Unknown).then_some(amount), source)
    }

    /// The most that a request can cost; `None` for a model with no price.
    pub fn worst_case(&self, model: &ModelProfile, input: u64, output: u64) -> Option<Micros> {
        let listed = model.price.as_ref()?.worst_case(input, output);
        let markup = self.markups.get(&model.origin).copied().unwrap_or(PER_MILLE);
        Some(Micros::saturating(u128::from(listed.0).saturating_mul(markup).div_ceil(PER_MILLE)))
    }

    /// The largest output limit, up to `wanted`, whose worst case is within `room`; `None` if too little is.
    pub fn output_within(&self, room: Micros, model: &ModelProfile, input: u64, wanted: u64) -> Option<u64> {
        let fits = |output| affordable(self.worst_case(model, input, output), room);
        if fits(wanted) {
            return Some(wanted);
        }
        let (mut fitting, mut too_many) = (LEAST_OUTPUT, wanted);
        if too_many <= fitting || !fits(fitting) {
            return None;
        }
        while too_many - fitting > 1 {
            let middle = fitting.midpoint(too_many);
            *(if fits(middle) { &mut fitting } else { &mut too_many }) = middle;
        }
        Some(fitting)
    }
}

/// An unknown amount goes ahead while any money is left, so that reported costs still end the run.
pub(crate) fn affordable(amount: Option<Micros>, room: Micros) -> bool {
    amount.map_or(room > Micros(0), |amount| amount <= room)
}

/// What a provider reported with a reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reported {
    /// Its tokens.
    pub usage: Option<Usage>,
    /// Its cost.
    pub cost: Option<Micros>,
    /// The gateway's balance.
    pub balance: Option<i64>,
}

/// The best figure there is for a reply's cost.
pub(crate) fn bill(model: &ModelProfile, reported: Reported, held: Held) -> Bill {
    // A replay is free, but the lost reply that it repeats was not.
    let charged = reported.cost.filter(|&cost| !(held.maybe_billed && cost == Micros(0)));
    let priced = model.price.as_ref().zip(reported.usage).map(|(price, usage)| price.cost(&usage));
    let cost = match (charged, priced) {
        (Some(_), _) => Cost::new(charged, CostSource::Gateway),
        (None, Some(_)) => Cost::new(priced, CostSource::Prices),
        (None, None) => Cost::new(held.amount, CostSource::Estimate),
    };
    Bill { usage: reported.usage, cost, balance_micros: reported.balance }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::profile;

    const USAGE: Usage = Usage { input_tokens: 100, cache_read_tokens: 0, cache_write_tokens: 0, output_tokens: 10 };

    fn cost_of(usage: Option<Usage>, cost: Option<u64>, maybe_billed: bool) -> (Option<u64>, CostSource) {
        let reported = Reported { usage, cost: cost.map(Micros), balance: None };
        let cost = bill(&profile("a/main"), reported, Held { amount: Some(Micros(9000)), maybe_billed }).cost;
        (cost.cost_micros.map(|micros| micros.0), cost.cost_source)
    }

    #[test]
    fn the_strongest_source_gives_the_cost() {
        assert_eq!(cost_of(Some(USAGE), Some(7), false), (Some(7), CostSource::Gateway));
        assert_eq!(cost_of(Some(USAGE), None, false), (Some(450), CostSource::Prices));
        assert_eq!(cost_of(None, None, false), (Some(9000), CostSource::Estimate));
    }

    #[test]
    fn a_free_replay_does_not_hide_what_its_original_cost() {
        assert_eq!(cost_of(Some(USAGE), Some(0), true), (Some(450), CostSource::Prices));
        assert_eq!(cost_of(Some(USAGE), Some(0), false), (Some(0), CostSource::Gateway));
    }

    #[test]
    fn a_gateway_that_charges_above_the_price_raises_later_reservations() {
        let (mut budget, model) = (Budget::default(), profile("a/main"));
        let cost = Cost::new(Some(Micros(900)), CostSource::Gateway);
        budget.learn(&model, &Bill { usage: Some(USAGE), cost, balance_micros: None });
        assert_eq!(budget.worst_case(&model, 1000, 100), Some(Micros(9000)));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_output_limit_is_the_largest_that_fits(room in 0..400_000u64, input in 0..50_000u64, wanted in 1..30_000u64) {
            let (budget, model) = (Budget::default(), profile("a/main"));
            let fits = |output| budget.worst_case(&model, input, output).unwrap() <= Micros(room);
            match budget.output_within(Micros(room), &model, input, wanted) {
                Some(output) => prop_assert!(fits(output) && (output == wanted || (output >= LEAST_OUTPUT && !fits(output + 1)))),
                None => prop_assert!(!fits(wanted.min(LEAST_OUTPUT))),
            }
        }
    }
}
