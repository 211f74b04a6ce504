//! The request for a summary, which is context planning's last resort.

use std::fmt::Write;

use crate::text::ends;
use crate::view::weight;
use crate::{Text, Turn};

const LONGEST_SUMMARY: u64 = 4000;
const INSTRUCTION: &str = "Above is the record of an agent's work on a user's task. Summarise it for the agent, \
    who will go on without it: what was done and found, exact names, paths and figures, what failed, and what is \
    left. Keep the id of any call whose result may be needed again. Be brief, and reply with the summary alone.";

/// A request to summarise the start of a view.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Recap {
    /// How many turns it covers.
    pub covered: usize,
    /// The whole request, as one message.
    pub prompt: Text,
    pub max_output_tokens: u64,
}

/// Covers the oldest turns, as many as fit one request of `limit` bytes. The rest are left to a further summary,
/// which then takes this one in. `None` if too little would be gained.
pub(crate) fn of(turns: &[Turn], limit: u64, reply_room: u64) -> Option<Recap> {
    let room = usize::try_from(limit / 4 * 3).ok()?;
    // The latest turns stay as they are, up to a quarter of the limit.
    let mut kept = 0;
    let latest = turns.iter().rev().take_while(|turn| {
        kept += weight(turn);
        kept <= limit / 4
    });
    let old = &turns[..turns.len() - latest.count()];

    let (mut prompt, mut covered) = (String::new(), 0);
    for turn in old {
        let record = record(turn);
        let (head, tail) = ends(&record, room / 4);
        if prompt.len() + head.len() + tail.len() > room {
            break;
        }
        prompt.extend([head, if tail.is_empty() { "" } else { "\n[…]\n" }, tail]);
        covered += 1;
    }
    prompt.push_str(INSTRUCTION);
    let max_output_tokens = (reply_room / 2).clamp(1, LONGEST_SUMMARY);
    (replaceable(&turns[..covered]) > limit / 10).then(|| Recap { covered, prompt: prompt.into(), max_output_tokens })
}

/// The bytes that a summary of these turns takes the place of.
fn replaceable(turns: &[Turn]) -> u64 {
    turns.iter().filter(|turn| !matches!(turn, Turn::User(_))).map(weight).sum()
}

/// Whether a summary of these turns is enough shorter than they are to keep.
pub(crate) fn shrinks(turns: &[Turn], summary: &str) -> bool {
    !summary.trim().is_empty() && (summary.len() as u64) < replaceable(turns) / 4 * 3
}

fn record(turn: &Turn) -> String {
    match turn {
        Turn::User(text) => format!("User: {text}\n\n"),
        Turn::Notice(text) => format!("Note: {text}\n\n"),
        Turn::Step { reply, results } => {
            let mut record = format!("Agent: {}\n", reply.text());
            for (call, result) in reply.calls().zip(results) {
                let _ = writeln!(record, "Call {}: {} {}\nResult: {}", call.id, call.name, call.arguments, result.text);
            }
            record + "\n"
        }
    }
}
