//! The part of a thread's history that requests are made from. The journal keeps the rest.

use std::sync::Arc;

use crate::text::{cut, excerpt};
use crate::{Call, Part, Reply, Text, ToolResult, Trim, Turn};

/// The results of this many of the latest steps stay verbatim while they fit.
const RECENT_STEPS: usize = 10;
/// A stub would save next to nothing on a shorter result. Every stub is shorter, so none is stubbed again.
const SHORT_RESULT: usize = 400;
/// About what a wire format puts around each message, call and result.
const FRAMING: usize = 64;

/// A thread's turns as its model sees them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct View {
    turns: Vec<Turn>,
    epoch: u32,
    summaries: u32,
    /// The turns before this one have been stubbed and have lost their reasoning, so no batch changes them again.
    stubbed: usize,
    /// The turns before this one are older than the recent steps.
    aged: usize,
    recent_steps: usize,
    /// The bytes that stubbing the aged turns would save.
    stale: u64,
    /// The sum of `stale` over the steps since the last batch: what keeping those bytes has cost so far.
    carried: u64,
    /// Steps since the last batch.
    age: u32,
}

impl View {
    /// The turns, oldest first.
    pub fn turns(&self) -> &[Turn] {
        &self.turns
    }

    /// While this stays the same, turns are only appended.
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    /// The turns that no later epoch changes, for as long as [`summaries`](Self::summaries) stays the same.
    pub fn settled(&self) -> &[Turn] {
        &self.turns[..self.stubbed]
    }

    /// How many summaries have taken the place of turns.
    pub fn summaries(&self) -> u32 {
        self.summaries
    }

    pub(crate) fn stubbed(&self) -> usize {
        self.stubbed
    }

    pub(crate) fn aged(&self) -> usize {
        self.aged
    }

    pub(crate) fn stale(&self) -> u64 {
        self.stale
    }

    pub(crate) fn carried(&self) -> u64 {
        self.carried
    }

    pub(crate) fn age(&self) -> u32 {
        self.age
    }

    /// The position of the latest step.
    pub(crate) fn latest_step(&self) -> Option<usize> {
        self.turns.iter().rposition(is_step)
    }

    pub(crate) fn has_reasoning(&self) -> bool {
        let reasons = |turn: &Turn| matches!(turn, Turn::Step { reply, .. } if reply.parts.iter().any(is_reasoning));
        self.turns[self.stubbed..].iter().any(reasons)
    }

    pub(crate) fn push(&mut self, turn: Turn) {
        let steps = usize::from(is_step(&turn));
        self.turns.push(turn);
        self.recent_steps += steps;
        while self.recent_steps > RECENT_STEPS {
            let oldest = &self.turns[self.aged];
            self.recent_steps -= usize::from(is_step(oldest));
            self.stale += if self.aged < self.stubbed { 0 } else { saving(oldest) };
            self.aged += 1;
        }
        if steps > 0 {
            self.carried = self.carried.saturating_add(self.stale);
            self.age += 1;
        }
    }

    /// Applies a batch, and returns a bound on the encoded bytes that left the view.
    pub(crate) fn trim(&mut self, trim: Trim) -> u64 {
        let mut removed = 0;
        for (position, turn) in self.turns.iter_mut().enumerate().skip(self.stubbed) {
            let Turn::Step { reply, results } = turn else { continue };
            for (call, result) in reply.calls().zip(results) {
                let shorter = match trim.clip_bytes {
                    _ if result.text.len() <= SHORT_RESULT => continue,
                    _ if position < trim.turns => stub(call, result),
                    Some(bytes) if result.text.len() > bytes => cut(&result.text, bytes, 0, &call.id),
                    _ => continue,
                };
                removed += encoded_bound(&std::mem::replace(&mut result.text, shorter.into()));
            }
            removed += drop_reasoning(reply);
        }
        self.stubbed = self.stubbed.max(trim.turns.min(self.turns.len()));
        self.stale = self.turns[..self.aged].iter().skip(self.stubbed).map(saving).sum();
        (self.epoch, self.carried, self.age) = (self.epoch + 1, 0, 0);
        removed
    }

    /// Puts a summary in the place of the first turns. The user's words among them stay.
    pub(crate) fn summarise(&mut self, covered: usize, summary: &str) {
        let later = self.turns.split_off(covered.min(self.turns.len()));
        self.turns.retain(|turn| matches!(turn, Turn::User(_)));
        self.turns.push(Turn::Notice(format!("A summary of your work so far:\n{summary}").into()));
        self.stubbed = self.turns.len() + self.stubbed.saturating_sub(covered);
        self.turns.extend(later);
        self.recount();
        self.summaries += 1;
        self.trim(Trim { turns: 0, clip_bytes: None });
    }

    fn recount(&mut self) {
        let turns = std::mem::take(&mut self.turns);
        *self = Self { epoch: self.epoch, summaries: self.summaries, stubbed: self.stubbed, ..Self::default() };
        turns.into_iter().for_each(|turn| self.push(turn));
    }
}

fn is_step(turn: &Turn) -> bool {
    matches!(turn, Turn::Step { .. })
}

fn is_reasoning(part: &Part) -> bool {
    matches!(part, Part::Reasoning { .. })
}

fn drop_reasoning(reply: &mut Arc<Reply>) -> u64 {
    if !reply.parts.iter().any(is_reasoning) {
        return 0;
    }
    let dropped = Arc::make_mut(reply).parts.extract_if(.., |part| is_reasoning(part));
    dropped.map(|part| (part_bytes(&part) + FRAMING) as u64).sum()
}

fn stub(call: &Call, result: &ToolResult) -> String {
    let (name, arguments) = (excerpt(&call.name, 30), excerpt(&call.arguments, 40));
    format!("[{name} {arguments}: {} bytes trimmed; recall id {}]", result.text.len(), call.id)
}

/// JSON spends at most six bytes on a character that it escapes.
fn encoded_bound(text: &Text) -> u64 {
    let escapes = text.bytes().map(|byte| match byte {
        b'\n' | b'\r' | b'\t' | b'"' | b'\\' => 1,
        ..b' ' => 5,
        _ => 0,
    });
    text.len() as u64 + escapes.sum::<u64>()
}

/// The bytes that stubbing a turn's results would save.
pub(crate) fn saving(turn: &Turn) -> u64 {
    let Turn::Step { reply, results } = turn else { return 0 };
    let long = reply.calls().zip(results).filter(|(_, result)| result.text.len() > SHORT_RESULT);
    long.map(|(call, result)| result.text.len().saturating_sub(stub(call, result).len()) as u64).sum()
}

fn part_bytes(part: &Part) -> usize {
    match part {
        Part::Text { text, .. } => text.len(),
        Part::Thought { .. } => 0,
        Part::Call(call) => call.name.len() + call.arguments.len() + 2 * (call.id.len() + FRAMING),
        Part::Reasoning { json } | Part::Opaque { json } => json.len(),
    }
}

/// About how many bytes of a request a turn takes.
pub(crate) fn weight(turn: &Turn) -> u64 {
    let content = match turn {
        Turn::User(text) | Turn::Notice(text) => text.len(),
        Turn::Step { reply, results } => {
            reply.parts.iter().map(part_bytes).chain(results.iter().map(|result| result.text.len())).sum()
        }
    };
    (content + FRAMING) as u64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::tests::reply;

    fn step(result_bytes: usize, reasons: bool) -> Turn {
        let reasoning = reasons.then(|| Part::Reasoning { json: "{}".into() });
        let call =
            Call { id: "c".repeat(40), name: "🙂".repeat(50), arguments: "🙂".repeat(50), ..Call::default() };
        let results = vec![ToolResult { text: "x".repeat(result_bytes).into(), is_error: false }];
        Turn::Step { reply: reply(reasoning.into_iter().chain([Part::Call(call)]).collect()).into(), results }
    }

    /// A batch that goes over every turn, and then counts all of them again.
    fn trimmed_from_the_start(view: &View, trim: Trim) -> (View, u64) {
        let mut whole = View { stubbed: 0, ..view.clone() };
        let removed = whole.trim(trim);
        whole.stubbed = whole.stubbed.max(view.stubbed);
        whole.recount();
        (View { carried: 0, age: 0, ..whole }, removed)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_batch_need_not_look_before_the_last_one(
            changes in prop::collection::vec((0..24, 0..3000usize, any::<bool>()), 0..120),
        ) {
            let mut view = View::default();
            for (kind, number, flag) in changes {
                let place = number % (view.turns.len() + 2);
                match kind {
                    0 => view.summarise(place, "So far."),
                    1..4 => {
                        let trim = Trim { turns: place, clip_bytes: flag.then_some(1000) };
                        let (expected, removed) = trimmed_from_the_start(&view, trim);
                        prop_assert_eq!(view.trim(trim), removed);
                        prop_assert_eq!(&view, &expected);
                    }
                    4..6 => view.push(Turn::User("Go on.".into())),
                    _ => view.push(step(number, flag)),
                }
                prop_assert_eq!(view.has_reasoning(), View { stubbed: 0, ..view.clone() }.has_reasoning());
            }
        }
    }
}
