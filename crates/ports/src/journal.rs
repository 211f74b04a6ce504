//! The port to storage: events, large outputs, and the accounts that runs share.

use async_trait::async_trait;
use detent_core::{Day, Event, Hold, Micros, RunId, Settlement, Shortfall, Status, Summary, Text, Timestamp, Usage};

use crate::Error;

/// Stores runs. Many processes use one journal at once, and each run has at most one [`Writer`].
#[async_trait]
pub trait Journal: Send + Sync {
    /// Takes a new name. The run exists from its first append, so a crash before that leaves the name free.
    /// A name that a writer holds is [`JournalError::Exists`] even while nothing is written under it.
    async fn create(&self, run: &RunId) -> Result<Box<dyn Writer>, JournalError>;

    /// Becomes the writer of an existing run.
    async fn acquire(&self, run: &RunId) -> Result<Box<dyn Writer>, JournalError>;

    /// Up to `limit` events of a run, in order, from sequence number `from`. It may return fewer to bound
    /// its memory; none means that there are no more.
    async fn events(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Event>, JournalError>;

    /// A run's blob, if it has one of that name.
    async fn blob(&self, run: &RunId, name: &str) -> Result<Option<Text>, JournalError>;

    /// The latest summaries, the run that started last first. One that says `running` and has no writer says `crashed`.
    async fn runs(&self, filter: &RunFilter) -> Result<Vec<Summary>, JournalError>;

    /// The accounts from `since` on, ordered by day and model.
    async fn accounts(&self, since: Day) -> Result<Vec<Account>, JournalError>;

    /// Deletes these runs and gives their space back; if one is missing or has a writer, it deletes none.
    /// The accounts stay, and a hold that still stands is booked as spent.
    async fn remove(&self, runs: &[RunId]) -> Result<(), JournalError>;
}

/// The right to write one run. It ends when this is dropped or its process dies.
#[async_trait]
pub trait Writer: Send {
    /// Writes a batch in one transaction. A refused claim is left out and the rest is written.
    /// Once this returns, the batch survives the death of the process.
    async fn append(&mut self, batch: Batch) -> Result<Option<Shortfall>, JournalError>;
}

/// One transaction.
#[derive(Debug, Clone)]
pub struct Batch {
    /// New events. The first must have the sequence number that the journal expects next.
    pub events: Vec<Event>,
    /// Large outputs that the events name. A name that the run already has holds the same content.
    pub blobs: Vec<Blob>,
    /// Holds that end. They are booked before the claim is judged. Settling a hold that does not stand,
    /// because it has ended or was never this run's, changes nothing.
    pub settlements: Vec<Settlement>,
    /// An event that happens only if its money can be set aside.
    pub claim: Option<Claim>,
    /// The run after these events, for listings.
    pub summary: Summary,
    /// Whether this batch and all before it must survive a power cut.
    pub sync: bool,
}

/// An event and the money that it needs: both are written, or neither.
#[derive(Debug, Clone)]
pub struct Claim {
    /// The event, which follows the batch's others.
    pub event: Event,
    /// The money. Claiming an id that still stands in this run is [`JournalError::Conflict`].
    pub hold: Hold,
}

/// A large output.
#[derive(Debug, Clone)]
pub struct Blob {
    /// A hash of its content.
    pub name: String,
    /// The content.
    pub text: Text,
}

/// Which runs to list. Every condition that is set must hold.
#[derive(Debug, Clone, Default)]
pub struct RunFilter {
    /// Only this run.
    pub run: Option<RunId>,
    /// Only runs with one of these; empty means any.
    pub statuses: Vec<Status>,
    /// Only runs of this workspace.
    pub workspace: Option<String>,
    /// Only runs that started at or after this.
    pub started_since: Option<Timestamp>,
    /// Only runs whose latest event is before this.
    pub updated_before: Option<Timestamp>,
    /// At most this many.
    pub limit: Option<usize>,
}

/// What one model cost on one day, over all runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    /// The UTC day.
    pub day: Day,
    /// `PROVIDER/MODEL`.
    pub model: String,
    /// Billed requests.
    pub requests: u64,
    /// Those of them whose cost is unknown.
    pub unpriced: u64,
    /// Their tokens.
    pub usage: Usage,
    /// The known costs.
    pub cost: Micros,
    /// Holds that still stand.
    pub held: Micros,
}

/// Why a journal refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JournalError {
    /// The name is taken, by a run or by a writer that has not written yet.
    #[error("a run named `{0}` exists already")]
    Exists(RunId),
    /// No such run.
    #[error("there is no run named `{0}`")]
    NotFound(RunId),
    /// The run has another writer.
    #[error("another process is running `{0}`")]
    Held(RunId),
    /// The batch does not follow the run's last event, or claims a hold id that still stands: nothing was written.
    /// Or the writer has lost the run, and must start no effect.
    #[error("the journal of `{0}` has moved on without this process")]
    Conflict(RunId),
    /// The store is full, read-only, damaged, out of reach or from a newer release. The error names it.
    #[error(transparent)]
    Store(#[from] Error),
}
