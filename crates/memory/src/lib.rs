//! Detent's long-term memory on SQLite: files and notes, searched by keywords and, if a model is named, by meaning.

mod chunks;
mod embedder;
mod files;
mod index;
mod meaning;
mod memory;
mod search;
mod sources;
mod terms;
#[cfg(test)]
mod tests;
mod tools;
mod vectors;

use std::sync::Arc;

use detent_ports::{Error, Host, Memory, Screen};
pub use embedder::{Accounts, Embedder};
use schemars::JsonSchema;
use serde::Deserialize;
pub use tools::tools;

/// Long-term memory.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// An embedding model as `PROVIDER/MODEL`, which adds search by meaning. Default: keywords alone.
    pub embeddings: Option<String>,
    /// The name of a memory that every workspace with this name shares: up to 64 letters, digits, `-` and `_`.
    /// Default: the workspace's own.
    pub shared: Option<String>,
}

/// The memory that the settings choose. No file is opened before its first use, and only writing creates one.
/// `embedder` is the model that [`Settings::embeddings`] names, which the caller looks up.
pub fn open(
    settings: &Settings,
    host: &Host,
    embedder: Option<Embedder>,
    screen: Arc<dyn Screen>,
) -> Result<Arc<dyn Memory>, Error> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
    if settings.shared.as_ref().is_some_and(|name| !(1..=64).contains(&name.len()) || !name.chars().all(is_plain)) {
        return Err(Error::new("a shared memory cannot have this name").hint("use 1 to 64 of a-z, 0-9, `-` and `_`"));
    }
    let (data, workspace) = (host.data.clone(), host.workspace.clone());
    let place = Arc::new(memory::Place { data, workspace, shared: settings.shared.clone(), screen });
    Ok(Arc::new(memory::Sqlite { place, embedder }))
}

/// 64 bits of a hash, as SQLite keeps integers.
fn digest(bytes: &[u8]) -> i64 {
    blake3::hash(bytes).as_bytes()[..8].iter().fold(0, |hash, &byte| hash << 8 | i64::from(byte))
}

/// Property tests run the same cases every time, and write no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
