//! The fleet's commands in a build without it. With it, they are tested in `tests/fleet`.

use detent_tests::World;
use detent_tests::fleet::write_tasks;

#[test]
fn a_build_without_the_fleet_says_how_to_get_it() {
    let mut world = World::default();
    write_tasks(&world, 1);
    // Should the binary have it after all, it reaches for no server.
    world.set("fleet.address", "none");
    for command in ["worker", "batch tasks.jsonl --fleet"] {
        world.detent(command).is_refused().says("--features fleet");
    }
    world.set("store.kind", "postgres").detent("runs").is_refused().says("--features fleet");
    assert!(world.gateway.requests().is_empty());
}
