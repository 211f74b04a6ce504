//! What each way into the real binary costs, at its usual size and at ten times that: `cargo xtask bench doors`.
//!
//! Arguments keep only the doors whose name holds one of them. A run counts only if it did all of its job.

mod corpus;
mod history;
mod many;
mod mcp;
mod measure;
mod memory;
mod runs;
mod tls;

use std::env;

use measure::Cost;

/// The cost of each command of a door, by its label.
type Rows = Vec<(String, Cost)>;

/// A name, the usual size and its unit, and what measures a given size.
type Door = (&'static str, usize, &'static str, fn(usize) -> Rows);

const DOORS: [Door; 13] = [
    ("wire", 20, "steps", runs::wire_formats),
    ("https", 20, "steps", runs::https),
    ("react", 20, "steps", runs::react),
    ("trimming", 100, "steps", runs::trimming),
    ("task", 500, "kB", runs::large_task),
    ("library", 20, "steps", runs::library),
    ("mcp", 200, "tools", mcp::tools),
    ("serve", 20, "calls", mcp::serve),
    ("flow", 100, "nodes", many::flow),
    ("eval", 30, "runs", many::eval),
    ("history", 2000, "steps", history::read),
    ("memory", 10_000, "chunks", memory::by_keywords),
    ("vectors", 10_000, "chunks", memory::by_meaning),
];

fn main() {
    let arguments: Vec<String> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.split_first() {
        Some((mode, rest)) if mode == measure::PARENT => measure::parent(rest),
        Some((mode, _)) if mode == mcp::SERVER => mcp::server(),
        _ => print_table(&arguments),
    }
}

fn print_table(filters: &[String]) {
    let is_wanted = |door: &Door| filters.is_empty() || filters.iter().any(|filter| door.0.contains(filter));
    assert!(DOORS.iter().any(is_wanted), "the doors are {:?}", DOORS.map(|door| door.0));
    println!("| Door | Usual size | CPU ms / peak MiB | At ten times the size | Ratio |\n|---|---|---|---|---|");
    for (name, size, unit, measure) in DOORS.into_iter().filter(is_wanted) {
        for ((label, usual), (_, large)) in measure(size).into_iter().zip(measure(10 * size)) {
            let (cpu, memory) = (large.cpu_ms / usual.cpu_ms, large.peak_mib / usual.peak_mib);
            println!("| `{name}`: {label} | {size} {unit} | {usual} | {large} | {cpu:.1} / {memory:.1} |");
        }
    }
}
