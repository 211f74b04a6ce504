//! Figures, dates and tables for people.

use std::time::{Duration, UNIX_EPOCH};

use detent_core::{Cost, CostSource, Day, Micros, Timestamp};

pub(crate) fn cost(cost: Cost) -> String {
    match (cost.cost_micros, cost.cost_source) {
        (None, _) => "cost unknown".into(),
        (Some(amount), CostSource::Estimate) => format!("at most {amount}"),
        (Some(amount), _) => amount.to_string(),
    }
}

pub(crate) fn balance(micros: i64) -> String {
    format!("balance {}{}", if micros < 0 { "-" } else { "" }, Micros(micros.unsigned_abs()))
}

pub(crate) fn count(amount: impl TryInto<u64>, thing: &str) -> String {
    let amount = amount.try_into().unwrap_or(u64::MAX);
    format!("{amount} {thing}{}", if amount == 1 { "" } else { "s" })
}

/// `2027-01-04T11:55:10Z`.
pub(crate) fn moment(at: Timestamp) -> String {
    // The last second of the year 9999: later ones have no such form.
    let at = UNIX_EPOCH + Duration::from_millis(at.0.min(253_402_300_799_000));
    humantime::format_rfc3339_seconds(at).to_string()
}

pub(crate) fn date(day: Day) -> String {
    moment(day.start())[..10].into()
}

/// Rows under a heading, in columns as wide as they need.
pub(crate) fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = [heading.map(Into::into)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells: Vec<String> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
