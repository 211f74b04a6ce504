//! The figures of a set of trials.

use detent_core::Micros;
use serde::Serialize;

use super::{Outcome, Trial};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// Rates and means are over the trials that passed or failed, and null if there are none. An unknown cost is null.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Score {
    /// The trials that passed or failed.
    pub runs: u64,
    /// Those that passed.
    pub passed: u64,
    /// `passed` over `runs`.
    pub success_rate: Option<f64>,
    /// The rate's 95% Wilson interval.
    pub interval: [f64; 2],
    /// Further trials, which a provider's outage kept from a verdict.
    pub outages: u64,
    /// Further trials, which an error kept from a verdict.
    pub errors: u64,
    /// Further trials, which were cut short or never began.
    pub unfinished: u64,
    /// What all trials cost, their judging included.
    pub cost_micros: Option<Micros>,
    /// The judge's share of that.
    pub judge_cost_micros: Option<Micros>,
    /// What the `runs` cost, without their judging, over `passed`.
    pub cost_per_pass_micros: Option<Micros>,
    /// Steps a run.
    pub mean_steps: Option<f64>,
    /// Time a run.
    pub mean_time_ms: Option<f64>,
}

impl Score {
    pub(super) fn of<'a>(trials: impl Iterator<Item = &'a Trial> + Clone) -> Self {
        let count = |outcome| trials.clone().filter(|trial| trial.outcome == outcome).count() as u64;
        let decided = || trials.clone().filter(|trial| matches!(trial.outcome, Outcome::Passed | Outcome::Failed));
        let (runs, passed) = (decided().count() as u64, count(Outcome::Passed));
        let mean = |sum: u64| (runs > 0).then(|| sum as f64 / runs as f64);
        let decided_cost: Option<Micros> = decided().map(|trial| trial.cost_micros).sum();
        Self {
            runs,
            passed,
            success_rate: mean(passed),
            interval: wilson(passed, runs),
            outages: count(Outcome::Outage),
            errors: count(Outcome::Error),
            unfinished: count(Outcome::Unfinished),
            cost_micros: trials.clone().flat_map(|trial| [trial.cost_micros, trial.judge_cost_micros]).sum(),
            judge_cost_micros: trials.clone().map(|trial| trial.judge_cost_micros).sum(),
            cost_per_pass_micros: decided_cost.and_then(|cost| cost.0.checked_div(passed)).map(Micros),
            mean_steps: mean(decided().map(|trial| u64::from(trial.steps)).sum()),
            mean_time_ms: mean(decided().map(|trial| trial.time_ms).sum()),
        }
    }

    /// The trials that have no verdict.
    pub fn undecided(&self) -> u64 {
        self.outages + self.errors + self.unfinished
    }

    /// Whether the rate is below `least`, however the undecided trials come out.
    pub fn falls_below(&self, least: f64) -> bool {
        ((self.passed + self.undecided()) as f64 / (self.runs + self.undecided()) as f64) < least
    }

    /// Its figures as a table shows them.
    pub fn shown(&self) -> Shown {
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".into());
        let undecided = [(self.outages, "outage"), (self.errors, "error"), (self.unfinished, "unfinished")];
        let undecided =
            undecided.iter().filter(|(amount, _)| *amount > 0).map(|(amount, why)| format!("{amount} {why}"));
        Shown {
            passed: format!("{}/{}", self.passed, self.runs),
            rate: or_dash(self.success_rate.map(percent)),
            interval: or_dash(self.success_rate.map(|_| self.interval.map(percent).join(" to "))),
            cost: money(self.cost_micros),
            cost_per_pass: or_dash((self.passed > 0).then(|| money(self.cost_per_pass_micros))),
            steps: or_dash(self.mean_steps.map(|steps| format!("{steps:.1}"))),
            time: or_dash(self.mean_time_ms.map(|millis| format!("{:.1}s", millis / 1000.0))),
            undecided: undecided.collect::<Vec<_>>().join(", "),
        }
    }
}

/// A [`Score`] in words.
#[derive(Debug, Serialize)]
pub struct Shown {
    /// `3/4`.
    pub passed: String,
    /// `75%`.
    pub rate: String,
    /// `30% to 95%`.
    pub interval: String,
    /// The whole cost.
    pub cost: String,
    /// The cost of a solved task.
    pub cost_per_pass: String,
    /// Steps a run.
    pub steps: String,
    /// Time a run.
    pub time: String,
    /// The trials that are not counted, by kind; empty if there are none.
    pub undecided: String,
}

pub(super) fn money(amount: Option<Micros>) -> String {
    amount.map_or("unknown".into(), |amount| amount.to_string())
}

/// Only all is 100%, and only none is 0%.
fn percent(share: f64) -> String {
    let whole = (share * 100.0).round();
    format!("{}%", if share > 0.0 && share < 1.0 { whole.clamp(1.0, 99.0) } else { whole })
}

pub(super) fn wilson(passed: u64, runs: u64) -> [f64; 2] {
    // The upper bound mirrors the lower bound of the failures, which keeps both exact at 0 and 1.
    let lower = |passed: u64| {
        let (passed, runs) = (passed as f64, runs as f64);
        let spread = Z * (passed * (runs - passed) / runs + Z * Z / 4.0).sqrt();
        if passed == 0.0 { 0.0 } else { (passed + Z * Z / 2.0 - spread) / (runs + Z * Z) }
    };
    [lower(passed), 1.0 - lower(runs - passed)]
}
