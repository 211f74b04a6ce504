//! The calls of a step that is under way, and those whose outcome stayed unknown.

use std::sync::Arc;

use crate::digest::{self, Digest};
use crate::repeats::Print;
use crate::{Call, CallOutput, Reach, Reply, ThreadId, Turn};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Progress {
    Pending,
    /// It waits for a person, for this reason.
    Asking(String),
    Approved,
    Denied(Option<String>),
    Started {
        reach: Reach,
        key: String,
        hold: Option<u64>,
    },
    /// This thread does its work.
    Delegated(ThreadId),
    Finished(CallOutput),
}

/// A reply that still lacks some results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct OpenStep {
    reply: Arc<Reply>,
    progress: Vec<Progress>,
}

impl OpenStep {
    pub fn new(reply: Arc<Reply>) -> Self {
        Self { progress: vec![Progress::Pending; reply.calls().count()], reply }
    }

    pub fn calls(&self) -> impl Iterator<Item = (&Call, &Progress)> {
        self.reply.calls().zip(&self.progress)
    }

    pub fn call_mut(&mut self, id: &str) -> Option<(&Call, &mut Progress)> {
        self.reply.calls().zip(&mut self.progress).find(|(call, _)| call.id == id)
    }

    /// The reading calls that were cut short run again. Returns the holds of all that were running.
    pub fn suspend(&mut self) -> Vec<u64> {
        let mut holds = Vec::new();
        for progress in &mut self.progress {
            if let Progress::Started { reach, hold, .. } = progress {
                holds.extend(hold.take());
                if *reach == Reach::Reads {
                    *progress = Progress::Pending;
                }
            }
        }
        holds
    }

    /// Once every call has its result: the step as a turn, and its print unless it polled.
    pub fn complete(&self) -> Option<(Turn, Option<Print>)> {
        let outputs = self.progress.iter().map(|progress| match progress {
            Progress::Finished(output) => Some(output),
            _ => None,
        });
        let outputs: Vec<&CallOutput> = outputs.collect::<Option<_>>()?;
        let print = outputs.iter().all(|output| !output.polling).then(|| Print {
            calls: digest::digest(self.reply.calls().map(digest::of_call)),
            // A cut result names its own call, so the name of its blob stands for its content.
            results: digest::digest(outputs.iter().map(|output| output.blob.as_deref().unwrap_or(&output.result.text))),
        });
        let results = outputs.iter().map(|output| output.result.clone()).collect();
        Some((Turn::Step { reply: self.reply.clone(), results }, print))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Doubt {
    tool: String,
    call: Digest,
    key: String,
    /// No call to the tool has started since.
    fresh: bool,
}

/// Calls that could reach outside, and may or may not have done so.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Doubts(Vec<Doubt>);

impl Doubts {
    pub fn add(&mut self, call: &Call, key: String) {
        self.0.push(Doubt { tool: call.name.clone(), call: digest::of_call(call), key, fresh: true });
    }

    /// Whether this call might repeat one of them.
    pub fn asks(&self, call: &Call) -> bool {
        self.0.iter().any(|doubt| doubt.fresh && doubt.tool == call.name) || self.key(call).is_some()
    }

    /// The key of an identical call, so that whoever receives both can tell that they are one.
    pub fn key(&self, call: &Call) -> Option<&str> {
        let identical = |doubt: &&Doubt| doubt.tool == call.name && doubt.call == digest::of_call(call);
        self.0.iter().find(identical).map(|doubt| doubt.key.as_str())
    }

    pub fn started(&mut self, call: &Call, key: &str) {
        self.0.retain(|doubt| doubt.key != key);
        self.0.iter_mut().filter(|doubt| doubt.tool == call.name).for_each(|doubt| doubt.fresh = false);
    }
}
