//! Detent's journal on PostgreSQL: one database that any number of machines use at once.
//!
//! The right to write a run is a lease with a fencing number, which every append checks. Without the `driver`
//! feature the crate has only its settings, and says how to get the rest.

#[cfg(feature = "driver")]
mod driver;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use detent_ports::settings::Span;
use detent_ports::{Factory, Journal};
use schemars::JsonSchema;
use serde::Deserialize;

#[cfg(feature = "driver")]
use driver::open;

/// The journal in a PostgreSQL database that many machines share. It needs a build with the `fleet` feature.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Settings {
    /// The variable that holds the `postgres://` URL. Default: `DATABASE_URL`.
    url_env: String,
    /// The schema of the journal's tables. It is made if it is missing. Default: `detent`.
    schema: String,
    /// A PEM file of the authorities to trust for the server. Default: the system's.
    ca_file: Option<PathBuf>,
    /// The most connections of one process, besides the one that renews its leases. Default: `4`.
    connections: NonZeroU16,
    /// How long a run stays with a process that has fallen silent. At least `1s`. Default: `30s`.
    lease: Span,
    /// How long a server that is out of reach is waited for. Default: `2m`.
    outage: Span,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            url_env: "DATABASE_URL".into(),
            schema: "detent".into(),
            ca_file: None,
            connections: NonZeroU16::new(4).expect("it is not zero"),
            lease: Span::seconds(30),
            outage: Span::seconds(120),
        }
    }
}

/// The `postgres` kind of store. It connects on first use.
pub fn factory() -> Factory<Arc<dyn Journal>> {
    Factory::new("postgres", open)
}

#[cfg(not(feature = "driver"))]
fn open(_: Settings, _: &detent_ports::Host) -> Result<Arc<dyn Journal>, detent_ports::Error> {
    let hint = "build one that has it with `cargo install --locked --path crates/cli --features fleet`";
    Err(detent_ports::Error::new("this build of Detent has no PostgreSQL store").hint(hint))
}
