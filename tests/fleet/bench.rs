//! What a step costs PostgreSQL, and four workers against one. `cargo xtask fleet-test --bench` runs it.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use detent_testkit::gateway::Cue;
use detent_tests::fleet::{Fleet, Postgres, world_on, write_tasks};
use detent_tests::{Process, wait_until};
use rustix::process::Signal;
use serde_json::json;

const JOBS: usize = 4;
const TASKS: usize = 64;
const REPLY: Duration = Duration::from_secs(10);
const RUNS: usize = 100;
const APPEND: &str = r"\set n :n + 1
CALL append('r' || :client_id, :client_id, :n, jsonb_build_object(
    'status', 'running', 'workspace', '/work', 'started_at', 1, 'updated_at', :n,
    'settlements', jsonb_build_array(jsonb_build_object('hold', :n - 1)),
    'hold', jsonb_build_object('id', :n, 'day', 1, 'model', 'm', 'amount', 5, 'pool', 'p', 'pool_cap', 1000)
), repeat('s', 400), ARRAY[repeat('e', 600)], '{}', '{}');";

fn main() {
    let (short, long) = (load(1), load(11));
    let [transactions, log, cpu] = [0, 1, 2].map(|figure| (long[figure] - short[figure]) / (10 * RUNS) as f64);
    println!(
        "a step: {transactions:.2} write transactions (two to an append), {log:.0} bytes of log, {cpu:.2} ms of the server's CPU"
    );
    println!("a run of one step: {:.2} write transactions", short[0] / RUNS as f64);
    println!("the server's ceiling: {:.0} appends a second", ceiling());
    let (one, four) = (seconds(1), seconds(4));
    println!("{TASKS} tasks, replies in {REPLY:?}, -j {JOBS}: one worker {one:.1} s, four {four:.1} s");
    println!("four workers are {:.2} times as fast", one / four);
}

/// The transactions, bytes of log and milliseconds of CPU that runs of so many steps take. Each but the last has a call.
fn load(steps: usize) -> [f64; 3] {
    let postgres = Postgres::launch();
    let world = world_on(&postgres);
    world.gateway.respond(move |request| match request.results().len() + 1 {
        step if step < steps => Cue::call("calc", json!({"expression": format!("{step} + 1")})),
        _ => Cue::say("Done."),
    });
    write_tasks(&world, RUNS);
    world.detent("runs").exits(0);
    let before = totals(&postgres);
    world.detent("batch tasks.jsonl -j 8").exits(0);
    let after = totals(&postgres);
    [0, 1, 2].map(|figure| after[figure] - before[figure])
}

fn totals(postgres: &Postgres) -> [f64; 3] {
    let figure = |sql| postgres.sql(sql).parse::<f64>().unwrap();
    let connections = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'detent'";
    wait_until("the connections have ended", || figure(connections) == 0.0);
    // Linux adds a connection's CPU time, in hundredths of a second, to its parent's when it ends.
    let stat = fs::read_to_string(format!("/proc/{}/stat", postgres.pid())).unwrap();
    let ticks: f64 = stat.split(' ').skip(15).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum();
    [
        figure("SELECT pg_snapshot_xmax(pg_current_snapshot())"),
        figure("SELECT pg_current_wal_lsn() - '0/0'"),
        ticks * 10.0,
    ]
}

/// The most appends a second from 32 writers under one cap, each of which settles a hold and claims the next.
fn ceiling() -> f64 {
    let postgres = Postgres::launch();
    let world = world_on(&postgres);
    world.detent("runs").exits(0);
    postgres.sql("SET search_path = detent; SELECT take('r' || n, n, 60000, true) FROM generate_series(0, 31) AS n");
    let script = world.write("append.sql", APPEND);
    let mut pgbench = Command::new("pgbench");
    pgbench.args(["-n", "-c32", "-T10", "-Dn=0", "-f"]).arg(script).arg(postgres.url());
    let report = Process::spawn(pgbench.env("PGOPTIONS", "-c search_path=detent")).wait();
    report.exits(0).stdout.split("tps = ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap()
}

/// From the start of `detent batch --fleet` to its end.
fn seconds(workers: usize) -> f64 {
    let fleet = Fleet::launch();
    fleet.world.gateway.respond(|_| Cue::say("Done.").delayed(REPLY));
    write_tasks(&fleet.world, TASKS);
    let workers: Vec<_> = (0..workers).map(|_| fleet.worker(JOBS)).collect();
    let (started, batch) = (Instant::now(), fleet.batch(""));
    (1..=TASKS).for_each(|count| fleet.world.gateway.wait_for_requests(count));
    batch.wait().exits(0);
    let seconds = started.elapsed().as_secs_f64();
    workers.into_iter().for_each(|worker| drop(worker.signal(Signal::TERM)));
    seconds
}
