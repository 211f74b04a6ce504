//! Detent's journal on embedded SQLite: one file that any number of processes use at once.
//!
//! A run that is alone writes for itself. The appends of concurrent runs go to one thread, which commits them together.
//! The right to write a run is a lock of the operating system, so it ends with its process.

mod append;
mod commit;
mod database;
mod failure;
mod journal;
mod leases;
mod ledger;
mod listing;
mod runs;
#[cfg(test)]
mod tests;
mod worker;

use std::sync::Arc;

use detent_ports::{Factory, Journal};
use schemars::JsonSchema;
use serde::Deserialize;

/// The journal in one SQLite file, `journal.db` in the data folder. It has no settings.
#[derive(Deserialize, JsonSchema)]
struct Settings {}

/// The `sqlite` kind of store. Nothing is opened before its first use, and only a new run creates the file.
pub fn factory() -> Factory<Arc<dyn Journal>> {
    Factory::new("sqlite", |Settings {}, host| Ok(Arc::new(journal::Sqlite::new(&host.data)) as Arc<dyn Journal>))
}

/// SQLite's integers are signed. A larger figure saturates, as money does everywhere.
fn signed(figure: u64) -> i64 {
    i64::try_from(figure).unwrap_or(i64::MAX)
}
