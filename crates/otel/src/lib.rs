//! Runs as OpenTelemetry traces with the GenAI conventions, sent over OTLP when the `OTEL_*` variables ask for it.
//!
//! Spans are made from a run's events by an [`Observer`], so the loop knows nothing of them.

mod content;
mod delivery;
mod spans;
#[cfg(test)]
mod tests;
mod wishes;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use detent_core::{Event, State, ThreadId};
use detent_ports::Observer;

use crate::delivery::Pipeline;
use crate::spans::Spans;
use crate::wishes::Wishes;

/// The traces of one process. Nothing is set up until a run is watched, and a fault is only ever a warning.
pub struct Traces {
    wishes: Option<Wishes>,
    pipeline: OnceLock<Option<Pipeline>>,
}

impl Traces {
    /// Reads whether traces are wanted. The OpenTelemetry SDK takes its own settings from the process's environment.
    pub fn new(env: &BTreeMap<String, String>) -> Self {
        Self { wishes: Wishes::read(env), pipeline: OnceLock::new() }
    }

    /// An observer that traces the run with this state and nonce, and passes everything on to `next`.
    /// If no traces are wanted, it is `next` itself.
    pub fn watch(&self, state: &State, nonce: &str, next: Arc<dyn Observer>) -> Arc<dyn Observer> {
        let Some(wishes) = &self.wishes else { return next };
        let start = || Pipeline::start(wishes).inspect_err(|error| tracing::warn!("no traces are sent: {error}")).ok();
        let Some(pipeline) = self.pipeline.get_or_init(start) else { return next };
        Arc::new(Watcher { spans: Mutex::new(Spans::new(pipeline.source(), wishes, state, nonce)), next })
    }

    /// Sends the spans that are left, within two seconds, and warns of any that never arrived.
    pub fn finish(&self) {
        if let Some(Err(error)) = self.pipeline.get().and_then(Option::as_ref).map(Pipeline::finish) {
            tracing::warn!("{error}");
        }
    }
}

struct Watcher {
    spans: Mutex<Spans>,
    next: Arc<dyn Observer>,
}

impl Observer for Watcher {
    fn event(&self, event: &Event) {
        self.spans.lock().unwrap_or_else(PoisonError::into_inner).take(event);
        self.next.event(event);
    }

    fn wants_text(&self) -> bool {
        self.next.wants_text()
    }

    fn text(&self, thread: ThreadId, piece: &str) {
        self.next.text(thread, piece);
    }
}
