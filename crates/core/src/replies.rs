//! What a reply means for the loop.

use std::collections::BTreeSet;

use crate::{Part, Reply, Stop, names};

/// OpenAI's limit, the strictest known.
const LONGEST_ID: usize = 40;
const MOST_CALLS: usize = 256;

pub(crate) enum Meaning {
    Calls,
    Answer,
    /// It goes back as it is, and the provider goes on.
    Paused,
    Refused,
    /// It is no answer, and the model is told this.
    Bad(String),
}

pub(crate) fn meaning(reply: &Reply) -> Meaning {
    let bad = |notice: &str| Meaning::Bad(notice.into());
    let calls = reply.calls().count();
    let has_words = reply.parts.iter().any(|part| matches!(part, Part::Text { text, .. } if !text.trim().is_empty()));
    match reply.stop {
        Stop::Refusal => Meaning::Refused,
        Stop::Cut => bad("Your reply hit the output limit, so it does not count and no call in it ran. \
             Give a whole, shorter reply, or do the work in smaller steps."),
        Stop::Unreadable => bad(reply.detail.as_deref().unwrap_or("Your reply could not be read. Try again.")),
        _ if calls > MOST_CALLS => Meaning::Bad(format!("No call ran: a reply may hold at most {MOST_CALLS}.")),
        _ if calls > 0 => Meaning::Calls,
        Stop::Pause if has_words || reply.parts.iter().any(|part| matches!(part, Part::Opaque { .. })) => {
            Meaning::Paused
        }
        Stop::End if has_words => Meaning::Answer,
        Stop::End | Stop::Pause => bad("Your reply was empty. Call a tool or give the final answer."),
    }
}

/// Gives each call an id that every vendor accepts and that no other call of the run has.
pub(crate) fn name_calls(reply: &mut Reply, step: u32, taken: &BTreeSet<String>) {
    let mut named = BTreeSet::new();
    let mut serial = 0;
    for part in &mut reply.parts {
        let Part::Call(call) = part else { continue };
        let is_free = |id: &String| !taken.contains(id) && !named.contains(id);
        let is_plain = call.id.len() <= LONGEST_ID && call.id.chars().all(names::is_plain_letter);
        call.vendor_id = (!is_plain).then(|| call.id.clone());
        if !is_plain {
            call.id.clear();
        }
        while call.id.is_empty() || !is_free(&call.id) {
            serial += 1;
            call.id = format!("call_{step}_{serial}");
        }
        named.insert(call.id.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Call;
    use crate::tests::reply;

    #[test]
    fn ids_become_plain_and_unique_and_good_ones_stay() {
        let given = ["good", "", "old", "good", "fn.calc:0", "call_3_1"];
        let mut reply = reply(given.map(|id| Part::Call(Call { id: id.into(), ..Call::default() })).into());
        name_calls(&mut reply, 3, &BTreeSet::from(["old".to_owned()]));
        let ids: Vec<_> = reply.calls().map(|call| call.id.as_str()).collect();
        assert_eq!(ids, ["good", "call_3_1", "call_3_2", "call_3_3", "call_3_4", "call_3_5"]);
        assert_eq!(reply.calls().filter_map(|call| call.vendor_id.as_deref()).collect::<Vec<_>>(), ["fn.calc:0"]);
    }
}
