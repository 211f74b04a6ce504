//! What context planning saves: the fake gateway's bill for a run, over its bill for the whole history.

use detent_testkit::gateway::Cue;
use detent_tests::World;
use serde_json::json;

const SHAPES: [(usize, usize); 7] =
    [(14, 2000), (20, 8000), (30, 8000), (50, 8000), (100, 2000), (100, 8000), (100, 20_000)];

/// A model that reads `steps` different pages of `bytes`, with five steps to spare.
fn bill(steps: usize, bytes: usize, cached: bool, strategy: &str) -> f64 {
    let mut world = World::default();
    let page = |number: usize| (number.to_string(), format!("{number} {}", "word ".repeat(bytes / 5)).into());
    world.set("tools.lookup.entries", (0..steps).map(page).collect::<serde_json::Map<_, _>>());
    world.set("limits", json!({"max_steps": steps + 5, "max_cost": 1000})).set("context.strategy", strategy);
    if cached {
        world
            .set("providers.gw.models.first.price.cache_read", 0.3)
            .set("providers.gw.models.first.price.cache_write", 3.75);
        world.gateway.set(|terms| (terms.rates.cache_read, terms.rates.cache_write) = (300_000, 3_750_000));
    }
    world.gateway.respond(move |request| match request.replies() {
        step if step < steps => Cue::call("lookup", json!({"key": step.to_string()})),
        _ => Cue::say("Done."),
    });
    world.start("").wait().answered();
    world.gateway.billed().0 as f64
}

fn main() {
    println!("| Steps | Bytes a result | Flat prices | With a cache |\n|---|---|---|---|");
    for (steps, bytes) in SHAPES {
        let [flat, cached] =
            [false, true].map(|cached| bill(steps, bytes, cached, "auto") / bill(steps, bytes, cached, "off"));
        println!("| {steps} | {bytes} | {flat:.2} | {cached:.2} |");
    }
}
