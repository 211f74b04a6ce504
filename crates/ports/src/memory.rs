//! The port to long-term memory: files and notes that later runs can search.

use std::path::PathBuf;

use async_trait::async_trait;
use detent_core::{Bill, Micros, Spend};
use serde::Serialize;

use crate::Error;

/// A body of text that outlasts runs. Secrets are masked before anything is stored or sent.
///
/// A memory may pay a model to embed text. When that model fails, the work is done by keywords alone and
/// [`Billed::warning`] says so: an error means that the memory itself could not be used.
#[async_trait]
pub trait Memory: Send + Sync {
    /// Brings the memory in line with these files and folders, spending at most `max_cost`. Relative paths start
    /// at the workspace. A path that neither exists nor was added before is an error, and nothing is changed.
    async fn add(&self, paths: &[PathBuf], max_cost: Micros) -> Result<Billed<Indexed>, Error>;

    /// Keeps a note and returns its source. The same text is kept once. `key` is the `Idempotency-Key`.
    async fn remember(&self, text: &str, key: &str) -> Result<Billed<String>, Error>;

    /// Up to `limit` hits, the best first. A query is plain words, any of which may match.
    async fn search(&self, query: &str, limit: usize, key: &str) -> Result<Billed<Vec<Hit>>, Error>;

    /// Every file and note, ordered by name.
    async fn sources(&self) -> Result<Vec<Source>, Error>;

    /// Drops a note, a file or all files in a folder, and says how many sources that was.
    async fn forget(&self, source: &str) -> Result<usize, Error>;

    /// The most that remembering or searching for this text may pay; `None` if the memory asks no model.
    fn spend(&self, text: &str) -> Option<Spend>;
}

/// What a memory returns from work that may have asked a model.
#[derive(Debug, Clone, PartialEq)]
pub struct Billed<T> {
    /// The result.
    pub value: T,
    /// What was paid; `None` only if the memory asks no model.
    pub bill: Option<Bill>,
    /// Why some or all of it was done by keywords alone.
    pub warning: Option<String>,
}

/// What adding files did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Indexed {
    /// Files that were new or had changed.
    pub indexed: usize,
    /// Files that were as before.
    pub unchanged: usize,
    /// Files that were dropped, because they are gone, ignored or now skipped.
    pub removed: usize,
    /// Chunks that were given a vector.
    pub embedded: usize,
    /// Files that could not be indexed.
    pub skipped: Vec<Skipped>,
}

/// A file that was left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// Its name.
    pub source: String,
    /// Why.
    pub reason: String,
}

/// A passage that matches a query.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hit {
    /// A file's path, relative to the workspace if it lies inside, or a note's name.
    pub source: String,
    /// The passage's first and last line, from 1; null for a note.
    pub lines: Option<(u32, u32)>,
    /// The passage.
    pub text: String,
    /// Above 0 and at most 1. It orders the hits of one query, and says nothing across queries.
    pub score: f64,
}

impl Hit {
    /// Its source and lines, such as `docs/refunds.md:3-9`.
    pub fn place(&self) -> String {
        self.lines.map_or_else(|| self.source.clone(), |(first, last)| format!("{}:{first}-{last}", self.source))
    }
}

/// A file or note in the memory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Source {
    /// Its name, as in a hit.
    pub source: String,
    /// The passages that it was split into.
    pub chunks: usize,
    /// How a note begins; null for a file.
    pub note: Option<String>,
}
