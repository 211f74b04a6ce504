//! Which model takes a step, and when, given how the step has failed so far.

use std::time::Duration;

use crate::digest::digest;
use crate::{Ending, Fault, FaultKind, ModelProfile, Origin, Reason, RetryPolicy, Timestamp};

const FIRST_WAIT_MS: u64 = 500;
const LONGEST_WAIT_MS: u64 = 8_000;
/// How long a gateway may go on working at a request whose connection was lost.
const PATIENCE_WITH_409: Duration = Duration::from_secs(600);

/// A failed attempt at the current step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Failure {
    pub model: Origin,
    pub fault: Fault,
    pub at: Timestamp,
    /// When the same key was first sent, if a reply to it has been lost.
    pub lost_since: Option<Timestamp>,
}

impl Failure {
    /// Some failures say nothing against the model, and have bounds of their own.
    fn uses_an_attempt(&self, patient: bool) -> bool {
        match self.fault.kind {
            FaultKind::Overflow | FaultKind::StaleReasoning => false,
            // The lost reply is still being made. To move on now would be to pay for the step twice.
            FaultKind::InProgress if patient => {
                self.lost_since.is_none_or(|since| self.at.since(since) > PATIENCE_WITH_409)
            }
            _ => true,
        }
    }
}

/// The model to ask and the earliest moment to do so, or why none is left. `seed` spreads the waits of different runs.
pub(crate) fn next<'a>(
    chain: &[&'a ModelProfile],
    failures: &[Failure],
    policy: RetryPolicy,
    seed: &str,
) -> Result<(&'a ModelProfile, Timestamp), Ending> {
    let end = |reason, failure: &Failure| Ending::because(reason, format!("{}: {}", failure.model, failure.fault));
    if let Some(fatal) = failures.last().filter(|failure| failure.fault.kind == FaultKind::Fatal) {
        return Err(end(Reason::Provider, fatal));
    }
    let has_quota = |model: &&&ModelProfile| {
        !failures.iter().any(|f| f.fault.kind == FaultKind::Quota && f.model.provider == model.origin.provider)
    };
    let mut candidates = chain.iter().filter(has_quota).peekable();
    while let Some(&model) = candidates.next() {
        let own: Vec<&Failure> = failures.iter().filter(|failure| failure.model == model.origin).collect();
        let Some(last) = own.last() else { return Ok((model, Timestamp(0))) };
        // The user's timeout says how long a model is worth waiting for, where another could take over.
        let patient = candidates.peek().is_none() || own.iter().all(|failure| failure.fault.kind != FaultKind::Timeout);
        let attempts = own.iter().filter(|failure| failure.uses_an_attempt(patient)).count();
        let hand_over = last.fault.kind == FaultKind::Unavailable && candidates.peek().is_some();
        let asked_wait = last.fault.retry_after_ms.unwrap_or(0);
        if hand_over || attempts >= policy.attempts as usize || asked_wait > policy.max_wait_ms {
            continue;
        }
        let wait = match last.fault.kind {
            FaultKind::Overflow | FaultKind::StaleReasoning => 0,
            _ => asked_wait.max(backoff(own.len(), seed).min(policy.max_wait_ms.max(1))),
        };
        return Ok((model, last.at + Duration::from_millis(wait)));
    }
    Err(match failures.last() {
        Some(last) if last.fault.kind == FaultKind::Quota => end(Reason::Quota, last),
        Some(last) => end(Reason::Unavailable, last),
        None => Ending::because(Reason::Unavailable, "no model is configured"),
    })
}

/// Doubles with each failure, less up to a quarter.
fn backoff(failures: usize, seed: &str) -> u64 {
    let wait = (FIRST_WAIT_MS << (failures - 1).min(8)).min(LONGEST_WAIT_MS);
    let [chance, ..] = digest([seed.as_bytes(), &failures.to_le_bytes()]);
    wait - wait * u64::from(chance) / 1024
}

#[cfg(test)]
mod tests {
    use FaultKind::{Fatal, InProgress, Quota, Transient, Unavailable};

    use super::*;
    use crate::tests::profile;

    const CHAIN: [&str; 3] = ["a/main", "a/spare", "b/other"];

    fn failure(model: &str, kind: FaultKind) -> Failure {
        Failure { model: profile(model).origin, fault: Fault::new(kind, "no"), at: Timestamp(1000), lost_since: None }
    }

    fn decide(chain: &[&str], failures: &[Failure]) -> Result<(String, u64), Reason> {
        let chain: Vec<_> = chain.iter().map(|name| profile(name)).collect();
        let policy = RetryPolicy { attempts: 3, max_wait_ms: 60_000 };
        next(&chain.iter().collect::<Vec<_>>(), failures, policy, "seed")
            .map(|(model, at)| (model.origin.to_string(), at.0.saturating_sub(1000)))
            .map_err(|ending| ending.reason.unwrap())
    }

    #[test]
    fn a_transient_fault_backs_off_and_then_moves_on() {
        let after = |count| decide(&CHAIN, &vec![failure("a/main", Transient); count]).unwrap();
        assert!(matches!(after(1), (model, 375..=500) if model == "a/main"));
        assert!(matches!(after(2), (model, 750..=1000) if model == "a/main"));
        assert_eq!(after(3), ("a/spare".into(), 0));
    }

    #[test]
    fn retry_after_is_waited_for_unless_it_is_long() {
        let asking = |wait| {
            let mut limited = failure("a/main", Transient);
            limited.fault.retry_after_ms = Some(wait);
            decide(&["a/main"], &[limited])
        };
        assert_eq!(asking(60_000), Ok(("a/main".into(), 60_000)));
        assert_eq!(asking(60_001), Err(Reason::Unavailable));
    }

    #[test]
    fn an_unavailable_model_is_tried_again_only_when_it_is_the_last() {
        let failures = [failure("a/main", Unavailable)];
        assert_eq!(decide(&CHAIN, &failures), Ok(("a/spare".into(), 0)));
        assert_eq!(decide(&["a/main"], &failures).unwrap().0, "a/main");
    }

    #[test]
    fn a_quota_rules_out_its_whole_provider() {
        let failures = [failure("a/main", Quota)];
        assert_eq!(decide(&CHAIN, &failures), Ok(("b/other".into(), 0)));
        assert_eq!(decide(&CHAIN[..2], &failures), Err(Reason::Quota));
    }

    #[test]
    fn a_fatal_fault_tries_no_other_model() {
        assert_eq!(decide(&CHAIN, &[failure("a/main", Fatal)]), Err(Reason::Provider));
    }

    #[test]
    fn a_lost_reply_that_is_still_being_made_is_waited_for_but_not_for_ever() {
        let busy = |at| Failure { at: Timestamp(at), lost_since: Some(Timestamp(0)), ..failure("a/main", InProgress) };
        assert_eq!(decide(&CHAIN, &vec![busy(1000); 20]).unwrap().0, "a/main");
        assert_eq!(decide(&CHAIN, &vec![busy(700_000); 3]).unwrap().0, "a/spare");
        assert_eq!(decide(&CHAIN, &vec![failure("a/main", InProgress); 3]).unwrap().0, "a/spare");
    }
}
