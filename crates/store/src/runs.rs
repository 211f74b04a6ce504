//! One run by its name: taking it, reading it and removing it.
//!
//! Leases are taken inside a write transaction, so no run appears or vanishes between the look and the lock.

use std::sync::Arc;

use detent_core::{Event, RunId, Text};
use detent_ports::JournalError;
use rusqlite::OptionalExtension;

use crate::database::Database;
use crate::failure::{Failure, Result};
use crate::leases::{Lease, Slot};
use crate::ledger::Ledger;

/// A page of events ends with the row that passes this size.
const PAGE_BYTES: usize = 4 << 20;

/// The run's row and its number of events.
fn find(database: &Database, run: &RunId) -> Result<Option<(i64, u32)>> {
    let mut by_name = database.statement("SELECT id, next_seq FROM runs WHERE name = ?")?;
    Ok(by_name.query_row([run.as_str()], |row| row.try_into()).optional()?)
}

fn require(database: &Database, run: &RunId) -> Result<(i64, u32)> {
    Ok(find(database, run)?.ok_or_else(|| JournalError::NotFound(run.clone()))?)
}

pub(crate) fn reserve(database: &Database, run: &RunId) -> Result<Arc<Lease>> {
    database.write(false, || {
        let lease = if find(database, run)?.is_none() { database.leases.take(Slot::of(run))? } else { None };
        Ok(lease.ok_or_else(|| JournalError::Exists(run.clone()))?)
    })
}

pub(crate) fn acquire(database: &Database, run: &RunId) -> Result<Arc<Lease>> {
    database.write(false, || {
        require(database, run)?;
        Ok(database.leases.take(Slot::of(run))?.ok_or_else(|| JournalError::Held(run.clone()))?)
    })
}

pub(crate) fn events(database: &Database, run: &RunId, from: u64, limit: usize) -> Result<Vec<Event>> {
    database.read(|| {
        let (id, count) = require(database, run)?;
        let from = u32::try_from(from).unwrap_or(u32::MAX);
        let end = count.min(from.saturating_add(limit.try_into().unwrap_or(u32::MAX)));
        let mut statement = database.statement(
            "SELECT seq, lines FROM batches
             WHERE run = ?1 AND seq >= (SELECT max(seq) FROM batches WHERE run = ?1 AND seq <= ?2) ORDER BY seq",
        )?;
        let mut rows = statement.query((id, from))?;
        let (mut events, mut bytes, mut next) = (Vec::new(), 0, from);
        while next < end && bytes < PAGE_BYTES {
            let missing = || Failure::Damaged(format!("event {next} of `{run}` is missing"));
            let row = rows.next()?.ok_or_else(missing)?;
            let earlier = next.checked_sub(row.get(0)?).ok_or_else(missing)?;
            let lines = row.get_ref(1)?.as_str().map_err(rusqlite::Error::from)?;
            for line in lines.lines().skip(earlier as usize).take((end - next) as usize) {
                events.push(serde_json::from_str(line)?);
                (next, bytes) = (next + 1, bytes + line.len());
            }
        }
        Ok(events)
    })
}

pub(crate) fn blob(database: &Database, run: &RunId, name: &str) -> Result<Option<Text>> {
    database.read(|| {
        let mut by_name = database
            .statement("SELECT text FROM blobs WHERE run = (SELECT id FROM runs WHERE name = ?) AND name = ?")?;
        Ok(by_name.query_row([run.as_str(), name], |row| row.get(0)).optional()?)
    })
}

pub(crate) fn remove(database: &Database, runs: &[RunId]) -> Result<()> {
    let idle_row = |run: &RunId| match (require(database, run)?, database.leases.is_taken(Slot::of(run))?) {
        (_, true) => Err(JournalError::Held(run.clone()).into()),
        ((id, _), false) => Ok(id),
    };
    database.write(true, || {
        for id in runs.iter().map(idle_row).collect::<Result<Vec<_>>>()? {
            Ledger::keep(database, |ledger| ledger.forfeit(id))?;
            database.execute("DELETE FROM batches WHERE run = ?", [id])?;
            database.execute("DELETE FROM blobs WHERE run = ?", [id])?;
            database.execute("DELETE FROM runs WHERE id = ?", [id])?;
        }
        // It frees one page for each row that is fetched.
        let mut vacuum = database.statement("PRAGMA incremental_vacuum")?;
        Ok(vacuum.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<()>>()?)
    })?;
    // The file shrinks when the log is moved into it.
    database.script("PRAGMA wal_checkpoint(TRUNCATE)")
}
