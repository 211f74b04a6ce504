//! Holds, settlements and shared caps.
#![allow(missing_docs, reason = "a case's name says what it checks")]

use std::sync::Arc;

use detent_core::{Cap, Charge, Day, Hold, Micros, Pool, Settlement, Shortfall, Usage};
use detent_ports::{Account, Batch, Journal};
use tokio::task::JoinSet;

use super::{Scribe, hold, name, texts};

/// A hold under a daily cap of 100.
fn capped(id: u64, amount: u64) -> Hold {
    Hold { daily_cost: Some(Micros(100)), ..hold(id, amount) }
}

fn pooled(pool: &str, limit: u64, hold: Hold) -> Hold {
    Hold { pool: Some(Pool { name: pool.into(), limit: Micros(limit) }), ..hold }
}

fn refused(cap: Cap, room: u64) -> Option<Shortfall> {
    Some(Shortfall { cap, room: Micros(room) })
}

fn account(day: u32, model: &str, [requests, unpriced, cost, held]: [u64; 4]) -> Account {
    let (cost, held) = (Micros(cost), Micros(held));
    Account { day: Day(day), model: model.into(), requests, unpriced, usage: Usage::default(), cost, held }
}

pub async fn settlements_replace_holds(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    let mut other_model = hold(4, 7);
    other_model.model.model = "another".into();
    let (earlier, later) = (Hold { day: Day(9), ..hold(3, 5) }, Hold { day: Day(11), ..hold(5, 1) });
    for hold in [hold(0, 50), hold(1, 30), hold(2, 0), earlier, other_model, later] {
        assert_eq!(scribe.claim(hold).await, None);
    }
    assert_eq!(journal.accounts(Day(10)).await.unwrap()[1], account(10, "gw/main", [0, 0, 0, 80]));

    let usage = Usage { input_tokens: 1, cache_read_tokens: 2, cache_write_tokens: 3, output_tokens: 4 };
    let paid = |hold, cost: Option<u64>| Settlement { hold, charge: Some(Charge { usage, cost: cost.map(Micros) }) };
    let released = |hold| Settlement { hold, charge: None };
    let settlements = vec![paid(0, Some(60)), released(1), paid(2, None), released(5)];
    scribe.append(Batch { settlements, ..scribe.batch(&[]) }).await.unwrap();
    // A hold ends once, and only by its own run.
    scribe.pay(0, 1000).await;
    Scribe::create(&*journal, "s").await.pay(3, 1000).await;

    let usage = Usage { input_tokens: 2, cache_read_tokens: 4, cache_write_tokens: 6, output_tokens: 8 };
    let expected = [
        account(9, "gw/main", [0, 0, 0, 5]),
        account(10, "gw/another", [0, 0, 0, 7]),
        Account { usage, ..account(10, "gw/main", [2, 1, 60, 0]) },
    ];
    assert_eq!(journal.accounts(Day(0)).await.unwrap(), expected);
    assert_eq!(journal.accounts(Day(10)).await.unwrap(), expected[1..]);
}

pub async fn a_refused_claim_leaves_the_rest_written(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    assert_eq!(scribe.claim(capped(0, 100)).await, None, "a hold may reach the cap");
    let settlements = scribe.paying(&[], 0, 40).settlements;
    let batch = Batch { settlements, ..scribe.claiming(&["paid"], capped(1, 61)) };
    assert_eq!(scribe.append(batch).await, Ok(refused(Cap::Daily, 60)));
    assert_eq!(texts(&*journal, "r").await, ["claimed", "paid"]);
    assert_eq!(journal.accounts(Day(0)).await.unwrap(), [account(10, "gw/main", [1, 0, 40, 0])]);

    assert_eq!(scribe.claim(capped(1, 60)).await, None);
    scribe.pay(1, 60).await;
    assert_eq!(scribe.claim(capped(2, 0)).await, refused(Cap::Daily, 0), "a used-up cap refuses even nothing");
    assert_eq!(scribe.claim(Hold { day: Day(11), ..capped(2, 100) }).await, None, "each day has its own cap");
}

pub async fn only_dead_holds_take_room(journal: Arc<dyn Journal>) {
    let (mut first, mut second) = (Scribe::create(&*journal, "a").await, Scribe::create(&*journal, "b").await);
    let mut uncapped = hold(0, 70);
    uncapped.model.model = "another".into();
    first.claim(uncapped).await;
    second.claim(capped(0, 10)).await;
    assert_eq!(second.claim(capped(1, 21)).await, refused(Cap::Daily, 100));
    drop(first);
    assert_eq!(second.claim(capped(1, 21)).await, refused(Cap::Daily, 30));

    let mut resumed = Scribe::acquire(&*journal, "a").await;
    assert_eq!(second.claim(capped(1, 21)).await, refused(Cap::Daily, 100));
    resumed.pay(0, 69).await;
    assert_eq!(second.claim(capped(1, 21)).await, None);
}

pub async fn a_pool_spans_days_and_only_its_runs(journal: Arc<dyn Journal>) {
    let (mut first, mut second) = (Scribe::create(&*journal, "a").await, Scribe::create(&*journal, "b").await);
    for hold in [hold(0, 500), pooled("other", 50, hold(1, 50)), pooled("p", 50, hold(2, 30))] {
        assert_eq!(first.claim(hold).await, None);
    }
    first.pay(2, 20).await;
    assert_eq!(first.claim(pooled("p", 50, hold(3, 5))).await, None);
    let next_day = |amount| pooled("p", 50, Hold { day: Day(11), ..hold(0, amount) });
    assert_eq!(second.claim(next_day(26)).await, refused(Cap::Pool, 30));
    drop(first);
    assert_eq!(second.claim(next_day(26)).await, refused(Cap::Pool, 25));
    assert_eq!(second.claim(next_day(25)).await, None);
}

pub async fn the_tighter_refusal_is_named(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    assert_eq!(scribe.claim(pooled("p", 90, capped(0, 200))).await, refused(Cap::Pool, 90));
    assert_eq!(scribe.claim(pooled("p", 110, capped(0, 200))).await, refused(Cap::Daily, 100));
    scribe.claim(hold(0, 90)).await;
    assert_eq!(scribe.claim(pooled("p", 30, capped(1, 20))).await, refused(Cap::Daily, 100), "the pool did not refuse");
}

pub async fn wild_figures_do_not_wrap(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    for id in 0..2 {
        scribe.claim(hold(id, u64::MAX)).await;
    }
    assert_eq!(scribe.claim(capped(2, 1)).await, refused(Cap::Daily, 100));
    for id in 0..2 {
        scribe.pay(id, u64::MAX).await;
    }
    assert_eq!(scribe.claim(capped(2, 1)).await, refused(Cap::Daily, 0));
    let account = &journal.accounts(Day(0)).await.unwrap()[0];
    assert!(account.cost.0 >= u64::MAX / 2 && account.held == Micros(0), "{account:?}");
}

pub async fn removal_keeps_the_accounts(journal: Arc<dyn Journal>) {
    let mut scribe = Scribe::create(&*journal, "r").await;
    for (id, amount) in [(0, 30), (1, 25), (2, 0)] {
        scribe.claim(pooled("p", 60, hold(id, amount))).await;
    }
    scribe.pay(0, 10).await;
    drop(scribe);
    journal.remove(&[name("r")]).await.unwrap();
    assert_eq!(journal.accounts(Day(0)).await.unwrap(), [account(10, "gw/main", [3, 1, 35, 0])]);

    let mut namesake = Scribe::create(&*journal, "r").await;
    assert_eq!(namesake.claim(pooled("p", 60, hold(1, 26))).await, refused(Cap::Pool, 25));
    assert_eq!(namesake.claim(capped(1, 66)).await, refused(Cap::Daily, 65));
}

pub async fn concurrent_claims_stay_within_the_cap(journal: Arc<dyn Journal>) {
    let mut runs = JoinSet::new();
    for number in 0..30 {
        let journal = journal.clone();
        runs.spawn(async move { Scribe::create(&*journal, &format!("r{number}")).await.claim(capped(0, 9)).await });
    }
    assert_eq!(runs.join_all().await.iter().filter(|shortfall| shortfall.is_none()).count(), 11);
    assert_eq!(journal.accounts(Day(0)).await.unwrap(), [account(10, "gw/main", [0, 0, 0, 99])]);
}
