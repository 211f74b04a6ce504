//! One run: over each wire, with a long history, with a large task, and from a program.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use detent_testkit::gateway::{Cue, Format};
use detent_tests::{TASK, World};
use serde_json::json;

use crate::corpus::{Corpus, mark};
use crate::measure::{self, Cost, median};
use crate::{Rows, tls};

pub const ANSWER: &str = "All is read.";
/// What the model says before a call: some fifty events of a stream.
const REMARK_BYTES: usize = 500;

/// Default settings, but for limits that no case reaches.
pub fn world() -> World {
    let mut world = World::chunked();
    world.set("limits", json!({"max_steps": 100_000, "max_cost": 1_000_000}));
    world
}

/// Runs a model that reads a page at each step, and checks that it gets each one.
fn read_pages(world: &World, steps: usize, ask: fn(String, String) -> Cue, answer: &'static str) -> Cost {
    let (mut corpus, mut pages) = (Corpus::new(1), 0..steps);
    corpus.write_pages(world, steps);
    world.gateway.respond(move |request| {
        assert!(pages.start == 0 || request.news().contains(&mark(pages.start - 1)));
        pages.next().map_or(Cue::say(answer), |page| ask(corpus.prose(REMARK_BYTES), format!("pages/{page}")))
    });
    let (outcome, cost) = measure::detent(world, &format!("run '{TASK}'"));
    outcome.exits(0).prints(ANSWER);
    assert_eq!(world.gateway.requests().len(), steps + 1);
    cost
}

fn read_natively(world: &World, steps: usize) -> Cost {
    read_pages(world, steps, |remark, path| Cue::say(remark).and_call("read_file", json!({"path": path})), ANSWER)
}

/// A row for whole replies, and one for streams.
fn both_ways(format: Format, run: impl Fn(World) -> Cost) -> Rows {
    let row = |(way, stream)| {
        let round = || {
            let mut world = world();
            world.provider("gw", format, stream);
            run(world)
        };
        (format!("{}, {way}", format.kind()), median(round))
    };
    [("whole", false), ("streamed", true)].map(row).into()
}

pub fn wire_formats(steps: usize) -> Rows {
    Format::ALL.into_iter().flat_map(|format| both_ways(format, |world| read_natively(&world, steps))).collect()
}

pub fn https(steps: usize) -> Rows {
    both_ways(Format::Anthropic, |mut world| {
        tls::secure(&mut world);
        read_natively(&world, steps)
    })
}

pub fn react(steps: usize) -> Rows {
    both_ways(Format::Chat, |mut world| {
        let ask = |remark, path| Cue::say(format!("Thought: {remark}\nAction: read_file[{path}]"));
        read_pages(world.set("protocol", "react"), steps, ask, "Final Answer: All is read.")
    })
}

pub fn trimming(steps: usize) -> Rows {
    let round = || {
        let world = world();
        let cost = read_pages(&world, steps, |_, path| Cue::call("read_file", json!({"path": path})), ANSWER);
        let last = world.gateway.last_request().text();
        assert!((0..steps).filter(|&page| last.contains(&mark(page))).count() < steps / 2, "too little was trimmed");
        cost
    };
    vec![("the default strategy".into(), median(round))]
}

pub fn large_task(kilobytes: usize) -> Rows {
    let task = Corpus::new(2).text(kilobytes * 1000) + &mark(0);
    let round = || {
        let mut world = world();
        world.set("providers.gw.models.first.context_window", 10_000_000);
        world.gateway.script([Cue::call("calc", json!({"expression": "6 * 7"})), Cue::say(ANSWER)]);
        let input = File::open(world.write(world.elsewhere.join("task"), &task)).unwrap();
        let (outcome, cost) = measure::program(&world, &world.command("run Review."), input.into(), |_| {});
        outcome.exits(0).prints(ANSWER);
        let request = world.gateway.last_request();
        assert!(request.task().len() > kilobytes * 990 && request.task().contains(&mark(0)));
        cost
    };
    vec![("piped in, two steps".into(), median(round))]
}

/// The example `agent`, which is built beside the binary.
pub fn library(steps: usize) -> Rows {
    let round = || {
        let (mut world, mut corpus) = (world(), Corpus::new(3));
        // The example allows itself half a dollar.
        world.set("providers.gw.models.first.price", json!({"input": 0, "output": 0}));
        world.gateway.set(|terms| terms.rates = Default::default());
        let ask = |number| Cue::say(corpus.prose(REMARK_BYTES)).and_call("order_status", json!({"number": number}));
        world.gateway.script((0..steps).map(ask).chain([Cue::say(ANSWER)]));
        let example = Path::new(world.command("").get_program()).with_file_name("examples/agent");
        let (outcome, cost) = measure::program(&world, &world.program(example), Stdio::null(), |_| {});
        outcome.exits(0).prints(ANSWER);
        assert_eq!(world.results().iter().filter(|result| result.contains("shipped")).count(), steps);
        cost
    };
    vec![("a Rust tool".into(), median(round))]
}
