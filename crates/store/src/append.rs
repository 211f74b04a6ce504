//! Writing batches, several to a commit.

use std::sync::Arc;

use detent_core::{Hold, RunId, Settlement, Shortfall};
use detent_ports::{Batch, Blob, JournalError};
use rusqlite::types::ValueRef;
use rusqlite::{OptionalExtension, params};

use crate::database::Database;
use crate::failure::{Failure, Result};
use crate::leases::Lease;
use crate::ledger::Ledger;
use crate::signed;

/// A row ends with the event that passes this size, so that reading one event of a long batch reads little else.
const ROW_BYTES: usize = 64 << 10;

/// A batch as it is stored. Its writer encodes it, while the events are still in that processor's cache.
pub(crate) struct Append {
    run: RunId,
    /// Keeps the run taken until the batch is written, even if its writer has stopped waiting.
    lease: Arc<Lease>,
    /// One event a line. That of the claim comes last.
    lines: Vec<u8>,
    /// Each event's sequence number, and where its line ends.
    ends: Vec<(u64, usize)>,
    blobs: Vec<Blob>,
    settlements: Vec<Settlement>,
    hold: Option<Hold>,
    listing: Listing,
    sync: bool,
}

/// A summary, and what is looked up by.
struct Listing {
    json: String,
    status: String,
    workspace: String,
    started_at: i64,
    updated_at: i64,
}

impl Append {
    pub(crate) fn encode(run: RunId, lease: Arc<Lease>, batch: Batch) -> Result<Self> {
        let Batch { events, blobs, settlements, claim, summary, sync } = batch;
        let (claimed, hold) = claim.map(|claim| (claim.event, claim.hold)).unzip();
        let results: usize = events.iter().filter_map(|event| Some(event.fact.output()?.1.result.text.len())).sum();
        let (mut lines, mut ends) = (Vec::with_capacity(2048 + results + results / 4), Vec::new());
        for event in events.iter().chain(&claimed) {
            serde_json::to_writer(&mut lines, event)?;
            lines.push(b'\n');
            ends.push((event.seq, lines.len()));
        }
        let listing = Listing {
            json: serde_json::to_string(&summary)?,
            status: summary.status.to_string(),
            workspace: summary.workspace,
            started_at: signed(summary.started_at.0),
            updated_at: signed(summary.updated_at.0),
        };
        Ok(Self { run, lease, lines, ends, blobs, settlements, hold, listing, sync })
    }

    fn write(&self, database: &Database, ledger: &mut Ledger) -> Result<Option<Shortfall>> {
        let (id, first_seq) = self.place(database)?;
        let conflict = || Err(JournalError::Conflict(self.run.clone()).into());
        if !self.ends.iter().zip(first_seq..).all(|((seq, _), expected)| *seq == u64::from(expected)) {
            return conflict();
        }

        self.settlements.iter().try_for_each(|settlement| ledger.settle(id, settlement))?;
        let mut shortfall = None;
        if let Some(hold) = &self.hold {
            shortfall = ledger.judge(hold)?;
            if shortfall.is_none() && !ledger.hold(id, self.lease.slot, hold)? {
                return conflict();
            }
        }

        let kept = self.ends.len() - usize::from(shortfall.is_some());
        let (mut rest, mut start) = (&self.ends[..kept], 0);
        while let [(seq, _), ..] = rest {
            let last = rest.iter().position(|(_, end)| end - start >= ROW_BYTES).unwrap_or(rest.len() - 1);
            let lines = ValueRef::Text(&self.lines[start..rest[last].1]);
            database.execute("INSERT INTO batches VALUES (?, ?, ?)", (id, signed(*seq), lines))?;
            (start, rest) = (rest[last].1, &rest[last + 1..]);
        }
        for blob in &self.blobs {
            database.execute("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", (id, &blob.name, &*blob.text))?;
        }
        // Counting appends makes every one change a page. SQLite does not sync a commit that changes none.
        database.execute(
            "UPDATE runs SET next_seq = next_seq + ?, appends = appends + 1, updated_at = ?, summary = ? WHERE id = ?",
            (kept as i64, self.listing.updated_at, &self.listing.json, id),
        )?;
        Ok(shortfall)
    }

    /// The run's row and its next sequence number. Its indexed columns are written only when they change.
    fn place(&self, database: &Database) -> Result<(i64, u32)> {
        let Listing { status, workspace, started_at, .. } = &self.listing;
        let indexed = params![self.run.as_str(), status, workspace, started_at];
        let found = database
            .statement(
                "SELECT id, next_seq, status = ?2 AND workspace = ?3 AND started_at = ?4 FROM runs WHERE name = ?1",
            )?
            .query_row(indexed, |row| <(i64, u32, bool)>::try_from(row))
            .optional()?;
        let Some((id, next_seq, unchanged)) = found else {
            database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, 0, 0, 0, '')", indexed)?;
            return Ok((database.last_row(), 0));
        };
        if !unchanged {
            database
                .execute("UPDATE runs SET status = ?2, workspace = ?3, started_at = ?4 WHERE name = ?1", indexed)?;
        }
        Ok((id, next_seq))
    }
}

/// One outcome per append. If the group fails, each is tried alone, so that no run fails for another's fault.
pub(crate) fn commit(database: &Database, group: &[&Append]) -> Vec<Result<Option<Shortfall>>> {
    let sync = group.iter().any(|append| append.sync);
    let write = |ledger: &mut Ledger| group.iter().map(|append| append.write(database, ledger).map(Ok)).collect();
    match database.write(sync, || Ledger::keep(database, write)) {
        Ok(outcomes) => outcomes,
        Err(failure) if group.len() == 1 || matches!(failure, Failure::Busy) => vec![Err(failure); group.len()],
        Err(_) => group.chunks(1).flat_map(|alone| commit(database, alone)).collect(),
    }
}
