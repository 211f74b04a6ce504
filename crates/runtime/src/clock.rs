//! The time that the core is given.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use detent_core::{Timestamp, millis};
use tokio::time::Instant;

/// The time of day.
pub fn now() -> Timestamp {
    Timestamp(millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()))
}

/// Reads the time of day once and then only moves forward, so that setting the system's clock stretches no wait.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    origin: Timestamp,
    instant: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { origin: now(), instant: Instant::now() }
    }

    pub fn now(&self) -> Timestamp {
        self.origin + self.instant.elapsed()
    }

    pub fn instant(&self, moment: Timestamp) -> Instant {
        self.instant + moment.since(self.origin).min(Duration::from_secs(u32::MAX.into()))
    }
}
