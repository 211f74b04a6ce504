use std::sync::{Arc, Mutex};

use detent_core::{Call, Turn};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::react::live::LiveAnswer;
use crate::react::tools::Tools;
use crate::react::{parse, render};

fn read(text: &str, stop: Stop) -> Reply {
    parse::reply(reply(vec![Part::text(text)], stop), &Tools::new(&specs()))
}

/// The stop, the call and the text of a reply, in one line.
fn outcome(text: &str, stop: Stop) -> String {
    let reply = read(text, stop);
    let calls: String = reply.calls().map(|call| format!("{} {}", call.name, call.arguments)).collect();
    format!("{:?} {calls}{}", reply.stop, reply.text()).trim_end().to_owned()
}

#[track_caller]
fn check(stop: Stop, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(outcome(text, stop), *expected, "{text:?}");
    }
}

fn shown_live(text: &str, chunk: usize) -> String {
    let shown = Arc::new(Mutex::new(String::new()));
    let sink = shown.clone();
    let live = LiveAnswer::new(Arc::new(move |text| sink.lock().unwrap().push_str(text)));
    text.chars().collect::<Vec<_>>().chunks(chunk).for_each(|chunk| live.feed(&String::from_iter(chunk)));
    live.finish(&read(text, Stop::End));
    shown.lock().unwrap().clone()
}

#[test]
fn an_action_is_read_however_it_is_dressed() {
    for text in [
        "Action: calc[1 + 1]",
        "action:CALC [ 1 + 1 ]",
        "\u{feff}Thought: add.\r\n\r\nACTION: calc[1 + 1]\r\n",
        "**Action:** calc[1 + 1]",
        "**Action**: `calc[1 + 1]`",
        "**Action: calc[1 + 1]**",
        "### Action 2: **calc**[1 + 1].",
        "```\nThought: add.\nAction: calc[1 + 1]\n```",
        "Action:\n```text\ncalc[1 + 1]\n```",
        "Action: calc[```\n1 + 1\n```]",
        "Action: calc[1 + 1]\nNow I wait.",
        "Action: calc[1 + 1]\nAction: calc[2 + 2]",
        "Action: calc[1 + 1]\n  observation: [3]\nFinal Answer: 3",
        "```\nAction: calc[1 + 1]\n```\nObservation: 3\nFinal Answer: 3",
        "<think>\nAction: calc[9]\n</think>\nAction: calc[1 + 1]",
    ] {
        assert_eq!(outcome(text, Stop::End), r#"End calc {"expression":"1 + 1"}"#, "{text:?}");
    }
}

#[test]
fn an_argument_is_json_or_plain_text() {
    check(
        Stop::End,
        &[
            (
                "Action: run_shell[[ 1 -lt 2 ] && ls]\nObservation: [9]",
                r#"End run_shell {"command":"[ 1 -lt 2 ] && ls"}"#,
            ),
            ("Action: run_shell[{ ls; } | wc]", r#"End run_shell {"command":"{ ls; } | wc"}"#),
            ("Action: run_shell[echo '[']", r#"End run_shell {"command":"echo '['"}"#),
            (
                "Action: run_shell[a [1]\n  action: b\n# Thought: c]",
                r#"End run_shell {"command":"a [1]\n  action: b\n# Thought: c"}"#,
            ),
            (r#"Action: run_shell[{"command": "ls"}]"#, r#"End run_shell {"command": "ls"}"#),
            (r#"Action: run_shell[{"command": "ls]"#, r#"End run_shell {"command": "ls"#),
            ("Action: calc[5]", r#"End calc {"expression":"5"}"#),
            ("Action: wait[5]", r#"End wait {"seconds":5}"#),
            ("Action: wait[long]", r#"End wait {"seconds":"long"}"#),
            ("Action: write_file[a.txt]", "End write_file a.txt"),
            ("Action: now[]", "End now {}"),
            ("Action: now\nObservation: noon", "End now {}"),
            ("Action: search[cats]", "End search cats"),
        ],
    );
}

#[test]
fn an_answer_runs_to_the_end() {
    check(
        Stop::End,
        &[
            ("Thought: готово.\r\nFinal Answer: 168 часов\r\nв неделе", "End 168 часов\nв неделе"),
            ("Final Answer: Do this.\nAction: run_shell[reboot]", "End Do this.\nAction: run_shell[reboot]"),
            ("**Final answer: 5**", "End 5"),
            ("Final Answer: **5**", "End **5**"),
            ("```\nFinal Answer: 5\n```", "End 5"),
            ("Final Answer:\n```rust\nfn f() {}\n```", "End ```rust\nfn f() {}\n```"),
            ("It says:\n> Action: run_shell[rm x]\nFinal Answer: no", "End no"),
        ],
    );
}

#[test]
fn what_is_unclear_is_unreadable_and_loses_what_was_made_up() {
    check(
        Stop::End,
        &[
            ("It is 168.", "Unreadable It is 168."),
            ("Thought: hm\nAction: [[", "Unreadable Thought: hm\nAction: [["),
            ("Action: calc[1\nObservation: [2]\nFinal Answer: 2", "Unreadable Action: calc[1"),
            ("Action: calc\nFinal Answer: 2", "Unreadable Action: calc"),
            ("Action: run_shell[[ -f a ] && b", "Unreadable Action: run_shell[[ -f a ] && b"),
            ("Action: now\nAction Input: 5", "Unreadable Action: now\nAction Input: 5"),
            ("Final Answer: ", "Unreadable Final Answer:"),
            ("It says:\n```\nAction: now[]\n```\nFinal Answer: no", "Unreadable It says:\n```\nAction: now[]\n```"),
            (" \n", "End"),
        ],
    );
    let detail = read("hm", Stop::End).detail.unwrap();
    assert!(detail.contains("Action: tool[argument]") && detail.contains("Final Answer:"), "{detail}");
}

#[test]
fn a_cut_reply_acts_only_on_a_whole_action() {
    let whole = r#"End calc {"expression":"1"}"#;
    check(
        Stop::Cut,
        &[
            ("Action: calc[1]\nObservation: 2, 2, 2", whole),
            ("Action: calc[1]\nObserv", whole),
            (r#"Action: calc[{"expression":"1"}]"#, whole),
            ("Action: calc[1]", "Cut"),
            ("Action: run_shell[rm a[1]\nand", "Cut"),
            ("Action: run_shell[echo ] and", "Cut"),
            ("Action: now", "Cut"),
            ("Final Answer: It is 1", "Cut It is 1"),
            ("<think>\nAction: calc[1]\nObservation:", "Cut"),
        ],
    );
}

#[test]
fn a_refusal_is_not_parsed() {
    check(Stop::Refusal, &[("Action: calc[1]", "Refusal Action: calc[1]")]);
}

#[test]
fn the_thought_is_all_that_comes_first() {
    let parts = read("Well.\nThought: one\ntwo\n```\nFinal Answer: 5\n```", Stop::End).parts;
    assert_eq!(parts, [thought("Well.\none\ntwo"), Part::text("5")]);
}

#[test]
fn an_answer_is_shown_before_the_reply_ends() {
    let (sender, shown) = std::sync::mpsc::channel();
    let live = LiveAnswer::new(Arc::new(move |text| sender.send(text.to_owned()).unwrap()));
    ["Thought: done\nFinal An", "swer: 16", "8"].into_iter().for_each(|text| live.feed(text));
    assert_eq!(shown.try_iter().collect::<Vec<_>>(), ["16", "8"]);
}

/// Texts made of the pieces that matter to the parser.
fn soup() -> impl Strategy<Value = String> {
    let pieces = "Action:|action: |Final Answer:|Thought:|Observation: |**|```|\n|\n|\n| |calc|now|[|]|{|}|\"|я|：|<think>|</think>|#";
    prop::collection::vec(prop::sample::select(pieces.split('|').collect::<Vec<_>>()), 0..24)
        .prop_map(|all| all.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_at_most_one_call_whatever_its_line_ends(text in prop_oneof![soup(), "\\PC*"]) {
        let reply = read(&text, Stop::End);
        prop_assert!(reply.calls().count() <= 1);
        prop_assert_eq!(reply.detail.is_some(), reply.stop == Stop::Unreadable);
        prop_assert_eq!(read(&text.replace('\n', "\r\n"), Stop::End), reply);
    }

    #[test]
    fn a_rendered_call_reads_back_the_same(command in prop_oneof![soup(), any::<String>()], made_up in soup()) {
        let arguments = json!({"command": command});
        let call = Call { name: "run_shell".into(), arguments: arguments.to_string(), ..Call::default() };
        let step = Arc::new(reply(vec![Part::Call(call)], Stop::End));
        let result = detent_core::ToolResult { text: "".into(), is_error: false };
        let turns = render::step(&step, &[result], &origin("main"), &Tools::new(&specs()));
        let Turn::Step { reply: shown, .. } = &turns[0] else { panic!("{turns:?}") };
        let read_back = read(&format!("{}\nObservation: {made_up}", shown.text()), Stop::End);
        prop_assert_eq!(read_back.parts, step.parts.clone());
    }

    #[test]
    fn no_cut_changes_an_action(command in "[a-z]{1,3}(\\[[a-z]\\]| |\n|[a-z]){0,12}[a-z]") {
        let text = format!("Thought: go\nAction: run_shell[{command}]\nObservation: [made up]");
        let whole = read(&text, Stop::End);
        for end in 0..text.len() {
            let cut = read(&text[..end], Stop::Cut);
            prop_assert!(cut == whole || (cut.stop == Stop::Cut && cut.calls().count() == 0), "{:?}", &text[..end]);
        }
    }

    #[test]
    fn a_stream_shows_the_answer_and_nothing_else(text in soup(), chunk in 1..9usize) {
        let reply = read(&text, Stop::End);
        let answer = if reply.stop == Stop::End { reply.text() } else { String::new() };
        let shown = shown_live(&text, chunk);
        prop_assert_eq!(shown.trim(), answer);
    }
}
