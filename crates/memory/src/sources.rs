//! Files and notes in the index: their names, and writing, listing and dropping them.

use std::path::{Component, Path, PathBuf};

use detent_ports::Source;
use rusqlite::{Connection, Row};

use crate::chunks::{self, Chunk};
use crate::digest;
use crate::index::Result;
use crate::terms::Stems;

/// What a note's name starts with. A file's starts with a slash.
pub(crate) const NOTE: &str = "note:";
/// Selects the source `?1` and, if that is a folder, all that lie in it. `0` is the character after `/`.
pub(crate) const WITHIN: &str = "(name = ?1 OR (name >= rtrim(?1, '/') || '/' AND name < rtrim(?1, '/') || '0'))";

/// A source that is ready to be written, so that no other process waits while it is prepared.
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) root: String,
    pub(crate) stamp: Option<i64>,
    pub(crate) hash: i64,
    pub(crate) passages: Vec<Passage>,
}

pub(crate) struct Passage {
    chunk: Chunk,
    context: String,
    hash: i64,
    terms: String,
}

/// Splits a text whose secrets are masked. A note has no file name.
pub(crate) fn passages(file_name: Option<&str>, text: &str, stems: &mut Stems) -> Vec<Passage> {
    let extension = file_name.and_then(|name| name.rsplit_once('.')).map(|(_, extension)| extension.to_lowercase());
    let is_markdown = matches!(extension.as_deref(), Some("md" | "markdown" | "mdx"));
    let passage = |chunk: Chunk| {
        let context = file_name.map(|name| format!("{name}\n{}", chunk.headings)).unwrap_or_default();
        let whole = format!("{context}{}", chunk.text);
        Passage { chunk, context, hash: digest(whole.as_bytes()), terms: stems.of_text(&whole) }
    };
    chunks::split(text, is_markdown).into_iter().map(passage).collect()
}

/// Writes a source, in place of any with its name.
pub(crate) fn put(index: &Connection, entry: &Entry) -> Result<()> {
    remove(index, &entry.name)?;
    let row = (&entry.name, &entry.root, entry.stamp, entry.hash);
    let source = index.prepare_cached("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?)")?.insert(row)?;
    for Passage { chunk, context, hash, terms } in &entry.passages {
        let row = (source, chunk.lines.0, chunk.lines.1, hash, context, &chunk.text);
        let id = index.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?, ?)")?.insert(row)?;
        index.prepare_cached("INSERT INTO terms (rowid, stems) VALUES (?, ?)")?.execute((id, terms))?;
    }
    Ok(())
}

/// Drops a source. Its vectors stay, since its next version may share passages with it.
pub(crate) fn remove(index: &Connection, name: &str) -> Result<()> {
    // A delete makes FTS5 write out the terms that it has gathered, so a new source is spared one.
    if !index.prepare_cached("SELECT 1 FROM sources WHERE name = ?")?.exists([name])? {
        return Ok(());
    }
    let of_source = "SELECT chunks.id FROM sources JOIN chunks ON source = sources.id WHERE name = ?";
    index.prepare_cached(&format!("DELETE FROM terms WHERE rowid IN ({of_source})"))?.execute([name])?;
    index.prepare_cached("DELETE FROM sources WHERE name = ?")?.execute([name])?;
    Ok(())
}

pub(crate) fn list(index: &Connection, workspace: &Path) -> Result<Vec<Source>> {
    let listing = "SELECT name, (SELECT count(*) FROM chunks WHERE source = sources.id),
                       (SELECT substr(text, 1, 80) FROM chunks WHERE source = sources.id AND context = '')
                   FROM sources";
    let mut sources = all(index, listing, [], |row| {
        let (name, chunks, note): (String, u32, _) = row.try_into()?;
        Ok(Source { source: shown(name.as_ref(), workspace), chunks: chunks as usize, note })
    })?;
    sources.sort_by(|one, other| one.source.cmp(&other.source));
    Ok(sources)
}

/// Every row of a query.
pub(crate) fn all<T>(
    index: &Connection,
    query: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(index.prepare_cached(query)?.query_map(parameters, read)?.collect::<rusqlite::Result<_>>()?)
}

/// A source's name as users see it.
pub(crate) fn shown(name: &Path, workspace: &Path) -> String {
    name.strip_prefix(workspace).unwrap_or(name).display().to_string()
}

/// The one spelling of a path, which need not exist any more.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        resolved.canonicalize().unwrap_or(resolved)
    })
}
