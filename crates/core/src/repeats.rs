//! Notices a model that goes round in circles.

use crate::digest::Digest;

const LONGEST_CYCLE: usize = 4;
const TELL_AT: u32 = 3;
const SAME_CALL_TELL_AT: u32 = 5;

/// One step, as far as repeating it goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Print {
    pub calls: Digest,
    pub results: Digest,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Finding {
    Tell(String),
    Stop(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Repeats {
    /// The latest steps, the newest first.
    recent: Vec<Print>,
    /// For each length of cycle, how many steps in a row equalled the one that many steps earlier.
    echoes: [u32; LONGEST_CYCLE],
    /// How many steps in a row had the same calls, whatever their results.
    same_calls: u32,
}

impl Repeats {
    pub fn record(&mut self, step: Print, max_repeats: u32) -> Option<Finding> {
        for (back, echoes) in self.echoes.iter_mut().enumerate() {
            *echoes = if self.recent.get(back) == Some(&step) { *echoes + 1 } else { 0 };
        }
        let same = self.recent.first().is_some_and(|last| last.calls == step.calls);
        self.same_calls = if same { self.same_calls + 1 } else { 1 };
        self.recent.truncate(LONGEST_CYCLE - 1);
        self.recent.insert(0, step);

        // The shortest cycle that fits has the most rounds. It counts when a round is complete.
        let cycle = (1..).zip(self.echoes).max_by_key(|&(length, echoes)| (echoes / length, std::cmp::Reverse(length)));
        let rounds =
            cycle.filter(|(length, echoes)| echoes % length == 0).map_or(1, |(length, echoes)| echoes / length + 1);
        if rounds >= max_repeats.max(2) {
            Some(Finding::Stop(format!("the same calls gave the same results {rounds} times")))
        } else if rounds == TELL_AT.min(max_repeats.saturating_sub(1)).max(2) {
            Some(Finding::Tell(format!(
                "You have made the same calls with the same results {rounds} times. Try something else or give \
                 your final answer: the run stops at {max_repeats}."
            )))
        } else if self.same_calls == SAME_CALL_TELL_AT && rounds == 1 {
            Some(Finding::Tell(format!(
                "You have made the same call {SAME_CALL_TELL_AT} times in a row. Go on only if it is getting you somewhere."
            )))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One mark per step: `.` for nothing, `t` for told, `S` for stopped.
    fn marks(steps: impl IntoIterator<Item = (u8, u8)>) -> String {
        let mut repeats = Repeats::default();
        let mark = |(calls, results)| match repeats.record(Print { calls: [calls; 16], results: [results; 16] }, 5) {
            None => '.',
            Some(Finding::Tell(_)) => 't',
            Some(Finding::Stop(_)) => 'S',
        };
        steps.into_iter().map(mark).collect()
    }

    fn cycle(length: u8, steps: u8) -> String {
        marks((0..steps).map(|step| (step % length, 0)))
    }

    #[test]
    fn a_cycle_is_told_at_its_third_round_and_stopped_at_its_fifth() {
        assert_eq!(cycle(1, 5), "..t.S");
        assert_eq!(cycle(2, 10), ".....t...S");
        assert_eq!(cycle(4, 20), "...........t.......S");
        assert_eq!(cycle(5, 40), ".".repeat(40));
    }

    #[test]
    fn a_cycle_that_holds_a_pair_is_still_found() {
        assert_eq!(marks([0, 0, 1].repeat(5).into_iter().map(|calls| (calls, 0))), "........t.....S");
    }

    #[test]
    fn changing_results_only_tell() {
        assert_eq!(marks((0..12).map(|step| (0, step))), "....t.......");
    }

    #[test]
    fn progress_starts_the_count_again() {
        assert_eq!(marks([0, 0, 0, 0, 1, 0, 0].map(|calls| (calls, 0))), "..t....");
    }
}
