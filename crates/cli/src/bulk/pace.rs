//! How many runs may be in flight: fewer while the provider refuses requests, more again as it answers them.

use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// A refusal takes one run away and this many replies give it back, so the pace settles where one request in five
/// is refused, and a rare server error slows nothing.
const REPLIES_PER_RUN: usize = 4;
/// So many waves of runs may park, with no reply between them, before the provider counts as down.
const MOST_SILENT_WAVES: u32 = 8;
/// A connection, and what a sandbox needs while a command runs.
const FILES_PER_RUN: u64 = 10;
const FILES_SPARE: u64 = 64;

#[derive(Debug)]
pub(super) struct Pace {
    most: usize,
    /// The runs that are allowed, in replies.
    credit: usize,
    pub in_flight: usize,
    paused_until: Option<Instant>,
    wave: Wave,
    silent_waves: u32,
}

/// Runs that start between two parkings fail for one cause, and count once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Wave(u64);

impl Pace {
    pub fn new(most: usize) -> Self {
        let credit = most.saturating_mul(REPLIES_PER_RUN);
        Self { most, credit, in_flight: 0, paused_until: None, wave: Wave(0), silent_waves: 0 }
    }

    pub fn limit(&self) -> usize {
        self.credit / REPLIES_PER_RUN
    }

    /// The limit, while it is lower than what was asked for.
    pub fn lowered(&self) -> Option<usize> {
        Some(self.limit()).filter(|&limit| limit < self.most)
    }

    pub fn wave(&self) -> Wave {
        self.wave
    }

    pub fn admits(&self, now: Instant) -> bool {
        self.in_flight < self.limit() && self.paused_until.is_none_or(|until| until <= now)
    }

    pub fn replied(&mut self) {
        self.credit = (self.credit + 1).min(self.most.saturating_mul(REPLIES_PER_RUN));
        self.silent_waves = 0;
    }

    pub fn refused(&mut self) {
        let in_use = self.credit.min(self.in_flight * REPLIES_PER_RUN);
        self.credit = in_use.saturating_sub(REPLIES_PER_RUN).max(REPLIES_PER_RUN);
    }

    /// Nothing starts for a while.
    pub fn pause(&mut self, now: Instant, wait: Duration) {
        self.paused_until = self.paused_until.max(now.checked_add(wait));
    }

    /// A run of this wave parked, as no model answered. True once the provider counts as down.
    pub fn parked(&mut self, wave: Wave) -> bool {
        if wave == self.wave {
            self.wave.0 += 1;
            self.silent_waves += 1;
        }
        self.silent_waves >= MOST_SILENT_WAVES
    }
}

/// How many of these runs the limit on open files has room for, once it is raised as far as they need and it can be.
pub(crate) fn within_open_files(runs: u64) -> u64 {
    let (needed, limit) = (runs * FILES_PER_RUN + FILES_SPARE, getrlimit(Resource::Nofile));
    let Some(current) = limit.current.filter(|&current| current < needed) else { return runs };
    let raised = limit.maximum.map_or(needed, |maximum| maximum.min(needed));
    let files = setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }).map_or(current, |()| raised);
    (files.saturating_sub(FILES_SPARE) / FILES_PER_RUN).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pace_settles_near_what_the_provider_takes_and_recovers() {
        let mut pace = Pace::new(1000);
        let mut round = |capacity: usize| {
            pace.in_flight = pace.limit();
            (capacity..pace.in_flight).for_each(|_| pace.refused());
            (0..capacity.min(pace.in_flight)).for_each(|_| pace.replied());
            pace.limit()
        };
        assert!((0..20).all(|_| (40..=50).contains(&round(40))));
        assert_eq!(round(0), 1);
        assert!((0..40).any(|_| round(usize::MAX) == 1000));
    }

    #[test]
    fn a_pause_holds_back_new_runs_and_a_shorter_one_does_not_end_it() {
        let (mut pace, now, second) = (Pace::new(2), Instant::now(), Duration::from_secs(1));
        pace.pause(now, 3 * second);
        pace.pause(now, second);
        assert_eq!([2, 3].map(|seconds| pace.admits(now + seconds * second)), [false, true]);
    }

    #[test]
    fn the_provider_is_down_only_after_many_waves_without_a_reply() {
        let mut pace = Pace::new(500);
        let first = pace.wave();
        assert!((0..500).all(|_| !pace.parked(first)));
        pace.replied();
        assert_eq!((1..).find(|_| pace.parked(pace.wave())), Some(MOST_SILENT_WAVES));
    }
}
