//! What the journal costs: single runs, many at once, and how that changes with the number of stored runs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use detent_core::{Day, Hold, Micros, Status, Timestamp};
use detent_ports::{Batch, Host, Journal, RunFilter};
use detent_testkit::suites::journal::{Scribe, hold};
use tempfile::TempDir;
use tokio::task::JoinSet;

fn open(folder: &TempDir) -> Arc<dyn Journal> {
    let host = Host { data: folder.path().into(), ..Host::default() };
    detent_store::factory().build(serde_json::json!({}), &host).unwrap()
}

/// The CPU time of all threads of this process.
fn cpu() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The median CPU time.
async fn median(repeats: usize, mut work: impl AsyncFnMut()) -> Duration {
    let mut times = Vec::new();
    for _ in 0..repeats {
        let start = cpu();
        work().await;
        times.push(cpu() - start);
    }
    times.sort();
    times[repeats / 2]
}

/// Two appends a step, as the agent loop makes them, and a sync at the end.
async fn run(journal: &dyn Journal, name: &str, number: u64, steps: u64, result_bytes: usize) {
    let (request, reply, result) = ("q".repeat(200), "a".repeat(300), "r".repeat(result_bytes));
    let mut scribe = Scribe::create(journal, name).await;
    scribe.summary.started_at = Timestamp(number);
    for step in 0..steps {
        let hold = Hold { daily_cost: Some(Micros(u64::MAX)), day: Day(number as u32 % 30), ..hold(step, 1000) };
        scribe.append(scribe.claiming(&[&result, &request], hold)).await.unwrap();
        scribe.append(scribe.paying(&[&reply, "call"], step, 10)).await.unwrap();
    }
    scribe.summary.status = match number {
        0..30 => Status::Parked,
        30..60 => Status::Running,
        _ => Status::Answered,
    };
    scribe.append(Batch { sync: true, ..scribe.batch(&["end"]) }).await.unwrap();
}

async fn many(journal: &Arc<dyn Journal>, runs: u64, at_once: usize, steps: u64, result_bytes: usize) {
    let mut running = JoinSet::new();
    for number in 0..runs {
        if running.len() == at_once {
            running.join_next().await.unwrap().unwrap();
        }
        let journal = journal.clone();
        running.spawn(async move { run(&*journal, &format!("run-{number}"), number, steps, result_bytes).await });
    }
    running.join_all().await;
}

/// Each operation opens and closes the store, as a command does.
async fn with_stored_runs(runs: u64) -> Vec<(&'static str, Duration)> {
    let folder = TempDir::new().unwrap();
    many(&open(&folder), runs, 500, 1, 100).await;
    let mut times = Vec::new();
    for (what, statuses) in
        [("runs", vec![]), ("runs, parked", vec![Status::Parked]), ("runs, crashed", vec![Status::Crashed])]
    {
        let filter = RunFilter { statuses, limit: Some(20), ..RunFilter::default() };
        times.push((what, median(51, async || assert_eq!(open(&folder).runs(&filter).await.unwrap().len(), 20)).await));
    }
    let accounts = async || assert_eq!(open(&folder).accounts(Day(0)).await.unwrap().len(), 30);
    times.push(("accounts", median(51, accounts).await));
    let mut number = runs;
    let start = async || {
        number += 1;
        run(&*open(&folder), &format!("run-{number}"), number, 1, 100).await;
    };
    times.push(("a one-step run", median(51, start).await));
    times
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!("CPU time of one run, from creating the store to closing it");
    for (steps, bytes) in [(1, 2_000), (50, 2_000), (200, 16_000)] {
        let time = median(21, async || run(&*open(&TempDir::new().unwrap()), "r", 0, steps, bytes).await).await;
        println!("  {steps:>4} steps of {bytes:>6} bytes  {time:>8.1?}");
    }

    println!("Runs of 10 steps of 2000 bytes, all at once");
    for runs in [1, 500, 5_000] {
        let folder = TempDir::new().unwrap();
        let journal = open(&folder);
        let (start, clock) = (cpu(), Instant::now());
        many(&journal, runs, usize::MAX, 10, 2_000).await;
        println!(
            "  {runs:>4} runs  {:>8.1?} CPU a step, {:.1?} in all",
            (cpu() - start) / (runs as u32 * 10),
            clock.elapsed()
        );
    }

    println!("CPU time with 100 stored runs, and with 100,000");
    for ((what, few), (_, many)) in with_stored_runs(100).await.into_iter().zip(with_stored_runs(100_000).await) {
        println!("  {what:<15} {few:>8.1?} {many:>8.1?}  {:.2}x", many.div_duration_f64(few));
    }
}
