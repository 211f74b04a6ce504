//! Caps, estimates and accounts.

use crate::support::*;

/// A model that uses all the output that it is allowed.
fn greedy(request: &Request) -> Cue {
    counting(request).greedy()
}

#[track_caller]
fn assert_billed_between(world: &World, least: u64, cap: u64) {
    let billed = world.gateway.billed().0;
    assert!((least..=cap).contains(&billed), "{billed} was billed under a cap of {cap}");
}

#[test]
fn the_cap_is_nearly_used_and_never_passed() {
    for (format, stream) in wires() {
        let mut world = World::default();
        world.provider("gw", format, stream).gateway.respond(greedy);
        assert_reports_the_bill(&world.start("--max-cost 0.23").wait().ends("max_cost"), &world);
        assert_billed_between(&world, 200_000, 230_000);
        let last_limit = world.gateway.last_request().output_limit().unwrap();
        assert!((1024..OUTPUT_LIMIT).contains(&last_limit), "the last request allowed {last_limit} tokens");
    }
}

#[test]
fn the_cap_holds_for_text_of_one_token_a_byte() {
    let mut world = World::default();
    world.gateway.set(|terms| terms.bytes_per_token = 1);
    world.set("context.strategy", "off").write("dense", "密".repeat(4000));
    world.gateway.respond(|request| counting(request).and_call("read_file", json!({"path": "dense"})).greedy());
    world.start("--max-cost 0.6").wait().ends("max_cost");
    assert_billed_between(&world, 300_000, 600_000);
}

#[test]
fn the_cap_holds_where_cache_writes_cost_more_than_input() {
    let mut world = World::default();
    world.gateway.set(|terms| {
        (terms.rates.cache_read, terms.rates.cache_write, terms.bytes_per_token) = (300_000, 30_000_000, 1);
    });
    world.set("providers.gw.models.first.price.cache_read", 0.3).set("providers.gw.models.first.price.cache_write", 30);
    world.set("providers.gw.stream", true).gateway.respond(greedy);
    let result = world.start("--max-cost 0.7").wait().ends("max_cost");
    assert_reports_the_bill(&result, &world);
    assert_billed_between(&world, 200_000, 700_000);
    assert!(result["usage"]["cache_write_tokens"].as_u64() > Some(0), "{result:#}");
}

#[test]
fn a_cap_below_one_request_sends_nothing_and_can_be_raised() {
    let world = World::default();
    let result = world.run("--id r --max-cost 0.01", []).ends("max_cost");
    assert_eq!((&result["steps"], &result["cost_micros"]), (&json!(0), &json!(0)));
    world.gateway.script([done()]);
    world.json("resume r --max-cost 1").answered();
}

#[test]
fn lost_replies_keep_their_reservation_where_nothing_is_replayed() {
    let mut world = impatient(World::chunked());
    world.set("providers.gw.idempotent", false).set("retry.attempts", 10).gateway.set(|terms| terms.replays = false);
    world.gateway.respond(|_| done().greedy().lost());
    let result = world.start("--max-cost 0.2").wait().ends("max_cost");
    assert_billed_between(&world, 100_000, result["cost_micros"].as_u64().unwrap().min(200_000));
    assert_eq!(result["cost_source"], "estimate");
}

#[test]
fn limits_count_across_resumes_and_stay_until_a_flag_changes_them() {
    let mut world = World::default();
    world.gateway.respond(greedy);
    world.start("--id r --max-steps 2 --max-cost 0.3").wait().ends("max_steps");
    assert_eq!(world.set("limits.max_steps", 99).json("resume r").ends("max_steps")["steps"], 2);
    assert_reports_the_bill(&world.json("resume r --max-steps 50").ends("max_cost"), &world);
    assert_billed_between(&world, 250_000, 300_000);
}

#[test]
fn a_model_with_no_price_costs_unknown_and_refuses_a_cap() {
    let mut world = World::default();
    world.provider("gw", Format::Chat, true).set("fallback", json!(["gw/homemade"]));
    world.run("--max-cost 2", []).is_refused().says("homemade");
    let result = world.run("", [calc("1 + 1"), Cue::unavailable(), done()]).says("steps").answered();
    assert_eq!((&result["cost_micros"], &result["cost_source"]), (&Value::Null, &json!("unknown")));
    world.set("limits.daily_cost", 10).run("", []).is_refused().says("homemade");
}

#[test]
fn the_default_cap_counts_what_the_gateway_reports_for_a_model_with_no_price() {
    let world = World::default();
    world.gateway.set(|terms| terms.rates.output = 80_000_000_000);
    world.gateway.respond(counting);
    let result = world.start("-m gw/homemade").wait().ends("max_cost");
    assert_eq!(result["steps"], 3);
    assert_reports_the_bill(&result, &world);
}

#[test]
fn the_daily_cap_holds_across_processes_and_parks() {
    let mut world = World::default();
    world.set("limits.daily_cost", 0.5).gateway.respond(greedy);
    let runs: Vec<_> = (0..5).map(|number| world.start(&format!("--id r{number}"))).collect();
    let costs = runs.into_iter().map(|run| run.wait().ends("quota")["cost_micros"].as_u64().unwrap());
    assert_eq!(costs.sum::<u64>(), world.gateway.billed().0);
    assert_billed_between(&world, 400_000, 500_000);

    world.gateway.script([done()]);
    world.json("resume r0").ends("quota");
    world.set("limits.daily_cost", 5).json("resume r0").answered();
}

#[test]
fn a_call_blocked_only_by_a_live_reservation_waits() {
    let (mut world, gate) = (World::chunked(), Gate::default());
    world.set("limits.daily_cost", 0.09).gateway.script([done().held(&gate), done()]);
    let first = world.start("");
    world.gateway.wait_for_requests(1);
    let second = world.start("--id second");
    detent_tests::wait_until("the second run is listed", || world.json("runs").stdout.contains("second"));
    assert_eq!(world.gateway.requests().len(), 1);
    gate.open();
    first.wait().answered();
    second.wait().answered();
}

#[test]
fn the_time_limit_ends_a_wait_for_a_model_a_retry_or_a_command() {
    let waits = [
        done().held(&Gate::default()),
        Cue::error(429, "rate_limit_error", "wait").header("retry-after", "59"),
        Cue::shell(Lingerer::COMMAND),
    ];
    for wait in waits {
        let world = World::chunked();
        let lingerer = Lingerer::new(&world);
        world.run("--id r --max-time 700ms", [wait]).ends("max_time");
        lingerer.wait_for_end();
        world.json("resume r").ends("max_time");
    }
}

#[test]
fn an_estimate_is_free_and_its_ceiling_holds() {
    let mut world = World::default();
    world.set("limits.max_cost", 100).write("long", "0123456789\n".repeat(9000));
    let estimate = world.json(&format!("estimate '{TASK}' --max-steps 5")).exits(0).json();
    assert!(world.gateway.requests().is_empty());
    assert_eq!(world.gateway.other_paths(), ["/v1/messages/count_tokens"]);
    assert_eq!(world.json("runs").json(), json!([]));
    let figure = |name: &str| estimate[name].as_u64().unwrap();
    assert_eq!((figure("max_steps"), figure("flat_micros")), (5, figure("input_tokens") * 3 * 5));

    world.gateway.respond(|request| Cue::shell(&format!("echo {}; cat long", request.replies())).greedy());
    world.start("--max-steps 5").wait().ends("max_steps");
    assert!(world.gateway.charges()[0].usage.prompt_tokens().abs_diff(figure("input_tokens")) < 20);
    assert_billed_between(&world, figure("ceiling_micros") / 10, figure("ceiling_micros"));
}

#[test]
fn an_estimate_is_capped_by_the_budget_and_needs_no_token_counter() {
    let world = World::default();
    world.gateway.set(|terms| terms.counts_tokens = false);
    let estimate = world.json("estimate Tidy. --max-cost 0.25").exits(0).json();
    assert!(estimate["ceiling_micros"] == 250_000 && estimate["input_tokens"].as_u64() > Some(0), "{estimate:#}");
    world.detent("estimate Tidy.").exits(0).prints("daily");
}

#[test]
fn usage_is_by_model_and_outlasts_the_runs() {
    let world = World::default();
    world.run("--id one", [done()]).answered();
    world.run("--id two -m gw/second", [done().greedy()]).answered();
    world.detent("runs rm one two").exits(0);
    for charge in world.gateway.charges() {
        world.json("usage").exits(0).prints(&format!("gw/{}", charge.model)).prints(&charge.cost.0.to_string());
    }
    world.detent("usage").exits(0).prints(&world.gateway.billed().to_string());
}

#[test]
fn the_gateways_own_figures_are_shown_as_they_come() {
    let world = World::default();
    world.run("", [done()]).answered();
    let billed = world.gateway.billed().0;
    assert_eq!(
        world.detent("balance").json(),
        json!({"balance_micros": OPENING_BALANCE.saturating_sub_unsigned(billed)})
    );
    assert_eq!(world.detent("usage --remote").json(), json!({"requests": 1, "spent_micros": billed}));
}

#[test]
fn a_crashed_runs_reservation_counts_toward_the_day_until_it_is_resumed() {
    let (mut world, gate) = (World::chunked(), Gate::default());
    world.set("limits.daily_cost", 0.07).gateway.script([done().held(&gate), done()]);
    let run = world.start("--id crashed");
    world.gateway.wait_for_requests(1);
    run.kill();
    gate.open();
    world.start("--id next").wait().ends("quota");
    world.json("resume crashed").answered();
    world.json("resume next").answered();
}

#[test]
fn a_dearer_fallback_is_reserved_at_its_own_price() {
    let mut world = World::default();
    world.set("fallback", json!(["gw/second"])).set("providers.gw.models.second.price.output", 1500);
    world.set("retry.attempts", 1);
    assert_eq!(world.run("--max-cost 1", [Cue::unavailable()]).ends("max_cost")["cost_micros"], 0);
}

#[test]
fn a_cost_header_that_is_no_amount_falls_back_on_the_prices() {
    for amount in ["-5", "NaN", "free", ""] {
        let mut world = World::default();
        world.set("providers.gw.cost_header", json!({"name": "x-cost", "unit": "dollars"}));
        let result = world.run("", [done().header("x-cost", amount)]).answered();
        assert_eq!(result["cost_source"], "prices", "`{amount}`");
        assert_reports_the_bill(&result, &world);
    }
}
