//! Listing and removing runs.

use crate::support::*;

fn listed(world: &World, flags: &str) -> Value {
    column(&world.json(&format!("runs {flags}")).exits(0).json(), "run")
}

fn with_three_runs() -> World {
    let world = World::default();
    world.run("--id answered", [done()]).answered();
    world.run("--id parked", [Cue::quota()]).ends("quota");
    world.run("--id stopped --max-steps 1", [calc("1 + 1")]).ends("max_steps");
    world
}

#[test]
fn the_newest_run_comes_first_and_filters_narrow_the_list() {
    let world = with_three_runs();
    assert_eq!(listed(&world, ""), json!(["stopped", "parked", "answered"]));
    assert_eq!(listed(&world, "--status parked"), json!(["parked"]));
    assert_eq!(listed(&world, "--limit 1"), json!(["stopped"]));
    world.detent("runs").exits(0).prints("parked").prints(TASK);
}

#[test]
fn a_name_in_use_is_refused_and_its_run_is_kept() {
    let world = with_three_runs();
    let events = world.events("parked");
    world.run("--id parked", []).is_refused().says("parked");
    assert_eq!(world.events("parked"), events);
}

#[test]
fn a_name_is_no_path() {
    let world = World::default();
    for name in ["../../elsewhere/run", "Ночь:7", "ночь:7"] {
        world.run(&format!("--id {name}"), [Cue::shell("touch made"), Cue::say(name)]).answered();
        assert_eq!(world.json(&format!("resume {name}")).answered()["answer"], name);
    }
    assert_eq!(world.elsewhere.read_dir().unwrap().count(), 0);
}

#[test]
fn removal_is_all_or_nothing() {
    let world = with_three_runs();
    world.detent("runs rm parked phantom").is_refused();
    assert_eq!(listed(&world, ""), json!(["stopped", "parked", "answered"]));
    world.detent("runs rm parked stopped").exits(0);
    assert_eq!(listed(&world, ""), json!(["answered"]));
}

#[test]
fn removal_gives_the_space_back() {
    let world = World::default();
    let size = || world.stored_files().values().map(Vec::len).sum::<usize>();
    world.write("big", (0..300_000).map(|number| format!("{number}\n")).collect::<String>());
    world.run("--id r", [Cue::shell("cat big; rm big"), done()]).answered();
    let before = size();
    world.detent("runs rm r").exits(0);
    assert!(size() < before / 4, "{} of {before} bytes are left", size());
}

#[test]
fn pruning_takes_old_runs_and_spares_a_running_one() {
    let (world, gate) = (World::chunked(), Gate::default());
    world.run("--id old", [done(), done().held(&gate)]).answered();
    let live = world.spawn("run Wait. --id live --output json");
    world.gateway.wait_for_requests(2);
    world.detent("runs prune --older-than 1h").exits(0);
    assert_eq!(listed(&world, ""), json!(["live", "old"]));
    world.detent("runs prune --older-than 0s").exits(0);
    assert_eq!(listed(&world, ""), json!(["live"]));
    gate.open();
    live.wait().answered();
}
