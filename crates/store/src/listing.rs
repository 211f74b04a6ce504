//! Listing runs, and telling the running from the crashed.

use std::cmp::Reverse;

use detent_core::{Status, Summary};
use detent_ports::RunFilter;
use rusqlite::types::Value;
use rusqlite::{OptionalExtension, Row, params_from_iter};

use crate::database::Database;
use crate::failure::Result;
use crate::leases::Slot;
use crate::signed;

/// Where a page of the listing ends: a run's start, then its row.
type Position = (i64, i64);

struct Listed {
    position: Position,
    appends: i64,
    summary: Summary,
}

/// The columns that it is read from.
type Columns = (i64, i64, i64, String);
const SELECT: &str = "SELECT started_at, id, appends, summary FROM runs";

impl Listed {
    fn parse((started_at, id, appends, summary): Columns) -> Result<Self> {
        Ok(Self { position: (started_at, id), appends, summary: serde_json::from_str(&summary)? })
    }
}

fn columns(row: &Row) -> rusqlite::Result<Columns> {
    row.try_into()
}

pub(crate) fn list(database: &Database, filter: &RunFilter) -> Result<Vec<Summary>> {
    let limit = filter.limit.unwrap_or(usize::MAX);
    let stored = |status: &Status| Some(if *status == Status::Crashed { Status::Running } else { *status });
    let mut scans: Vec<_> = filter.statuses.iter().map(stored).collect();
    if scans.is_empty() {
        scans.push(None);
    }
    // Each status is one ordered walk of an index. Together they would need a sort of every match.
    let mut found = Vec::new();
    for status in scans {
        found.extend(scan(database, filter, status, limit)?);
    }
    found.sort_by_key(|run| Reverse(run.position));
    found.dedup_by_key(|run| run.position);
    Ok(found.into_iter().take(limit).map(|run| run.summary).collect())
}

/// At least `limit` matches with this stored status, if there are so many.
fn scan(database: &Database, filter: &RunFilter, status: Option<Status>, limit: usize) -> Result<Vec<Listed>> {
    let (mut found, mut before) = (Vec::new(), None);
    let size = limit.min(1000);
    while found.len() < limit {
        let page = database.read(|| page(database, filter, status, before, size))?;
        let is_last = page.len() < size;
        before = page.last().map(|run| run.position);
        for run in page {
            let wanted = |run: &Listed| filter.statuses.is_empty() || filter.statuses.contains(&run.summary.status);
            found.extend(with_true_status(database, run)?.filter(wanted));
        }
        if is_last {
            break;
        }
    }
    Ok(found)
}

fn page(
    database: &Database,
    filter: &RunFilter,
    status: Option<Status>,
    before: Option<Position>,
    size: usize,
) -> Result<Vec<Listed>> {
    let conditions: [(&str, Option<Value>); 5] = [
        (" AND name = ?", filter.run.as_ref().map(|run| run.to_string().into())),
        (" AND status = ?", status.map(|status| status.to_string().into())),
        (" AND workspace = ?", filter.workspace.clone().map(Value::from)),
        (" AND started_at >= ?", filter.started_since.map(|time| signed(time.0).into())),
        (" AND updated_at < ?", filter.updated_before.map(|time| signed(time.0).into())),
    ];
    let (clauses, values): (String, Vec<Value>) =
        conditions.into_iter().filter_map(|(clause, value)| Some((clause, value?))).unzip();
    let (started_at, id) = before.unwrap_or((i64::MAX, i64::MAX));
    let sql = format!("{SELECT} WHERE (started_at, id) < (?, ?){clauses} ORDER BY started_at DESC, id DESC");
    let values = [started_at.into(), id.into()].into_iter().chain(values);
    let mut statement = database.statement(&sql)?;
    statement.query_map(params_from_iter(values), columns)?.take(size).map(|row| Listed::parse(row?)).collect()
}

/// `None` if the run was removed meanwhile. A writer commits before it lets go, so a run that has no writer and
/// whose row is still the same afterwards has crashed; one that has just ended shows its end on the second look.
fn with_true_status(database: &Database, mut run: Listed) -> Result<Option<Listed>> {
    while run.summary.status == Status::Running && !database.leases.is_taken(Slot::of(&run.summary.run))? {
        let mut by_name = database.statement(&format!("{SELECT} WHERE name = ?"))?;
        match by_name.query_row([run.summary.run.as_str()], columns).optional()? {
            None => return Ok(None),
            Some((_, _, appends, _)) if appends == run.appends => run.summary.status = Status::Crashed,
            Some(later) => run = Listed::parse(later)?,
        }
    }
    Ok(Some(run))
}
