//! Kills the binary at random moments and checks that nothing is lost, run twice or billed twice.
//!
//! The seed draws the formats, the sandbox tiers and the delays. Where a kill lands also depends on the machine,
//! so a failure prints its evidence and does not count on being repeated.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{fmt, thread};

use detent_testkit::gateway::{Cue, Format, Request};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Outcome, TASK, World};

/// The steps with calls in each run; one more gives the answer.
const STEPS: usize = 6;
const CALLS_PER_STEP: usize = 3;
/// How many processes a run should take: the delays are steered toward this, whatever the machine's speed.
const USUAL_LIVES: usize = 10;
/// A run that this many processes cannot finish makes no progress.
const MOST_LIVES: i32 = 60;

/// What a campaign did. Every check held, or it would have panicked.
#[derive(Debug, Default)]
pub struct Tally {
    /// Processes that SIGKILL ended.
    pub kills: usize,
    /// Runs that were brought to their answer.
    pub runs: usize,
    /// Runs that were started again, because the kill came before their first event.
    pub restarts: usize,
    /// Requests that were sent again and replayed without charge.
    pub replays: usize,
    /// Commands that were reported to the model as of unknown outcome.
    pub unknown_outcomes: usize,
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kills, runs, restarts, replays, unknown_outcomes } = self;
        write!(
            f,
            "{kills} kills over {runs} runs: {restarts} starts repeated, {replays} requests replayed, \
             {unknown_outcomes} commands of unknown outcome; nothing lost, run twice or billed twice"
        )
    }
}

/// Finishes run after run, each in a fresh world, until at least `kills` processes were killed.
pub fn campaign(kills: usize, seed: u64) -> Tally {
    let (mut rng, mut tally) = (Rng::with_seed(seed), Tally::default());
    let mut window = Duration::from_millis(30);
    while tally.kills < kills {
        let world = world(&mut rng);
        let lives = finish_despite_kills(&world, window, &mut rng, &mut tally);
        window = window.mul_f64(if lives.len() < USUAL_LIVES { 0.8 } else { 1.25 });
        check_journal(&world, &lives);
        let unknown_outcomes = check_effects(&world);
        assert!(unknown_outcomes < lives.len(), "a kill may leave one command in doubt, and no more");
        tally.unknown_outcomes += unknown_outcomes;
        check_bill(&world, lives.last().unwrap());
        tally.replays += world.gateway.requests().len() - world.gateway.charges().len();
        tally.runs += 1;
    }
    tally
}

fn world(rng: &mut Rng) -> World {
    let mut world = World::chunked();
    world.provider("gw", rng.choice(Format::ALL).unwrap(), rng.bool());
    world.set("sandbox.tier", rng.choice(["full", "basic"]).unwrap());
    world.gateway.respond(model);
    world
}

/// Each step has a command, a reading call and another command. Calls are numbered through the run.
fn model(request: &Request) -> Cue {
    let number = request.results().len();
    let command = |number| json!({"command": format!("echo {number} >> effects; echo finished")});
    if number == STEPS * CALLS_PER_STEP {
        return Cue::say("All done.");
    }
    Cue::call("run_shell", command(number))
        .and_call("calc", json!({"expression": format!("{number} + 1")}))
        .and_call("run_shell", command(number + 2))
        .thinking()
}

/// What each process printed; the last one ended by itself.
fn finish_despite_kills(world: &World, window: Duration, rng: &mut Rng, tally: &mut Tally) -> Vec<Outcome> {
    let (start, resume) = (format!("run '{TASK}' --id r --output jsonl"), "resume r --output jsonl");
    let (mut lives, mut arguments) = (Vec::<Outcome>::new(), start.as_str());
    for life in 0..MOST_LIVES {
        let process = world.spawn(arguments);
        // The window widens with each life, so that a run also ends on a machine that has become slower.
        thread::sleep(window.mul_f64(1.1_f64.powi(life) * rng.f64()));
        let outcome = process.kill();
        if outcome.status.signal().is_some() {
            (tally.kills, arguments) = (tally.kills + 1, resume);
        } else if arguments == resume && outcome.stderr.contains("no run named") {
            assert!(world.gateway.requests().is_empty(), "a run that had sent a request is gone\n{outcome}");
            (tally.restarts, arguments) = (tally.restarts + 1, &start);
        } else {
            lives.push(outcome);
            return lives;
        }
        lives.push(outcome);
    }
    panic!("the run did not end in {MOST_LIVES} lives\n{}", lives.last().unwrap());
}

/// Nothing lost: the journal has no gap, and holds every event that any process showed.
fn check_journal(world: &World, lives: &[Outcome]) {
    let events = world.events("r");
    assert!(events.iter().enumerate().all(|(seq, event)| event["seq"] == seq), "a gap in {events:#?}");
    let shown: Vec<Value> =
        lives.iter().flat_map(Outcome::json_lines).filter(|line| line["type"] != "result").collect();
    let lost: Vec<_> = shown.iter().filter(|event| !events.contains(event)).collect();
    assert!(lost.is_empty(), "these events were shown and are not in the journal: {lost:#?}");
}

/// Nothing twice: each command ran exactly once, or at most once if the model was told that no one knows.
/// Returns how often it was told so.
fn check_effects(world: &World) -> usize {
    let (results, effects) = (world.results(), world.lines("effects"));
    assert_eq!(results.len(), STEPS * CALLS_PER_STEP);
    let is_unknown = |result: &&String| result.to_lowercase().contains("outcome unknown");
    for (number, result) in results.iter().enumerate() {
        let times = effects.iter().filter(|line| **line == number.to_string()).count();
        let sound = match number % CALLS_PER_STEP {
            1 => result.trim() == number.to_string(),
            _ if is_unknown(&result) => times <= 1,
            _ => times == 1 && result.contains("finished"),
        };
        assert!(sound, "call {number} left {times} effects, and the model read: {result}");
    }
    results.iter().filter(is_unknown).count()
}

/// Each step was billed once, and the run reports that very bill.
fn check_bill(world: &World, last: &Outcome) {
    let result = last.answered();
    assert_eq!(world.gateway.charges().len(), STEPS + 1, "a step was billed twice\n{last}");
    assert_eq!(
        (&result["steps"], &result["cost_micros"]),
        (&json!(STEPS + 1), &json!(world.gateway.billed())),
        "{last}"
    );
}
