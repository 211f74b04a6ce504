//! Writing batches, several to a commit.

use std::sync::Arc;

use detent_core::{RunId, Shortfall, Summary};
use detent_ports::{Batch, JournalError};
use rusqlite::{OptionalExtension, params};

use crate::database::Database;
use crate::failure::{Failure, Result};
use crate::leases::Lease;
use crate::runs::event_key;
use crate::{ledger, signed};

pub(crate) struct Append {
    pub(crate) run: RunId,
    /// Keeps the run taken until the batch is written, even if its writer has stopped waiting.
    pub(crate) lease: Arc<Lease>,
    pub(crate) batch: Batch,
}

/// One outcome per append. If the group fails, each is tried alone, so that no run fails for another's fault.
pub(crate) fn commit(database: &Database, group: &[Append]) -> Vec<Result<Option<Shortfall>>> {
    let sync = group.iter().any(|append| append.batch.sync);
    match database.write(sync, || group.iter().map(|append| write(database, append).map(Ok)).collect()) {
        Ok(outcomes) => outcomes,
        Err(failure) if group.len() == 1 || matches!(failure, Failure::Busy) => vec![Err(failure); group.len()],
        Err(_) => group.chunks(1).flat_map(|alone| commit(database, alone)).collect(),
    }
}

fn write(database: &Database, Append { run, lease, batch }: &Append) -> Result<Option<Shortfall>> {
    let (id, first_seq) = place(database, run, &batch.summary)?;
    let mut events: Vec<_> = batch.events.iter().chain(batch.claim.iter().map(|claim| &claim.event)).collect();
    if !events.iter().zip(first_seq..).all(|(event, seq)| event.seq == u64::from(seq)) {
        return Err(JournalError::Conflict(run.clone()).into());
    }

    for settlement in &batch.settlements {
        ledger::settle(database, id, settlement)?;
    }
    let mut shortfall = None;
    if let Some(claim) = &batch.claim {
        shortfall = ledger::judge(database, &claim.hold)?;
        if shortfall.is_some() {
            events.pop();
        } else if !ledger::hold(database, id, lease.slot, &claim.hold)? {
            return Err(JournalError::Conflict(run.clone()).into());
        }
    }

    for (event, seq) in events.iter().zip(first_seq..) {
        database.execute("INSERT INTO events VALUES (?, ?)", (event_key(id, seq), serde_json::to_string(event)?))?;
    }
    for blob in &batch.blobs {
        database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", (id, &blob.name, &*blob.text))?;
    }
    // Counting appends makes every one change a page. SQLite does not sync a commit that changes none.
    database.execute(
        "UPDATE runs SET next_seq = next_seq + ?, appends = appends + 1, updated_at = ?, summary = ? WHERE id = ?",
        (events.len() as i64, signed(batch.summary.updated_at.0), serde_json::to_string(&batch.summary)?, id),
    )?;
    Ok(shortfall)
}

/// The run's row and its next sequence number. Its indexed columns are written only when they change.
fn place(database: &Database, run: &RunId, summary: &Summary) -> Result<(i64, u32)> {
    let indexed = params![run.as_str(), summary.status.to_string(), summary.workspace, signed(summary.started_at.0)];
    let found = database
        .statement("SELECT id, next_seq, status = ?2 AND workspace = ?3 AND started_at = ?4 FROM runs WHERE name = ?1")?
        .query_row(indexed, |row| <(i64, u32, bool)>::try_from(row))
        .optional()?;
    let Some((id, next_seq, unchanged)) = found else {
        database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, 0, 0, 0, '')", indexed)?;
        return Ok((database.last_row(), 0));
    };
    if !unchanged {
        database.execute("UPDATE runs SET status = ?2, workspace = ?3, started_at = ?4 WHERE name = ?1", indexed)?;
    }
    Ok((id, next_seq))
}
