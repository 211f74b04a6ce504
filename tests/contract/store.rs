//! The store under stress: many processes, damage, and a newer release.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::*;

/// A world with one run, its journal's file, and that file's content.
fn with_a_journal() -> (World, PathBuf, Vec<u8>) {
    let world = World::default();
    world.run("--id r", [done()]).answered();
    let (path, content) = world.stored_files().into_iter().find(|(_, bytes)| bytes.starts_with(b"SQLite")).unwrap();
    (world, path, content)
}

#[test]
fn processes_that_start_together_on_a_fresh_store_all_finish() {
    let world = World::default();
    world.gateway.respond(|request| if request.replies() < 3 { counting(request) } else { done() });
    for run in [(); 12].map(|()| world.start("")) {
        run.wait().answered();
    }
    assert_eq!(column(&world.json("runs").json(), "status"), json!(vec!["answered"; 12]));
}

#[test]
fn what_is_stored_is_private() {
    let mut world = World::default();
    world.write("notes", "to be checkpointed");
    let config = world.data.join("config.toml");
    world.data.push("fresh");
    world.env.insert("DETENT_HOME".into(), world.data.display().to_string());
    world.run(&format!("--config '{}'", config.display()), [Cue::shell("rm notes"), done()]).answered();
    let is_private = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o077 == 0;
    let files = world.stored_files();
    let is_shielded =
        |file: &PathBuf| file.ancestors().take_while(|path| path.starts_with(&world.data)).any(is_private);
    assert!(!files.is_empty() && files.keys().all(is_shielded), "{:?}", files.keys());
}

#[test]
fn a_damaged_store_is_named_and_left_untouched() {
    let (world, path, sound) = with_a_journal();
    let no_header = [b"overwritten by mistake".as_slice(), &sound[22..]].concat();
    let no_tables = [&sound[..100], &vec![0xAB; sound.len() - 100]].concat();
    for damaged in [no_header, no_tables] {
        for sidecar in ["-wal", "-shm"] {
            fs::remove_file(format!("{}{sidecar}", path.display())).ok();
        }
        fs::write(&path, &damaged).unwrap();
        for command in ["run Tidy.", "resume r", "runs", "show r", "usage"] {
            let outcome = world.detent(command);
            assert!(matches!(outcome.says(&path.display().to_string()).status.code(), Some(1 | 2)), "{outcome}");
            assert!(fs::read(&path).unwrap() == damaged, "`{command}` changed the file");
        }
    }
    assert_eq!(world.gateway.requests().len(), 1);
}

#[test]
fn a_data_folder_that_cannot_be_made_is_named_and_nothing_is_sent() {
    let mut world = World::default();
    let blocked = world.write(world.elsewhere.join("a-file"), "").join("data");
    let flags = format!("--config '{}'", world.data.join("config.toml").display());
    let outcome = world.export("DETENT_HOME", &blocked.display().to_string()).run(&flags, []);
    assert!(matches!(outcome.says("a-file").status.code(), Some(1 | 2)), "{outcome}");
}
