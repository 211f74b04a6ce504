//! Hands Detent's runs to workers on many machines, through Temporal.
//!
//! Temporal only decides which worker holds a run, and when it is tried again. It learns a run's name and how each
//! turn went; the journal has all else. Without the `temporal` feature, [`connect`] and [`enlist`] say how to get it.

#[cfg(not(feature = "temporal"))]
mod absent;
mod post;
#[cfg(any(feature = "temporal", test))]
mod schedule;
mod settings;
#[cfg(feature = "temporal")]
mod temporal;

use std::time::Duration;

use detent_core::RunId;
use detent_ports::{Error, async_trait};
use serde::{Deserialize, Serialize};

#[cfg(not(feature = "temporal"))]
pub use absent::{connect, enlist};
pub use post::{Assignment, Post};
pub use settings::Settings;
#[cfg(feature = "temporal")]
pub use temporal::{connect, enlist};

/// The workers, as seen by a program that has runs for them. Each call waits out an outage, then names the server.
#[async_trait]
pub trait Fleet: Send + Sync {
    /// Has the run taken up now, whatever was planned for it before.
    async fn submit(&self, order: Order) -> Result<(), Error>;

    /// Has the run looked after, unless it is already.
    async fn adopt(&self, order: Order) -> Result<(), Error>;

    /// How the fleet's work on the run ended, if it does within this time.
    async fn end(&self, run: &RunId, within: Duration) -> Result<Option<End>, Error>;

    /// Has the run interrupted and left alone. One that the fleet does not have is no error.
    async fn cancel(&self, run: &RunId) -> Result<(), Error>;
}

/// A run in the journal that workers are to bring to its end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// Its name.
    pub run: RunId,
    /// Its workspace had files, so a worker that finds it empty is looking at another folder.
    pub has_files: bool,
}

/// How one worker's turn at a run went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    /// It answered, failed or met a limit.
    Ended,
    /// The worker let go of it, and another can go on at once.
    Interrupted,
    /// Another process has it, or the journal is out of reach.
    Busy,
    /// A call waits for a decision.
    Undecided,
    /// It parked on a quota or an outage, after this many steps in all.
    Parked(u32),
    /// This worker cannot run it.
    Refused(Refusal),
}

/// Why a worker cannot run a run. The particulars could quote a program's output, and stay in the worker's log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    /// Its journal has no such run.
    Journal,
    /// It does not see the workspace.
    Workspace,
    /// It cannot set up the run's configuration, models or tools.
    Setup,
}

/// Why the fleet is done with a run. The journal says how the run itself stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum End {
    /// It answered, failed or met a limit.
    Ended,
    /// It waited for as long as `give_up` allows.
    GaveUp,
    /// Workers kept refusing it. The last one is named.
    Refused(Refusal, String),
    /// Workers kept falling silent over it, or Temporal has no record of it.
    Lost,
    /// It was cancelled.
    Cancelled,
}
