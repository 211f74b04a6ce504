//! Any history makes a request that a strict server accepts.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::*;

fn words() -> impl Strategy<Value = String> {
    prop_oneof!["[ \n]{0,2}", "[a-z\"\\\\\n\u{0}я🦀]{1,8}"]
}

fn part() -> impl Strategy<Value = Part> {
    let name = prop_oneof![Just("calc".to_owned()), "[a-z.:я ]{0,3}", Just("x".repeat(200))];
    let arguments = prop::sample::select(&["{}", " {\"a\": [1]}\n", "", "null", "[1]", "{\"a", "{\"a\":\"\\ud800\"}"]);
    prop_oneof![
        words().prop_map(Part::text),
        words().prop_map(|text| Part::Thought { text: format!("THOUGHT{text}") }),
        (name, arguments).prop_map(|(name, arguments)| Part::Call(Call {
            name,
            arguments: arguments.into(),
            ..Call::default()
        })),
    ]
}

/// Steps of two models, with every stop but the reader's own pause, which only its server may end a request with.
fn turn() -> impl Strategy<Value = Turn> {
    let stop = prop::sample::select(&[Stop::End, Stop::Cut, Stop::Pause, Stop::Refusal, Stop::Unreadable]);
    let step = (prop::collection::vec(part(), 0..4), stop, words(), any::<[bool; 2]>());
    let step = step.prop_map(|(mut parts, stop, result, [foreign, is_error])| {
        let mut origin = model().origin;
        if foreign || stop == Stop::Pause {
            origin.model = "other".into();
            parts.insert(0, Part::Reasoning { json: r#"{"type":"FOREIGN"}"#.into() });
        }
        let reply = Reply { origin, parts, stop, detail: None };
        let results = reply.calls().map(|_| ToolResult { text: result.as_str().into(), is_error }).collect();
        Turn::Step { reply: Arc::new(reply), results }
    });
    prop_oneof![
        1 => words().prop_map(|text| user(&format!("u{text}"))),
        1 => Just(Turn::Notice("Note.".into())),
        2 => step,
    ]
}

/// Numbers the calls as the core would, and counts them.
fn number_calls(turns: &mut [Turn]) -> usize {
    let mut count = 0;
    for turn in turns {
        let Turn::Step { reply, .. } = turn else { continue };
        for part in &mut Arc::make_mut(reply).parts {
            if let Part::Call(call) = part {
                count += 1;
                call.id = format!("call_{count}");
            }
        }
    }
    count
}

#[test]
fn any_history_is_accepted_and_its_size_is_a_bound() {
    for kind in KINDS {
        let mut rig = Rig::new(kind, json!({"stream": false}));
        (rig.model.cache, rig.opening) = (true, Opening { system: " \n".into(), tools: Vec::new() });
        let outcome = TestRunner::new(seeded(150)).run(&prop::collection::vec(turn(), 0..7), |mut turns| {
            let calls = number_calls(&mut turns);
            let mut conversation = rig.open(&turns);
            prop_assert_eq!(rig.send(&mut *conversation).err(), None);
            let request = rig.gateway.last_request();
            prop_assert!(!request.mentions("FOREIGN") && !request.mentions("THOUGHT"));
            prop_assert_eq!(request.results().len(), calls);
            prop_assert!(request.results().iter().all(|result| !result.trim().is_empty()));
            prop_assert!(!matches!(request.items.last(), Some(detent_testkit::gateway::Item::Assistant(_))));
            prop_assert!(conversation.prepare().size >= request.bytes.len() as u64);
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn sending_on_the_way_changes_no_byte() {
    let turns = [user("a"), step(vec![call("one")]), user("b"), step(vec![Part::text("c")]), step(vec![call("two")])];
    for kind in KINDS {
        let mut rig = Rig::new(kind, json!({}));
        rig.model.cache = true;
        let mut running = rig.open(&[]);
        for turn in &turns {
            running.push(turn);
            rig.send(&mut *running).unwrap();
        }
        assert_eq!(rig.gateway.last_request().bytes, rig.request(&turns).bytes);
    }
}

#[test]
fn a_made_up_name_is_respelt_and_the_vendor_s_id_goes_back() {
    let made_up =
        |id: &str, name: &str| Call { id: id.into(), name: name.into(), arguments: "{}".into(), ..Call::default() };
    let calls = [
        made_up("a", ""),
        made_up("b", &"я".repeat(99)),
        Call { vendor_id: Some("vendor-3".into()), ..made_up("c", "fs.read") },
    ];
    for kind in KINDS {
        let request = Rig::new(kind, json!({})).request(&[user("Go"), step(calls.clone().map(Part::Call).into())]);
        let names = ["_".to_owned(), "_".repeat(64), "_fs_read".into()];
        assert!(names.iter().all(|name| request.mentions(&format!(r#""name":"{name}""#))), "{}", request.body);
        assert_eq!(request.body.to_string().matches("vendor-3").count(), 2);
    }
}

#[test]
fn reasoning_that_leads_to_nothing_stays_behind() {
    let dangling = || Part::Reasoning { json: r#"{"type":"DANGLING"}"#.into() };
    let turns =
        [user("Go"), step(vec![dangling(), Part::text(" ")]), user("On"), step(vec![Part::text("So"), dangling()])];
    for kind in KINDS {
        let request = Rig::new(kind, json!({})).request(&turns);
        assert!(!request.mentions("DANGLING") && request.replies() == 1, "{}", request.body);
    }
}
