//! What the cases of every area use.

pub use detent_core::Stop;
pub use detent_testkit::gateway::{Cue, Format, Gate, Item, KEY, OPENING_BALANCE, Request};
pub use detent_tests::{KEY_VARIABLE, Lingerer, OUTPUT_LIMIT, Outcome, TASK, World};
pub use serde_json::{Value, json};

pub fn calc(expression: &str) -> Cue {
    Cue::call("calc", json!({"expression": expression}))
}

pub fn done() -> Cue {
    Cue::say("Done.")
}

/// A model that never ends and never repeats itself.
pub fn counting(request: &Request) -> Cue {
    calc(&format!("{} + 1", request.replies()))
}

/// Shortens every backoff to nothing.
pub fn impatient(mut world: World) -> World {
    world.set("retry.max_wait", "1ms");
    world
}

/// Each format, whole and streamed.
pub fn wires() -> impl Iterator<Item = (Format, bool)> {
    Format::ALL.into_iter().flat_map(|format| [(format, false), (format, true)])
}

/// Offers the command tool `pay`, which runs this script.
pub fn offer_payments(world: &mut World, script: &str) {
    world.write_program("pay.sh", script);
    let parameters = json!({"type": "object", "properties": {"cents": {"type": "integer"}}});
    world.set("tools.command.pay", json!({"description": "Pays.", "argv": ["./pay.sh"], "parameters": parameters}));
}

pub fn pay(cents: u32) -> Cue {
    Cue::call("pay", json!({"cents": cents}))
}

/// One field of each object in an array.
pub fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().expect("an array").iter().map(|row| row[field].clone()).collect()
}

#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected each of {parts:?} in:\n{text:.4000}");
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    assert!(!parts.iter().any(|part| text.contains(part)), "expected none of {parts:?} in:\n{text:.4000}");
}

/// The result object reports exactly what the gateway billed.
#[track_caller]
pub fn assert_reports_the_bill(result: &Value, world: &World) {
    assert_eq!(result["cost_micros"], world.gateway.billed().0, "{result:#}");
}
