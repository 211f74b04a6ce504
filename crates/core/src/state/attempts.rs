//! A thread's requests toward its next reply.

use std::time::Duration;

use crate::retry::Failure;
use crate::{Fault, FaultKind, ModelProfile, Origin, Request, Timestamp};

/// An hour short of the 24 that a gateway keeps a reply for, to allow for slow requests and for clocks.
const REPLAY_WINDOW: Duration = Duration::from_secs(23 * 3600);
/// How long a model that timed out stays behind its fallbacks.
const COOLING: Duration = Duration::from_secs(300);

/// A request that is in flight, or whose outcome is unknown.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Sent {
    pub request: Request,
    pub in_flight: bool,
    /// When its key was first sent.
    first_at: Timestamp,
    /// A reply to its key was lost.
    lost: bool,
    /// An attempt with this key may have reached the provider.
    doubted: bool,
    /// A reply to the latest attempt broke off. Gateways store only whole replies, so the next may be billed too.
    broken: bool,
}

impl Sent {
    /// Whether sending it again is free.
    pub fn replays(&self, model: Option<&ModelProfile>, now: Timestamp) -> bool {
        model.is_some_and(|model| model.idempotent) && !self.broken && now.since(self.first_at) < REPLAY_WINDOW
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Attempts {
    pub sent: Option<Sent>,
    /// Since the last reply or resume.
    pub failures: Vec<Failure>,
    /// The model that was last asked when the run resumed, if its outcome was unknown.
    resumed_with: Option<Origin>,
    /// Models that timed out, with the moment of the reply that another model gave instead.
    cooling: Vec<(Origin, Timestamp)>,
}

impl Attempts {
    /// The order in which this step tries the models.
    pub fn order<'a>(&self, mut chain: Vec<&'a ModelProfile>) -> Vec<&'a ModelProfile> {
        chain.sort_by_key(|model| {
            let cooling = self.cooling.iter().any(|(origin, _)| *origin == model.origin);
            (self.resumed_with.as_ref() != Some(&model.origin), cooling)
        });
        chain
    }

    pub fn count(&self, kind: FaultKind) -> usize {
        self.failures.iter().filter(|failure| failure.fault.kind == kind).count()
    }

    pub fn started(&mut self, request: &Request, at: Timestamp) {
        let earlier = self.sent.take().filter(|sent| sent.request.key == request.key);
        let (first_at, lost, doubted) = earlier.map_or((at, false, false), |sent| (sent.first_at, sent.lost, true));
        self.sent = Some(Sent { request: request.clone(), in_flight: true, first_at, lost, doubted, broken: false });
    }

    /// Returns the request that failed, and whether this attempt may have been billed.
    pub fn failed(&mut self, fault: &Fault, at: Timestamp) -> Option<(Request, bool)> {
        let mut sent = self.sent.take()?;
        let request = sent.request.clone();
        let lost_since = sent.lost.then_some(sent.first_at);
        self.failures.push(Failure { model: request.model.clone(), fault: fault.clone(), at, lost_since });
        // A 409 for a key that went before is about that attempt, which is accounted for.
        let repeated = fault.kind == FaultKind::InProgress && sent.doubted;
        let maybe_billed = fault.began || (fault.kind.outcome_unknown() && !repeated);
        // An attempt that reached no one leaves the one before it as unknown as it was.
        if fault.kind.outcome_unknown() || (fault.kind == FaultKind::Unreached && sent.doubted) {
            sent.lost |= matches!(fault.kind, FaultKind::Lost | FaultKind::Timeout);
            self.sent = Some(Sent { in_flight: false, broken: fault.began, ..sent });
        }
        Some((request, maybe_billed))
    }

    /// Returns the request that was answered.
    pub fn replied(&mut self, at: Timestamp) -> Option<Request> {
        let request = self.sent.take()?.request;
        let timed_out = self.failures.drain(..).filter(|failure| failure.fault.kind == FaultKind::Timeout);
        self.cooling.extend(timed_out.map(|failure| (failure.model, at)));
        self.cooling.retain(|(model, since)| *model != request.model && at.since(*since) < COOLING);
        self.resumed_with = None;
        Some(request)
    }

    /// The user has chosen another model, which goes first even if that gives up a replay.
    pub fn switch_model(&mut self) {
        self.resumed_with = None;
    }

    /// The process is gone. Returns the hold of a request that was in flight.
    pub fn suspend(&mut self) -> Option<u64> {
        self.failures.clear();
        self.cooling.clear();
        self.resumed_with = self.sent.as_ref().map(|sent| sent.request.model.clone());
        let sent = self.sent.as_mut().filter(|sent| sent.in_flight)?;
        (sent.in_flight, sent.lost) = (false, true);
        Some(sent.request.hold)
    }
}
