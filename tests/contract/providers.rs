//! Formats, retries, idempotency keys and fallback.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::support::*;

fn keys(world: &World) -> Vec<String> {
    world.gateway.requests().iter().map(|request| request.key().into()).collect()
}

fn overloaded() -> Cue {
    Cue::error(529, "overloaded_error", "come back later")
}

#[test]
fn every_format_does_the_same_job_at_the_same_bill() {
    for (format, stream) in wires() {
        let mut world = World::default();
        world.provider("gw", format, stream);
        let both = calc("6 * 7").and_call("calc", json!({"expression": "2 ^ 8"})).thinking();
        let result = world.run("", [both, calc("1 + 1").thinking(), Cue::say("Ответ: 42 🦀")]).answered();
        assert_eq!(world.results(), ["42", "256", "2"]);
        assert_eq!(result["answer"], "Ответ: 42 🦀");
        assert_eq!(result["cost_source"], if stream { "prices" } else { "gateway" });
        assert_reports_the_bill(&result, &world);
        assert!(world.gateway.last_request().mentions(&format.signature_prefix()), "{format:?} lost its reasoning");
    }
}

#[test]
fn a_lost_reply_is_fetched_again_and_billed_once() {
    for (format, stream) in wires() {
        let mut world = impatient(World::chunked());
        world.provider("gw", format, stream);
        let result = world.run("", [Cue::shell("echo once >> effects").lost(), done().lost()]).answered();
        assert_eq!((world.lines("effects").len(), world.gateway.requests().len()), (1, 4));
        assert_reports_the_bill(&result, &world);
    }
}

/// A broken-off stream is a failed attempt, so its reservation stays; a whole reply that broke off is a lost one.
#[test]
fn a_reply_that_breaks_off_is_billed_once_and_never_under_reported() {
    for (format, stream) in wires() {
        let mut world = impatient(World::chunked());
        let result = world.provider("gw", format, stream).run("", [done().cut()]).answered();
        assert_eq!(world.gateway.charges().len(), 1);
        let (reported, billed) = (result["cost_micros"].as_u64().unwrap(), world.gateway.billed().0);
        assert!(reported == billed || (stream && reported > billed && result["cost_source"] == "estimate"), "{result}");
    }
}

#[test]
fn the_key_stays_while_the_outcome_is_unknown_and_changes_after_a_refusal() {
    for (status, stays) in
        [(409, true), (502, true), (504, true), (429, false), (500, false), (503, false), (529, false)]
    {
        let world = impatient(World::default());
        world.run("", [Cue::error(status, "some_error", "not now"), done()]).answered();
        assert_eq!(keys(&world)[0] == keys(&world)[1], stays, "{status}");
    }
}

#[test]
fn no_two_runs_share_a_key_even_under_one_name() {
    let world = World::default();
    for _ in 0..2 {
        world.run("--id r", [calc("1 + 1"), done()]).answered();
        world.detent("runs rm r").exits(0);
    }
    assert_eq!(BTreeSet::from_iter(keys(&world)).len(), 4);
}

#[test]
fn with_no_fallback_a_reply_that_outlasts_the_timeout_is_waited_for_under_its_key() {
    let (mut world, gate) = (World::chunked(), Gate::default());
    world.set("providers.gw.timeout", "500ms").set("retry.max_wait", "50ms");
    world.gateway.script([done().held(&gate)]);
    let run = world.start("");
    world.gateway.wait_for_requests(7);
    gate.open();
    assert_reports_the_bill(&run.wait().answered(), &world);
    assert_eq!(BTreeSet::from_iter(keys(&world)).len(), 1);
}

#[test]
fn a_stream_that_stalls_or_fails_runs_none_of_its_calls() {
    for format in Format::ALL {
        let mut world = impatient(World::chunked());
        world.provider("gw", format, true).set("providers.gw.idle_timeout", "500ms");
        world.set("providers.gw.idempotent", false).gateway.set(|terms| terms.replays = false);
        let effect = Cue::shell("touch made").and_call("calc", json!({"expression": "1 + ".repeat(40)}));
        let result = world.run("", [effect.clone().stalled(), effect.failing_midway(), done()]).answered();
        assert_eq!((world.read("made"), &result["cost_source"]), (None, &json!("estimate")));
        assert!(result["cost_micros"].as_u64() >= Some(world.gateway.billed().0), "{result:#}");
    }
}

#[test]
fn retry_after_is_waited_for() {
    let world = World::default();
    world.run("", [overloaded().header("retry-after", "1.2"), done()]).answered();
    let requests = world.gateway.requests();
    assert!(requests[1].at - requests[0].at >= Duration::from_millis(1190));
}

#[test]
fn a_retry_after_beyond_max_wait_moves_on() {
    let mut world = World::default();
    world.set("fallback", json!(["gw/second"]));
    let later = overloaded().header("retry-after", "3600");
    world.run("", [later.clone(), later]).ends("unavailable");
    assert_eq!(world.models_asked(), ["first", "second"]);
}

#[test]
fn with_every_attempt_used_the_run_parks_and_can_go_on_later() {
    let mut world = impatient(World::default());
    world.set("fallback", json!(["gw/second"])).set("retry.attempts", 3);
    let parked = world.run("--id r", vec![overloaded(); 6]);
    assert_eq!(parked.says("come back later").ends("unavailable")["cost_micros"], 0);
    world.gateway.script([done()]);
    world.json("resume r").answered();
    assert_eq!(world.models_asked(), ["first", "first", "first", "second", "second", "second", "first"]);
}

#[test]
fn an_unavailable_model_hands_over_one_step_at_once() {
    let mut world = World::default();
    world.set("fallback", json!(["gw/second"]));
    world.run("", [Cue::unavailable(), calc("1 + 1"), done()]).answered();
    assert_eq!(world.models_asked(), ["first", "second", "first"]);
}

#[test]
fn a_model_that_timed_out_is_passed_over_at_the_next_step() {
    let mut world = World::chunked();
    world.provider("other", Format::Chat, false).set("fallback", json!(["other/second"]));
    world.set("providers.gw.timeout", "500ms").set("retry.attempts", 1);
    world.run("", [done().held(&Gate::default()), calc("1 + 1"), done()]).answered();
    assert_eq!(world.models_asked(), ["first", "second", "second"]);
}

#[test]
fn a_used_up_quota_skips_its_provider_or_parks() {
    let mut world = World::default();
    world.set("fallback", json!(["gw/second"])).run("", [Cue::quota()]).says("daily limit").ends("quota");
    world.provider("other", Format::Responses, false).set("fallback", json!(["gw/second", "other/first"]));
    world.run("", [Cue::quota(), done()]).answered();
    assert_eq!(world.models_asked(), ["first"; 3]);
    assert_eq!(world.gateway.last_request().format, Format::Responses);
}

#[test]
fn any_other_refusal_fails_at_once_and_never_shows_the_key() {
    let mut world = World::default();
    world.set("fallback", json!(["gw/second"]));
    let run = world.run("--id r", [Cue::error(401, "authentication_error", &format!("{KEY} has expired"))]);
    run.says("has expired").ends("provider");
    assert_lacks(&format!("{run}{:?}", world.events("r")), &[KEY]);
}

#[test]
fn history_passes_through_every_format_and_comes_back_valid() {
    let mut world = World::default();
    world.provider("chat", Format::Chat, true).provider("responses", Format::Responses, true);
    world.set("fallback", json!(["chat/first", "responses/first"]));
    world.gateway.respond(|request| match request.replies() {
        6 => done(),
        step if Format::ALL[step % 3] == request.format => counting(request).and_call("calc", json!({})).thinking(),
        _ => Cue::unavailable(),
    });
    assert_reports_the_bill(&world.start("").wait().answered(), &world);
    let request = world.gateway.last_request();
    assert_eq!(request.items.iter().filter(|item| matches!(item, Item::Signature(_))).count(), 2);
}

#[test]
fn a_paused_turn_goes_on_with_no_new_message() {
    let world = World::default();
    world.run("", [Cue::say("Searching.").stop(Stop::Pause), done()]).answered();
    assert_eq!(world.gateway.last_request().news(), "");
}

#[test]
fn base_url_keeps_its_prefix_and_query() {
    let typed = [
        (Format::Anthropic, "/team/v1/", "/team/v1/messages"),
        (Format::Anthropic, "/team?region=eu", "/team/v1/messages?region=eu"),
        (Format::Anthropic, "/v1/messages", "/v1/messages"),
        (Format::Chat, "/", "/v1/chat/completions"),
        (Format::Chat, "/api/paas/v4/", "/api/paas/v4/chat/completions"),
        (Format::Responses, "/openai/responses?api-version=7", "/openai/responses?api-version=7"),
    ];
    for (format, suffix, target) in typed {
        let mut world = World::default();
        let url = format!("{}{suffix}", world.gateway.url());
        world.provider("gw", format, false).set("providers.gw.base_url", url).run("", [done()]).answered();
        assert_eq!(world.gateway.last_request().target, target);
    }
}

#[test]
fn the_key_does_not_follow_a_redirect_to_another_host() {
    let (world, other) = (impatient(World::default()), World::default());
    let location = format!("{}/v1/messages", other.gateway.url());
    world.gateway.respond(move |_| Cue::raw(307, "text/plain", "").header("location", &location));
    assert!(!world.start("").wait().status.success());
    assert_lacks(&format!("{:?}", other.gateway.requests()), &[KEY]);
    other.gateway.take_violations();
}

#[test]
fn the_zukko_preset_reads_its_headers_and_has_its_own_fallbacks() {
    let mut world = World::default();
    let url = world.gateway.url().to_owned();
    world.set("model", "zukko/claude-opus-5-5").set("providers.zukko.base_url", url).export("ZUKKO_API_KEY", KEY);
    let result = world.run("", [Cue::unavailable(), Cue::unavailable(), done()]).answered();
    assert_eq!(world.models_asked(), ["claude-opus-5-5", "claude-sonnet-5", "gpt-5.6-sol"]);
    assert_eq!(result["cost_source"], "gateway");
    assert_reports_the_bill(&result, &world);
}

/// A world whose model is of this preset, served by the fake gateway.
fn on_preset(model: &str) -> World {
    let (mut world, preset) = (World::default(), model.split('/').next().unwrap());
    let table = json!({"base_url": world.gateway.url(), "api_key_env": KEY_VARIABLE});
    world.set("model", model).set(&format!("providers.{preset}"), table);
    world
}

fn first_model(world: &World) -> Value {
    world.events("r")[0]["settings"]["models"][0].clone()
}

#[test]
fn a_preset_is_changed_key_by_key() {
    let mut world = on_preset("xai/grok-4.7");
    world.set("providers.xai.extra_body.top_p", 0.5).run("", [done()]).answered();
    let body = &world.gateway.last_request().body;
    assert_eq!((&body["top_p"], &body["include"]), (&json!(0.5), &json!(["reasoning.encrypted_content"])));

    let mut world = on_preset("zukko/glm-5");
    world.set("providers.zukko.models.other.context_window", 9000).run("--id r", [done()]).answered();
    assert_eq!(first_model(&world)["context_window"], 128_000);
}

#[test]
fn ollama_is_taken_to_have_its_smallest_window_until_one_is_set() {
    let world = on_preset("ollama/small");
    world.run("--id r", [done()]).says("a window of 4096 tokens").answered();
    assert_eq!(first_model(&world)["context_window"], 4096);
    for key in ["providers.ollama.context_window", "providers.ollama.models.small.context_window"] {
        let mut world = on_preset("ollama/small");
        assert_lacks(&world.set(key, 64_000).run("--id r", [done()]).exits(0).stderr, &["window"]);
        assert_eq!(first_model(&world)["context_window"], 64_000);
    }
}

#[test]
fn the_providers_own_models_can_be_listed() {
    World::default().detent("models --remote").exits(0).prints("fake-large").prints("fake-small");
}

#[test]
fn a_model_can_be_scripted_from_a_file() {
    let mut world = World::default();
    let script = r#"
        [[reply]]
        when = { step = 1 }
        calls = [{ tool = "calc", arguments = { expression = "9 * 9" } }]
        [[reply]]
        say = "It is {{result}}."
    "#;
    let path = world.write("model.toml", script);
    world.set("providers.play", json!({"kind": "scripted", "script": path}));
    assert_eq!(world.run("-m play/any", []).answered()["answer"], "It is 81.");
}

#[test]
fn a_fallback_that_is_too_small_or_too_dear_is_passed_over() {
    let dear = json!({"input": 3000, "output": 15_000});
    for (setting, value) in [("context_window", json!(100)), ("price", dear)] {
        let mut world = impatient(World::default());
        world.set("fallback", json!(["gw/second"])).set(&format!("providers.gw.models.second.{setting}"), value);
        world.run("--max-cost 1", [Cue::unavailable(), done()]).answered();
        assert_eq!(world.models_asked(), ["first", "first"], "{setting}");
    }
}

#[test]
fn the_model_that_a_resume_names_goes_before_one_whose_outcome_is_unknown() {
    let mut world = impatient(World::default());
    world.set("fallback", json!(["gw/second"])).set("retry.attempts", 1).provider("other", Format::Anthropic, false);
    let dead = || Cue::raw(504, "text/html", "<h1>Gateway Timeout</h1>");
    world.run("--id r", [dead(), dead(), done()]).ends("unavailable");
    world.json("resume r -m other/first").answered();
    assert_eq!(world.models_asked(), ["first", "second", "first"]);
}

#[test]
fn a_model_that_timed_out_hands_the_step_over_while_it_is_still_at_work() {
    let (mut world, gate) = (impatient(World::chunked()), Gate::default());
    world.set("fallback", json!(["gw/second"])).set("retry.attempts", 2).set("providers.gw.timeout", "2s");
    world.run("", [done().held(&gate), calc("1"), done()]).answered();
    assert_eq!(world.models_asked(), ["first", "first", "second", "second"]);
    gate.open();
}
