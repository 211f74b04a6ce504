//! Filling the memory, and searching it.

use detent_tests::World;
use serde_json::json;

use crate::corpus::Corpus;
use crate::measure::{self, Cost, median};
use crate::{Rows, runs};

/// A file of this size makes about ten chunks.
const FILE_BYTES: usize = 9400;
const QUESTION: &str = "how does the sandbox keep a command from writing outside of the workspace";
const NEEDLE: &str = "The lighthouse keeper feeds quokkas.";

fn add(world: &World, field: &str, least: usize) -> Cost {
    let (outcome, cost) = measure::detent(world, "memory add . --output json");
    assert!(outcome.exits(0).json()[field].as_u64().unwrap() >= least as u64, "{outcome}");
    cost
}

fn search(world: &World, query: &str, wanted: &str) -> Cost {
    median(|| {
        let (outcome, cost) = measure::detent(world, &format!("memory search '{query}' --output json"));
        assert!(outcome.exits(0).prints(wanted).stderr.is_empty(), "{outcome}");
        cost
    })
}

fn library(chunks: usize) -> World {
    let (world, mut corpus) = (runs::world(), Corpus::new(7));
    for file in 0..chunks / 10 {
        world.write(format!("{}/{file}.txt", file / 100), corpus.text(FILE_BYTES));
    }
    world.write("needle.txt", NEEDLE);
    world
}

pub fn by_keywords(chunks: usize) -> Rows {
    let world = library(chunks);
    let first = add(&world, "indexed", chunks / 10);
    let sources = world.json("memory list").json();
    let stored: u64 = sources.as_array().unwrap().iter().map(|source| source["chunks"].as_u64().unwrap()).sum();
    assert!((chunks..chunks * 5 / 4).contains(&(stored as usize)), "{stored} chunks");
    vec![
        ("add".into(), first),
        ("add again".into(), median(|| add(&world, "unchanged", chunks / 10))),
        ("search for a rare word".into(), search(&world, "quokka", NEEDLE)),
        ("search for a question".into(), search(&world, QUESTION, "sandbox")),
    ]
}

pub fn by_meaning(chunks: usize) -> Rows {
    let mut world = library(chunks);
    world.set("memory.embeddings", "gw/embedder").set("providers.gw.kind", "openai-chat");
    world.set("providers.gw.models.embedder.price", json!({"input": 3, "output": 0}));
    vec![("add".into(), add(&world, "embedded", chunks)), ("search".into(), search(&world, QUESTION, "sandbox"))]
}
