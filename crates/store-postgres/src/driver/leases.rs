//! The leases of one process: taken with a fencing number, renewed together, released when dropped.
//!
//! They are timed by the database's clock, and renewed four times a term. An expired lease is still good until another
//! process takes the run. If an append's answer is older than half a term, its lease is confirmed before the effect
//! starts, which catches a pause during the append.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use detent_core::{RunId, millis};
use detent_ports::JournalError;
use tokio::sync::{Notify, oneshot};
use tokio::time::{sleep, timeout};
use tokio_postgres::types::Type;

use super::pool::{Parameters, Pool, lock};
use super::{Answer, signed};

/// How long the end of a process waits for its last releases. Those that fail run out by themselves.
const FAREWELL: Duration = Duration::from_secs(3);

/// A lease that an append has locked is being renewed by that append.
const RENEW: &str = "UPDATE leases SET renewed_at = clock_timestamp() WHERE name IN (
    SELECT name FROM leases WHERE (name, fence) IN (SELECT * FROM unnest($1, $2)) FOR UPDATE SKIP LOCKED)";
const RELEASE: &str = "DELETE FROM leases WHERE (name, fence) IN (SELECT * FROM unnest($1, $2))";

/// Runs by their fencing numbers.
type Roll = Mutex<BTreeMap<i64, RunId>>;

pub(super) struct Leases {
    /// A connection of their own, so that no queue of appends delays a renewal.
    pool: Pool,
    pub term: Duration,
    held: Roll,
    dropped: Roll,
    some_dropped: Notify,
}

/// The right to write one run, for as long as no one else has taken it.
pub(super) struct Lease {
    pub run: RunId,
    /// No other lease ever has this number.
    pub fence: i64,
    leases: Arc<Leases>,
}

impl Leases {
    pub fn new(pool: Pool, term: Duration) -> Arc<Self> {
        Arc::new(Self { pool, term, held: Roll::default(), dropped: Roll::default(), some_dropped: Notify::new() })
    }

    /// The number is drawn first, so that a second try recognises a lease that the first one got.
    pub async fn take(self: &Arc<Self>, pool: &Pool, run: RunId, is_new: bool) -> Answer<Lease> {
        let fence: i64 = pool.query("SELECT nextval('fences')", &[]).await?[0].get(0);
        let (name, term) = (run.as_str(), signed(millis(self.term)));
        let parameters: &Parameters =
            &[(&name, Type::TEXT), (&fence, Type::INT8), (&term, Type::INT8), (&is_new, Type::BOOL)];
        pool.query("SELECT take($1, $2, $3, $4)", parameters).await?;
        lock(&self.held).insert(fence, run.clone());
        Ok(Lease { run, fence, leases: self.clone() })
    }

    pub async fn release_dropped(&self) -> Answer<()> {
        let (names, fences) = columns(&self.dropped);
        if !fences.is_empty() {
            self.pool.query(RELEASE, &[(&names, Type::TEXT_ARRAY), (&fences, Type::INT8_ARRAY)]).await?;
            lock(&self.dropped).retain(|fence, _| fences.binary_search(fence).is_err());
        }
        Ok(())
    }

    /// Renews and releases until `stop`. It reports no failure: the next append meets the same one.
    pub async fn keep(&self, stop: oneshot::Receiver<()>) {
        let renewing = async {
            loop {
                sleep(self.term / 4).await;
                let (names, fences) = columns(&self.held);
                if !fences.is_empty() {
                    let parameters: &Parameters = &[(&names, Type::TEXT_ARRAY), (&fences, Type::INT8_ARRAY)];
                    drop(timeout(self.term / 2, self.pool.attempt(RENEW, parameters)).await);
                }
            }
        };
        let releasing = async {
            loop {
                self.some_dropped.notified().await;
                drop(self.release_dropped().await);
            }
        };
        tokio::select! {
            _ = stop => {}
            () = renewing => {}
            () = releasing => {}
        }
        drop(timeout(FAREWELL, self.release_dropped()).await);
    }
}

fn columns(roll: &Roll) -> (Vec<String>, Vec<i64>) {
    lock(roll).iter().map(|(fence, run)| (run.to_string(), *fence)).unzip()
}

impl Lease {
    /// Starts a new term, unless the run has gone to another writer.
    pub async fn confirm(&self, pool: &Pool) -> Answer<()> {
        let renew = "UPDATE leases SET renewed_at = clock_timestamp() WHERE name = $1 AND fence = $2 RETURNING fence";
        let rows = pool.query(renew, &[(&self.run.as_str(), Type::TEXT), (&self.fence, Type::INT8)]).await?;
        if rows.is_empty() { Err(JournalError::Conflict(self.run.clone())) } else { Ok(()) }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.leases.held).remove(&self.fence);
        lock(&self.leases.dropped).insert(self.fence, self.run.clone());
        self.leases.some_dropped.notify_one();
    }
}
