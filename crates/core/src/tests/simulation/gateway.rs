//! A provider at its worst: it loses replies, breaks them off, refuses, and bills all that a request allows.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use fastrand::Rng;

use super::scenario;
use crate::machine::{Outcome, Prompt};
use crate::{Fault, FaultKind, Micros, ModelProfile, Part, Reported, State, ThreadId, Timestamp, Turn, Usage};

const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

/// A request as it is on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Body {
    pub hash: u64,
    pub bytes: u64,
    pub tokens: u64,
}

impl Body {
    pub fn of(state: &State, thread: ThreadId, prompt: &Prompt) -> Self {
        let (mut hasher, mut bytes, mut tokens) = (DefaultHasher::new(), 0, 0);
        let mut add = |text: &str| {
            (&text[..text.floor_char_boundary(40)], text.len()).hash(&mut hasher);
            let size = text.len() as u64 + 20;
            // From a token a byte to a token in four, and always the same for the same text.
            (bytes, tokens) = (bytes + size, tokens + size / (1 + size % 4));
        };
        add(&prompt.model.model);
        let aside = Vec::from_iter(prompt.aside.clone().map(Turn::User));
        let (_, view) = state.conversation(thread).unwrap();
        for turn in if aside.is_empty() { view.turns() } else { &aside } {
            match turn {
                Turn::User(text) | Turn::Notice(text) => add(text),
                Turn::Step { reply, results } => {
                    assert_eq!(reply.calls().count(), results.len(), "a call was sent without its result");
                    results.iter().for_each(|result| add(&result.text));
                    for part in &reply.parts {
                        match part {
                            Part::Text { text, .. } | Part::Reasoning { json: text } => add(text),
                            Part::Call(call) => add(&call.id),
                            Part::Thought { .. } | Part::Opaque { .. } => {}
                        }
                    }
                }
            }
        }
        Self { hash: hasher.finish(), bytes, tokens }
    }
}

#[derive(Clone)]
pub struct Gateway {
    /// Its real window, which may be smaller than the configured one.
    pub window: u64,
    /// Its model seldom gives an answer.
    pub long: bool,
    pub billed: Micros,
    pub stored: HashMap<String, (Timestamp, Outcome)>,
}

impl Gateway {
    pub fn send(
        &mut self,
        model: &ModelProfile,
        key: &str,
        body: Body,
        output: u64,
        now: Timestamp,
        rng: &mut Rng,
    ) -> Outcome {
        let fail = |kind| Outcome::Failed(Fault::new(kind, "no"));
        let kept = self.stored.get(key).filter(|(at, _)| model.idempotent && now.since(*at) < KEPT_FOR);
        match (kept, rng.u8(..64)) {
            (_, 0) => return fail(FaultKind::Unreached),
            (_, 1) => return fail(FaultKind::Lost),
            (_, 2..4) => return fail(FaultKind::Transient),
            (Some(_), 4..12) => return fail(FaultKind::InProgress),
            (Some((_, reply)), _) => return reply.clone(),
            (None, 4) => return fail(FaultKind::Unavailable),
            (None, 5) => return fail([FaultKind::Quota, FaultKind::Fatal, FaultKind::StaleReasoning][rng.usize(..3)]),
            (None, _) if body.tokens > self.window => {
                let (window, prompt_tokens) = rng.bool().then_some((self.window, body.tokens)).unzip();
                return Outcome::Failed(Fault { window, prompt_tokens, ..Fault::new(FaultKind::Overflow, "too long") });
            }
            (None, _) => {}
        }

        let usage = match rng.u8(..3) {
            0 => Usage { cache_write_tokens: body.tokens, output_tokens: output, ..Usage::default() },
            1 => Usage { cache_read_tokens: body.tokens, output_tokens: 20, ..Usage::default() },
            _ => Usage { input_tokens: body.tokens, output_tokens: rng.u64(..=output), ..Usage::default() },
        };
        let cost = model.price.as_ref().unwrap().cost(&usage);
        self.billed += cost;
        let reported =
            Reported { usage: (rng.u8(..10) > 0).then_some(usage), cost: rng.bool().then_some(cost), balance: None };
        let reply = Outcome::Replied {
            reply: Box::new(scenario::reply(&model.origin, self.long, rng)),
            reported,
            objection: None,
        };
        self.stored.insert(key.into(), (now, reply.clone()));
        match rng.u8(..24) {
            0 => Outcome::Failed(Fault { began: true, ..Fault::new(FaultKind::Lost, "it broke off") }),
            1 => Outcome::Failed(Fault { began: true, ..Fault::new(FaultKind::Transient, "it ended in an error") }),
            2..4 => fail(FaultKind::Lost),
            4 => fail(FaultKind::Timeout),
            _ => reply,
        }
    }
}
