//! The total cap that a batch or an evaluation last had, so that running it again without the flag lifts nothing.
//!
//! Each start or resume of one of its runs journals the total as the user set it. A run's own pool would not do:
//! one that is resumed by hand brings back whatever total it had last.

use std::collections::BTreeSet;

use detent_core::{Fact, Micros, RunId, Summary, Timestamp};
use detent_ports::{Journal, JournalError};
use detent_runtime::Reader;
use serde::Deserialize;

use crate::config::money::Dollars;

/// Where a run's launch keeps the total, in micro-dollars; null if the user has set none.
pub(crate) const KEY: &str = "max_total_cost";

/// Finds the latest total without reading every run.
#[derive(Default)]
pub(crate) struct LastTotal {
    latest_start: Timestamp,
    /// The runs that have been at work since then, by their latest event.
    candidates: BTreeSet<(Timestamp, RunId)>,
}

impl LastTotal {
    pub fn consider(&mut self, run: &Summary) {
        self.latest_start = self.latest_start.max(run.started_at);
        self.candidates.insert((run.updated_at, run.run.clone()));
        while self.candidates.first().is_some_and(|&(updated_at, _)| updated_at < self.latest_start) {
            self.candidates.pop_first();
        }
    }

    pub async fn find(mut self, journal: &dyn Journal) -> Result<Option<Dollars>, JournalError> {
        let (mut set_at, mut total) = (Timestamp::default(), None);
        while let Some((_, run)) = self.candidates.pop_last().filter(|&(updated_at, _)| updated_at > set_at) {
            let mut reader = Reader::new(journal, &run);
            while let Some(event) = reader.next().await? {
                if let Fact::RunStarted { launch, .. } | Fact::RunResumed { launch, .. } = &event.fact
                    && let Some(kept) = launch.get(KEY).filter(|_| event.at >= set_at)
                {
                    (set_at, total) = (event.at, Micros::deserialize(kept).ok());
                }
            }
        }
        Ok(total.map(Dollars))
    }
}
