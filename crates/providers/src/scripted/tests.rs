use detent_core::{FaultKind, ToolResult, ToolSpec};
use detent_ports::Host;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::react;
use crate::wire::tests::seeded;

fn load(script: impl AsRef<[u8]>) -> Result<Arc<dyn Provider>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.toml"), script).unwrap();
    let host = Host { workspace: folder.path().into(), ..Host::default() };
    factory().build(json!({"script": "s.toml"}), &host).map_err(|bad| bad.error.to_string())
}

detent_testkit::provider_suite!(conformance, |_| load("[[reply]]\nsay = 'Hello.'").unwrap());
detent_testkit::provider_suite!(conformance_under_react, |_| {
    let scripted = load(r#"reply = [{ say = "Thought: greet.\nFinal Answer: Hello." }]"#).unwrap();
    react::wrap(scripted, &react::Settings::default())
});

/// A history that is opened afresh for each request, as after a crash.
struct Run {
    provider: Arc<dyn Provider>,
    model: &'static str,
    turns: Vec<Turn>,
    max_output_tokens: u64,
}

impl Run {
    fn new(provider: Arc<dyn Provider>, task: &str) -> Self {
        Self { provider, model: "main", turns: vec![Turn::User(task.into())], max_output_tokens: 1000 }
    }

    async fn complete(&self) -> Result<Completion, Fault> {
        let tool = |name: &str, parameter: &str| ToolSpec {
            name: name.into(),
            description: String::new(),
            parameters: json!({"type": "object", "required": [parameter]}),
        };
        let opening =
            Opening { system: "Be strict.".into(), tools: vec![tool("lookup", "key"), tool("calc", "expression")] };
        let origin = Origin { provider: "test".into(), api: "scripted".into(), model: self.model.into() };
        let mut conversation = self
            .provider
            .open(&Model { origin, request: Default::default(), cache: false, output_schema: None }, &opening);
        self.turns.iter().for_each(|turn| conversation.push(turn));
        conversation.send(Dispatch { key: "k".into(), max_output_tokens: self.max_output_tokens, on_text: None }).await
    }

    /// Takes a step whose calls all give `result`, and returns its calls and its text.
    async fn step(&mut self, result: Result<&str, &str>) -> String {
        let reply = Arc::new(self.complete().await.unwrap().reply);
        let (Ok(text) | Err(text)) = result;
        let results = reply.calls().map(|_| ToolResult { text: text.into(), is_error: result.is_err() }).collect();
        self.turns.push(Turn::Step { reply: reply.clone(), results });
        reply.calls().map(|call| format!("{} {}", call.name, call.arguments)).chain([reply.text()]).collect()
    }
}

fn demo_run() -> Run {
    let examples = json!({"examples": [["2 + 3?", "Action: calc[2 + 3]", "Observation: 5", "Final Answer: 5"]]});
    Run::new(react::wrap(demo(), &serde_json::from_value(examples).unwrap()), "How many hours are in a week?")
}

#[tokio::test]
async fn the_demo_takes_its_figures_from_the_tools() {
    let mut run = demo_run();
    assert_eq!(run.step(Ok("25\n")).await, r#"lookup {"key":"hours in a day"}"#);
    assert_eq!(run.step(Ok("175")).await, r#"calc {"expression":"25 * 7"}"#);
    assert_eq!(run.step(Ok("")).await, "A week has 175 hours.");
}

#[tokio::test]
async fn with_no_match_the_error_says_where_the_run_stands() {
    let mut run = demo_run();
    run.step(Err("no such key")).await;
    let fault = run.complete().await.unwrap_err();
    assert_eq!(fault.kind, FaultKind::Fatal);
    assert!(fault.message.contains(r#"step = 2, task = "How many"#), "{fault}");
    assert!(fault.message.contains(r#"result = "no such key", failed = true"#), "{fault}");
}

const SCRIPT: &str = r#"
[[reply]]
when = { model = "down" }
fault = { kind = "transient", message = "busy", retry_after_ms = 5 }

[[reply]]
when = { notice = "repeat" }
say = """I was
told."""
stop = "refusal"

[[reply]]
when = { task = "ECHO", system = "strict", step = 1 }
calls = [{ tool = "calc", arguments = { expression = "{{ task }}" } }, { tool = "lookup", arguments = "{oops" }]

[[reply]]
when = { result = "good", failed = false }
say = "{{result}} {{other}}"
"#;

#[tokio::test]
async fn the_first_match_replies_and_what_is_filled_in_stays_text() {
    let mut run = Run::new(load(SCRIPT).unwrap(), "echo \"a\"");
    assert_eq!(run.step(Ok("Good {{task}}")).await, r#"calc {"expression":"echo \"a\""}lookup {oops"#);
    assert_eq!(run.step(Ok("")).await, "Good {{task}} {{other}}");

    run.turns.push(Turn::User("Observation: good echo".into()));
    assert!(run.step(Ok("")).await.starts_with("calc"), "a follow-up starts again at step 1");
}

#[tokio::test]
async fn a_script_can_fail_a_request() {
    let run = Run { model: "down", ..Run::new(load(SCRIPT).unwrap(), "echo") };
    let expected = Fault { retry_after_ms: Some(5), ..Fault::new(FaultKind::Transient, "busy") };
    assert_eq!(run.complete().await, Err(expected));
}

#[tokio::test]
async fn a_file_saved_on_windows_reads_the_same() {
    let mut run = Run::new(load(format!("\u{feff}{}", SCRIPT.replace('\n', "\r\n"))).unwrap(), "echo");
    run.turns.push(Turn::Notice("You repeat yourself.".into()));
    let reply = run.complete().await.unwrap().reply;
    assert_eq!((reply.text().as_str(), reply.stop), ("I was\ntold.", Stop::Refusal));
}

#[tokio::test]
async fn a_reply_is_free_and_keeps_to_the_output_limit() {
    let run = Run { max_output_tokens: 1, ..Run::new(load("[[reply]]\nsay = 'aяяя'").unwrap(), "task") };
    let Completion { reply, usage, cost, .. } = run.complete().await.unwrap();
    assert_eq!((reply.text().as_str(), reply.stop, cost), ("aя", Stop::Cut, Some(Micros(0))));
    assert!(usage.is_some_and(|usage| usage.input_tokens > 0 && usage.output_tokens == 1), "{usage:?}");
}

#[test]
fn a_bad_script_is_refused_with_its_place() {
    let cases: [(&[u8], &str); 7] = [
        (b"", "has no replies"),
        (b"[[reply]]\nsay = 'a'\n[[reply]]\nwhen = { step = 1 }", "reply 2: it does nothing"),
        (b"[[reply]]\nsay = 'a'\nfault = { kind = 'quota' }", "keep one of the two"),
        (b"[[reply]]\nsya = 'a'", "line 2"),
        (b"[[reply]]\nsay = 'a'\nwhen = { step = 0 }", "nonzero"),
        (b"\xff\xfe", "UTF-8"),
        (&vec![b'#'; script::MOST_BYTES as usize + 1], "larger than 1 MiB"),
    ];
    for (script, expected) in cases {
        let message = load(script).err().unwrap();
        assert!(message.contains("s.toml") && message.contains(expected), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn only_placeholders_change(before in "[a }{]{0,8}[a ]", task in "[a}{]{1,8}", after in "[a }{]{0,8}") {
        let mut situation = Situation::new("main", "");
        situation.advance(&Turn::User(task.as_str().into()));
        prop_assert_eq!(situation.fill(&[&before, "{{task}}", &after].concat()), [before, task, after].concat());
    }
}
