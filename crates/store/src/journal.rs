//! The port: each method is a job for the worker.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use detent_core::{Day, Event, RunId, Shortfall, Summary, Text};
use detent_ports::{Account, Batch, Journal, JournalError, RunFilter, Writer};
use tokio::task::coop::consume_budget;

use crate::append::Append;
use crate::database::Database;
use crate::failure::Result;
use crate::leases::Lease;
use crate::worker::{Store, Worker};
use crate::{ledger, listing, runs};

type Answer<T> = std::result::Result<T, JournalError>;

pub(crate) struct Sqlite(Arc<Shared>);

struct Shared {
    file: PathBuf,
    worker: Worker,
    /// Each writer holds a copy, so that they can be counted.
    writers: Arc<()>,
}

impl Shared {
    /// Whether there is no second run that work on this thread would hold up.
    async fn is_quiet(&self) -> bool {
        // Without this, a caller that never has to wait would keep its thread from all else, signals included.
        consume_budget().await;
        Arc::strong_count(&self.writers) <= 2
    }

    fn explain<T>(&self, outcome: Result<T>) -> Answer<T> {
        outcome.map_err(|failure| failure.explain(&self.file))
    }
}

impl Sqlite {
    pub(crate) fn new(folder: &Path) -> Self {
        let file = folder.join("journal.db");
        Self(Arc::new(Shared { worker: Worker::new(&file), file, writers: Arc::default() }))
    }

    /// `work` is run again if it meets another process's turn.
    async fn call<T: Send + 'static>(&self, work: impl Fn(&mut Store) -> Result<T> + Send + 'static) -> Answer<T> {
        let done = if self.0.is_quiet().await { self.0.worker.here(&work) } else { None };
        self.0.explain(match done {
            Some(outcome) => outcome,
            None => self.0.worker.call(work).await,
        })
    }

    /// `None` if there is no journal yet. It creates none.
    async fn if_exists<T: Send + 'static>(
        &self,
        work: impl Fn(&Database) -> Result<T> + Send + 'static,
    ) -> Answer<Option<T>> {
        self.call(move |store| store.existing()?.map(&work).transpose()).await
    }

    fn writer(&self, run: &RunId, lease: Arc<Lease>) -> Box<dyn Writer> {
        Box::new(RunWriter { run: run.clone(), lease, shared: self.0.clone(), _counted: self.0.writers.clone() })
    }
}

#[async_trait]
impl Journal for Sqlite {
    async fn create(&self, run: &RunId) -> Answer<Box<dyn Writer>> {
        let name = run.clone();
        Ok(self.writer(run, self.call(move |store| runs::reserve(store.created()?, &name)).await?))
    }

    async fn acquire(&self, run: &RunId) -> Answer<Box<dyn Writer>> {
        let name = run.clone();
        let lease = self.if_exists(move |database| runs::acquire(database, &name)).await?;
        Ok(self.writer(run, lease.ok_or_else(|| JournalError::NotFound(run.clone()))?))
    }

    async fn events(&self, run: &RunId, from: u64, limit: usize) -> Answer<Vec<Event>> {
        let name = run.clone();
        let events = self.if_exists(move |database| runs::events(database, &name, from, limit)).await?;
        events.ok_or_else(|| JournalError::NotFound(run.clone()))
    }

    async fn blob(&self, run: &RunId, name: &str) -> Answer<Option<Text>> {
        let (run, name) = (run.clone(), name.to_owned());
        Ok(self.if_exists(move |database| runs::blob(database, &run, &name)).await?.flatten())
    }

    async fn runs(&self, filter: &RunFilter) -> Answer<Vec<Summary>> {
        let filter = filter.clone();
        Ok(self.if_exists(move |database| listing::list(database, &filter)).await?.unwrap_or_default())
    }

    async fn accounts(&self, since: Day) -> Answer<Vec<Account>> {
        Ok(self.if_exists(move |database| ledger::accounts(database, since)).await?.unwrap_or_default())
    }

    async fn remove(&self, runs: &[RunId]) -> Answer<()> {
        let Some(first) = runs.first() else { return Ok(()) };
        let names = runs.to_vec();
        // It may take long and waits for readers, so it never runs on the caller's thread.
        let remove =
            move |store: &mut Store| store.existing()?.map(|database| runs::remove(database, &names)).transpose();
        self.0.explain(self.0.worker.call(remove).await)?.ok_or_else(|| JournalError::NotFound(first.clone()))
    }
}

struct RunWriter {
    run: RunId,
    lease: Arc<Lease>,
    shared: Arc<Shared>,
    _counted: Arc<()>,
}

#[async_trait]
impl Writer for RunWriter {
    async fn append(&mut self, batch: Batch) -> Answer<Option<Shortfall>> {
        let append = self.shared.explain(Append::encode(self.run.clone(), self.lease.clone(), batch))?;
        self.shared.explain(self.shared.worker.append(append, self.shared.is_quiet().await).await)
    }
}
