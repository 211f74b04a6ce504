//! Commands that hold many conversations: a flow, and an evaluation.

use detent_testkit::gateway::Cue;
use detent_tests::{TASK, World};
use serde_json::{Value, json};

use crate::corpus::{Corpus, mark};
use crate::measure::{self, median};
use crate::{Rows, runs};

/// In each conversation the model reads `pages/0`, then answers with its mark and 1 kB of prose.
pub fn brief_reader() -> World {
    let (world, mut corpus) = (runs::world(), Corpus::new(4));
    world.write("pages/0", format!("{}\n{}", mark(0), corpus.text(4000)));
    world.gateway.respond(move |request| match request.results().first() {
        Some(result) if result.contains(&mark(0)) => Cue::say(format!("{} {}", mark(0), corpus.prose(1000))),
        Some(other) => panic!("the page was not read: {other}"),
        None => Cue::call("read_file", json!({"path": "pages/0"})),
    });
    world
}

/// A chain, in which each node takes the answer of the one before and has a condition.
pub fn flow(nodes: usize) -> Rows {
    let node = |number: usize| {
        let before = number.checked_sub(1).map_or("task".into(), |before| format!("n{before}.answer | trim"));
        let next = json!({"when": format!("'page' in n{number}.answer"), "to": format!("n{}", number + 1)});
        let next = Vec::from_iter((number + 1 < nodes).then_some(next));
        (format!("n{number}"), json!({"task": format!("Improve this: {{{{ {before} }}}}"), "next": next}))
    };
    let flow = toml::to_string(&json!({"start": "n0", "nodes": Value::from_iter((0..nodes).map(node))})).unwrap();
    let round = || {
        let world = brief_reader();
        world.write("flow.toml", &flow);
        let (outcome, cost) = measure::detent(&world, &format!("run --flow flow.toml '{TASK}' --output json"));
        assert_eq!(outcome.answered()["steps"], 2 * nodes);
        assert!(world.gateway.last_request().task().contains(&mark(0)));
        cost
    };
    vec![("two steps a node".into(), median(round))]
}

/// Each run has its own copy of a fixture. Run again, the suite only reads its results.
pub fn eval(runs: usize) -> Rows {
    let expect = json!({"contains": mark(0), "matches": r"page \d+\.", "tools": ["read_file"]});
    let case = |id| json!({"id": format!("c{id}"), "task": TASK, "workspace": "fixture", "expect": expect});
    let suite = toml::to_string(&json!({"repeat": 3, "cases": Value::from_iter((0..runs / 3).map(case))})).unwrap();
    let evaluate = |world: &World| {
        let (outcome, cost) = measure::detent(world, "eval suite.toml --output json --report report.html");
        assert_eq!(outcome.exits(0).json()["models"][0]["passed"], runs);
        assert_eq!(world.gateway.requests().len(), 2 * runs);
        cost
    };
    let mut latest = None;
    let first = median(|| {
        let (world, mut corpus) = (latest.insert(brief_reader()), Corpus::new(5));
        world.write("fixture/pages/0", world.read("pages/0").unwrap());
        (0..20).for_each(|file| _ = world.write(format!("fixture/src/{file}"), corpus.page()));
        world.write("suite.toml", &suite);
        evaluate(world)
    });
    vec![("two steps a run".into(), first), ("again".into(), median(|| evaluate(latest.as_ref().unwrap())))]
}
