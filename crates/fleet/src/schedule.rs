//! When a run gets its next turn. Workflows replay this, so a change here must keep the same decisions.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{End, Turn};

const SECOND: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 5;
/// Another worker may see what one cannot, so a run is offered this many times in a row.
const MOST_REFUSALS: u32 = 6;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Schedule {
    retry: Duration,
    give_up: Duration,
    /// The latest turn, how often it has come again, and the waits since it first came.
    last: Option<Turn>,
    repeats: u32,
    waited: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Next {
    After(Duration),
    Never(End),
}

impl Schedule {
    pub fn new(retry: Duration, give_up: Duration) -> Self {
        Self { retry, give_up, last: None, repeats: 0, waited: Duration::ZERO }
    }

    pub fn is_undecided(&self) -> bool {
        self.last == Some(Turn::Undecided)
    }

    pub fn after(&mut self, turn: Turn, worker: String) -> Next {
        let is_repeat = match (&self.last, &turn) {
            (Some(Turn::Refused(_)), Turn::Refused(_)) => true,
            (last, _) => last.as_ref() == Some(&turn),
        };
        (self.repeats, self.waited) = if is_repeat { (self.repeats + 1, self.waited) } else { (0, Duration::ZERO) };
        let doubled = |wait: Duration| wait.saturating_mul(1 << self.repeats.min(MOST_DOUBLINGS));
        let wait = match *self.last.insert(turn) {
            Turn::Ended => return Next::Never(End::Ended),
            Turn::Interrupted => return Next::After(Duration::ZERO),
            Turn::Refused(why) if self.repeats + 1 >= MOST_REFUSALS => return Next::Never(End::Refused(why, worker)),
            Turn::Refused(_) => return Next::After(doubled(SECOND).min(self.retry)),
            Turn::Busy | Turn::Undecided => doubled(SECOND).min(self.retry),
            Turn::Parked(_) => doubled(self.retry),
        };
        let wait = wait.min(self.give_up.saturating_sub(self.waited));
        self.waited += wait;
        if wait.is_zero() { Next::Never(End::GaveUp) } else { Next::After(wait) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Refusal;

    /// The waits in seconds after these turns, and the end if one comes.
    fn waits(give_up: u64, turns: impl IntoIterator<Item = Turn>) -> (Vec<u64>, Option<End>) {
        let (mut schedule, mut waits) = (Schedule::new(10 * SECOND, Duration::from_secs(give_up)), Vec::new());
        for turn in turns {
            match schedule.after(turn.clone(), "w".into()) {
                Next::After(wait) => waits.push(wait.as_secs()),
                Next::Never(end) => return (waits, Some(end)),
            }
            assert_eq!(schedule.is_undecided(), turn == Turn::Undecided);
        }
        (waits, None)
    }

    #[test]
    fn a_parked_run_waits_ever_longer_and_is_tried_once_more_at_the_limit() {
        let expected = vec![10, 20, 40, 80, 160, 320, 320, 50];
        assert_eq!(waits(1000, vec![Turn::Parked(3); 20]), (expected, Some(End::GaveUp)));
    }

    #[test]
    fn a_step_starts_the_waits_afresh() {
        let turns = [Turn::Parked(1), Turn::Parked(1), Turn::Parked(2), Turn::Interrupted, Turn::Ended];
        assert_eq!(waits(30, turns), (vec![10, 20, 10, 0], Some(End::Ended)));
    }

    #[test]
    fn a_decision_is_looked_for_often() {
        assert_eq!(waits(1000, vec![Turn::Undecided; 6]), (vec![1, 2, 4, 8, 10, 10], None));
    }

    #[test]
    fn refusals_of_any_kind_end_it() {
        let turns = [Refusal::Setup, Refusal::Workspace].map(Turn::Refused).into_iter().cycle();
        assert_eq!(waits(0, turns), (vec![1, 2, 4, 8, 10], Some(End::Refused(Refusal::Workspace, "w".into()))));
    }
}
