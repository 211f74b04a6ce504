use std::path::Path;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{Agents, Role};

const REVIEW: &str = r#"
start = "write"
[nodes.write]
task = """{{ task }}
{% if review %}Fix: {{ review.output.problem }}{% endif %}"""
next = "review"
[nodes.review]
agent = "reviewer"
task = "Review: {{ write.answer }}"
output_schema = "verdict.json"
next = [{ when = "not review.output.ok", to = "write" }]
"#;

fn verdict() -> Value {
    json!({"type": "object", "properties": {"ok": {"type": "boolean"}, "problem": {}, "files": {}}})
}

fn compile_for(text: &str, demands: &Demands) -> Result<Graph, Error> {
    let read = |path: &Path| match path.to_str() {
        Some("flows/f.toml") => Ok(text.to_owned()),
        Some("flows/verdict.json") => Ok(verdict().to_string()),
        _ => Err(Error::new(format!("{} does not exist", path.display()))),
    };
    let agents = Agents::from([("reviewer".into(), Role::default())]);
    Graph::new(&Source::read(Path::new("flows/f.toml"), read)?, &agents, demands)
}

fn compile(text: &str) -> Result<Graph, Error> {
    compile_for(text, &Demands::default())
}

fn visit(graph: Graph, results: Value, after: Option<&str>) -> Result<Option<Visit>, String> {
    let roster = Roster([("reviewer".into(), Brief { agent: Some("reviewer".into()), ..Brief::default() })].into());
    let flow = Arc::new(graph).staffed(Arc::<Opening>::default(), Arc::new(roster));
    flow.next("The task.", &serde_json::from_value(results).unwrap(), after)
}

/// The tasks of the node `b` with these keys, once `a` has given this output. `c` has not run.
fn tasks(keys: &str, output: Value) -> Result<Vec<String>, String> {
    let plain = "task = 'Go.'\noutput_schema = 'verdict.json'";
    let text =
        format!("start = 'a'\n[nodes.a]\n{plain}\nnext = 'b'\n[nodes.c]\n{plain}\n[nodes.b]\nnext = 'c'\n{keys}");
    let results = json!({"a": {"answer": output["problem"], "output": output}});
    let briefs = visit(compile(&text).unwrap(), results, Some("a"))?.unwrap().briefs;
    Ok(briefs.into_iter().map(|brief| brief.task.unwrap().to_string()).collect())
}

#[test]
fn conditions_choose_the_next_node_or_the_end() {
    let after_review = |ok| {
        let results = json!({"review": {"answer": "", "output": {"ok": ok, "problem": "short"}}});
        visit(compile(&REVIEW.replace('\n', "\r\n")).unwrap(), results, Some("review")).unwrap()
    };
    assert_eq!(after_review(true), None);
    assert_eq!(after_review(false).unwrap().briefs[0].task.as_deref(), Some("The task.\nFix: short"));
}

#[test]
fn each_fault_names_its_node_and_the_way_out() {
    let faults = [
        ("start = \"write\"", "start = \"wirte\"", "`start`: unknown node `wirte`; did you mean `write`?"),
        ("start =", "strat =", "did you mean `start`?"),
        (
            "next = \"review\"",
            "next = \"reveiw\"",
            "node `write`: `next`: unknown node `reveiw`; did you mean `review`?",
        ),
        ("next = \"review\"", "next = [\"review\"]", "expected a table like"),
        ("next = \"review\"", "", "node `review`: no path leads to it from `write`"),
        ("agent =", "agnet =", "node `review`: `agnet`: unknown setting; did you mean `agent`?"),
        ("when =", "wehn =", "node `review`: `next.wehn`: unknown setting; did you mean `when`?"),
        ("\"reviewer\"", "\"reviwer\"", "node `review`: `agent`: unknown agent `reviwer`; did you mean `reviewer`?"),
        ("task = \"Review: {{ write.answer }}\"", "", "node `review`: missing field `task`"),
        ("Review: {{ write.answer }}", " ", "node `review`: `task`: it is blank"),
        ("{% endif %}", "", "node `write`: `task`: line 2: syntax error"),
        ("{{ task }}", "{% include 'other' %}", "node `write`: `task`: syntax error"),
        ("write.answer", "writ.answer", "node `review`: `task`: unknown variable `writ`; did you mean `write`?"),
        ("write.answer", "write.anwser", "unknown field `anwser`; did you mean `answer`?"),
        ("write.answer", "write.output", "`write` has no `output_schema`"),
        ("{{ write", "{{\u{a0}write", r#"see "\u{a0}write.answer }}""#),
        ("write.answer", "item", "`item` is known only in"),
        ("write.answer", "write.answer | trimm", "node `review`: `task`: unknown filter `trimm`"),
        ("write.answer", "write.answer.strip()", "no method `strip`"),
        ("not review.output.ok", "review is finished", "node `review`: `next`: unknown test `finished`"),
        ("output.ok", "output.okk", "`review.output.okk`: unknown field `okk`; did you mean `ok`?"),
        ("output.ok", "answer.ok", "an answer is text"),
        ("not review.output.ok", "{{ review }}", "leave out `{{`"),
        ("not review.output.ok", "review }} {{ task", "node `review`: `next`: syntax error"),
        ("[{ when", "[{ to = \"review\" }, { when", "`write` is never taken"),
        ("agent = \"reviewer\"", "each = \"[1]\"", "`review` has `each`, so its result is a list"),
        ("agent = \"reviewer\"", "verify = \"\"", "node `review`: `verify`: it is blank"),
        ("verdict.json", "other.json", "node `review`: `output_schema`: flows/other.json does not exist"),
        ("nodes.review", "nodes.re-view", "node `re-view`: a template cannot spell this name; call it `re_view`"),
        ("nodes.review", "nodes.'re.view'", "cannot spell"),
        ("nodes.review", "nodes.true", "cannot spell"),
        ("nodes.review", "nodes.task", "node `task`: templates have a variable with this name"),
    ];
    for (right, wrong, message) in faults {
        let error = compile(&REVIEW.replace(right, wrong)).expect_err(wrong).to_string();
        assert!(error.contains(message), "{wrong}: {error}");
    }
}

#[test]
fn what_is_undefined_is_false_in_a_condition_and_an_error_in_print() {
    let task = |template: &str| tasks(&format!("task = '''Go{template}'''"), json!({"ok": true}));
    let guarded = [
        "{% if c %}{{ c.answer }}{% endif %}",
        "{% if c.output.problem %}{{ c.output.problem }}{% endif %}",
        "{{ c.output.problem | default('') }}{{ a.output.problem | default('') }}",
        "{{ c.answer if c is defined }}",
    ];
    guarded.into_iter().for_each(|template| assert_eq!(task(template).unwrap(), ["Go"], "{template}"));
    for template in ["{{ c }}", "{{ c.answer }}", "{{ c.answer | trim }}", "{{ 'x' ~ a.output.problem }}"] {
        assert!(task(template).unwrap_err().starts_with("node `b`: `task`: undefined"), "{template}");
    }
    let unvisited = "start = 'a'\n[nodes.debug]\ntask = 'Go'\n[nodes.a]\ntask = 'Go'\n\
        next = { when = 'debug or debug.answer', to = 'debug' }";
    assert_eq!(visit(compile(unvisited).unwrap(), json!({}), Some("a")), Ok(None));
}

#[test]
fn each_gives_a_task_for_every_item_and_prints_it_as_json() {
    let each = |files| tasks("each = 'a.output.files'\ntask = 'Do {{ item }}'", json!({"files": files}));
    assert_eq!(each(json!(["<a>", 2, {"b": [true, null]}])).unwrap(), ["Do <a>", "Do 2", r#"Do {"b":[true,null]}"#]);
    assert_eq!(each(json!([])), Ok(vec![]));
    assert!(each(json!("abc")).unwrap_err().contains("node `b`: `each`: it must give a list"));
    assert!(each(vec![0; 1001].into()).unwrap_err().contains("more than 1000 items"));
}

#[test]
fn a_template_s_work_and_size_are_bounded() {
    let faults = [
        ("task = '{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}'", "too much work"),
        ("each = 'range(1000)'\ntask = 'Go{% for a in range(9999) %}{% endfor %}'", "too much work"),
        ("task = '{{ task * 9000000 }}'", "too much work"),
        ("each = 'range(1000)'\ntask = '{{ a.answer }}'", "more than 16 MB"),
        ("task = '{% if c %}Go{% endif %} '", "blank"),
    ];
    for (keys, fault) in faults {
        let error = tasks(keys, json!({"problem": "x".repeat(100_000)})).unwrap_err();
        assert!(error.contains(fault), "{keys}: {error}");
    }
}

#[test]
fn the_run_s_demands_go_to_the_nodes_that_can_end_it() {
    let run = Demands { output_schema: Some(verdict()), verify: Some("make".into()) };
    let graph = compile_for(REVIEW, &run).unwrap();
    assert_eq!((&graph.nodes["write"].demands, &graph.nodes["review"].demands), (&Demands::default(), &run));
    let other = Demands { output_schema: Some(json!({"type": "array"})), verify: None };
    assert!(compile_for(REVIEW, &other).unwrap_err().message.starts_with("node `review`: `output_schema`"));
}

#[test]
fn an_empty_list_is_no_way_around_the_run_s_command() {
    let end = |verify: Option<&str>| {
        let demands = Demands { output_schema: None, verify: verify.map(Into::into) };
        let graph = compile_for("start = 'a'\n[nodes.a]\neach = '[]'\ntask = 'Go'", &demands).unwrap();
        visit(graph, json!({"a": []}), Some("a"))
    };
    assert_eq!(end(None), Ok(None));
    assert!(end(Some("make")).unwrap_err().contains("without `--verify` having run"));
}

#[test]
fn a_chart_escapes_its_labels() {
    let graph = compile(&REVIEW.replace("\"not review.output.ok\"", r#"'review.answer|trim < "]"'"#)).unwrap();
    let expected = r#"flowchart TD
    task([task]) --> n2
    n1["review<br>agent: reviewer"]
    n1 -->|"review.answer#124;trim #60; #34;#93;#34;"| n2
    n1 -->|else| answer([answer])
    n2["write"]
    n2 --> n1"#;
    assert_eq!(graph.mermaid(), expected);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_result_stays_text(text in "[{}%#<>&\"' a-c\n]{0,30}") {
        let rendered = tasks("task = '[{{ a.answer }}]'", json!({"problem": text}));
        prop_assert_eq!(rendered, Ok(vec![format!("[{text}]")]));
    }

    #[test]
    fn a_damaged_flow_that_passes_its_check_can_be_drawn(
        at in 0..REVIEW.len() - 3, cut in 0..3usize, junk in "[{}%.\\[\\]\"=a\n]{0,2}",
    ) {
        if let Ok(graph) = compile(&format!("{}{junk}{}", &REVIEW[..at], &REVIEW[at + cut..])) {
            prop_assert!(graph.mermaid().contains("task([task]) --> n"));
        }
    }
}
