//! Measures how often an agent solves a set of tasks.
//!
//! A [`Suite`] says what to try and what to [`Expect`]. A [`Record`] reads what one run did, and a [`Report`] adds up
//! the [`Trial`]s. Nothing here starts a run.

mod expect;
mod fixture;
pub mod judge;
mod record;
mod report;
pub mod starter;
mod suite;

pub use expect::Expect;
pub use fixture::{Fixture, remove_copy};
pub use record::{Record, Standing};
pub use report::{CaseScore, Cell, ModelScore, Outcome, Report, Score, Shown, Trial};
pub use suite::{Case, Suite};

/// Property tests run the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
