//! Long results, long runs, and getting back what was left out.

use crate::support::*;

const PAGES: usize = 32;

fn page(number: usize) -> String {
    format!("{filler}<page {number}>{filler}", filler = "word ".repeat(600))
}

/// A world with a book to look up, and room for enough steps.
fn library() -> World {
    let mut world = World::default();
    let pages: serde_json::Map<_, _> = (0..PAGES).map(|number| (number.to_string(), page(number).into())).collect();
    world.set("tools.lookup.entries", pages).set("limits.max_steps", 60).set("limits.max_cost", 100);
    world.gateway.respond(read);
    world
}

fn read(request: &Request) -> Cue {
    match request.replies() {
        number if number < PAGES => Cue::call("lookup", json!({"key": number.to_string()})).thinking(),
        _ => done(),
    }
}

#[test]
fn a_long_result_keeps_its_ends_and_the_rest_can_be_recalled() {
    let mut world = World::default();
    world.set("context.tool_output_bytes", 2000);
    world.write("long", format!("HEAD {side}MIDDLE{side} TAIL", side = "я".repeat(700)));
    let recall = Cue::call("recall", json!({"id": "call_1_0"})).and_call("recall", json!({"id": "phantom"}));
    world.run("", [Cue::shell("cat long; exit 87"), recall, done()]).answered();
    let results = world.results();
    assert_holds(&results[0], &["HEAD", "TAIL", "87", "call_1_0"]);
    assert_lacks(&results[0], &["MIDDLE", "\u{fffd}"]);
    assert!(results[0].len() <= 2300, "{} bytes", results[0].len());
    assert_holds(&results[1], &["MIDDLE"]);
    assert_holds(&results[2], &["phantom"]);
}

#[test]
fn old_results_give_way_in_rare_batches_and_recent_ones_stay() {
    let world = library();
    world.start("").wait().answered();
    let requests = world.gateway.requests();
    for request in &requests {
        assert!(request.task() == TASK && request.results().iter().rev().take(10).all(|text| text.contains("<page")));
    }
    let is_batch = |&step: &usize| !requests[step].items.starts_with(&requests[step - 1].items);
    let batches: Vec<usize> = (1..requests.len()).filter(is_batch).collect();
    assert!(!batches.is_empty() && batches.windows(2).all(|pair| pair[1] - pair[0] >= 5), "{batches:?}");
}

/// A live run builds on its earlier encodings, and a resumed one starts afresh.
#[test]
fn after_several_batches_a_resumed_run_sends_the_same_bytes() {
    for format in Format::ALL {
        let mut world = library();
        world.provider("gw", format, false).set("providers.gw.models.first.price.cache_read", 3.0);
        world.gateway.respond(|request| if request.replies() < PAGES { read(request) } else { Cue::quota() });
        world.start("--id r").wait().exits(4);
        let live = world.gateway.last_request().body.clone();
        world.json("resume r").exits(4);
        assert!(world.gateway.last_request().body == live, "{}", format.kind());
        assert!(world.events("r").iter().filter(|event| event["type"] == "context_trimmed").count() > 1);
    }
}

#[test]
fn a_stub_leads_back_to_its_result_even_in_a_fork() {
    let world = library();
    world.start("--id r").wait().answered();
    assert_holds(&world.results()[0], &["call_1_0", "recall"]);
    assert_lacks(&world.results()[0], &["<page 0>"]);
    world.gateway.script([Cue::call("recall", json!({"id": "call_1_0"})), done()]);
    world.json(&format!("fork r --at {PAGES}")).answered();
    assert_holds(&world.gateway.last_request().news(), &[&page(0)]);
}

#[test]
fn strategy_off_sends_the_whole_history_and_the_cache_pays_for_it() {
    let mut world = library();
    world.set("context.strategy", "off").set("providers.gw.models.first.price.cache_read", 0.3);
    world.start("").wait().answered();
    assert_eq!(world.results(), (0..PAGES).map(page).collect::<Vec<_>>());
    let last = world.gateway.charges().pop().unwrap().usage;
    assert!(last.cache_read_tokens > last.prompt_tokens() * 8 / 10, "{last:?}");
}

#[test]
fn a_run_outlasts_a_window_that_it_has_to_find_out() {
    for format in Format::ALL {
        let mut world = library();
        world.provider("gw", format, false).gateway.set(|terms| terms.window = Some(15_000));
        assert_reports_the_bill(&world.start("").wait().answered(), &world);
        let overflows = world.gateway.requests().len() - world.gateway.charges().len();
        assert!((1..=3).contains(&overflows), "{overflows} overflows in {format:?}");
    }
}

#[test]
fn a_task_that_cannot_fit_fails_plainly() {
    let world = World::default();
    world.gateway.set(|terms| terms.window = Some(3000));
    assert_eq!(world.json(&format!("run '{}'", "word ".repeat(9000))).ends("context")["cost_micros"], 0);
    assert!(world.gateway.requests().len() <= 4);
}

#[test]
fn stale_reasoning_is_dropped_and_the_run_goes_on() {
    let world = World::default();
    let stale = "messages.1.content.0: the block is bound to a different conversation";
    world.run("", [calc("1 + 1").thinking(), Cue::error(400, "invalid_request_error", stale), done()]).answered();
    assert!(!world.gateway.last_request().mentions("signature"));
}

/// Stubs cannot help a model that fills the window with its own words. `summary` is its reply when asked for one.
fn talkative(format: Format, summary: impl Fn() -> Cue + Send + 'static) -> World {
    let mut world = World::default();
    world.provider("gw", format, false).gateway.set(|terms| terms.window = Some(12_000));
    world.set("providers.gw.models.first.context_window", 12_000).set("limits.max_steps", 60);
    let mut steps = 0;
    world.gateway.respond(move |request| match request.tools().is_empty() {
        true => summary(),
        false if steps == 40 => done(),
        false => {
            steps += 1;
            Cue::say(page(steps)[3000..].to_owned())
                .and_call("calc", json!({"expression": steps.to_string()}))
                .thinking()
        }
    });
    world
}

#[test]
fn a_summary_is_the_last_resort_is_paid_for_and_keeps_the_task() {
    for format in Format::ALL {
        let world = talkative(format, || Cue::say("The pages so far were dull."));
        let result = world.start("").wait().answered();
        assert_reports_the_bill(&result, &world);
        let requests = world.gateway.requests();
        assert_eq!((requests.len(), &result["steps"]), (world.gateway.charges().len(), &json!(41)), "{format:?}");
        assert!((42..=52).contains(&requests.len()), "{} requests in {format:?}", requests.len());
        assert_holds(&world.gateway.last_request().text(), &[TASK, "were dull", "<page 40>"]);
    }
}

#[test]
fn summaries_that_shrink_nothing_are_discarded_and_bounded() {
    let world = talkative(Format::Anthropic, || Cue::say("word ".repeat(20_000)));
    assert_reports_the_bill(&world.start("").wait().ends("context"), &world);
    let (summaries, steps): (Vec<_>, Vec<_>) =
        world.gateway.requests().into_iter().partition(|sent| sent.tools().is_empty());
    assert!((1..=12).contains(&summaries.len()), "{} summaries", summaries.len());
    assert!(steps.iter().all(|sent| !sent.mentions("A summary of")));
}

#[test]
fn one_result_that_is_larger_than_the_window_is_clipped() {
    let mut world = World::default();
    world.set("providers.gw.models.first.context_window", 6000).gateway.set(|terms| terms.window = Some(6000));
    world.run("", [Cue::shell("seq 1 4900; echo END"), done()]).answered();
    assert_holds(&world.results()[0], &["1\n2\n3", "recall", "END"]);
}
