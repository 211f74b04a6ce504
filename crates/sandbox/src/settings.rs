//! The `[sandbox]` table.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What commands and file tools may reach.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Whether commands may use the network. Without it they still share a private loopback on the full tier, so
    /// test servers work. Default: `false`.
    pub network: bool,
    /// Variables that commands get beyond the allow-list. A `*` stands for any run of characters. Default: none.
    pub env: Vec<String>,
    /// Folders that may be written beyond the workspace and the run's `TMPDIR`. `~` is the home folder. Undo does
    /// not cover them. Default: none.
    pub write: Vec<PathBuf>,
    /// Credential stores that may be read after all, such as `~/.npmrc`. Default: none.
    pub read: Vec<PathBuf>,
    /// Says that this container is the sandbox: commands run unconfined and unasked. Default: `false`.
    pub external: bool,
    /// The highest tier to try, for tests and diagnosis. Default: `full`.
    pub tier: Ceiling,
}

/// The highest tier to try.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ceiling {
    /// The best that the system has.
    #[default]
    Full,
    /// No namespaces.
    Basic,
    /// No sandbox, so each command asks.
    None,
}
