//! The ports to whoever watches a run.

use async_trait::async_trait;
use detent_core::machine::Decision;
use detent_core::{Call, Event, ThreadId};

/// Sees a run as it happens. It must not block.
pub trait Observer: Send + Sync {
    /// An event, once it is in the journal.
    fn event(&self, event: &Event);

    /// Whether to pass on [`text`](Self::text).
    fn wants_text(&self) -> bool {
        false
    }

    /// A piece of a reply as it arrives. It is not journaled, and its request may still fail.
    fn text(&self, _thread: ThreadId, _piece: &str) {}
}

/// Asks a person about a call.
#[async_trait]
pub trait Approver: Send + Sync {
    /// `None` if no one is there; the run then parks.
    async fn decide(&self, question: Question) -> Option<Decision>;
}

/// A call that waits for a person.
#[derive(Debug, Clone)]
pub struct Question {
    /// The call.
    pub call: Call,
    /// Why it asks.
    pub why: String,
    /// The command, the diff or the arguments.
    pub preview: String,
}

/// No one is there: events go unseen, and a call that asks parks its run.
pub struct Unattended;

impl Observer for Unattended {
    fn event(&self, _: &Event) {}
}

#[async_trait]
impl Approver for Unattended {
    async fn decide(&self, _: Question) -> Option<Decision> {
        None
    }
}
