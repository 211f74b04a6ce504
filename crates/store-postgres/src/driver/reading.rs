//! Events, blobs, listings and accounts. Each is one statement, and so one snapshot.

use detent_core::{Day, Event, Micros, RunId, Status, Summary, Text, Usage};
use detent_ports::{Account, Error, JournalError, RunFilter};
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::pool::{Parameters, Pool};
use super::{Answer, signed};

/// A page has at most 1,000 events, and ends with the one that passes 4 MiB. A run with none gives one row of nulls.
const EVENTS: &str = "
    SELECT next_seq, seq, json FROM runs LEFT JOIN LATERAL (
        SELECT seq, json, sum(octet_length(json)) OVER (ORDER BY seq) - octet_length(json) AS before
        FROM events WHERE run = runs.id AND seq >= $2 ORDER BY seq LIMIT least($3, 1000)
    ) AS page ON before < 4194304
    WHERE name = $1 ORDER BY seq";

/// It is planned with its values, so the conditions that are not set fall away.
const RUNS: &str = "
    SELECT summary, shown = 'crashed' FROM runs, LATERAL (
        SELECT CASE WHEN status = 'running' AND NOT EXISTS (SELECT FROM live_leases WHERE name = runs.name)
            THEN 'crashed' ELSE status END
    ) AS truth (shown)
    WHERE ($1 IS NULL OR name = $1)
        AND (cardinality($2) = 0 OR status = ANY (array_replace($2, 'crashed', 'running')) AND shown = ANY ($2))
        AND ($3 IS NULL OR workspace = $3) AND ($4 IS NULL OR started_at >= $4) AND ($5 IS NULL OR updated_at < $5)
    ORDER BY started_at DESC, id DESC LIMIT $6";

const ACCOUNTS: &str = "
    SELECT day, model, requests, unpriced, saturated(input_tokens), saturated(cache_read_tokens),
        saturated(cache_write_tokens), saturated(output_tokens), saturated(cost), saturated(held)
    FROM accounts WHERE day >= $1 AND (requests > 0 OR held > 0) ORDER BY day, model";

fn damaged(pool: &Pool, what: impl std::fmt::Display) -> JournalError {
    pool.blame(Error::new(format!("the journal is damaged: {what}")).hint("restore it from a backup"))
}

pub(super) async fn events(pool: &Pool, run: RunId, from: u64, limit: usize) -> Answer<Vec<Event>> {
    let (from, limit) = (signed(from), signed(limit));
    let rows = pool.query(EVENTS, &[(&run.as_str(), Type::TEXT), (&from, Type::INT8), (&limit, Type::INT8)]).await?;
    let count: i64 = rows.first().ok_or_else(|| JournalError::NotFound(run.clone()))?.get(0);
    let event = |(seq, row): (i64, &Row)| match row.get::<_, Option<i64>>(1) == Some(seq) {
        true => serde_json::from_str(row.get(2)).map_err(|fault| damaged(pool, fault)),
        false => Err(damaged(pool, format_args!("event {seq} of `{run}` is missing"))),
    };
    (from..count.min(from.saturating_add(limit))).zip(&rows).map(event).collect()
}

pub(super) async fn blob(pool: &Pool, run: &RunId, name: &str) -> Answer<Option<Text>> {
    let select = "SELECT content FROM blobs WHERE run = (SELECT id FROM runs WHERE name = $1) AND name = $2";
    let rows = pool.query(select, &[(&run.as_str(), Type::TEXT), (&name, Type::TEXT)]).await?;
    let text = |row: &Row| str::from_utf8(row.get(0)).map(Text::from).map_err(|fault| damaged(pool, fault));
    rows.first().map(text).transpose()
}

pub(super) async fn runs(pool: &Pool, filter: &RunFilter) -> Answer<Vec<Summary>> {
    let statuses: Vec<String> = filter.statuses.iter().map(Status::to_string).collect();
    let parameters: &Parameters = &[
        (&filter.run.as_ref().map(RunId::as_str), Type::TEXT),
        (&statuses, Type::TEXT_ARRAY),
        (&filter.workspace, Type::TEXT),
        (&filter.started_since.map(|time| signed(time.0)), Type::INT8),
        (&filter.updated_before.map(|time| signed(time.0)), Type::INT8),
        (&filter.limit.map(signed), Type::INT8),
    ];
    let summary = |row: &Row| {
        let stored: Summary = serde_json::from_str(row.get(0)).map_err(|fault| damaged(pool, fault))?;
        Ok(if row.get(1) { Summary { status: Status::Crashed, ..stored } } else { stored })
    };
    pool.query(RUNS, parameters).await?.iter().map(summary).collect()
}

pub(super) async fn accounts(pool: &Pool, since: Day) -> Answer<Vec<Account>> {
    let account = |row: &Row| {
        let count = |column| row.get::<usize, i64>(column).cast_unsigned();
        Account {
            day: Day(count(0) as u32),
            model: row.get(1),
            requests: count(2),
            unpriced: count(3),
            usage: Usage {
                input_tokens: count(4),
                cache_read_tokens: count(5),
                cache_write_tokens: count(6),
                output_tokens: count(7),
            },
            cost: Micros(count(8)),
            held: Micros(count(9)),
        }
    };
    Ok(pool.query(ACCOUNTS, &[(&i64::from(since.0), Type::INT8)]).await?.iter().map(account).collect())
}
