//! `chat`, piped and at a terminal.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use detent_tests::{Process, Terminal};
use rustix::process::Signal;

use crate::support::*;

/// The editor turns on bracketed paste once it is ready for a line.
const READY: &str = "\u{1b}[?2004h";

fn piped(world: &World, flags: &str, lines: &str) -> Outcome {
    let mut chat = Process::spawn(world.command(&format!("chat {flags}")).stdin(Stdio::piped()));
    // A chat that is refused reads nothing.
    chat.stdin().write_all(lines.as_bytes()).ok();
    chat.wait()
}

fn messages(world: &World) -> Vec<Value> {
    let said = world.events("c").into_iter().filter(|event| event["type"] == "user_message");
    said.map(|event| event["text"].clone()).collect()
}

fn send(terminal: &mut Terminal, line: &str) -> String {
    let shown = terminal.read_until(READY);
    terminal.enter(line);
    shown
}

#[test]
fn piped_lines_are_one_run_that_can_be_taken_up_again() {
    let world = World::default();
    world.gateway.script(["One.", "Two.", "Three."].map(Cue::say));
    assert_eq!(piped(&world, "--id c", "\u{feff}First\r\n\r\nSecond").exits(0).stdout, "One.\nTwo.\n");
    let result = piped(&world, "c --output json", "Third\n").answered();
    assert_eq!(messages(&world), ["First", "Second", "Third"]);
    assert_reports_the_bill(&result, &world);
    piped(&world, "--id c", "Fourth\n").is_refused();
}

#[test]
fn each_turn_gets_its_own_steps_and_keeps_them_when_taken_up() {
    let world = World::default();
    world.gateway.script([calc("1"), done(), calc("2"), done()]);
    piped(&world, "--id c --max-steps 2", "First\nSecond\n").exits(0);
    world.gateway.respond(counting);
    assert_eq!(piped(&world, "c --output json", "Third\nNever sent\n").ends("max_steps")["steps"], 6);
    assert_eq!(messages(&world).len(), 3);
}

#[test]
fn the_cost_limit_holds_for_the_whole_chat_until_it_is_raised() {
    let (world, mut terminal) = (World::default(), Terminal::default());
    world.gateway.respond(|_| done().greedy());
    piped(&world, "--id c --max-cost 0.2", &"More.\n".repeat(20)).exits(3);
    let answers = world.gateway.requests().len();
    assert!(answers > 1 && world.gateway.billed().0 <= 200_000);

    let chat = terminal.spawn(world.command("chat c"));
    assert_holds(&send(&mut terminal, "/max-cost lots"), &["/max-cost USD"]);
    assert_holds(&send(&mut terminal, "/max-cost 1"), &["no amount"]);
    send(&mut terminal, "/continue");
    assert_holds(&send(&mut terminal, "/quit"), &["Done.", "of $1.00"]);
    chat.wait().exits(0);
    assert_eq!(world.gateway.requests().len(), answers + 1);
}

#[test]
fn a_question_that_was_cancelled_leaves_the_next_line_alone() {
    let (mut world, mut terminal) = (World::default(), Terminal::default());
    world.set("approval.mode", "ask").gateway.script([Cue::shell("touch made"), done()]);
    let chat = terminal.spawn(world.command("chat --id c"));
    send(&mut terminal, "Make it.");
    terminal.read_until("Run it?");
    chat.send(Signal::INT);
    assert_holds(&send(&mut terminal, "y"), &["interrupted"]);
    assert_holds(&send(&mut terminal, "\u{4}"), &["Done."]);
    chat.wait().exits(0);
    assert_eq!((messages(&world), world.read("made")), (vec![json!("Make it."), json!("y")], None));
    assert_holds(&world.results()[0], &["denied"]);
}

#[test]
fn a_paste_is_one_message_and_the_history_keeps_no_secret() {
    let (world, mut terminal) = (World::default(), Terminal::default());
    world.gateway.script([done()]);
    let chat = terminal.spawn(world.command("chat --id c"));
    send(&mut terminal, &format!("\u{1b}[200~Two\rlines {KEY}\u{1b}[201~"));
    terminal.read_until("Done.");
    chat.signal(Signal::TERM).exits(143);
    assert!(matches!(&messages(&world)[..], [Value::String(only)] if only.starts_with("Two\nlines")));
    let path = world.data.join("chat-history");
    let history = world.read(&path).unwrap();
    assert!(history.contains("lines") && !history.contains(KEY), "{history}");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
