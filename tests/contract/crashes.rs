//! Kills and signals, and what a resume makes of them.

use rustix::process::Signal;

use crate::support::*;

fn status_of_the_run(world: &World) -> Value {
    world.json("runs").json()[0]["status"].clone()
}

/// Starts the run `r` and sends it a signal while [`Lingerer::COMMAND`] runs.
fn signal_during_a_command(world: &World, signal: Signal) -> (Outcome, Lingerer) {
    let (lingerer, run) = (Lingerer::new(world), world.start("--id r"));
    lingerer.wait_for_start();
    (run.signal(signal), lingerer)
}

#[test]
fn random_kills_lose_nothing_and_repeat_nothing() {
    assert!(detent_tests::kill::campaign(40, 7).kills >= 40);
}

#[test]
fn a_request_in_flight_goes_again_under_its_key() {
    for signal in [Signal::KILL, Signal::INT] {
        let (world, gate) = (World::chunked(), Gate::default());
        world.gateway.script([Cue::shell("echo once >> effects").held(&gate), done()]);
        let run = world.start("--id r");
        world.gateway.wait_for_requests(1);
        run.signal(signal);
        assert_eq!(status_of_the_run(&world), if signal == Signal::KILL { "crashed" } else { "interrupted" });

        // The first request is still running, so the resumed run meets 409 before it gets the reply.
        let resumed = world.spawn("resume r --output json");
        world.gateway.wait_for_requests(2);
        gate.open();
        assert_reports_the_bill(&resumed.wait().answered(), &world);
        assert_eq!((world.lines("effects").len(), world.gateway.charges().len()), (1, 2));
    }
}

#[test]
fn a_request_that_changed_meanwhile_gets_a_new_key_and_the_old_one_counts() {
    let mut world = World::chunked();
    world.gateway.script([done().held(&Gate::default()), done()]);
    let run = world.start("--id r");
    world.gateway.wait_for_requests(1);
    run.kill();
    let result = world.set("providers.gw.stream", true).json("resume r").answered();
    assert!(result["cost_micros"].as_u64() >= Some(world.gateway.billed().0), "{result:#}");
    assert_eq!(result["cost_source"], "estimate");
}

#[test]
fn a_started_command_is_reported_as_unknown_and_the_calls_after_it_run() {
    let world = World::default();
    let calls = Cue::shell("echo before >> effects")
        .and_call("run_shell", json!({"command": format!("echo during >> effects; {}", Lingerer::COMMAND)}))
        .and_call("run_shell", json!({"command": "echo after >> effects"}));
    world.gateway.script([calls, done()]);
    let (_, lingerer) = signal_during_a_command(&world, Signal::KILL);
    world.json("resume r").answered();
    assert_eq!(world.lines("effects"), ["before", "during", "after"]);
    let unknown = world.results().into_iter().map(|result| result.to_lowercase().contains("outcome unknown"));
    assert_eq!(unknown.collect::<Vec<_>>(), [false, true, false]);
    if world.events("r").iter().any(|event| event["sandbox"] == "full") {
        lingerer.wait_for_end();
    }
}

#[test]
fn a_signal_ends_the_command_and_leaves_a_run_that_resumes() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let world = World::default();
        world.gateway.script([Cue::shell(&format!("echo once >> effects; {}", Lingerer::COMMAND)), done()]);
        let (outcome, lingerer) = signal_during_a_command(&world, signal);
        let result = outcome.exits(code).json();
        assert_eq!((&result["status"], &result["reason"]), (&json!("interrupted"), &json!("signal")));
        lingerer.wait_for_end();
        world.json("resume r").answered();
        assert_eq!(world.lines("effects"), ["once"]);
    }
}

#[test]
fn calls_that_had_not_started_run_on_resume_unless_the_user_has_something_to_say() {
    for (message, effects) in [("", vec!["second"]), ("Stop.", vec![])] {
        let world = World::default();
        let second = json!({"command": "echo second >> effects"});
        world.gateway.script([Cue::shell(Lingerer::COMMAND).and_call("run_shell", second), done()]);
        signal_during_a_command(&world, Signal::INT);
        world.json(&format!("resume r {message}")).answered();
        assert_eq!(world.lines("effects"), effects);
        assert_eq!(world.results().len(), 2);
    }
}

#[test]
fn after_an_unknown_payment_the_next_one_asks_and_only_the_same_one_keeps_its_key() {
    for (cents, keeps_its_key) in [(100, true), (200, false)] {
        let mut world = World::default();
        offer_payments(&mut world, &format!("echo $DETENT_CALL_KEY >> keys; [ -e quick ] || {}", Lingerer::COMMAND));
        world.gateway.script([pay(100), pay(cents), pay(cents), done()]);
        signal_during_a_command(&world, Signal::KILL);
        world.write("quick", "");
        world.json("resume r").says("pay").ends("approval");
        world.json("approve r").answered();
        let keys = world.lines("keys");
        assert!((keys[0] == keys[1]) == keeps_its_key && keys[1] != keys[2], "{keys:?}");
    }
}

#[test]
fn a_run_has_one_owner_and_can_be_read_meanwhile() {
    let (world, gate) = (World::chunked(), Gate::default());
    world.gateway.script([done().held(&gate)]);
    let owner = world.start("--id r");
    world.gateway.wait_for_requests(1);
    for command in ["resume r", "resume r More.", "run Other. --id r", "runs rm r", "undo r"] {
        world.detent(command).is_refused();
    }
    assert_eq!(status_of_the_run(&world), "running");
    world.detent("show r").exits(0).prints(TASK);
    gate.open();
    owner.wait().answered();
}
