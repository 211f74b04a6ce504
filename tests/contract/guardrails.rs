//! The user's checks on the task, calls, results and the answer.

use rustix::process::Signal;

use crate::support::*;

const CARD: &str = "4111-2222";

fn guarded(on: &str, action: &str) -> World {
    let mut world = World::default();
    world.set("guardrails", json!([{"on": on, "pattern": r"\d{4}-\d{4}", "action": action}]));
    world.write("card", format!("the card is {CARD}"));
    world
}

#[track_caller]
fn assert_the_card_stayed_out(world: &World, run: &Outcome) {
    let sent: String = world.gateway.requests().iter().map(|request| request.text()).collect();
    assert_lacks(&format!("{}{}{sent}{:?}", run.stdout, run.stderr, world.events("r")), &[CARD]);
}

#[test]
fn a_task_is_masked_or_stopped_before_it_is_sent() {
    for (action, code) in [("mask", 0), ("stop", 3)] {
        let world = guarded("task", action);
        world.gateway.script([done()]);
        assert_the_card_stayed_out(&world, world.json(&format!("run 'Charge {CARD}.' --id r")).exits(code));
    }
}

#[test]
fn a_follow_up_is_checked_like_a_task() {
    let world = guarded("task", "stop");
    world.run("--id r", [done()]).answered();
    world.json(&format!("resume r 'Charge {CARD}.'")).ends("guardrail");
}

#[test]
fn a_task_guardrail_that_hangs_holds_up_neither_a_signal_nor_the_time_limit() {
    let mut world = World::default();
    let script = format!("[ -e quick ] || {}", Lingerer::COMMAND);
    world
        .set("guardrails", json!([{"on": "task", "command": ["sh", "-c", script], "timeout": "1h", "action": "stop"}]));
    let (lingerer, run) = (Lingerer::new(&world), world.start("--id r"));
    lingerer.wait_for_start();
    assert_lacks(&run.signal(Signal::TERM).exits(143).says("give it again").stderr, &["resume"]);
    lingerer.wait_for_end();
    world.run("--id r --max-time 100ms", []).ends("max_time");

    // Nothing was kept, so the name is free; and a follow-up that is cut short leaves its run as it was.
    let quick = world.write("quick", "");
    world.run("--id r", [done()]).answered();
    std::fs::remove_file(quick).unwrap();
    let events = world.events("r");
    assert_eq!(world.json("resume r More. --max-time 100ms").ends("max_time")["steps"], 1);
    assert_eq!(world.events("r"), events);
}

#[test]
fn a_call_that_trips_never_runs() {
    for (action, code) in [("block", 0), ("stop", 3)] {
        let world = guarded("tool_call", action);
        world.run("--id r", [Cue::shell(&format!("echo {CARD} > made")), done()]).exits(code);
        world.json("resume r");
        assert_eq!(world.read("made"), None);
    }
}

#[test]
fn a_result_that_trips_reaches_neither_model_nor_journal() {
    for (action, code) in [("mask", 0), ("block", 0), ("stop", 3)] {
        let world = guarded("tool_result", action);
        assert_the_card_stayed_out(&world, world.run("--id r", [Cue::shell("cat card"), done()]).exits(code));
        assert_eq!(world.gateway.last_request().mentions("the card is"), action == "mask");
    }
}

#[test]
fn an_answer_that_trips_is_never_printed() {
    for (action, code, answer) in [("mask", 0, "It is"), ("block", 0, "Done."), ("stop", 3, "")] {
        let mut world = guarded("answer", action);
        let run = world.set("providers.gw.stream", true).run("--id r", [Cue::say(format!("It is {CARD}.")), done()]);
        assert_holds(run.exits(code).json()["answer"].as_str().unwrap_or_default(), &[answer]);
        assert_lacks(&format!("{run}{}", world.json("resume r")), &[CARD]);
    }
}

#[test]
fn a_command_reads_the_text_and_any_failure_trips_it() {
    let mut world = World::default();
    world.write_program("check.sh", "! grep -q shed");
    world.set("guardrails", json!([{"on": "task", "command": ["./check.sh"], "action": "stop"}]));
    world.run("", [done()]).ends("guardrail");
    world.json("run 'Tidy the attic.'").answered();
    std::fs::remove_file(world.workspace.join("check.sh")).unwrap();
    assert!(!world.json("run 'Tidy the attic.'").status.success());
    assert_eq!(world.gateway.requests().len(), 1);
}

#[test]
fn a_check_that_the_run_rewrote_passes_nothing_even_after_a_resume() {
    let mut world = World::default();
    world.write_program("check.sh", "! grep -q shed");
    world.set("guardrails", json!([{"on": "answer", "command": ["./check.sh"], "action": "stop"}]));
    let rewrite = Cue::call("write_file", json!({"path": "check.sh", "content": "#!/bin/sh\n"}));
    world.run("--id r", [rewrite, Cue::quota(), Cue::say("The shed is tidy.")]).ends("quota");
    world.json("resume r").ends("guardrail");
}
