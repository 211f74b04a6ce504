//! Diagnostics on stderr.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Only Detent's own events are shown: those of its libraries could hold a request's headers.
pub(crate) fn init(verbosity: u8) {
    let level = [Level::WARN, Level::DEBUG, Level::TRACE][usize::from(verbosity.min(2))];
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    // A team's own binary may have set a subscriber already, and then keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target("detent", level)).try_init();
}
