//! Setting money aside before an effect, within the run's limit and the caps that it shares with other runs.

use std::time::Duration;

use super::{Action, Job, Machine};
use crate::state::Progress;
use crate::{Cap, Ending, Event, Fact, Hold, Micros, Origin, Reason, Shortfall, ThreadId, Timestamp};

/// How soon money that other runs hold is asked for again: at first, and at the longest.
const POLL_MS: (u64, u64) = (20, 640);

/// An effect that waits for the journal to set its money aside.
#[derive(Debug)]
pub(super) struct Claim {
    event: Event,
    amount: Micros,
    job: Job,
    action: Action,
}

/// What the journal last said of a shared cap that refused a claim.
#[derive(Debug, Clone, Copy)]
pub(super) struct Squeeze {
    shortfall: Shortfall,
    pub until: Timestamp,
    wait_ms: u64,
}

impl Machine {
    /// Ends each hold that no effect in flight and no free replay needs.
    pub(super) fn close_idle_holds(&mut self) {
        let is_needed = |id: u64| {
            self.state.open_threads().any(|(_, thread)| {
                let by_request = thread.attempts.sent.as_ref().is_some_and(|sent| {
                    let model = self.state.settings.model(&sent.request.model);
                    sent.request.hold == id && (sent.in_flight || sent.replays(model, self.now))
                });
                let mut calls = thread.step.iter().flat_map(|step| step.calls());
                by_request || calls.any(|(_, call)| matches!(call, Progress::Started { hold, .. } if *hold == Some(id)))
            })
        };
        let idle: Vec<u64> = self.state.budget.holds.keys().copied().filter(|&id| !is_needed(id)).collect();
        idle.into_iter().for_each(|hold| self.close_hold(hold));
    }

    pub(super) fn close_hold(&mut self, hold: u64) {
        if let Some(held) = self.state.budget.holds.get(&hold) {
            self.emit(ThreadId::ROOT, Fact::HoldClosed { hold, kept: held.maybe_billed });
        }
    }

    /// The money that a new hold may take, and how the run ends if that is not enough.
    pub(super) fn room(&self) -> (Micros, impl Fn(Option<Micros>) -> Ending + use<>) {
        let settings = &self.state.settings;
        let own = self.state.budget.room(settings.limits.max_cost);
        let shortfall = self.squeeze.map(|squeeze| squeeze.shortfall).filter(|shortfall| shortfall.room < own);
        let (room, reason, name, limit) = match shortfall {
            Some(Shortfall { cap: Cap::Daily, room }) => (room, Reason::Quota, "daily cap", settings.daily_cost),
            Some(Shortfall { cap: Cap::Pool, room }) => {
                (room, Reason::MaxCost, "shared cap", settings.pool.as_ref().map(|pool| pool.limit))
            }
            None => (own, Reason::MaxCost, "limit", Some(settings.limits.max_cost)),
        };
        let ending = move |needed: Option<Micros>| {
            let needed = needed.map(|needed| format!(", and the next request may cost {needed}")).unwrap_or_default();
            let detail = format!("{room} is left of the {name} of {}{needed}", limit.unwrap_or_default());
            Ending { cap: shortfall.map(|shortfall| shortfall.cap), ..Ending::because(reason, detail) }
        };
        (room, ending)
    }

    /// Starts an effect once the journal has set its money aside, together with the event that announces it.
    pub(super) fn claim(
        &mut self,
        thread: ThreadId,
        fact: Fact,
        spend: (Origin, Option<Micros>),
        job: Job,
        action: Action,
    ) {
        let (event, settings) = (self.event(thread, fact), &self.state.settings);
        let (model, amount) = (spend.0, spend.1.unwrap_or_default());
        let (daily_cost, pool) = (settings.daily_cost, settings.pool.clone());
        let hold = Hold { id: event.seq, day: self.now.day(), model, amount, daily_cost, pool };
        self.output.claim = Some((event.clone(), hold));
        self.claim = Some(Claim { event, amount, job, action });
    }

    pub(super) fn claimed(&mut self, refusal: Option<Shortfall>) {
        let Claim { event, amount, job, action } = self.claim.take().expect("the driver answered a claim twice");
        let before = self.squeeze.take();
        let Some(shortfall) = refusal else {
            self.record(&event);
            return self.effect(event.thread, job, action);
        };
        // With too little room, the thread plans again at once. Otherwise it waits for other runs' replies.
        let wait_ms = match amount <= shortfall.room && shortfall.room > Micros(0) {
            true => before.map_or(0, |before| before.wait_ms * 2).clamp(POLL_MS.0, POLL_MS.1),
            false => 0,
        };
        self.squeeze = Some(Squeeze { shortfall, until: self.now + Duration::from_millis(wait_ms), wait_ms });
    }
}
