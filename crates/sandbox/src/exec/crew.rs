//! The keepers of one supervisor, and the guard's watch over the time in which any of them has a process.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use super::link::Link;
use crate::git::Guard;
use crate::policy::Policy;
use crate::tier::{Attained, Tier};
use crate::wire::{self, Bounds, Order};
use crate::{Run, lock};

pub struct Crew {
    pub attained: Attained,
    run: Arc<Run>,
    policy: Arc<Policy>,
    roster: Mutex<Roster>,
}

struct Roster {
    /// Keepers with no process, each with its bounds.
    idle: Vec<(UnixStream, Bounds)>,
    /// Keepers with background jobs, or with a tree that is being killed. Each hangs up when it has none left.
    lingering: Vec<UnixStream>,
    working: usize,
    is_lit: bool,
    /// The guard as the supervisor knows it.
    told: Guard,
    /// Last, so that the keepers have been hung up on when dropping it waits for the supervisor.
    link: Link,
}

impl Crew {
    pub fn new(run: Arc<Run>, policy: Arc<Policy>, link: Link, attained: Attained) -> Self {
        let mut watch = lock(&run.watch);
        watch.guard.start(&policy, matches!(attained.tier, Tier::Full | Tier::Seatbelt));
        watch.armed = false;
        drop(watch);
        let roster =
            Roster { idle: Vec::new(), lingering: Vec::new(), working: 0, is_lit: false, told: Guard::default(), link };
        Self { attained, run, policy, roster: Mutex::new(roster) }
    }

    pub fn is_broken(&self) -> bool {
        lock(&self.roster).link.is_broken()
    }

    /// Whether a background job may have changed files that no checkpoint has seen.
    pub fn has_jobs(&self) -> bool {
        !lock(&self.roster).lingering.is_empty()
    }

    /// Takes a keeper for one command.
    pub fn begin(&self, bounds: Bounds) -> io::Result<Shift<'_>> {
        let mut roster = lock(&self.roster);
        let mut watch = lock(&self.run.watch);
        if !roster.is_lit {
            watch.guard.remember(&self.policy);
        }
        if watch.guard != roster.told {
            roster.link.order(&Order::Guard(watch.guard.clone()))?;
            roster.told = watch.guard.clone();
        }
        if !roster.is_lit {
            roster.link.switch_lamp(true)?;
            (roster.is_lit, watch.armed) = (true, true);
        }
        roster.idle.retain(|(keeper, _)| !wire::has_hung_up(keeper));
        let keeper = match roster.idle.iter().position(|idle| idle.1 == bounds) {
            Some(index) => roster.idle.swap_remove(index).0,
            None => roster.link.keeper(bounds)?,
        };
        roster.working += 1;
        Ok(Shift { crew: self, keeper: Some(keeper), bounds })
    }
}

/// One command's use of a keeper. Dropping it kills the command's tree.
pub struct Shift<'a> {
    crew: &'a Crew,
    keeper: Option<UnixStream>,
    bounds: Bounds,
}

impl Shift<'_> {
    pub fn keeper(&self) -> &UnixStream {
        self.keeper.as_ref().expect("a shift has its keeper until it ends")
    }

    /// Gives the keeper back, mends the repositories, and returns what the model should know of that.
    pub fn end(mut self, keeper_is_free: bool) -> Vec<String> {
        let mut roster = lock(&self.crew.roster);
        roster.working -= 1;
        if keeper_is_free {
            roster.idle.extend(self.keeper.take().map(|keeper| (keeper, self.bounds)));
        }
        roster.lingering.extend(self.keeper.take());
        let mut watch = lock(&self.crew.run.watch);
        watch.had_jobs |= !roster.lingering.is_empty();
        roster.lingering.retain(|keeper| !wire::has_hung_up(keeper));

        let notes = watch.guard.mend(&self.crew.policy);
        if roster.working == 0 && roster.lingering.is_empty() {
            let _ = roster.link.switch_lamp(false);
            (roster.is_lit, watch.armed) = (false, false);
        }
        notes
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        if let Some(keeper) = self.keeper.take() {
            let _ = keeper.shutdown(Shutdown::Write);
            let mut roster = lock(&self.crew.roster);
            roster.working -= 1;
            roster.lingering.push(keeper);
        }
    }
}
