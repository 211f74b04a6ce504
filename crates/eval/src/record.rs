//! What a run did, read from its events, and whose doing its end was.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use detent_core::{Event, Fact, Reason, Status, Summary, Timestamp};

use crate::Outcome;

/// A fold over one run's events.
#[derive(Debug, Default)]
pub struct Record {
    /// The tool of each call that has yet to run.
    called: HashMap<String, String>,
    ran: HashSet<String>,
    time: Duration,
    latest: Timestamp,
    /// A request has failed since the latest reply.
    provider_is_failing: bool,
}

/// What a run's state means for its trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Its answer can be checked.
    Answered,
    /// The model did not get to an answer.
    Unsolved,
    /// The provider was down or out of quota. The run can go on.
    Outage,
    /// Its time went on a provider that was failing. It has to start over.
    Stalled,
    /// The provider refused the request, or the journal failed. The run can go on once that is mended.
    Broken,
    /// Something outside cut it short. The run can go on.
    Unfinished,
}

impl Standing {
    /// Whether resuming the run may get it further.
    pub fn can_go_on(self) -> bool {
        matches!(self, Self::Outage | Self::Broken | Self::Unfinished)
    }

    /// The outcome of its trial, if an answer meets every expectation.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Answered => Outcome::Passed,
            Self::Unsolved => Outcome::Failed,
            Self::Outage | Self::Stalled => Outcome::Outage,
            Self::Broken => Outcome::Error,
            Self::Unfinished => Outcome::Unfinished,
        }
    }
}

impl Record {
    /// Takes in the next event.
    pub fn note(&mut self, event: &Event) {
        if !matches!(event.fact, Fact::RunStarted { .. } | Fact::RunResumed { .. }) {
            self.time += event.at.since(self.latest);
        }
        self.latest = event.at;
        match &event.fact {
            Fact::RequestFailed { .. } => self.provider_is_failing = true,
            Fact::ReplyReceived { reply, .. } => {
                self.provider_is_failing = false;
                self.called.extend(reply.calls().map(|call| (call.id.clone(), call.name.clone())));
            }
            Fact::CallStarted { call, .. } => self.ran.extend(self.called.remove(call)),
            // A sub-agent has no start of this kind, and a call that was refused has only an error.
            Fact::CallFinished { call, output } => {
                self.ran.extend(self.called.remove(call).filter(|_| !output.result.is_error));
            }
            _ => {}
        }
    }

    /// Whether a call of this tool ran.
    pub fn ran(&self, tool: &str) -> bool {
        self.ran.contains(tool)
    }

    /// Whether its workspace may differ from a fresh copy.
    pub fn ran_any(&self) -> bool {
        !self.ran.is_empty()
    }

    /// The time that it spent running.
    pub fn time(&self) -> Duration {
        self.time
    }

    /// `met_total_cap` says that the cost limit which stopped it was not its own.
    pub fn standing(&self, summary: &Summary, met_total_cap: bool) -> Standing {
        match (summary.status, summary.reason) {
            (Status::Answered, _) => Standing::Answered,
            (Status::Running | Status::Crashed | Status::Interrupted, _) => Standing::Unfinished,
            _ if met_total_cap => Standing::Unfinished,
            (_, Some(Reason::Quota | Reason::Unavailable)) => Standing::Outage,
            (_, Some(Reason::MaxTime)) if self.provider_is_failing => Standing::Stalled,
            (_, Some(Reason::Provider | Reason::Store)) => Standing::Broken,
            // An agent that needs a person has not solved its task alone.
            (Status::Failed | Status::Stopped | Status::Parked, _) => Standing::Unsolved,
        }
    }
}
