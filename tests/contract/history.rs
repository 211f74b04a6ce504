//! Going on from a journal: resume, fork, replay and show.

use crate::support::*;

/// The run `r`: a command, a sum and an answer.
fn finished() -> World {
    let world = World::default();
    let cues = [Cue::shell("echo once >> effects").thinking(), calc("111 * 3").thinking(), Cue::say("The original.")];
    world.run("--id r", cues).answered();
    world
}

#[test]
fn an_answered_run_repeats_its_answer_without_a_request() {
    let world = finished();
    assert_eq!(world.detent("resume r").exits(0).stdout, "The original.\n");
    assert_eq!(world.gateway.requests().len(), 3);
}

#[test]
fn a_follow_up_continues_the_history_and_the_bill() {
    let world = finished();
    world.gateway.script([Cue::say("The sequel.")]);
    let result = world.json("resume r 'And then?'").answered();
    assert_eq!((&result["answer"], &result["steps"]), (&json!("The sequel."), &json!(4)));
    assert_reports_the_bill(&result, &world);
    let request = world.gateway.last_request();
    assert_eq!((request.replies(), request.news().as_str()), (3, "And then?"));
}

#[test]
fn a_resumed_run_keeps_its_workspace_prompt_and_tools() {
    let mut world = World::default();
    world.set("system", "The old prompt.").run("--id r", [calc("1 + 1").thinking(), Cue::quota()]).ends("quota");
    world.set("system", "A new prompt.").set("tools.lookup.entries.new", "tool");
    let workspace = std::mem::replace(&mut world.workspace, world.elsewhere.clone());
    world.gateway.script([Cue::shell("touch made"), done()]);
    world.json("resume r").answered();
    let (first, last) = (&world.gateway.requests()[0], world.gateway.last_request());
    assert_eq!((first.system(), first.tools()), (last.system(), last.tools()));
    assert!(workspace.join("made").exists());
}

#[test]
fn a_resumed_run_finds_its_config_file_and_keeps_its_model() {
    let mut world = World::default();
    world.write("extra.toml", "[tools.lookup.entries]\nshed = 'tidy'");
    world.run("--id r --config extra.toml -m gw/second", [Cue::quota()]).ends("quota");
    world.workspace = world.elsewhere.clone();
    world.gateway.script([Cue::call("lookup", json!({"key": "shed"})), done()]);
    world.json("resume r").answered();
    assert_eq!((world.results(), world.models_asked()), (vec!["tidy".into()], vec!["second".into(); 3]));
}

#[test]
fn a_resume_can_change_vendor() {
    let mut world = finished();
    world.provider("other", Format::Responses, true).gateway.script([done()]);
    world.json("resume r More. -m other/first").answered();
    assert_eq!((world.gateway.last_request().format, world.results().len()), (Format::Responses, 2));
}

#[test]
fn a_fork_keeps_its_first_steps_and_leaves_the_original_alone() {
    let world = finished();
    let (original, billed) = (world.events("r"), world.gateway.billed());
    world.gateway.script([Cue::say("The branch.")]);
    let outcome = world.json("fork r --at 1 'Skip the sum.' --id b");
    assert_lacks(&outcome.says("run b · forked from r").says("step 2").stderr, &["step 1", "echo once"]);
    let result = outcome.answered();
    assert_eq!((&result["run"], &result["answer"]), (&json!("b"), &json!("The branch.")));
    assert_eq!(result["cost_micros"], (world.gateway.billed() - billed).0);
    let request = world.gateway.last_request();
    assert_eq!(request.results().len(), 1);
    assert_holds(&request.news(), &["Skip the sum."]);
    assert_eq!((world.events("r"), world.lines("effects").len()), (original, 1));
}

#[test]
fn a_fork_without_a_message_asks_afresh() {
    let world = finished();
    for (step, answer) in [(0, "From the start."), (2, "From the sum.")] {
        world.gateway.script([Cue::say(answer)]);
        assert_eq!(world.json(&format!("fork r --at {step}")).answered()["answer"], answer);
        assert_eq!(world.gateway.last_request().replies(), step);
    }
}

#[test]
fn a_fork_beyond_the_end_or_onto_a_taken_name_is_refused() {
    let world = finished();
    world.detent("fork r --at 9").is_refused();
    world.detent("fork r --at 1 --id r").is_refused();
    assert_eq!(column(&world.json("runs").json(), "run"), json!(["r"]));
}

#[test]
fn replay_and_show_need_no_key_and_repeat_nothing() {
    let mut world = finished();
    world.env.remove(KEY_VARIABLE);
    world.detent("replay r").exits(0).prints("The original.").says("111 * 3");
    assert_holds(&world.detent("show r").exits(0).stdout, &[TASK, "echo once", "111 * 3", "333", "The original."]);
    assert_eq!((world.lines("effects").len(), world.gateway.requests().len()), (1, 3));
}

#[test]
fn an_unknown_run_is_named() {
    let world = World::default();
    for command in ["resume", "show", "replay", "approve", "deny", "undo", "diff", "runs rm", "fork --at 0"] {
        world.detent(&format!("{command} phantom")).is_refused().says("phantom");
    }
}

#[test]
fn a_follow_up_lifts_a_stop_for_looping_or_bad_replies() {
    for (reason, cue) in [("loop", calc("1 + 1")), ("bad_replies", Cue::say(""))] {
        let world = World::default();
        world.run("--id r", vec![cue.clone(); 5]).ends(reason);
        world.gateway.script([cue, done()]);
        world.json("resume r 'Once more.'").answered();
    }
}

#[test]
fn a_follow_up_at_a_limit_is_kept_until_the_limit_is_raised() {
    let world = World::default();
    world.run("--id r --max-steps 1", [calc("1 + 1"), done()]).ends("max_steps");
    world.json("resume r 'Mind the cat.'").ends("max_steps");
    world.json("resume r --max-steps 2").answered();
    assert_eq!(world.gateway.last_request().text().matches("Mind the cat.").count(), 1);
}

#[test]
fn a_fork_outlives_its_original() {
    let mut world = World::default();
    world.set("context.tool_output_bytes", 2000).write("long", format!("{side}MIDDLE{side}", side = "x".repeat(1500)));
    world.run("--id r", [Cue::shell("cat long"), done(), Cue::quota()]).answered();
    world.json("fork r --at 1 --id b").ends("quota");
    world.detent("runs rm r").exits(0);
    world.gateway.script([Cue::call("recall", json!({"id": "call_1_0"})), done()]);
    world.json("resume b").answered();
    assert_holds(&world.results()[1], &["MIDDLE"]);
}

#[test]
fn a_step_whose_call_has_no_result_cannot_be_forked() {
    let world = World::default();
    let lingerer = Lingerer::new(&world);
    world.gateway.script([Cue::shell(&format!("echo once >> effects; {}", Lingerer::COMMAND)), done()]);
    let run = world.start("--id r");
    lingerer.wait_for_start();
    run.kill();
    world.json("fork r --at 1").is_refused();
    assert_eq!(world.lines("effects"), ["once"]);
}

#[test]
fn a_run_whose_workspace_is_gone_says_so() {
    let mut world = World::default();
    world.run("--id r", [Cue::quota()]).ends("quota");
    let workspace = std::mem::replace(&mut world.workspace, world.elsewhere.clone());
    std::fs::remove_dir(&workspace).unwrap();
    world.json("resume r").is_refused().says(&workspace.display().to_string());
    world.detent("show r").exits(0);
}
