//! The loop with native calls: tools, bad replies, the step limit and repeats.

use crate::support::*;

#[test]
fn the_demo_runs_offline_and_shows_its_work() {
    let mut world = World::default();
    world.env.remove(KEY_VARIABLE);
    std::fs::remove_file(world.data.join("config.toml")).unwrap();
    let demo = world.detent("demo");
    demo.exits(0).prints("168");
    assert_holds(&demo.to_string(), &["Thought", "Action", "Observation", "lookup", "calc"]);
    assert_eq!(column(&world.json("runs").json(), "steps"), json!([3]));
}

#[test]
fn the_demo_ignores_the_users_model() {
    let world = World::default();
    world.json("demo").answered();
    assert!(world.gateway.requests().is_empty());
}

#[test]
fn results_go_back_until_a_reply_has_no_call() {
    let mut world = World::default();
    world.set("tools.lookup.entries", json!({"Days in a Year": "365"})).set("system", "Count with care.");
    let cues = [Cue::call("lookup", json!({"key": " DAYS in a year\n"})), calc("365 * 24"), Cue::say("8760 hours")];
    let result = world.run("", cues).answered();
    assert_eq!(world.results(), ["365", "8760"]);
    assert_eq!((&result["answer"], &result["steps"]), (&json!("8760 hours"), &json!(3)));
    assert_holds(&world.gateway.last_request().system(), &["Count with care."]);
}

#[test]
fn only_enabled_tools_are_offered_or_run() {
    let mut world = World::default();
    world.set("tools.enabled", json!(["calc", "read_*"]));
    world.run("", [Cue::shell("touch made"), done()]).answered();
    let request = world.gateway.last_request();
    let mut tools = request.tools();
    tools.retain(|&tool| tool != "recall");
    tools.sort_unstable();
    assert_eq!((tools, world.read("made")), (vec!["calc", "read_file"], None));
}

#[test]
fn lookup_is_offered_only_once_it_has_entries() {
    let world = World::default();
    world.run("", [done()]).answered();
    let request = world.gateway.last_request();
    assert!(request.tools().contains(&"run_shell") && !request.tools().contains(&"lookup"), "{:?}", request.tools());
}

#[test]
fn every_faulty_call_gets_a_result_that_names_its_faults() {
    let mut world = World::default();
    world.provider("gw", Format::Chat, false);
    let calls = Cue::call("calculate", json!({}))
        .and_call("read_file", json!({"offset": "far", "colour": "red"}))
        .and_raw_call("calc", "{1 + 1")
        .and_raw_call("calc", "[1]")
        .and_call("calc", json!({"expression": "2 ^ 10"}));
    world.run("", [calls, done()]).answered();
    let results = world.results();
    assert_holds(&results[0], &["calculate"]);
    assert_holds(&results[1], &["path", "offset", "colour"]);
    assert_holds(&results[2], &["JSON"]);
    assert_holds(&results[3], &["JSON"]);
    assert_eq!(results[4], "1024");
}

#[test]
fn nothing_overtakes_a_call_that_writes() {
    let world = World::default();
    world.write("note", "before");
    let read = json!({"path": "note"});
    let calls = Cue::call("read_file", read.clone())
        .and_call("run_shell", json!({"command": "echo after > note"}))
        .and_call("read_file", read);
    world.run("", [calls, done()]).answered();
    assert_holds(&world.results()[0], &["before"]);
    assert_holds(&world.results()[2], &["after"]);
}

#[test]
fn a_command_has_no_input_and_reports_both_streams_and_its_status() {
    let world = World::default();
    world.run("", [Cue::shell("cat; echo $((5 * 5))out; echo $((6 * 6))err >&2; exit 91"), done()]).answered();
    assert_holds(&world.results()[0], &["25out", "36err", "91"]);
}

#[test]
fn a_commands_timeout_ends_it_and_keeps_its_output() {
    let world = World::default();
    let lingerer = Lingerer::new(&world);
    let arguments = json!({"command": format!("echo $((7 * 7))early; {}", Lingerer::COMMAND), "timeout_seconds": 1});
    world.run("", [Cue::call("run_shell", arguments), done()]).answered();
    assert_holds(&world.results()[0], &["49early"]);
    lingerer.wait_for_end();
}

#[test]
fn a_background_job_lives_until_the_run_ends() {
    let (world, gate) = (World::chunked(), Gate::default());
    let lingerer = Lingerer::new(&world);
    world.gateway.script([Cue::shell(&format!("{} &", Lingerer::COMMAND)), done().held(&gate)]);
    let run = world.start("");
    world.gateway.wait_for_requests(2);
    lingerer.wait_for_start();
    gate.open();
    run.wait().answered();
    lingerer.wait_for_end();
}

#[test]
fn the_step_limit_leaves_a_partial_result() {
    let world = World::default();
    world.gateway.respond(|request| {
        let step = request.replies() + 1;
        Cue::say(format!("This is step {step}.")).and_call("calc", json!({"expression": format!("{step} * 2")}))
    });
    let result = world.start("").wait().ends("max_steps");
    assert_eq!((&result["steps"], world.gateway.requests().len()), (&json!(20), 20));
    assert_holds(result["answer"].as_str().unwrap(), &["This is step 20.", "calc"]);
}

#[test]
fn an_answer_on_the_last_step_is_an_answer() {
    World::default().run("--max-steps 2", [calc("1 + 1"), done()]).answered();
}

#[test]
fn a_cycle_of_up_to_four_steps_is_told_and_then_stopped() {
    for length in [1, 3, 4] {
        let world = World::default();
        world.gateway.respond(move |request| calc(&format!("{} + 1", request.replies() % length)));
        assert_eq!(world.start("--max-steps 50").wait().ends("loop")["steps"], 5 * length);
        let is_told = |request: &std::sync::Arc<Request>| request.news().len() > 20;
        assert_eq!(world.gateway.requests().iter().position(is_told), Some(3 * length));
    }
}

#[test]
fn the_order_of_keys_does_not_hide_a_loop() {
    let mut world = World::default();
    world.provider("gw", Format::Chat, false).set("limits.max_repeats", 3).write("a", "text");
    let spellings = [r#"{"path":"a","limit":5}"#, r#"{ "limit": 5, "path": "a" }"#];
    world.gateway.respond(move |request| Cue::say("").and_raw_call("read_file", spellings[request.replies() % 2]));
    assert_eq!(world.start("").wait().ends("loop")["steps"], 3);
}

#[test]
fn polling_and_changing_results_are_no_loop() {
    for command in ["sleep 0; echo waiting", "echo >> log; wc -l < log"] {
        let world = World::default();
        world.run("", vec![Cue::shell(command); 7].into_iter().chain([done()])).answered();
    }
}

#[test]
fn three_bad_replies_in_a_row_fail_and_are_paid_for() {
    let world = World::default();
    let (empty, cut) = (Cue::say(""), Cue::say("The answer is").stop(Stop::Cut));
    let cues = [empty.clone(), cut.clone(), calc("1 + 1"), Cue::say(" \n"), cut, empty];
    assert_reports_the_bill(&world.run("", cues).ends("bad_replies"), &world);
    assert_eq!(world.gateway.charges().len(), 6);
}

#[test]
fn no_call_of_a_cut_reply_runs_unfinished() {
    for (format, stream) in wires() {
        let mut world = World::default();
        world.provider("gw", format, stream);
        world.run("", [Cue::shell("touch made").stop(Stop::Cut), done()]).answered();
        assert_eq!(world.read("made"), None, "{format:?}");
    }
}

#[test]
fn a_refusal_fails_and_runs_nothing() {
    let world = World::default();
    let refusal = Cue::say("I will not.").and_call("run_shell", json!({"command": "touch made"})).stop(Stop::Refusal);
    world.run("--id r", [refusal]).ends("refusal");
    world.gateway.script([done()]);
    world.json("resume r 'Then just say done.'").answered();
    assert_eq!(world.read("made"), None);
}

#[test]
fn checking_and_sleeping_in_turn_is_no_loop() {
    let world = World::default();
    world.gateway.respond(|request| match request.replies() {
        14 => done(),
        step => Cue::shell(["echo pending", "sleep 0"][step % 2]),
    });
    world.start("").wait().answered();
}
