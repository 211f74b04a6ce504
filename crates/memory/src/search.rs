//! Ranking chunks by keywords, by meaning, and by both.

use std::collections::HashMap;
use std::path::Path;

use detent_ports::Hit;
use rusqlite::Connection;

use crate::index::Result;
use crate::{sources, terms, vectors};

/// Keyword matches beyond this many score too little to change a fusion.
const CANDIDATES: usize = 1000;

/// A score per chunk id.
type Scores = HashMap<i64, f64>;

/// `meaning` is a model and its vector for the query.
pub(crate) fn hits(
    index: &Connection,
    query: &str,
    meaning: Option<(&str, &[f32])>,
    limit: usize,
    workspace: &Path,
) -> Result<Vec<Hit>> {
    let _snapshot = index.unchecked_transaction()?;
    let mut scores = by_keywords(index, query, limit.max(CANDIDATES))?;
    if let Some((model, vector)) = meaning {
        fuse(&mut scores, vectors::similarities(index, model, vector)?);
    }
    let mut ranked: Vec<_> = scores.into_iter().filter(|(_, score)| *score > 0.0).collect();
    // Of equals, the newest comes first: a later note may correct an earlier one.
    ranked.sort_unstable_by(|one, other| other.1.total_cmp(&one.1).then(other.0.cmp(&one.0)));

    let mut chunk = index.prepare(
        "SELECT name, first_line, last_line, text FROM chunks JOIN sources ON source = sources.id WHERE chunks.id = ?",
    )?;
    let hit = |(id, score)| {
        let (name, first, last, text): (String, _, _, _) = chunk.query_row([id], |row| row.try_into())?;
        let lines = (!name.starts_with(sources::NOTE)).then_some((first, last));
        Ok(Hit { source: sources::shown(name.as_ref(), workspace), lines, text, score })
    };
    ranked.into_iter().take(limit).map(hit).collect()
}

/// BM25, as a share of the best match's.
fn by_keywords(index: &Connection, query: &str, limit: usize) -> Result<Scores> {
    let best_first = "SELECT rowid, bm25(terms) AS score FROM terms(?) ORDER BY score, rowid DESC LIMIT ?";
    for query in terms::queries(query) {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let matches: Vec<(i64, f64)> = sources::all(index, best_first, (query, limit), |row| row.try_into())?;
        if let Some(&(_, best)) = matches.first() {
            return Ok(matches.into_iter().map(|(chunk, score)| (chunk, score / best)).collect());
        }
    }
    Ok(Scores::new())
}

/// The mean of the two scores. Each model has its own range of cosines, so they are scaled to run from 0 at the
/// average chunk to 1 at the closest. A chunk with no vector keeps its keyword score.
fn fuse(scores: &mut Scores, cosines: Scores) {
    let closest = cosines.values().copied().fold(0.0, f64::max);
    // One more chunk, unrelated to the query, keeps the scale sound in a memory of one or two.
    let average = cosines.values().sum::<f64>() / (cosines.len() + 1) as f64;
    for (chunk, cosine) in cosines {
        let meaning = if cosine > average.max(0.0) { (cosine - average) / (closest - average) } else { 0.0 };
        let score = scores.entry(chunk).or_default();
        *score = score.midpoint(meaning);
    }
}
