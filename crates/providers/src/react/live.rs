//! Passes on the final answer of a streamed reply as it arrives, and nothing else.

use std::sync::{Mutex, MutexGuard, PoisonError};

use detent_core::{Reply, Stop};
use detent_ports::TextSink;

use super::marker::{EMPHASIS, Kind, LONGEST_MARKER, Marker, is_fence};
use super::parse::THINKING;

pub(super) struct LiveAnswer {
    sink: TextSink,
    state: Mutex<State>,
}

enum State {
    /// Neither an action nor an answer has begun. It holds the start of the current line.
    Seeking(String),
    Answering,
    /// An action has begun, or only the whole reply can tell what this one is.
    Silent,
}

impl LiveAnswer {
    pub(super) fn new(sink: TextSink) -> Self {
        Self { sink, state: Mutex::new(State::Seeking(String::new())) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn feed(&self, text: &str) {
        let mut state = self.state();
        for piece in text.split_inclusive('\n') {
            match &mut *state {
                State::Seeking(line) => {
                    let next = (line.len() < LONGEST_MARKER).then(|| {
                        line.push_str(piece);
                        self.decide(line)
                    });
                    match next.flatten() {
                        Some(next) => *state = next,
                        None if piece.ends_with('\n') && !is_answer(line) => line.clear(),
                        None => {}
                    }
                }
                State::Answering => (self.sink)(piece),
                State::Silent => return,
            }
        }
    }

    /// What follows from the start of a line, if it settles anything.
    fn decide(&self, line: &str) -> Option<State> {
        if is_fence(line) || line.trim_start().starts_with(THINKING) {
            return Some(State::Silent);
        }
        let marker = Marker::starting(line)?;
        match marker.kind {
            Kind::Thought | Kind::Observation => None,
            // Emphasis may yet be closed, and the answer may start on the next line.
            Kind::Answer if marker.rest.trim_start_matches(EMPHASIS).trim().is_empty() => None,
            Kind::Answer if marker.open_emphasis.is_empty() => {
                (self.sink)(marker.rest.trim_start());
                Some(State::Answering)
            }
            Kind::Answer | Kind::Action => Some(State::Silent),
        }
    }

    /// Shows an answer that could not be told while it arrived.
    pub(super) fn finish(&self, reply: &Reply) {
        let answer = reply.text();
        if !matches!(*self.state(), State::Answering) && reply.stop != Stop::Unreadable && !answer.is_empty() {
            (self.sink)(&answer);
        }
    }
}

fn is_answer(line: &str) -> bool {
    Marker::starting(line).is_some_and(|marker| marker.kind == Kind::Answer)
}
