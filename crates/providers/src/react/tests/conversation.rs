use std::sync::{Arc, Mutex};

use detent_core::{Call, Fault, Opening, ToolResult, Turn};
use detent_ports::{BoxFuture, Completion, Conversation, Dispatch, Model, Prepared, Provider, settings};

use super::*;
use crate::react::{Settings, wrap};

/// Notes what it is given, a line a turn, and always replies with the same parts.
#[derive(Clone, Default)]
struct Recorder {
    seen: Arc<Mutex<Vec<String>>>,
    parts: Vec<Part>,
}

impl Provider for Recorder {
    fn open(&self, model: &Model, opening: &Opening) -> Box<dyn Conversation> {
        assert!(opening.tools.is_empty() && model.output_schema.is_none());
        self.seen.lock().unwrap().push(opening.system.clone());
        Box::new(self.clone())
    }
}

impl Conversation for Recorder {
    fn push(&mut self, turn: &Turn) {
        let part = |part: &Part| match part {
            Part::Text { text, .. } => text.clone(),
            Part::Reasoning { json } => format!("<{json}>"),
            other => panic!("the inner provider was given {other:?}"),
        };
        self.seen.lock().unwrap().push(match turn {
            Turn::User(text) | Turn::Notice(text) => format!("user: {text}"),
            Turn::Step { reply, .. } => format!("model: {}", reply.parts.iter().map(part).collect::<String>()),
        });
    }

    fn prepare(&mut self) -> Prepared {
        Prepared { hash: String::new(), size: 0 }
    }

    fn send(&mut self, _: Dispatch) -> BoxFuture<'static, Result<Completion, Fault>> {
        let reply = reply(self.parts.clone(), Stop::End);
        Box::pin(async { Ok(Completion { reply, usage: None, cost: None, balance: None }) })
    }
}

impl Recorder {
    fn wrapped(&self, tools: Vec<ToolSpec>, table: Value) -> Box<dyn Conversation> {
        let output_schema = Some(json!({"type": "object"}));
        let model = Model { origin: origin("main"), request: Default::default(), cache: false, output_schema };
        let provider = wrap(Arc::new(self.clone()), &settings::read(table).unwrap());
        provider.open(&model, &Opening { system: "Be brief.".into(), tools })
    }

    fn seen(&self) -> Vec<String> {
        self.seen.lock().unwrap().clone()
    }
}

async fn ask(conversation: &mut Box<dyn Conversation>) -> Reply {
    conversation.send(Dispatch { key: "k".into(), max_output_tokens: 99, on_text: None }).await.unwrap().reply
}

fn step(reply: Reply, results: &[(&str, bool)]) -> Turn {
    let results = results.iter().map(|&(text, is_error)| ToolResult { text: text.into(), is_error }).collect();
    Turn::Step { reply: Arc::new(reply), results }
}

fn examples() -> Value {
    json!({"examples": [["2 + 3?", "Action: calc[2 + 3]", "Observation: 5", "Final Answer: 5"]]})
}

#[test]
fn the_prompt_names_the_tools_and_the_examples_follow() {
    let inner = Recorder::default();
    inner.wrapped(specs(), examples());
    let seen = inner.seen();
    for part in ["Be brief.", "calc[expression]: About calc.\n", "timeout_seconds", "\"content\"", "now[]", "integer"] {
        assert!(seen[0].contains(part), "{part} is missing from {}", seen[0]);
    }
    assert_eq!(
        seen[1..],
        ["user: 2 + 3?", "model: Action: calc[2 + 3]", "user: Observation: 5", "model: Final Answer: 5"]
    );
}

#[tokio::test]
async fn with_no_tools_there_is_no_format() {
    let inner = Recorder { parts: vec![Part::text("A summary.")], ..Recorder::default() };
    let said = ask(&mut inner.wrapped(Vec::new(), examples())).await;
    assert_eq!((said.text().as_str(), said.stop), ("A summary.", Stop::End));
    assert_eq!(inner.seen(), ["Be brief."]);
}

#[tokio::test]
async fn signed_reasoning_returns_and_made_up_text_does_not() {
    for (written, returned) in [("Thought: add\n", "<signed>Thought: add\n"), ("", "<signed>")] {
        let text = Part::text(format!("{written}Action: calc[1 + 1]\nObservation: 99\nFinal Answer: 99"));
        let parts = vec![Part::Reasoning { json: "signed".into() }, thought("the vendor's summary"), text];
        let inner = Recorder { parts, ..Recorder::default() };
        let mut conversation = inner.wrapped(specs(), json!({}));
        let said = ask(&mut conversation).await;
        conversation.push(&step(said, &[("Final Answer: 2", false)]));
        let action = format!("model: {returned}Action: calc[1 + 1]");
        assert_eq!(inner.seen()[1..], [&action, "user: Observation: Final Answer: 2"]);
    }
}

#[test]
fn native_steps_become_one_action_a_turn() {
    let call = |name: &str, arguments: &str| {
        Part::Call(Call { name: name.into(), arguments: arguments.into(), ..Call::default() })
    };
    let native = |parts| Reply { origin: origin("other"), ..reply(parts, Stop::End) };
    let calls =
        vec![Part::text("Both."), call("calc", r#"{"expression": "1/0"}"#), call("write_file", r#"{"path":"a"}"#)];
    let inner = Recorder::default();
    let mut conversation = inner.wrapped(specs(), json!({}));
    conversation.push(&step(native(calls), &[("division by zero", true), ("", false)]));
    conversation.push(&step(native(vec![thought("private"), Part::text("Done.")]), &[]));
    conversation.push(&step(reply(vec![Part::text("Action: [[")], Stop::Unreadable), &[]));
    let expected = [
        "model: Thought: Both.\nAction: calc[1/0]",
        "user: Observation: Error: division by zero",
        r#"model: Action: write_file[{"path":"a"}]"#,
        "user: Observation: (no output)",
        "model: Final Answer: Done.",
        "model: Action: [[",
    ];
    assert_eq!(inner.seen()[1..], expected);
}

#[test]
fn a_bad_example_is_refused_with_its_place() {
    let cases = [
        (json!([]), "even number"),
        (json!(["a", "Final Answer: b", "c"]), "has 3"),
        (json!([" ", "Final Answer: b"]), "turn 1 of the example is blank"),
        (json!(["Final Answer: b", "a"]), "turn 2 of the example is the model's"),
    ];
    for (example, expected) in cases {
        let bad = settings::read::<Settings>(json!({"examples": [example]})).unwrap_err();
        assert_eq!(bad.path, ["examples", "[0]"]);
        assert!(bad.error.message.contains(expected), "{bad:?}");
    }
}
