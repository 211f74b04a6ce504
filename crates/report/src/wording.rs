//! Figures and verdicts for people, worded alike in reports and on the terminal.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use detent_core::{Bill, Cost, CostSource, Micros, Reason, Status, Timestamp};

/// The last second of the year 9999: later ones have no RFC 3339 form.
const LAST_MOMENT: u64 = 253_402_300_799_000;

/// `$0.0036`, `at most $0.07` or `cost unknown`.
pub fn cost(cost: Cost) -> String {
    match (cost.cost_micros, cost.cost_source) {
        (None, _) => "cost unknown".into(),
        (Some(amount), CostSource::Estimate) => format!("at most {amount}"),
        (Some(amount), _) => amount.to_string(),
    }
}

/// `balance $4.99`.
pub fn balance(micros: i64) -> String {
    format!("balance {}{}", if micros < 0 { "-" } else { "" }, Micros(micros.unsigned_abs()))
}

/// `900 in (300 cached), 60 out · $0.0036 · balance $4.99`, as far as each is known.
pub fn bill(bill: &Bill) -> String {
    let tokens = bill.usage.map(|usage| match usage.cache_read_tokens {
        0 => format!("{} in, {} out", usage.prompt_tokens(), usage.output_tokens),
        cached => format!("{} in ({cached} cached), {} out", usage.prompt_tokens(), usage.output_tokens),
    });
    let figures = tokens.into_iter().chain([cost(bill.cost)]).chain(bill.balance_micros.map(balance));
    figures.collect::<Vec<_>>().join(" · ")
}

/// `1 step`, `2 steps`.
pub fn count(amount: impl TryInto<u64>, thing: &str) -> String {
    let amount = amount.try_into().unwrap_or(u64::MAX);
    format!("{amount} {thing}{}", if amount == 1 { "" } else { "s" })
}

/// `2027-01-04T11:55:10Z`.
pub fn moment(at: Timestamp) -> String {
    humantime::format_rfc3339_seconds(system_time(at)).to_string()
}

/// `stopped (max_steps): the limit of 20 steps is reached`.
pub fn verdict(status: Status, reason: Option<Reason>, detail: Option<&str>) -> String {
    let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{status}{reason}{}", detail.map(|detail| format!(": {detail}")).unwrap_or_default())
}

pub(crate) fn system_time(at: Timestamp) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(at.0.min(LAST_MOMENT))
}

pub(crate) fn duration(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{} ms", span.as_millis()),
        1..60 => format!("{:.1} s", span.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

/// `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
