//! With a person watching: questions, and text as it arrives.

use detent_tests::Terminal;
use rustix::process::Signal;

use crate::support::*;

const QUESTION: &str = "Run it?";

fn asking(cues: impl IntoIterator<Item = Cue>) -> (World, Terminal) {
    let mut world = World::default();
    world.set("approval.mode", "ask").gateway.script(cues);
    (world, Terminal::default())
}

#[test]
fn the_question_shows_the_command_or_the_diff() {
    let edit = Cue::call("edit_file", json!({"path": "poem", "old": "red", "new": "blue"}));
    let (world, mut terminal) = asking([Cue::shell("touch made"), edit, done()]);
    world.write("poem", "roses are red\n");
    let run = terminal.spawn(world.command("run Rhyme."));
    assert_holds(&terminal.read_until(QUESTION), &["touch made"]);
    terminal.enter("Y");
    assert_holds(&terminal.read_until(QUESTION), &["-roses are red", "+roses are blue"]);
    terminal.enter("no, they are not");
    run.wait().exits(0);
    assert_eq!((world.read("made"), world.lines("poem")), (Some(String::new()), vec!["roses are red".into()]));
    assert_holds(&world.results()[1], &["they are not"]);
}

#[test]
fn a_yes_typed_before_the_question_approves_nothing() {
    let (world, mut terminal) = asking([Cue::shell("touch made"), done()]);
    terminal.enter("y");
    let run = terminal.spawn(world.command("run Tidy."));
    terminal.read_until(QUESTION);
    terminal.enter("park");
    run.wait().exits(4);
    assert_eq!(world.read("made"), None);
}

#[test]
fn a_signal_at_the_question_leaves_the_call_waiting() {
    let (world, mut terminal) = asking([Cue::shell("touch made"), done()]);
    let run = terminal.spawn(world.command("run Tidy. --id r"));
    terminal.read_until(QUESTION);
    run.signal(Signal::INT).exits(130);
    assert_eq!(world.read("made"), None);
    world.json("approve r").answered();
    assert!(world.read("made").is_some());
}

#[test]
fn text_shows_as_it_arrives_without_secrets_or_control_characters() {
    let (mut world, mut terminal) = (World::chunked(), Terminal::default());
    let text = format!("The key is {KEY}, \u{1b}]0;title\u{7} and SO FAR {}", "it goes on\n".repeat(40));
    world.set("providers.gw.stream", true).gateway.script([Cue::say(text).stalled()]);
    let _run = terminal.spawn(world.command("run Tell."));
    assert_lacks(&terminal.read_until("SO FAR"), &[KEY, "\u{1b}]", "\u{7}"]);
}

#[test]
fn an_answer_is_shown_once_and_a_guardrail_is_not_outrun() {
    for guarded in [false, true] {
        let (mut world, mut terminal) = (World::chunked(), Terminal::default());
        if guarded {
            world.set("guardrails", json!([{"on": "answer", "pattern": "4111-2222", "action": "mask"}]));
        }
        world.set("providers.gw.stream", true).gateway.script([Cue::say("Your card is 4111-2222, as ever.")]);
        terminal.spawn(world.command("run Tell.")).wait().exits(0);
        // The terminal echoes this after all that the program wrote.
        terminal.enter("THE END");
        let screen = terminal.read_until("THE END");
        assert_eq!((screen.matches("Your card").count(), screen.contains("4111")), (1, !guarded), "{screen}");
    }
}

#[test]
fn the_question_shows_a_call_as_guardrails_left_it() {
    let (mut world, mut terminal) = asking([Cue::shell("echo 4111-2222 > card"), done()]);
    world.set("guardrails", json!([{"on": "tool_call", "pattern": "4111-2222", "action": "mask"}]));
    let _run = terminal.spawn(world.command("run Tidy."));
    assert_holds(&terminal.read_until(QUESTION), &["| echo [removed] > card"]);
}

#[test]
fn a_secret_of_several_words_is_not_streamed() {
    let (mut world, mut terminal) = (World::chunked(), Terminal::default());
    world.write(".env", "DB_PASSWORD='correct horse é battery staple'");
    let text = format!("It is correct horse é battery staple, SO FAR {}", "it goes on\n".repeat(40));
    world.set("providers.gw.stream", true).gateway.script([Cue::say(text).stalled()]);
    let _run = terminal.spawn(world.command("run Tell."));
    assert_holds(&terminal.read_until("SO FAR"), &["It is [masked:DB_PASSWORD], "]);
}
