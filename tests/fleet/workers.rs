//! Batches on workers: parking, cancelling, draining, refusing and pausing.

use std::fs;

use detent_testkit::gateway::{Cue, Gate, KEY};
use detent_tests::fleet::{Fleet, write_tasks};
use detent_tests::wait_until;
use rustix::process::Signal;

use crate::model;

fn fleet_with(tasks: usize) -> Fleet {
    let fleet = Fleet::launch();
    write_tasks(&fleet.world, tasks);
    fleet
}

#[track_caller]
fn wait_for_status(fleet: &Fleet, status: &str) {
    wait_until(status, || fleet.world.json("runs").json()[0]["status"] == status);
}

#[test]
fn a_batch_runs_once_and_tells_temporal_only_names() {
    let fleet = fleet_with(5);
    fleet.world.gateway.respond(model);
    let worker = fleet.worker(3);
    for _ in 0..2 {
        assert_eq!(fleet.batch("").wait().exits(0).json_lines().len(), 5);
        assert_eq!((fleet.world.lines("effects").len(), fleet.world.gateway.requests().len()), (5, 10));
    }
    let history = fleet.temporal.history("detent/b/3");
    assert!(history.contains("has_files") && history.contains("ended"), "the payloads are not shown:\n{history}");
    assert!(["Task 3", "finished", KEY, "postgres://"].iter().all(|text| !history.contains(text)), "{history}");
    worker.signal(Signal::TERM).exits(0).says("b/3: answered");
}

#[test]
fn a_parked_run_is_tried_again_on_a_timer_until_it_is_given_up() {
    let mut fleet = fleet_with(1);
    let _worker = fleet.worker(1);
    fleet.world.gateway.respond(|_| Cue::quota());
    fleet.world.set("fleet.give_up", "1s");
    fleet.batch("").wait().ends("quota");
    assert_eq!(fleet.world.gateway.requests().len(), 2);

    let mut cues = [Cue::quota(), Cue::say("Done.")].into_iter();
    fleet.world.gateway.respond(move |_| cues.next().unwrap());
    fleet.batch("").wait().answered();
}

#[test]
fn a_decision_is_taken_up_wherever_the_run_goes_on() {
    for (command, on_worker) in [("approve b/0 --fleet", true), ("approve b/0", false)] {
        let mut fleet = fleet_with(1);
        fleet.world.set("approval.mode", "ask").gateway.respond(model);
        let (worker, batch) = (fleet.worker(1), fleet.batch(""));
        wait_for_status(&fleet, "parked");
        wait_until("the run is free", || fleet.world.detent(command).status.success());
        batch.wait().answered();
        assert_eq!(fleet.world.lines("effects"), ["Task 0"]);
        assert_eq!(worker.signal(Signal::TERM).stderr.contains("b/0: answered"), on_worker);
    }
}

#[test]
fn a_signal_cancels_the_batch_and_the_same_command_goes_on() {
    let (fleet, gate) = (fleet_with(3), Gate::default());
    let held = gate.clone();
    fleet.world.gateway.respond(move |request| model(request).held(&held));
    let (_worker, batch) = (fleet.worker(1), fleet.batch(""));
    fleet.world.gateway.wait_for_requests(1);
    let results = batch.signal(Signal::INT).exits(130).json_lines();
    assert!(!results.is_empty() && results.iter().all(|result| result["status"] == "interrupted"), "{results:?}");
    gate.open();
    assert!(fleet.world.lines("effects").is_empty());

    fleet.batch("").wait().exits(0);
    assert_eq!((fleet.world.lines("effects").len(), fleet.world.gateway.charges().len()), (3, 6));
}

#[test]
fn a_draining_worker_finishes_what_it_can_and_hands_over_the_rest() {
    for (drain, first_says) in [("1h", "b/0: answered"), ("100ms", "b/0: interrupted")] {
        let (mut fleet, gate) = (fleet_with(1), Gate::default());
        let held = gate.clone();
        fleet.world.set("fleet.drain", drain).gateway.respond(move |request| model(request).held(&held));
        let (first, batch) = (fleet.worker(1), fleet.batch(""));
        fleet.world.gateway.wait_for_requests(1);
        first.send(Signal::TERM);
        if drain == "1h" {
            gate.open();
        }
        first.wait().exits(0).says("draining").says(first_says);
        gate.open();
        let _second = fleet.worker(1);
        batch.wait().answered();
        assert_eq!((fleet.world.lines("effects").len(), fleet.world.gateway.charges().len()), (1, 2));
    }
}

#[test]
fn a_workspace_that_is_missing_or_empty_is_refused() {
    let fleet = Fleet::launch();
    let world = &fleet.world;
    world.gateway.respond(model);
    let shares = ["missing", "empty"].map(|name| world.write(format!("{name}/file"), "").parent().unwrap().to_owned());
    let line = |name| format!(r#"{{"id": "{name}", "task": "Go.", "workspace": "{name}"}}"#);
    world.write("tasks.jsonl", ["missing", "empty"].map(line).join("\n"));
    let batch = fleet.batch("");
    wait_until("both are handed over", || world.json("runs").json().as_array().is_some_and(|runs| runs.len() == 2));
    shares.iter().for_each(|share| fs::remove_dir_all(share).unwrap());
    fs::create_dir(&shares[1]).unwrap();

    let worker = fleet.worker(2);
    batch.wait().exits(1).says("does not see the workspace").says("2 could not start");
    assert!(world.gateway.requests().is_empty());
    for name in ["missing", "empty"] {
        world.write(format!("{name}/file"), "");
    }
    fleet.batch("").wait().exits(0);
    worker.signal(Signal::TERM).says("it is empty here").says("No such file");
}

#[test]
fn a_worker_that_wakes_after_its_lease_writes_nothing_and_starts_nothing() {
    let (fleet, gate) = (fleet_with(1), Gate::default());
    let held = gate.clone();
    fleet.world.gateway.respond(move |request| model(request).held(&held));
    let (sleeper, batch) = (fleet.worker(1), fleet.batch(""));
    fleet.world.gateway.wait_for_requests(1);
    sleeper.send(Signal::STOP);
    // The reply that calls for the command now waits in the sleeper's socket.
    gate.open();
    let _other = fleet.worker(1);
    batch.wait().answered();
    let events = fleet.world.events("b/0");

    sleeper.send(Signal::CONT);
    sleeper.signal(Signal::TERM).exits(0).says("has moved on without this process");
    assert_eq!((fleet.world.lines("effects").len(), fleet.world.events("b/0")), (1, events));
}

#[test]
fn a_server_that_stays_away_is_named() {
    let mut fleet = fleet_with(1);
    fleet.world.set("fleet.outage", "300ms");
    let batch = fleet.batch("");
    wait_for_status(&fleet, "interrupted");
    fleet.temporal.stop();
    for process in [batch, fleet.worker(1)] {
        process.wait().is_refused().says("Temporal at http://127.0.0.1:").says("out of reach");
    }
}
