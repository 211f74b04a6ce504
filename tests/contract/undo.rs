//! Seeing and taking back what a run changed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

/// The run `r`: step 1 edits a file, step 2 removes a program and adds a folder.
fn changed() -> World {
    let world = World::default();
    world.write("poem", "roses are red\r\n");
    world.write_program("tool.sh", "true");
    let edit = Cue::call("edit_file", json!({"path": "poem", "old": "red", "new": "blue"}));
    world.run("--id r", [edit, Cue::shell("rm tool.sh; mkdir new; echo fresh > new/file"), done()]).answered();
    world
}

#[test]
fn undo_goes_back_step_by_step_and_restores_modes() {
    let world = changed();
    world.detent("undo r --to 1").exits(0);
    assert_eq!((world.read("poem"), world.read("new/file")), (Some("roses are blue\r\n".into()), None));
    assert_eq!(fs::metadata(world.workspace.join("tool.sh")).unwrap().permissions().mode() & 0o777, 0o755);
    for _ in 0..2 {
        world.detent("undo r").exits(0);
        assert_eq!(world.read("poem").unwrap(), "roses are red\r\n");
    }
}

#[test]
fn a_file_that_was_changed_since_is_named_and_left_alone() {
    let world = changed();
    world.write("poem", "my own verse");
    assert_holds(&world.detent("undo r").to_string(), &["poem"]);
    assert_eq!((world.lines("poem"), world.read("new/file")), (vec!["my own verse".into()], None));
}

#[test]
fn a_file_that_held_a_secret_is_named_as_not_saved() {
    let world = World::default();
    world.write("settings", format!("key = {KEY}"));
    world.run("--id r", [Cue::shell("echo gone > settings"), done()]).answered();
    assert_holds(&world.detent("undo r").to_string(), &["settings"]);
    assert_eq!(world.lines("settings"), ["gone"]);
}

#[test]
fn what_a_killed_command_changed_can_be_undone() {
    let world = World::default();
    world.write("poem", "as it was");
    world.gateway.script([Cue::shell(&format!("echo spoilt > poem; {}", Lingerer::COMMAND))]);
    let (lingerer, run) = (Lingerer::new(&world), world.start("--id r"));
    lingerer.wait_for_start();
    run.kill();
    world.detent("undo r").exits(0);
    assert_eq!(world.lines("poem"), ["as it was"]);
}

#[test]
fn diff_shows_the_runs_changes_and_not_the_users() {
    let mut world = changed();
    world.write("later", "the user's own");
    world.workspace = world.elsewhere.clone();
    let diff = world.detent("diff r");
    assert_holds(&diff.exits(0).stdout, &["-roses are red", "+roses are blue", "tool.sh", "+fresh"]);
    assert_lacks(&diff.stdout, &["later"]);
}

#[test]
fn a_run_that_changed_nothing_has_nothing_to_undo() {
    let world = World::default();
    world.run("--id r", [calc("1 + 1"), done()]).answered();
    world.write("later", "the user's own");
    world.detent("undo r").exits(0);
    assert_eq!((world.detent("diff r").exits(0).stdout.as_str(), world.lines("later").len()), ("", 1));
}

#[test]
fn a_file_that_git_ignores_is_named_as_not_saved() {
    let world = World::default();
    assert!(std::process::Command::new("git").args(["init", "-q"]).arg(&world.workspace).status().unwrap().success());
    for (name, text) in [(".gitignore", "*.log"), ("build.log", "old"), ("source", "old")] {
        world.write(name, text);
    }
    world.run("--id r", [Cue::shell("echo new | tee build.log source"), done()]).answered();
    assert_holds(&world.detent("undo r").to_string(), &["build.log"]);
    assert_eq!([world.lines("build.log"), world.lines("source")], [["new"], ["old"]]);
}
