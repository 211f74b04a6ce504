//! How the time of each report grows with the run.

use std::hint::black_box;
use std::time::Instant;

use detent_core::{Event, State, ThreadId, Timestamp};
use detent_report::Transcript;
use serde_json::{Value, json};

const STEPS: [u32; 3] = [500, 2000, 8000];
const ROUNDS: usize = 5;

/// Each step has one call with a result of 2 kB.
fn events(steps: u32) -> Vec<Event> {
    let step = |step: u32| {
        let (id, origin) = (format!("c{step}"), json!({"provider": "p", "api": "a", "model": "m"}));
        let call =
            json!({"type": "call", "id": id, "name": "read_file", "arguments": format!("{{\"path\": \"{step}\"}}")});
        let reply = json!({"origin": origin, "parts": [call], "stop": "end"});
        let usage = json!({"input_tokens": step, "cache_read_tokens": 0, "cache_write_tokens": 0, "output_tokens": 9});
        [
            json!({"type": "reply_received", "step": step, "reply": reply, "usage": usage, "cost_micros": step, "cost_source": "prices"}),
            json!({"type": "call_finished", "call": id, "text": "if a < b { c(); }  \n".repeat(100), "is_error": false}),
        ]
    };
    let facts =
        [json!({"type": "thread_started", "system": "", "tools": []})].into_iter().chain((1..=steps).flat_map(step));
    let event = |(fact, seq): (Value, u64)| {
        let (run, fact) = ("r".parse().unwrap(), serde_json::from_value(fact).unwrap());
        Event { v: 1, run, seq, thread: ThreadId::ROOT, at: Timestamp(seq), fact }
    };
    facts.zip(0..).map(event).collect()
}

fn main() {
    let summary = State::new("r".parse().unwrap()).summary();
    for form in ["html", "markdown", "atif"] {
        let per_step = STEPS.map(|steps| {
            let events = events(steps);
            let round = |_| {
                let (began, mut transcript) = (Instant::now(), Transcript::default());
                events.iter().for_each(|event| transcript.push(event));
                black_box(match form {
                    "html" => transcript.html(&summary),
                    "markdown" => transcript.markdown(&summary),
                    _ => transcript.atif(&summary).to_string(),
                });
                began.elapsed()
            };
            (0..ROUNDS).map(round).min().unwrap().as_secs_f64() / f64::from(steps)
        });
        println!(
            "{form}: time a step at {STEPS:?} steps, against the first: {:.2?}",
            per_step.map(|time| time / per_step[0])
        );
    }
}
