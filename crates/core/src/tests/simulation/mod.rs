//! Runs the machine in a seeded world on a simulated clock, crashes it at every event boundary, and checks the promises.
//!
//! `SIMULATION_SEEDS` sets the number of seeds, and `SIMULATION_FIRST` the first one.

mod gateway;
mod scenario;
mod world;

use std::collections::BTreeSet;
use std::ops::Range;

use world::World;

const QUICK_SEEDS: u64 = 100;

/// A promise that did not hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Broken {
    SpendWithinTheCap,
    CostIsNotUnderstated,
    NoCallStartsTwice,
    OneResultPerCall,
    SameKeyWhileUnknown,
    StepsWithinTheLimit,
    FoldEqualsRunning,
    EveryRunEnds,
}

/// A fault put into the driver or the journal on purpose, to show that the checks can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sabotage {
    IgnoreTheOutputLimit,
    HideLostReplies,
    ActBeforeWriting,
    WriteResultsTwice,
    SaltTheKeys,
    ForgetTheStepLimit,
    DamageAStoredResult,
    StopTheClock,
}

#[derive(Default)]
struct Tally {
    runs: usize,
    /// The types of event and the endings that were seen.
    seen: BTreeSet<String>,
}

/// Runs each seed once as it comes, then once more for each event boundary, with a crash there.
fn simulate(seeds: Range<u64>, sabotage: Option<Sabotage>) -> Result<Tally, (Broken, String)> {
    let mut tally = Tally::default();
    for seed in seeds {
        let mut world = World::new(seed, sabotage);
        let outcome = world.start();
        let events = world.journal.iter().map(|event| serde_json::to_value(event).unwrap());
        if let Err(broken) = outcome {
            return Err((
                broken,
                events.fold(format!("seed {seed}"), |text, event| format!("{text}\n{:.400}", event.to_string())),
            ));
        }
        tally.runs += 1 + world.branches;
        for event in events {
            tally
                .seen
                .extend(["type", "status", "reason"].iter().filter_map(|field| event[field].as_str()).map(Into::into));
        }
    }
    Ok(tally)
}

#[test]
fn every_promise_holds() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().expect(name));
    let (first, seeds) = (setting("SIMULATION_FIRST", 0), setting("SIMULATION_SEEDS", QUICK_SEEDS));
    let tally = simulate(first..first + seeds, None).unwrap_or_else(|(broken, place)| panic!("{broken:?}: {place}"));
    println!("{seeds} seeds, {} runs; seen: {}", tally.runs, Vec::from_iter(tally.seen.iter().cloned()).join(" "));
    let expected = [
        "answered",
        "max_cost",
        "max_steps",
        "approval",
        "hold_closed",
        "thread_ended",
        "node_entered",
        "context_trimmed",
    ];
    let missing: Vec<_> = expected.iter().filter(|name| !tally.seen.contains(**name)).collect();
    assert!(seeds < QUICK_SEEDS || missing.is_empty(), "no run came to {missing:?}");
}

#[test]
fn each_broken_promise_is_caught() {
    let pairs = [
        (Sabotage::IgnoreTheOutputLimit, Broken::SpendWithinTheCap),
        (Sabotage::HideLostReplies, Broken::CostIsNotUnderstated),
        (Sabotage::ActBeforeWriting, Broken::NoCallStartsTwice),
        (Sabotage::WriteResultsTwice, Broken::OneResultPerCall),
        (Sabotage::SaltTheKeys, Broken::SameKeyWhileUnknown),
        (Sabotage::ForgetTheStepLimit, Broken::StepsWithinTheLimit),
        (Sabotage::DamageAStoredResult, Broken::FoldEqualsRunning),
        (Sabotage::StopTheClock, Broken::EveryRunEnds),
    ];
    for (sabotage, promise) in pairs {
        let caught = |seed| simulate(seed..seed + 1, Some(sabotage)).is_err_and(|(broken, _)| broken == promise);
        assert!((0..QUICK_SEEDS).any(caught), "{sabotage:?} was not caught as {promise:?}");
    }
}
