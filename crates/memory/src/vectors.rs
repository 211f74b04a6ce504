//! Vectors in the index. Each is kept under its model and its passage's hash, so two models never meet, and a
//! passage that moves or is repeated is paid for once.

use std::collections::HashMap;

use rusqlite::Connection;

use crate::index::{self, Result};
use crate::sources;

/// A passage with no vector yet.
pub(crate) struct Pending {
    /// Its chunk's id, from which to go on looking.
    pub(crate) chunk: i64,
    pub(crate) hash: i64,
    pub(crate) text: String,
}

const UNEMBEDDED: &str = "NOT EXISTS (SELECT 1 FROM vectors WHERE vectors.hash = chunks.hash AND model = ?1)";

/// Up to `limit` passages after chunk `after`: of one source, or of all.
pub(crate) fn pending(
    index: &Connection,
    model: &str,
    of: Option<&str>,
    after: i64,
    limit: u32,
) -> Result<Vec<Pending>> {
    let of_source = if of.is_some() { "source = (SELECT id FROM sources WHERE name = ?2)" } else { "?2 IS NULL" };
    let query = format!(
        "SELECT id, hash, context || text FROM chunks WHERE {of_source} AND id > ?3 AND {UNEMBEDDED} ORDER BY id LIMIT ?4"
    );
    sources::all(index, &query, (model, of, after, limit), |row| {
        Ok(Pending { chunk: row.get(0)?, hash: row.get(1)?, text: row.get(2)? })
    })
}

pub(crate) fn count_pending(index: &Connection, model: &str) -> Result<u32> {
    Ok(index.query_row(&format!("SELECT count(*) FROM chunks WHERE {UNEMBEDDED}"), [model], |row| row.get(0))?)
}

/// Stores vectors of length one, by their passages' hashes. True if older vectors had to go.
pub(crate) fn put(index: &Connection, model: &str, vectors: &[(i64, Vec<f32>)]) -> Result<bool> {
    let Some((_, first)) = vectors.first() else { return Ok(false) };
    let transaction = index::begin(index)?;
    let replaced = drop_other_sizes(index, model, first.len())?;
    for (hash, vector) in vectors {
        let bytes: Vec<u8> = vector.iter().flat_map(|part| part.to_le_bytes()).collect();
        index.prepare_cached("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)")?.execute((hash, model, bytes))?;
    }
    transaction.commit()?;
    Ok(replaced)
}

/// Vectors of another size show that the name now stands for another model, so the stored ones are of no use.
pub(crate) fn drop_other_sizes(index: &Connection, model: &str, size: usize) -> Result<bool> {
    let newest = "SELECT length(vector) FROM vectors WHERE model = ? ORDER BY rowid DESC LIMIT 1";
    let stored: Vec<u32> = sources::all(index, newest, [model], |row| row.get(0))?;
    let differs = stored.iter().any(|&bytes| bytes as usize != size * size_of::<f32>());
    Ok(differs && index.execute("DELETE FROM vectors WHERE model = ?", [model])? > 0)
}

pub(crate) fn drop_unused(index: &Connection) -> Result<()> {
    index
        .execute("DELETE FROM vectors WHERE NOT EXISTS (SELECT 1 FROM chunks WHERE chunks.hash = vectors.hash)", [])?;
    Ok(())
}

/// The cosine between the query and every chunk that has a vector.
pub(crate) fn similarities(index: &Connection, model: &str, query: &[f32]) -> Result<HashMap<i64, f64>> {
    let scan = "SELECT chunks.id, vector FROM vectors CROSS JOIN chunks USING (hash) WHERE model = ?";
    let cosines = sources::all(index, scan, [model], |row| {
        let (parts, _) = row.get_ref(1)?.as_blob()?.as_chunks();
        let cosine: f32 = parts.iter().zip(query).map(|(part, other)| f32::from_le_bytes(*part) * other).sum();
        Ok((row.get(0)?, f64::from(cosine)))
    })?;
    Ok(cosines.into_iter().collect())
}
