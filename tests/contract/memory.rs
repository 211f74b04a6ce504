//! `detent memory`, and what its embeddings cost.

use crate::support::*;

fn with_files(mut world: World, embeds: bool) -> World {
    if embeds {
        world.provider("vectors", Format::Chat, false).set("memory.embeddings", "vectors/first");
    }
    world.write("docs/refunds.md", "# Refunds\nA refund takes five days.\n");
    let wide = "\u{feff}Доставка заказов бесплатна.\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    world.write("docs/shipping.txt", Vec::from_iter(wide));
    world
}

#[track_caller]
fn found(world: &World, query: &str) -> Value {
    column(&world.json(&format!("memory search '{query}'")).exits(0).json(), "source")
}

#[test]
fn files_are_added_found_listed_and_forgotten() {
    let world = with_files(World::default(), false);
    world.write("docs/logo.png", b"\x89PNG\0");
    world.detent("memory add docs").exits(0).says("indexed 2 files").says("docs/logo.png: it is binary");
    assert_eq!(world.json("memory add docs").json()["unchanged"], 2);
    assert_eq!(found(&world, "How long do refunds take?"), json!(["docs/refunds.md"]));
    world.detent("memory search заказ").prints("docs/shipping.txt:1-1").prints("Доставка заказов");

    world.detent("memory forget docs/refunds.md").exits(0);
    assert_eq!(found(&world, "refund"), json!([]));
    assert_eq!(column(&world.json("memory list").json(), "source"), json!(["docs/shipping.txt"]));
    world.detent("memory forget docs/refunds.md").is_refused().says("nothing named");
    world.detent("memory add absent").is_refused().says("no file or folder");
}

#[test]
fn a_run_finds_what_was_added_and_leaves_a_note() {
    let world = with_files(World::default(), false);
    world.detent("memory add docs").exits(0);
    let search = Cue::call("memory_search", json!({"query": "refund"}));
    world.run("", [search.and_call("remember", json!({"text": "The shed key is blue."})), done()]).answered();
    assert_holds(&world.results()[0], &["docs/refunds.md", "five days"]);
    world.detent("memory search shed").prints("The shed key is blue.");
}

#[test]
fn embeddings_are_in_the_usage_and_leave_no_run() {
    let world = with_files(World::default(), true);
    assert_eq!(world.json("memory add docs").exits(0).json()["embedded"], 2);
    assert_eq!(found(&world, "refund")[0], "docs/refunds.md");
    let usage = world.json("usage").json();
    assert_reports_the_bill(&usage, &world);
    assert_eq!((&usage["accounts"][0]["requests"], &usage["reserved_micros"]), (&json!(2), &json!(0)));
    assert_eq!(world.json("runs").json(), json!([]));
}

#[test]
fn embeddings_without_a_price_are_refused_under_a_cap_of_the_users() {
    let mut world = with_files(World::default(), true);
    world.set("memory.embeddings", "vectors/unpriced");
    world.run("--max-cost 1", []).is_refused().says("`vectors/unpriced` has no known price");
    world.detent("memory add docs --max-cost 1").is_refused().says("no known price");
    world.run("", [done()]).says("nothing is reserved for it").answered();
    world.detent("memory add docs").exits(0).says("nothing is reserved for it");
    world.set("limits.daily_cost", 1).detent("memory search refund").is_refused().says("no known price");
}

#[test]
fn embeddings_stop_at_the_daily_cap() {
    let mut world = with_files(World::default(), true);
    (0..200).for_each(|number| _ = world.write(format!("docs/{number}"), "word ".repeat(150)));
    world.set("limits.daily_cost", 0.1).detent("memory add docs").exits(1).says("daily cap of $0.10");
    let billed = world.gateway.billed();
    assert!((1..=100_000).contains(&billed.0), "{billed}");

    world.set("limits.daily_cost", 0.001);
    world.detent("memory search refund").exits(0).prints("five days").says("daily cap");
    assert_eq!(world.gateway.billed(), billed);
    world.set("limits.daily_cost", 10).detent("memory add docs").exits(0);
}

#[test]
fn a_request_that_a_kill_cut_off_counts_at_its_worst_case() {
    let mut world = with_files(World::default(), true);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    world.set("providers.vectors.base_url", format!("http://{}", silent.local_addr().unwrap()));
    let adding = world.spawn("memory add docs");
    let _request = silent.accept().unwrap();
    adding.kill();
    let held = world.json("usage").json()["reserved_micros"].as_u64().unwrap();
    assert!(held > 0);

    world.provider("vectors", Format::Chat, false).detent("memory add docs").exits(0);
    assert_eq!(world.json("usage").json()["cost_micros"], held + world.gateway.billed().0);
    assert_eq!(world.json("runs").json(), json!([]));
}
