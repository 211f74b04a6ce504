//! What a run can cost, before it spends anything.

use serde::Serialize;

use crate::{Micros, Price, Settings};

/// A call's id, its framing, and any notice that follows its result.
const STEP_OVERHEAD_TOKENS: u64 = 400;
/// A key's daily limit is suggested as this many runs at their ceiling.
const RUNS_A_DAY: u64 = 3;

/// The cost of a task, in micro-dollars. The amounts are null for a model with no price.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Estimate {
    /// The tokens of the first request.
    pub input_tokens: u64,
    /// The step limit.
    pub max_steps: u32,
    /// Those tokens at the input price, times the steps: the usual figure, which leaves out all growth.
    pub flat_micros: Option<Micros>,
    /// Full output and one full-size tool result at every step, with the dearest model, capped by the budget.
    pub ceiling_micros: Option<Micros>,
    /// A limit to set on the gateway's key.
    pub suggested_daily_micros: Option<Micros>,
}

impl Estimate {
    /// `result_bytes` is the size that tool results are cut to. Each byte of one may be a token, and so may its escape. Sub-agents have
    /// steps of their own, so where the run `delegates`, its cost limit is the only ceiling.
    pub fn new(settings: &Settings, input_tokens: u64, result_bytes: u64, delegates: bool) -> Self {
        let (max_steps, cap) = (settings.limits.max_steps, settings.limits.max_cost);
        let flat = |price: &Price| {
            let rate = u128::from(price.rates(input_tokens).input);
            Micros::saturating(
                (u128::from(input_tokens) * u128::from(max_steps)).saturating_mul(rate).div_ceil(1_000_000),
            )
        };
        let ceilings = settings.models.iter().chain(&settings.other_models).map(|model| {
            let (price, output) = (model.price.as_ref()?, model.max_output_tokens);
            let growth = output.saturating_add(result_bytes.saturating_mul(2)).saturating_add(STEP_OVERHEAD_TOKENS);
            let (mut total, mut input) = (Micros(0), input_tokens);
            for steps_left in (1..=u64::from(max_steps)).rev() {
                let cost = price.worst_case(input, output);
                let next = input.saturating_add(growth).min(model.context_window.unwrap_or(u64::MAX).max(input));
                // Once the window is full, or nothing costs anything, every further step is the same.
                if next == input || total >= cap || price.worst_case(u64::MAX, output) == cost {
                    return Some(total + Micros(cost.0.saturating_mul(steps_left)));
                }
                (total, input) = (total + cost, next);
            }
            Some(total)
        });
        let ceiling = ceilings
            .collect::<Option<Vec<_>>>()
            .and_then(|all| all.into_iter().max())
            .map(|most| if delegates { cap } else { most.min(cap) });
        Self {
            input_tokens,
            max_steps,
            flat_micros: settings.models.first().and_then(|model| model.price.as_ref()).map(flat),
            ceiling_micros: ceiling,
            suggested_daily_micros: ceiling.map(|ceiling| {
                let whole_dollars = ceiling.0.saturating_mul(RUNS_A_DAY).div_ceil(1_000_000);
                settings.daily_cost.unwrap_or(Micros(whole_dollars.saturating_mul(1_000_000)))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;
    use crate::tests::profile;

    fn estimate(max_steps: u32, max_cost: u64) -> Estimate {
        let limits = Limits { max_steps, max_cost: Micros(max_cost), ..Limits::default() };
        Estimate::new(&Settings { models: vec![profile("a/main")], limits, ..Settings::default() }, 100, 600, false)
    }

    #[test]
    fn the_ceiling_counts_the_growing_history_and_the_flat_figure_does_not() {
        let two = estimate(2, 5_000_000);
        assert_eq!(two.flat_micros, Some(Micros(600)));
        assert_eq!(two.ceiling_micros, Some(Micros((100 + 3700) * 3 + 2 * 2000 * 15)));
        assert_eq!(two.suggested_daily_micros, Some(Micros(1_000_000)));
    }

    #[test]
    fn the_budget_caps_the_ceiling_however_many_steps_there_are() {
        assert_eq!(estimate(u32::MAX, 70_000).ceiling_micros, Some(Micros(70_000)));
    }
}
