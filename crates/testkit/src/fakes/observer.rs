//! A stand-in for whoever watches a run.

use std::sync::Mutex;

use detent_core::Event;
use detent_ports::Observer;

/// An [`Observer`] that keeps the events that it sees.
#[derive(Default)]
pub struct RecordingObserver {
    events: Mutex<Vec<Event>>,
}

impl RecordingObserver {
    /// The events so far.
    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }
}

impl Observer for RecordingObserver {
    fn event(&self, event: &Event) {
        self.events.lock().unwrap().push(event.clone());
    }

    fn wants_text(&self) -> bool {
        true
    }
}
