//! The `[fleet]` table.

use std::path::PathBuf;

use detent_ports::settings::Span;
use schemars::JsonSchema;
use serde::Deserialize;

/// The Temporal server that hands runs to workers.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The server's gRPC address; `https://` means TLS. Default: `http://localhost:7233`.
    pub address: String,
    /// The namespace. Default: `default`.
    pub namespace: String,
    /// The task queue. All that use it must share one journal. Default: `detent`.
    pub queue: String,
    /// The variable that holds the server's API key. Default: none.
    pub api_key_env: Option<String>,
    /// A PEM file of the authorities to trust for the server. Default: the system's.
    pub ca_file: Option<PathBuf>,
    /// How long a worker may be silent before its runs go to others. At least `1s`. Default: `30s`.
    pub heartbeat: Span,
    /// The first wait of a run that parked on a quota or an outage; it doubles five times. At least `1s`. Default: `30s`.
    pub retry: Span,
    /// How long a run may wait, with no step made, before it is left parked. Default: `25h`.
    pub give_up: Span,
    /// How long a worker's runs may go on after a signal, before they are handed to others. Default: `25s`.
    pub drain: Span,
    /// How long a server that is out of reach is waited for. A worker that has started waits on. Default: `2m`.
    pub outage: Span,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            address: "http://localhost:7233".into(),
            namespace: "default".into(),
            queue: "detent".into(),
            api_key_env: None,
            ca_file: None,
            heartbeat: Span::seconds(30),
            retry: Span::seconds(30),
            give_up: Span::seconds(25 * 3600),
            drain: Span::seconds(25),
            outage: Span::seconds(120),
        }
    }
}
