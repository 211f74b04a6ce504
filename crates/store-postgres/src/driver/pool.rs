//! A few connections, and patience with a server that is away.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use detent_ports::{Error, JournalError};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Answer;
use super::address::Address;
use super::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A little longer than the server's own limit, for when no word at all comes back.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(60);
/// The wait between attempts: at first, and at the longest.
const BACKOFF: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(2));

pub(super) type Parameters<'a> = [(&'a (dyn ToSql + Sync), Type)];

pub(super) struct Pool {
    address: Arc<Address>,
    idle: Mutex<Vec<Client>>,
    permits: Semaphore,
    pub patience: Duration,
    /// An outage was announced, and has not ended.
    is_away: AtomicBool,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub fn new(address: Arc<Address>, size: usize, patience: Duration) -> Self {
        Self { address, idle: Mutex::default(), permits: Semaphore::new(size), patience, is_away: false.into() }
    }

    /// Runs one statement as its own transaction. Through an outage it is sent again, so it must be safe to repeat.
    pub async fn query(&self, statement: &str, parameters: &Parameters<'_>) -> Answer<Vec<Row>> {
        let (mut since, mut wait) = (None, BACKOFF.0);
        loop {
            let why = match self.attempt(statement, parameters).await {
                Ok(rows) => {
                    self.is_away.store(false, Ordering::Relaxed);
                    return Ok(rows);
                }
                Err(Failure::Refused(refusal)) => return Err(refusal),
                Err(Failure::Lasting(error)) => return Err(self.blame(error)),
                Err(Failure::Passing(why)) => why,
            };
            if since.get_or_insert_with(Instant::now).elapsed() >= self.patience {
                let error = Error::new(format!("out of reach for {:?}: {why}", self.patience));
                return Err(self.blame(error.hint("the same command goes on once it is back")));
            }
            if wait > BACKOFF.0 && !self.is_away.swap(true, Ordering::Relaxed) {
                tracing::warn!("{}: {why}; waiting up to {:?} for it", self.address.label, self.patience);
            }
            sleep(wait.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            wait = (wait * 2).min(BACKOFF.1);
        }
    }

    /// One try. A connection is kept only if it is known to be sound.
    pub async fn attempt(&self, statement: &str, parameters: &Parameters<'_>) -> Result<Vec<Row>, Failure> {
        let silence = |_| Failure::Passing("it does not answer".into());
        let _permit = self.permits.acquire().await.expect("the semaphore is never closed");
        let idle = std::iter::from_fn(|| lock(&self.idle).pop()).find(|client| !client.is_closed());
        let client = match idle {
            Some(client) => client,
            None => timeout(CONNECT_TIMEOUT, self.address.connect()).await.map_err(silence)??,
        };
        let rows = timeout(STATEMENT_TIMEOUT, client.query_typed(statement, parameters)).await.map_err(silence)?;
        let rows = rows.map_err(Failure::from);
        if matches!(rows, Ok(_) | Err(Failure::Refused(_))) {
            lock(&self.idle).push(client);
        }
        rows
    }

    /// Names the server in an error.
    pub fn blame(&self, error: Error) -> JournalError {
        error.within(&self.address.label).into()
    }
}
