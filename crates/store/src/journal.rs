//! The port: each method is a job for the worker.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use detent_core::{Day, Event, RunId, Shortfall, Summary, Text};
use detent_ports::{Account, Batch, Journal, JournalError, RunFilter, Writer};

use crate::append::Append;
use crate::database::Database;
use crate::failure::Result;
use crate::leases::Lease;
use crate::worker::{Job, Reply, Store, Worker};
use crate::{ledger, listing, runs};

type Answer<T> = std::result::Result<T, JournalError>;

pub(crate) struct Sqlite(Arc<Shared>);

struct Shared {
    file: PathBuf,
    worker: OnceLock<Result<Worker>>,
    /// Each writer holds a copy, so that one can tell that it is alone.
    writers: Arc<()>,
}

impl Shared {
    async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Answer<T> {
        let outcome = match self.worker.get_or_init(|| Worker::start(&self.file)) {
            Ok(worker) => worker.ask(job).await,
            Err(failure) => Err(failure.clone()),
        };
        outcome.map_err(|failure| failure.explain(&self.file))
    }
}

impl Sqlite {
    pub(crate) fn new(folder: &Path) -> Self {
        Self(Arc::new(Shared { file: folder.join("journal.db"), worker: OnceLock::new(), writers: Arc::default() }))
    }

    async fn call<T: Send + 'static>(&self, work: impl FnOnce(&mut Store) -> Result<T> + Send + 'static) -> Answer<T> {
        self.0.ask(|reply| Job::Call(Box::new(|store| drop(reply.send(work(store)))))).await
    }

    /// `None` if there is no journal yet. It creates none.
    async fn if_exists<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Answer<Option<T>> {
        self.call(|store| store.existing()?.map(work).transpose()).await
    }

    fn writer(&self, run: &RunId, lease: Arc<Lease>) -> Box<dyn Writer> {
        Box::new(RunWriter { run: run.clone(), lease, shared: self.0.clone(), company: self.0.writers.clone() })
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
        let removed = self.if_exists(move |database| runs::remove(database, &names)).await?;
        removed.ok_or_else(|| JournalError::NotFound(first.clone()))
    }
}

struct RunWriter {
    run: RunId,
    lease: Arc<Lease>,
    shared: Arc<Shared>,
    company: Arc<()>,
}

#[async_trait]
impl Writer for RunWriter {
    async fn append(&mut self, batch: Batch) -> Answer<Option<Shortfall>> {
        let append = Box::new(Append { run: self.run.clone(), lease: self.lease.clone(), batch });
        // Without this, a run that never has to wait would keep its thread from all else, signals included.
        tokio::task::coop::consume_budget().await;
        // A lone run has no one to share a commit with, and no other run to hold up.
        let worker = self.shared.worker.get().into_iter().flatten().find(|_| Arc::strong_count(&self.company) == 2);
        match worker.and_then(|worker| worker.append_here(&append)) {
            Some(outcome) => outcome.map_err(|failure| failure.explain(&self.shared.file)),
            None => self.shared.ask(|reply| Job::Append(append, reply)).await,
        }
    }
}
