//! Bar charts by step. Every position is a percentage, so that a chart fits any width with no script.

use detent_core::Micros;
use serde::Serialize;

use crate::transcript::{Step, Transcript};
use crate::wording::{self, grouped};

/// A short run's bars are no wider than those of a run with this many steps.
const FEWEST_SLOTS: usize = 10;
/// Past this many steps, a gap between bars would be thinner than a pixel.
const MOST_WITH_GAPS: usize = 80;
const MOST_TICKS: u64 = 6;

#[derive(Serialize)]
pub(crate) struct Chart {
    title: &'static str,
    /// What the lower part of a bar stands for, if any bar has one.
    part: Option<&'static str>,
    /// The labels of the top and the middle of the scale.
    scale: [String; 2],
    width: String,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    step: u32,
    tip: String,
    x: String,
    height: String,
    part: Option<String>,
    /// Where its number is written under it, if it is.
    tick: Option<String>,
    trimmed: bool,
}

/// What a step measures, the part of that which is set apart, and both in words.
type Measure = (u64, u64, String);

/// Cost and context size, where any step has a figure.
pub(crate) fn all(transcript: &Transcript) -> Vec<Chart> {
    let steps = transcript.steps();
    let cost = |step: &Step| (step.bill.cost.cost_micros.unwrap_or_default().0, 0, wording::cost(step.bill.cost));
    let context = |step: &Step| match step.bill.usage.map(|usage| (usage.prompt_tokens(), usage.cache_read_tokens)) {
        Some((all, cached)) => (all, cached, format!("{} tokens, {} cached", grouped(all), grouped(cached))),
        None => (0, 0, "tokens unknown".into()),
    };
    let cost = chart("Cost by step", &steps, cost, |micros| Micros(micros).to_string());
    cost.into_iter().chain(chart("Context by step, in tokens", &steps, context, grouped)).collect()
}

fn chart(
    title: &'static str,
    steps: &[&Step],
    measure: fn(&Step) -> Measure,
    label: fn(u64) -> String,
) -> Option<Chart> {
    let measures: Vec<Measure> = steps.iter().map(|step| measure(step)).collect();
    let highest = measures.iter().map(|measure| measure.0).max().filter(|&highest| highest > 0)?;
    let middle = round_up(highest.div_ceil(2), &[1, 2, 3, 4, 5, 6, 8]);
    let top = middle.saturating_mul(2);
    let tick_every = round_up((steps.len() as u64).div_ceil(MOST_TICKS), &[1, 2, 5]);
    let slot = 1.0 / steps.len().max(FEWEST_SLOTS) as f64;
    let width = if steps.len() > MOST_WITH_GAPS { slot } else { slot * 0.8 };
    let height = |amount: u64| percent(amount as f64 / top as f64);
    let bars = steps.iter().zip(&measures).enumerate().map(|(place, (step, (amount, part, words)))| {
        let centre = (place as f64 + 0.5) * slot;
        Bar {
            step: step.number,
            tip: format!("Step {}: {words}", step.number),
            x: percent(centre - width / 2.0),
            height: height(*amount),
            part: (*part > 0).then(|| height(*part)),
            tick: u64::from(step.number).is_multiple_of(tick_every).then(|| percent(centre)),
            trimmed: step.trimmed,
        }
    });
    let part = measures.iter().any(|measure| measure.1 > 0).then_some("cached");
    Some(Chart { title, part, scale: [label(top), label(middle)], width: percent(width), bars: bars.collect() })
}

fn percent(share: f64) -> String {
    format!("{:.3}%", share * 100.0)
}

/// The least number from `least` on that is one of `digits` and then zeros.
fn round_up(least: u64, digits: &[u64]) -> u64 {
    let unit = 10u64.pow(least.max(1).ilog10());
    let candidates = digits.iter().chain([&10]).map(|digit| digit.saturating_mul(unit));
    candidates.filter(|&round| round >= least).min().unwrap_or(least)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_scale_ends_at_a_round_number() {
        let rounded = [0, 1, 3, 20, 21, 501, u64::MAX].map(|least| super::round_up(least, &[1, 2, 5]));
        assert_eq!(rounded, [1, 1, 5, 20, 50, 1000, u64::MAX]);
    }
}
