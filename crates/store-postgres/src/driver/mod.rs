//! The port. Its work runs on a thread of its own, so leases are renewed however busy the caller's thread is,
//! and a statement that was begun is seen through even if its caller stops waiting.

mod address;
mod append;
mod failure;
mod leases;
mod migrate;
mod pool;
mod reading;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use async_trait::async_trait;
use detent_core::{Day, Event, RunId, Shortfall, Summary, Text};
use detent_ports::{Account, Batch, Error, Host, Journal, JournalError, RunFilter, Writer};
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_postgres::types::Type;

use crate::Settings;
use address::Address;
use leases::{Lease, Leases};
use pool::Pool;

type Answer<T> = Result<T, JournalError>;

const SHORTEST_LEASE: Duration = Duration::from_secs(1);

pub(crate) fn open(settings: Settings, host: &Host) -> Result<Arc<dyn Journal>, Error> {
    if settings.lease.0 < SHORTEST_LEASE {
        return Err(Error::new("`lease` is too short to be renewed in time").hint("make it at least `1s`"));
    }
    let address = Arc::new(Address::new(&settings, host)?);
    let leases = Leases::new(Pool::new(address.clone(), 1, settings.outage.0), settings.lease.0);
    let store = Store { pool: Pool::new(address, settings.connections.get().into(), settings.outage.0), leases };
    let engine = Engine::start(store).map_err(|fault| Error::new(fault).within("cannot start the journal's thread"))?;
    Ok(Arc::new(Postgres(Arc::new(engine))))
}

struct Store {
    pool: Pool,
    leases: Arc<Leases>,
}

impl Store {
    /// The pool, once the server knows of every writer that this process has dropped.
    async fn current(&self) -> Answer<&Pool> {
        self.leases.release_dropped().await?;
        Ok(&self.pool)
    }
}

struct Engine {
    store: Arc<Store>,
    runtime: Handle,
    /// Dropping the sender ends the thread.
    thread: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Engine {
    fn start(store: Store) -> std::io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, leases, (stop, stopped)) = (runtime.handle().clone(), store.leases.clone(), oneshot::channel());
        let thread = thread::Builder::new().name("postgres".into()).spawn(move || {
            runtime.block_on(leases.keep(stopped));
            runtime.shutdown_background();
        })?;
        Ok(Self { store: Arc::new(store), runtime: handle, thread: Some((stop, thread)) })
    }

    async fn run<T: Send + 'static, F>(&self, work: impl FnOnce(Arc<Store>) -> F) -> Answer<T>
    where
        F: Future<Output = Answer<T>> + Send + 'static,
    {
        self.runtime.spawn(work(self.store.clone())).await.map_err(Error::new)?
    }
}

impl Drop for Engine {
    /// Waits for the last releases, so that the next command finds the runs free.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.thread.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}

struct Postgres(Arc<Engine>);

impl Postgres {
    async fn writer(&self, run: &RunId, is_new: bool) -> Answer<Box<dyn Writer>> {
        let run = run.clone();
        let lease = self.0.run(|store| async move { store.leases.take(store.current().await?, run, is_new).await });
        Ok(Box::new(RunWriter { lease: Arc::new(lease.await?), appends: 0, engine: self.0.clone() }))
    }
}

#[async_trait]
impl Journal for Postgres {
    async fn create(&self, run: &RunId) -> Answer<Box<dyn Writer>> {
        self.writer(run, true).await
    }

    async fn acquire(&self, run: &RunId) -> Answer<Box<dyn Writer>> {
        self.writer(run, false).await
    }

    async fn events(&self, run: &RunId, from: u64, limit: usize) -> Answer<Vec<Event>> {
        let run = run.clone();
        self.0.run(|store| async move { reading::events(&store.pool, run, from, limit).await }).await
    }

    async fn blob(&self, run: &RunId, name: &str) -> Answer<Option<Text>> {
        let (run, name) = (run.clone(), name.to_owned());
        self.0.run(|store| async move { reading::blob(&store.pool, &run, &name).await }).await
    }

    async fn runs(&self, filter: &RunFilter) -> Answer<Vec<Summary>> {
        let filter = filter.clone();
        self.0.run(|store| async move { reading::runs(store.current().await?, &filter).await }).await
    }

    async fn accounts(&self, since: Day) -> Answer<Vec<Account>> {
        self.0.run(|store| async move { reading::accounts(&store.pool, since).await }).await
    }

    async fn remove(&self, runs: &[RunId]) -> Answer<()> {
        let runs = runs.to_vec();
        self.0.run(|store| async move { remove(store.current().await?, &runs).await }).await
    }
}

/// Missing runs are looked for first, so that the removal itself can be sent again if its answer is lost.
async fn remove(pool: &Pool, runs: &[RunId]) -> Answer<()> {
    let names: Vec<&str> = runs.iter().map(RunId::as_str).collect();
    let missing = "SELECT place FROM unnest($1) WITH ORDINALITY AS wanted (name, place)
        WHERE NOT EXISTS (SELECT FROM runs WHERE name = wanted.name) ORDER BY place LIMIT 1";
    if let Some(row) = pool.query(missing, &[(&names, Type::TEXT_ARRAY)]).await?.first() {
        return Err(JournalError::NotFound(runs[row.get::<_, i64>(0) as usize - 1].clone()));
    }
    pool.query("SELECT remove($1)", &[(&names, Type::TEXT_ARRAY)]).await.map(drop)
}

struct RunWriter {
    /// It comes before the engine, whose end must find it dropped.
    lease: Arc<Lease>,
    appends: i64,
    engine: Arc<Engine>,
}

#[async_trait]
impl Writer for RunWriter {
    async fn append(&mut self, batch: Batch) -> Answer<Option<Shortfall>> {
        self.appends += 1;
        let (lease, number) = (self.lease.clone(), self.appends);
        self.engine.run(|store| async move { append::write(&store, &lease, number, &batch).await }).await
    }
}

/// PostgreSQL's integers are signed. A larger figure saturates.
fn signed(figure: impl TryInto<i64>) -> i64 {
    figure.try_into().unwrap_or(i64::MAX)
}
