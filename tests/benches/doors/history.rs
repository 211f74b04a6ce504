//! Reading a long run, and going on with it.

use serde_json::{Value, json};

use crate::corpus::{Corpus, mark};
use crate::measure::{self, median};
use crate::{Rows, runs};

const PAGES: usize = 31;

pub fn read(steps: usize) -> Rows {
    let (mut world, mut corpus) = (runs::world(), Corpus::new(6));
    corpus.write_pages(&world, PAGES);
    // The fake gateway keeps every request, which a run of this length would not let it do.
    let reply = |page: usize| {
        let when = page.checked_sub(1).map_or(json!({}), |before| json!({"result": mark(before)}));
        let call = json!({"tool": "read_file", "arguments": {"path": format!("pages/{page}")}});
        json!({"when": when, "say": corpus.prose(100), "calls": [call]})
    };
    let script = json!({"reply": Value::from_iter((0..PAGES).rev().map(reply))});
    world.write("script.toml", toml::to_string(&script).unwrap());
    let (price, model) = (json!({"input": 3, "output": 15}), json!({"context_window": 10_000_000}));
    let provider = json!({"kind": "scripted", "script": "script.toml", "price": price, "models": {"any": model}});
    world.set("providers.fake", provider).set("model", "fake/any");

    let run = |command: &str, steps: usize| {
        let (outcome, cost) = measure::detent(&world, &format!("{command} --max-steps {steps} --output json"));
        assert_eq!(outcome.ends("max_steps")["steps"], steps);
        cost
    };
    run("run Read. --id long", steps);
    let show = |format| {
        let round = || {
            let (outcome, cost) = measure::detent(&world, &format!("show long --format {format}"));
            assert!(outcome.exits(0).stdout.matches(&mark(1)).count() >= steps / PAGES, "{format} lacks results");
            cost
        };
        (format!("show as {format}"), median(round))
    };
    let (mut rows, mut more) = (Rows::from(["text", "json", "markdown", "html", "atif"].map(show)), steps + 1..);
    rows.push(("resume for one step".into(), median(|| run("resume long", more.next().unwrap()))));
    rows
}
