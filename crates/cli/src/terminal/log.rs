//! Diagnostics on stderr, and how much else is said there.

use std::sync::atomic::{AtomicBool, Ordering};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

/// It belongs to the process, as stderr does.
static QUIET: AtomicBool = AtomicBool::new(false);

/// Only Detent's own events are shown: those of its libraries could hold a request's headers.
pub(crate) fn init(verbosity: u8, quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
    let level =
        [if quiet { Level::ERROR } else { Level::WARN }, Level::DEBUG, Level::TRACE][usize::from(verbosity.min(2))];
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(false);
    let lines = match verbosity {
        0 => lines.without_time().boxed(),
        _ => lines.with_span_events(FmtSpan::CLOSE).boxed(),
    };
    // A team's own binary may have set a subscriber already, and then keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target("detent", level)).try_init();
}

/// Whether the user wants no progress and no notes: only results, errors and why a run ended.
pub(crate) fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}
