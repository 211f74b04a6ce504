//! What goes in through stdin and comes out of stdout, stderr and the exit code.

use std::io::{self, Write};
use std::process::Stdio;

use detent_tests::Process;

use crate::support::*;

fn piped(world: &World, arguments: &str) -> Process {
    world.gateway.script([done()]);
    Process::spawn(world.command(arguments).stdin(Stdio::piped()))
}

#[test]
fn stdout_holds_the_answer_and_nothing_else() {
    for stream in [false, true] {
        let mut world = World::default();
        world.provider("gw", Format::Anthropic, stream);
        world
            .gateway
            .script([Cue::say("One moment.").and_call("calc", json!({"expression": "2 * 2"})), Cue::say("Four.")]);
        assert_eq!(world.detent("run Multiply.").exits(0).stdout, "Four.\n");
    }
}

#[test]
fn the_result_object_has_the_contracts_fields() {
    let world = World::default();
    let result = world.run("--id nightly-7", [calc("1 + 1"), Cue::say("Two.")]).exits(0).json();
    let (charges, billed) = (world.gateway.charges(), world.gateway.billed().0);
    let input: u64 = charges.iter().map(|charge| charge.usage.input_tokens).sum();
    let output: u64 = charges.iter().map(|charge| charge.usage.output_tokens).sum();
    let expected = json!({
        "v": 1, "type": "result", "run": "nightly-7", "status": "answered", "reason": null, "answer": "Two.", "steps": 2,
        "usage": {"input_tokens": input, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": output},
        "cost_micros": billed, "cost_source": "gateway", "balance_micros": OPENING_BALANCE.saturating_sub_unsigned(billed),
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(result.get(field), Some(value), "{field}");
    }
    assert_eq!(world.json("runs").json(), json!([result]));
}

#[test]
fn jsonl_is_the_journal_and_then_the_result() {
    let world = World::default();
    world.gateway.script([calc("1 + 1"), done()]);
    let mut lines = world.detent("run Add. --id r --output jsonl").exits(0).json_lines();
    assert!(lines.iter().all(|line| line["v"] == 1 && line["type"].is_string() && line["run"] == "r"), "{lines:#?}");
    assert_eq!(lines.pop().unwrap()["type"], "result");
    assert_eq!(lines, world.events("r"));
}

#[test]
fn each_step_shows_its_own_cost_and_the_balance() {
    let world = World::default();
    let run = world.run("--id r", [calc("1 + 1"), done()]);
    let steps: Value = world.events("r").into_iter().filter(|event| event["type"] == "reply_received").collect();
    let [first, second] = [0, 1].map(|step| world.gateway.charges()[step].cost);
    let balances = [first, first + second].map(|spent| OPENING_BALANCE.saturating_sub_unsigned(spent.0));
    assert_eq!(column(&steps, "cost_micros"), json!([first, second]));
    assert_eq!(column(&steps, "balance_micros"), json!(balances));
    run.says(&first.to_string()).says(&second.to_string()).says("$999.9");
}

#[test]
fn in_every_mode_stderr_names_each_call_and_why_the_run_ended() {
    for mode in ["text", "json", "jsonl"] {
        let world = World::default();
        world.gateway.script([calc("19 * 3"), Cue::error(403, "permission_error", "this model is not on your plan")]);
        world
            .detent(&format!("run Add. --output {mode}"))
            .exits(1)
            .says("19 * 3")
            .says("this model is not on your plan");
    }
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let world = World::default();
    let noise = "a\u{1b}[31m\u{7}\u{9b}2J\u{8}z";
    let call = Cue::say(noise)
        .and_call("run_shell", json!({"command": format!("printf '{noise}'")}))
        .and_call(noise, json!({}));
    world.gateway.script([call, Cue::error(400, "invalid_request_error", noise)]);
    for command in [&format!("run '{noise}' --id r"), "show r", "replay r", "runs"] {
        assert_lacks(&world.detent(command).stderr, &["\u{1b}", "\u{7}", "\u{9b}", "\u{8}"]);
    }
    assert_lacks(&world.detent("show r").prints("printf").stdout, &["\u{1b}", "\u{7}", "\u{9b}", "\u{8}"]);
}

#[test]
fn piped_input_joins_the_task_whatever_its_bytes() {
    let world = World::default();
    let mut run = piped(&world, "run Review. --stdin");
    run.stdin().write_all(b"\xef\xbb\xbf+ caf\xc3\xa9\r\n- broken \xff byte\n").unwrap();
    run.wait().exits(0);
    assert_holds(&world.gateway.last_request().news(), &["Review.", "+ café", "- broken"]);
}

#[test]
fn a_silent_pipe_is_left_and_both_sides_are_told() {
    let world = World::default();
    let mut run = piped(&world, "run Review.");
    let _open = run.stdin();
    run.wait().exits(0).says("--stdin");
    assert_ne!(world.gateway.last_request().news().trim(), "Review.");
}

#[test]
fn no_stdin_never_reads() {
    let world = World::default();
    world.gateway.script([done()]);
    let input = std::fs::File::open(world.write("input", "not for the model")).unwrap();
    Process::spawn(world.command("run Review. --no-stdin").stdin(input)).wait().exits(0);
    assert_eq!(world.gateway.last_request().news(), "Review.");
}

#[test]
fn a_reader_that_has_left_does_not_lose_the_run() {
    let world = World::default();
    world.gateway.script([calc("1 + 1"), done()]);
    let (_, closed) = io::pipe().unwrap();
    let mut command = world.command("run Add. --id r --output jsonl");
    let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().unwrap();
    assert_ne!(status.code(), Some(101), "it panicked");
    world.json("resume r").answered();
    assert_eq!(world.gateway.charges().len(), 2);
}

#[test]
fn endless_piped_input_is_refused() {
    let world = World::default();
    let mut run = piped(&world, "run Review.");
    let (mut input, block) = (run.stdin(), "line\n".repeat(100_000));
    while input.write_all(block.as_bytes()).is_ok() {}
    run.wait().is_refused();
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_cannot_be_written_is_no_success() {
    let world = World::default();
    world.gateway.script([done()]);
    let full = std::fs::File::create("/dev/full").unwrap();
    let run = detent_tests::Process::spawn_with(&mut world.command("run Go."), |command| _ = command.stdout(full));
    run.wait().exits(1).says("the output is incomplete");
}
