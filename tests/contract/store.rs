//! The store under stress: many processes, a full disk, damage, and a newer release.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use detent_tests::Process;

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
fn a_damaged_or_newer_store_is_named_and_left_untouched() {
    let (world, path, sound) = with_a_journal();
    let no_header = [b"overwritten by mistake".as_slice(), &sound[22..]].concat();
    let no_tables = [&sound[..100], &vec![0xAB; sound.len() - 100]].concat();
    // Bytes 60 to 63 are SQLite's `user_version`.
    let newer = [&sound[..60], &999_u32.to_be_bytes(), &sound[64..]].concat();
    for damaged in [no_header, no_tables, newer] {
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

#[test]
fn a_full_disk_fails_the_run_before_any_unjournaled_effect_and_it_resumes() {
    const STEPS: usize = 12;
    let (world, ..) = with_a_journal();
    world.gateway.respond(|request| match request.replies() {
        STEPS => done(),
        step => Cue::shell(&format!("echo {step} >> effects; seq {step} 4000")),
    });
    // A limit on the size of files, in blocks of 512 bytes, fails a write as a full disk does.
    let detent = world.command("run Fill. --id full --output json");
    let mut limited = Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 600; exec \"$@\"", "sh"]).arg(detent.get_program());
    limited.args(detent.get_args()).env_clear().envs(&world.env).current_dir(&world.workspace).stdin(Stdio::null());
    Process::spawn(&mut limited).wait().ends("store");
    let started = world.events("full").iter().filter(|event| event["type"] == "call_started").count();
    assert!((1..=started).contains(&world.lines("effects").len()));

    world.json("resume full").answered();
    assert_eq!(world.lines("effects"), (0..STEPS).map(|step| step.to_string()).collect::<Vec<_>>());
    assert_eq!(world.gateway.charges().len(), 1 + STEPS + 1);
}
