//! A workspace's own configuration counts only once it is trusted.

use crate::support::*;

fn with_a_workspace_file() -> World {
    let world = World::default();
    world.write("detent.toml", "system = 'From the workspace.'");
    world.gateway.respond(|_| done());
    world
}

#[track_caller]
fn is_used(world: &World, flags: &str) -> bool {
    world.start(flags).wait().answered();
    world.gateway.last_request().mentions("From the workspace.")
}

#[test]
fn trust_covers_that_exact_content() {
    let world = with_a_workspace_file();
    world.start("").wait().is_refused().says("detent trust");
    world.detent("trust").exits(0);
    assert!(is_used(&world, ""));
    world.write("detent.toml", "system = 'From the workspace.' ");
    world.start("").wait().is_refused().says("detent trust");
}

#[test]
fn naming_the_file_uses_it_for_that_run_only() {
    let world = with_a_workspace_file();
    assert!(is_used(&world, "--config detent.toml"));
    world.start("").wait().is_refused();
}

#[test]
fn the_file_can_be_left_out_trusted_or_not() {
    let world = with_a_workspace_file();
    assert!(!is_used(&world, "--no-workspace-config"));
    world.detent("trust").exits(0);
    assert!(!is_used(&world, "--no-workspace-config"));
}

#[test]
fn a_file_that_a_run_wrote_is_not_trusted_on_resume() {
    let world = World::default();
    world.run("--id r", [Cue::shell("echo \"model = 'gw/second'\" > detent.toml"), Cue::quota()]).ends("quota");
    world.json("resume r").is_refused().says("detent trust");
}

#[test]
fn init_trusts_what_it_writes_and_overwrites_nothing() {
    let world = World::default();
    world.detent("init").exits(0);
    world.run("-m gw/first", [done()]).answered();
    world.write("detent.toml", "# mine");
    world.detent("init");
    assert_eq!(world.lines("detent.toml"), ["# mine"]);
}
