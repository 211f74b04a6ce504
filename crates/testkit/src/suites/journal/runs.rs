//! Names, leases, events, blobs and listings.
#![allow(missing_docs, reason = "a case's name says what it checks")]

use std::sync::Arc;

use detent_core::{Day, Status, Timestamp};
use detent_ports::JournalError::{Conflict, Exists, Held, NotFound};
use detent_ports::{Batch, Blob, Journal, RunFilter};
use tokio::task::JoinSet;

use super::{Scribe, hold, name, texts};

async fn listed(journal: &dyn Journal, filter: RunFilter) -> String {
    let runs = journal.runs(&filter).await.unwrap();
    runs.iter().map(|summary| format!("{}:{}", summary.run, summary.status)).collect::<Vec<_>>().join(" ")
}

fn blob(name: &str, text: &str) -> Vec<Blob> {
    vec![Blob { name: name.into(), text: text.into() }]
}

pub async fn an_empty_journal_has_nothing(journal: Arc<dyn Journal>) {
    let run = name("r");
    assert_eq!(journal.runs(&RunFilter::default()).await, Ok(vec![]));
    assert_eq!(journal.accounts(Day(0)).await, Ok(vec![]));
    assert_eq!(journal.events(&run, 0, 10).await, Err(NotFound(run.clone())));
    assert_eq!(journal.blob(&run, "b").await, Ok(None));
    assert_eq!(journal.acquire(&run).await.err(), Some(NotFound(run.clone())));
    assert_eq!(journal.remove(&[name("r")]).await, Err(NotFound(run)));
    assert_eq!(journal.remove(&[]).await, Ok(()));
}

pub async fn a_name_is_taken_by_its_writer_and_then_by_its_events(journal: Arc<dyn Journal>) {
    let run = "../Отчёт#1";
    let silent = Scribe::create(&*journal, run).await;
    assert_eq!(journal.create(&name(run)).await.err(), Some(Exists(name(run))));
    assert_eq!(journal.acquire(&name(run)).await.err(), Some(NotFound(name(run))));
    assert_eq!(listed(&*journal, RunFilter::default()).await, "");
    drop(silent);

    Scribe::create(&*journal, run).await.say("first").await;
    assert_eq!(journal.create(&name(run)).await.err(), Some(Exists(name(run))));
    Scribe::create(&*journal, "../отчёт#1").await.say("letter case makes another name").await;
    assert_eq!(texts(&*journal, run).await, ["first"]);
}

pub async fn a_run_has_one_writer(journal: Arc<dyn Journal>) {
    let mut first = Scribe::create(&*journal, "r").await;
    first.say("one").await;
    assert_eq!(journal.acquire(&name("r")).await.err(), Some(Held(name("r"))));
    assert_eq!(listed(&*journal, RunFilter::default()).await, "r:running");
    drop(first);
    assert_eq!(listed(&*journal, RunFilter::default()).await, "r:crashed");

    let mut second = Scribe::acquire(&*journal, "r").await;
    assert_eq!(listed(&*journal, RunFilter::default()).await, "r:running");
    (second.summary.status, second.summary.answer) = (Status::Answered, Some("168".into()));
    second.append(Batch { sync: true, ..second.batch(&["two"]) }).await.unwrap();
    let summary = second.summary.clone();
    drop(second);
    assert_eq!(journal.runs(&RunFilter::default()).await, Ok(vec![summary]));
    assert_eq!(texts(&*journal, "r").await, ["one", "two"]);
}

pub async fn a_batch_out_of_sequence_writes_nothing(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    let mut late_start = scribe.batch(&["zero", "one"]);
    late_start.events.remove(0);
    assert_eq!(scribe.append(late_start).await, Err(Conflict(name("r"))));
    assert_eq!(listed(&*journal, RunFilter::default()).await, "");

    let repeated = scribe.batch(&["again"]);
    scribe.claim(hold(0, 70)).await;
    let before = (journal.runs(&RunFilter::default()).await, journal.accounts(Day(0)).await);
    scribe.summary.steps = 9;
    let mut with_gap = Batch { blobs: blob("b", "text"), ..scribe.paying(&["one", "two", "three"], 0, 5) };
    with_gap.events.remove(1);
    let mut claim_ahead = scribe.claiming(&["one"], hold(1, 5));
    claim_ahead.events.clear();
    let same_hold = scribe.claiming(&["one"], hold(0, 5));
    for batch in [repeated, with_gap, claim_ahead, same_hold] {
        assert_eq!(scribe.append(batch).await, Err(Conflict(name("r"))));
    }
    assert_eq!((journal.runs(&RunFilter::default()).await, journal.accounts(Day(0)).await), before);
    assert_eq!(journal.blob(&name("r"), "b").await, Ok(None));
    scribe.say("it goes on").await;
    assert_eq!(texts(&*journal, "r").await, ["claimed", "it goes on"]);
}

pub async fn events_come_back_in_pages(journal: Arc<dyn Journal>) {
    let (mut scribe, mut neighbour) = (Scribe::create(&*journal, "r").await, Scribe::create(&*journal, "s").await);
    let large = "x".repeat(5_000_000);
    let words = ["", "nul \0 'quote' \"\\", "日本語 🦀", &large, "last"];
    let batch = scribe.batch(&words);
    scribe.append(batch.clone()).await.unwrap();
    neighbour.say("another run").await;

    assert_eq!(journal.events(&name("r"), 1, 2).await.unwrap(), batch.events[1..3]);
    assert_eq!(journal.events(&name("r"), 4, 100).await.unwrap(), batch.events[4..]);
    for (from, limit) in [(5, 100), (1 << 32, 100), (u64::MAX, usize::MAX), (0, 0)] {
        assert_eq!(journal.events(&name("r"), from, limit).await, Ok(vec![]));
    }
    assert!(texts(&*journal, "r").await == words, "paging lost or changed an event");
    assert_eq!(journal.events(&name("t"), 0, 1).await, Err(NotFound(name("t"))));
}

pub async fn blobs_belong_to_their_run(journal: Arc<dyn Journal>) {
    let text = "длинный \0 output\n".repeat(50_000);
    let mut scribe = Scribe::create(&*journal, "r").await;
    for _ in 0..2 {
        scribe.append(Batch { blobs: blob("b", &text), ..scribe.batch(&["cut"]) }).await.unwrap();
    }
    Scribe::create(&*journal, "s").await.say("no blob").await;
    assert!(journal.blob(&name("r"), "b").await.unwrap().as_deref() == Some(&*text), "the blob changed");
    assert_eq!(journal.blob(&name("r"), "c").await, Ok(None));
    assert_eq!(journal.blob(&name("s"), "b").await, Ok(None));
}

pub async fn listings_are_filtered_then_limited(journal: Arc<dyn Journal>) {
    use Status::{Answered, Crashed, Parked, Running};
    let mut live = Vec::new();
    for (run, status, workspace, started, updated) in [
        ("c", Running, "/one", 30, 31),
        ("a", Answered, "/one", 10, 90),
        ("e", Parked, "/two", 50, 51),
        ("b", Running, "/two", 20, 21),
        ("d", Running, "/one", 30, 41),
    ] {
        let mut scribe = Scribe::create(&*journal, run).await;
        scribe.summary.started_at = Timestamp(started);
        scribe.say("start").await;
        let summary = &mut scribe.summary;
        (summary.status, summary.workspace, summary.updated_at) = (status, workspace.into(), Timestamp(updated));
        scribe.say("end").await;
        live.extend((run == "b").then_some(scribe));
    }
    let all = RunFilter::default;
    let with = |statuses: &[Status], limit| RunFilter { statuses: statuses.into(), limit, ..all() };
    for (filter, expected) in [
        (all(), "e:parked d:crashed c:crashed b:running a:answered"),
        (with(&[], Some(2)), "e:parked d:crashed"),
        (with(&[], Some(0)), ""),
        (with(&[Running], Some(1)), "b:running"),
        (with(&[Crashed], None), "d:crashed c:crashed"),
        (with(&[Answered, Running, Crashed, Parked], Some(4)), "e:parked d:crashed c:crashed b:running"),
        (RunFilter { run: Some(name("c")), ..all() }, "c:crashed"),
        (RunFilter { run: Some(name("c")), ..with(&[Running], None) }, ""),
        (RunFilter { workspace: Some("/two".into()), ..all() }, "e:parked b:running"),
        (RunFilter { started_since: Some(Timestamp(30)), ..all() }, "e:parked d:crashed c:crashed"),
        (RunFilter { updated_before: Some(Timestamp(41)), ..all() }, "c:crashed b:running"),
    ] {
        assert_eq!(listed(&*journal, filter.clone()).await, expected, "{filter:?}");
    }
}

pub async fn removal_is_all_or_nothing(journal: Arc<dyn Journal>) {
    let mut busy = Scribe::create(&*journal, "busy").await;
    busy.say("stays").await;
    let mut old = Scribe::create(&*journal, "old").await;
    old.append(Batch { blobs: blob("b", "text"), ..old.batch(&["one", "two"]) }).await.unwrap();
    drop(old);
    assert_eq!(journal.remove(&[name("old"), name("busy")]).await, Err(Held(name("busy"))));
    assert_eq!(journal.remove(&[name("old"), name("gone")]).await, Err(NotFound(name("gone"))));
    assert_eq!(texts(&*journal, "old").await, ["one", "two"]);

    assert_eq!(journal.remove(&[name("old"), name("old")]).await, Ok(()));
    assert_eq!(listed(&*journal, RunFilter::default()).await, "busy:running");
    Scribe::create(&*journal, "old").await.say("anew").await;
    assert_eq!(texts(&*journal, "old").await, ["anew"]);
    assert_eq!(journal.blob(&name("old"), "b").await, Ok(None));
    assert_eq!(texts(&*journal, "busy").await, ["stays"]);
}

pub async fn one_failure_among_concurrent_runs_stays_alone(journal: Arc<dyn Journal>) {
    let mut runs = JoinSet::new();
    for number in 0..40 {
        let journal = journal.clone();
        runs.spawn(async move {
            let run = format!("r{number}");
            let mut scribe = Scribe::create(&*journal, &run).await;
            let stale = scribe.batch(&["stale"]);
            for word in ["one", "two", "three"] {
                scribe.say(word).await;
                if number % 10 == 3 {
                    assert_eq!(scribe.append(stale.clone()).await, Err(Conflict(name(&run))));
                }
            }
            assert_eq!(texts(&*journal, &run).await, ["one", "two", "three"]);
        });
    }
    runs.join_all().await;
}
