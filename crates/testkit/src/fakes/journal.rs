//! A journal in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use async_trait::async_trait;
use detent_core::{Cap, Charge, Day, Event, Hold, Micros, RunId, Shortfall, Status, Summary, Text, Usage};
use detent_ports::{Account, Batch, Error, Journal, JournalError, RunFilter, Writer};

/// A journal that keeps its runs in memory. Clones share them, and dropping a writer is as good as a crash.
#[derive(Clone, Default)]
pub struct MemoryJournal(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// In the order of their first append.
    runs: Vec<Run>,
    writers: BTreeSet<RunId>,
    /// Every hold that ended in a charge.
    charges: Vec<(Hold, Charge)>,
    appends_left: Option<usize>,
}

struct Run {
    name: RunId,
    events: Vec<Event>,
    synced: usize,
    blobs: BTreeMap<String, Text>,
    holds: BTreeMap<u64, Hold>,
    summary: Summary,
}

impl MemoryJournal {
    /// Lets this many more appends succeed, and fails the rest as a full disk would. `None` ends the failure.
    pub fn fail_after(&self, appends: Option<usize>) {
        self.state().appends_left = appends;
    }

    /// How many of a run's events would survive a power cut.
    pub fn synced_events(&self, run: &RunId) -> usize {
        self.state().run(run).map_or(0, |run| run.synced)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }

    fn writer(&self, state: &mut State, run: &RunId) -> Option<Box<dyn Writer>> {
        state.writers.insert(run.clone()).then(|| Box::new(Lease { journal: self.clone(), run: run.clone() }) as _)
    }
}

impl State {
    fn run(&self, name: &RunId) -> Result<&Run, JournalError> {
        self.runs.iter().find(|run| run.name == *name).ok_or_else(|| JournalError::NotFound(name.clone()))
    }

    fn shortfall(&self, hold: &Hold) -> Option<Shortfall> {
        let pool_of = |hold: &Hold| hold.pool.as_ref().map(|pool| pool.name.clone());
        let judge = |cap, limit: Micros| {
            let shares = |other: &&Hold| match cap {
                Cap::Daily => other.day == hold.day,
                Cap::Pool => pool_of(other) == pool_of(hold),
            };
            let costs = self.charges.iter().filter(|(other, _)| shares(&other)).filter_map(|(_, charge)| charge.cost);
            let held = |live| {
                let runs = self.runs.iter().filter(|run| self.writers.contains(&run.name) == live);
                runs.flat_map(|run| run.holds.values()).filter(shares).map(|other| other.amount).sum()
            };
            let room = limit - costs.sum() - held(false);
            let free = room - held(true);
            (free == Micros(0) || hold.amount > free).then_some(Shortfall { cap, room })
        };
        let daily = hold.daily_cost.and_then(|limit| judge(Cap::Daily, limit));
        let pool = hold.pool.as_ref().and_then(|pool| judge(Cap::Pool, pool.limit));
        daily.into_iter().chain(pool).min_by_key(|shortfall| shortfall.room)
    }

    fn follows(&self, name: &RunId, batch: &Batch) -> bool {
        let run = self.run(name).ok();
        let events = batch.events.iter().chain(batch.claim.iter().map(|claim| &claim.event));
        let stands = |id| {
            run.is_some_and(|run| run.holds.contains_key(&id)) && batch.settlements.iter().all(|ended| ended.hold != id)
        };
        events.zip(run.map_or(0, |run| run.events.len() as u64)..).all(|(event, seq)| event.seq == seq)
            && !batch.claim.as_ref().is_some_and(|claim| stands(claim.hold.id))
    }

    fn append(&mut self, name: &RunId, batch: Batch) -> Result<Option<Shortfall>, JournalError> {
        if let Some(left) = &mut self.appends_left {
            *left = left.checked_sub(1).ok_or_else(|| Error::new("the journal in memory was told to fail"))?;
        }
        if !self.follows(name, &batch) {
            return Err(JournalError::Conflict(name.clone()));
        }
        let index = self.runs.iter().position(|run| run.name == *name).unwrap_or_else(|| {
            let (events, blobs, holds) = Default::default();
            self.runs.push(Run { name: name.clone(), events, synced: 0, blobs, holds, summary: batch.summary.clone() });
            self.runs.len() - 1
        });
        for settlement in batch.settlements {
            self.charges.extend(self.runs[index].holds.remove(&settlement.hold).zip(settlement.charge));
        }
        let shortfall = batch.claim.as_ref().and_then(|claim| self.shortfall(&claim.hold));

        let run = &mut self.runs[index];
        run.events.extend(batch.events);
        if let Some(claim) = batch.claim.filter(|_| shortfall.is_none()) {
            run.events.push(claim.event);
            run.holds.insert(claim.hold.id, claim.hold);
        }
        run.blobs.extend(batch.blobs.into_iter().map(|blob| (blob.name, blob.text)));
        run.summary = batch.summary;
        if batch.sync {
            run.synced = run.events.len();
        }
        Ok(shortfall)
    }
}

#[async_trait]
impl Journal for MemoryJournal {
    async fn create(&self, run: &RunId) -> Result<Box<dyn Writer>, JournalError> {
        let mut state = self.state();
        let writer = if state.run(run).is_err() { self.writer(&mut state, run) } else { None };
        writer.ok_or_else(|| JournalError::Exists(run.clone()))
    }

    async fn acquire(&self, run: &RunId) -> Result<Box<dyn Writer>, JournalError> {
        let mut state = self.state();
        state.run(run)?;
        self.writer(&mut state, run).ok_or_else(|| JournalError::Held(run.clone()))
    }

    async fn events(&self, run: &RunId, from: u64, limit: usize) -> Result<Vec<Event>, JournalError> {
        Ok(self.state().run(run)?.events.iter().skip_while(|event| event.seq < from).take(limit).cloned().collect())
    }

    async fn blob(&self, run: &RunId, name: &str) -> Result<Option<Text>, JournalError> {
        Ok(self.state().run(run).ok().and_then(|run| run.blobs.get(name).cloned()))
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<Summary>, JournalError> {
        let state = self.state();
        let mut summaries: Vec<_> = state.runs.iter().map(|run| run.summary.clone()).collect();
        for summary in &mut summaries {
            if summary.status == Status::Running && !state.writers.contains(&summary.run) {
                summary.status = Status::Crashed;
            }
        }
        summaries.retain(|summary| {
            filter.run.as_ref().is_none_or(|run| *run == summary.run)
                && (filter.statuses.is_empty() || filter.statuses.contains(&summary.status))
                && filter.workspace.as_ref().is_none_or(|workspace| *workspace == summary.workspace)
                && filter.started_since.is_none_or(|time| summary.started_at >= time)
                && filter.updated_before.is_none_or(|time| summary.updated_at < time)
        });
        summaries.sort_by_key(|summary| summary.started_at);
        Ok(summaries.into_iter().rev().take(filter.limit.unwrap_or(usize::MAX)).collect())
    }

    async fn accounts(&self, since: Day) -> Result<Vec<Account>, JournalError> {
        let state = self.state();
        let charged = state.charges.iter().map(|(hold, charge)| (hold, Some(charge)));
        let standing = state.runs.iter().flat_map(|run| run.holds.values()).filter(|hold| hold.amount > Micros(0));
        let mut accounts = BTreeMap::new();
        for (hold, charge) in charged.chain(standing.map(|hold| (hold, None))).filter(|(hold, _)| hold.day >= since) {
            let (day, model) = (hold.day, hold.model.to_string());
            let (requests, unpriced, usage, cost, held) = Default::default();
            let empty = Account { day, model: model.clone(), requests, unpriced, usage, cost, held };
            let account = accounts.entry((day, model)).or_insert(empty);
            let Some(charge) = charge else {
                account.held += hold.amount;
                continue;
            };
            account.requests += 1;
            account.unpriced += u64::from(charge.cost.is_none());
            account.usage += charge.usage;
            account.cost += charge.cost.unwrap_or_default();
        }
        Ok(accounts.into_values().collect())
    }

    async fn remove(&self, runs: &[RunId]) -> Result<(), JournalError> {
        let state = &mut *self.state();
        for run in runs {
            state.run(run)?;
            if state.writers.contains(run) {
                return Err(JournalError::Held(run.clone()));
            }
        }
        for hold in state.runs.extract_if(.., |run| runs.contains(&run.name)).flat_map(|run| run.holds.into_values()) {
            let cost = Some(hold.amount).filter(|amount| *amount > Micros(0));
            state.charges.push((hold, Charge { usage: Usage::default(), cost }));
        }
        Ok(())
    }
}

struct Lease {
    journal: MemoryJournal,
    run: RunId,
}

#[async_trait]
impl Writer for Lease {
    async fn append(&mut self, batch: Batch) -> Result<Option<Shortfall>, JournalError> {
        self.journal.state().append(&self.run, batch)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.journal.state().writers.remove(&self.run);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suites::journal::{Scribe, name};

    crate::journal_suite!(suite, Arc::new(MemoryJournal::default()));

    #[tokio::test]
    async fn it_fails_on_cue_and_knows_what_was_synced() {
        let journal = MemoryJournal::default();
        let mut scribe = Scribe::create(&journal, "r").await;
        journal.fail_after(Some(2));
        scribe.append(Batch { sync: true, ..scribe.batch(&["one"]) }).await.unwrap();
        scribe.say("two").await;
        assert!(matches!(scribe.append(scribe.batch(&["three"])).await, Err(JournalError::Store(_))));
        assert_eq!(journal.synced_events(&name("r")), 1);
    }
}
