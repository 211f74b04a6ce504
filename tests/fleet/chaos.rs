//! Three workers and many tasks with a side effect, while all that can fail does.

use std::time::Duration;
use std::{env, thread};

use detent_tests::fleet::{Fleet, LEASE_SECONDS, write_tasks};
use detent_tests::{Outcome, wait_until};
use rustix::process::Signal;

use crate::model;

const JOBS: usize = 4;
/// The faults are spread over this share of the work. The cap is met soon after.
const FAULTS_UNTIL: f64 = 0.6;
const CAP_AT: f64 = 0.8;

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill(usize),
    Pause(usize),
    RestartPostgres,
    RestartTemporal,
}

#[test]
fn every_task_ends_and_nothing_is_done_or_billed_twice() {
    use Fault::*;
    let tasks: usize = env::var("FLEET_TASKS").map_or(60, |count| count.parse().unwrap());
    let mut fleet = Fleet::launch();
    // Each reply costs nearly all that was reserved for it, so a hold that was lost would pass the cap.
    fleet.world.gateway.respond(|request| model(request).greedy().delayed(Duration::from_millis(200)));
    let one_task = fleet.world.json("run Trial").answered()["cost_micros"].as_u64().unwrap();
    let cap = (one_task as f64 * tasks as f64 * CAP_AT) as u64;
    let steps = |fleet: &Fleet| fleet.world.gateway.charges().len() - 2;
    let wait_for_steps = |fleet: &Fleet, share: f64| {
        for count in steps(fleet)..=(2.0 * tasks as f64 * share) as usize {
            wait_until("another step is made", || steps(fleet) >= count);
        }
    };

    write_tasks(&fleet.world, tasks);
    let mut workers: Vec<_> = (0..3).map(|_| fleet.worker(JOBS)).collect();
    let batch = fleet.batch(&format!("--max-total-cost {}", cap as f64 / 1e6));
    let faults = [Kill(0), RestartPostgres, Kill(2), RestartTemporal, Kill(0), Pause(1)];
    for (place, fault) in faults.into_iter().enumerate() {
        wait_for_steps(&fleet, FAULTS_UNTIL * (place + 1) as f64 / faults.len() as f64);
        eprintln!("after {} steps: {fault:?}", steps(&fleet));
        match fault {
            Kill(worker) => drop(std::mem::replace(&mut workers[worker], fleet.worker(JOBS)).kill()),
            Pause(worker) => workers[worker].send(Signal::STOP),
            RestartPostgres => {
                fleet.postgres.stop();
                fleet.postgres.start();
            }
            RestartTemporal => {
                fleet.temporal.stop();
                fleet.temporal.start();
            }
        }
    }
    // The pause is the fault: it must outlast the leases.
    thread::sleep(Duration::from_secs(2 * LEASE_SECONDS));
    workers[1].send(Signal::CONT);
    let ended = || fleet.postgres.sql("SELECT count(*) FROM detent.runs WHERE status IN ('answered', 'stopped')");
    for count in (0..=tasks).step_by(10) {
        wait_until("more runs end", || {
            thread::sleep(Duration::from_millis(100));
            ended().parse::<usize>().unwrap() >= count
        });
    }
    assert_eq!(batch.wait().exits(3).says("total cap").json_lines().len(), tasks);
    let billed = fleet.world.gateway.billed().0 - one_task;
    assert!(billed <= cap, "{billed} was billed under a cap of {cap}");

    let batch = fleet.batch("--max-total-cost 1000");
    wait_for_steps(&fleet, 1.0);
    let outcome = batch.wait();
    let (unknown, cost) = check_results(&fleet, &outcome, tasks);
    assert_eq!(steps(&fleet), 2 * tasks, "a step was billed twice");
    assert_eq!(cost, fleet.world.gateway.billed().0 - one_task);
    let logs = workers.into_iter().map(|worker| worker.signal(Signal::TERM).exits(0).stderr.clone());
    let fenced = logs.collect::<String>().matches("has moved on").count();
    let replays = fleet.world.gateway.requests().len() - fleet.world.gateway.charges().len();
    eprintln!(
        "{tasks} tasks answered; {billed} billed under a cap of {cap} micro-dollars; {replays} requests replayed, \
         {fenced} writers fenced off, {unknown} commands of unknown outcome"
    );
}

/// Each command ran once, or at most once if the model was told that no one knows. Returns how often it was told
/// so, and the cost of all.
fn check_results(fleet: &Fleet, outcome: &Outcome, tasks: usize) -> (usize, u64) {
    let (results, effects) = (outcome.exits(0).json_lines(), fleet.world.lines("effects"));
    assert_eq!(results.len(), tasks);
    let mut unknown = 0;
    for result in &results {
        let times = effects.iter().filter(|line| **line == format!("Task {}", result["id"])).count();
        let is_unknown = result["answer"].as_str().unwrap().contains("Outcome unknown");
        assert!(times == 1 || (is_unknown && times == 0), "{times} effects of {result}");
        unknown += usize::from(is_unknown);
    }
    (unknown, results.iter().map(|result| result["cost_micros"].as_u64().unwrap()).sum())
}
