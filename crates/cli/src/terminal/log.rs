//! Diagnostics on stderr, and how much else is said there.

use std::sync::atomic::{AtomicBool, Ordering};

use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{DefaultFields, FmtSpan, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use super::clean;

/// It belongs to the process, as stderr does.
static QUIET: AtomicBool = AtomicBool::new(false);

/// Only Detent's own events are shown: those of its libraries could hold a request's headers.
pub(crate) fn init(verbosity: u8, quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
    let level =
        [if quiet { Level::ERROR } else { Level::WARN }, Level::DEBUG, Level::TRACE][usize::from(verbosity.min(2))];
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).with_ansi(false);
    let lines = match verbosity {
        0 => lines.event_format(AsNote).boxed(),
        _ => lines.with_span_events(FmtSpan::CLOSE).boxed(),
    };
    // A team's own binary may have set a subscriber already, and then keeps it.
    let _ = tracing_subscriber::registry().with(lines).with(Targets::new().with_target("detent", level)).try_init();
}

/// A warning in the form of the command's own: `warning: ...`.
struct AsNote;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, DefaultFields> for AsNote {
    fn format_event(&self, context: &FmtContext<S, DefaultFields>, mut out: Writer, event: &Event) -> std::fmt::Result {
        let label = if *event.metadata().level() == Level::ERROR { "error" } else { "warning" };
        let mut words = String::new();
        context.format_fields(Writer::new(&mut words), event)?;
        writeln!(out, "{label}: {}", clean::text(&words))
    }
}

/// Whether the user wants no progress and no notes: only results, errors and why a run ended.
pub(crate) fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}
