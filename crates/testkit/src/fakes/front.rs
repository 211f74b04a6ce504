//! Stand-ins for whoever watches a run.

use std::collections::VecDeque;
use std::sync::Mutex;

use async_trait::async_trait;
use detent_core::{Event, ThreadId};
use detent_ports::{Approver, Decision, Observer, Question};

/// An [`Observer`] that keeps all that it sees.
#[derive(Default)]
pub struct RecordingObserver {
    events: Mutex<Vec<Event>>,
    text: Mutex<String>,
}

impl RecordingObserver {
    /// The events so far.
    pub fn events(&self) -> Vec<Event> {
        self.events.lock().unwrap().clone()
    }

    /// The pieces of text so far, joined.
    pub fn streamed(&self) -> String {
        self.text.lock().unwrap().clone()
    }
}

impl Observer for RecordingObserver {
    fn event(&self, event: &Event) {
        self.events.lock().unwrap().push(event.clone());
    }

    fn wants_text(&self) -> bool {
        true
    }

    fn text(&self, _thread: ThreadId, piece: &str) {
        self.text.lock().unwrap().push_str(piece);
    }
}

/// An [`Approver`] that gives its decisions in order. Once they are used up, no one is there.
#[derive(Default)]
pub struct ScriptedApprover {
    decisions: Mutex<VecDeque<Decision>>,
    questions: Mutex<Vec<Question>>,
}

impl ScriptedApprover {
    /// Will decide like this.
    pub fn new(decisions: impl IntoIterator<Item = Decision>) -> Self {
        Self { decisions: Mutex::new(decisions.into_iter().collect()), questions: Mutex::default() }
    }

    /// What it was asked.
    pub fn questions(&self) -> Vec<Question> {
        self.questions.lock().unwrap().clone()
    }
}

#[async_trait]
impl Approver for ScriptedApprover {
    async fn decide(&self, question: Question) -> Option<Decision> {
        self.questions.lock().unwrap().push(question);
        self.decisions.lock().unwrap().pop_front()
    }
}
