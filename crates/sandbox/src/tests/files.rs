//! The file tools' side of the policy.

use std::io::read_to_string;
use std::path::Path;

use detent_testkit::suites::block_on;

use super::world::World;

#[test]
fn private_files_are_refused_by_any_route_whether_or_not_they_exist() {
    let world = World::none();
    world.user("mkdir ~/.ssh; echo key > ~/.ssh/id; echo 1 > ../data/journal; ln -s ~/.ssh keys; echo fine > ~/notes");
    let files = world.open().workspace;
    let absolute = [world.root.join("home/.ssh/id"), world.work.join("keys/id"), world.work.join("../data/journal")];
    let relative = ["keys/id", "keys/absent", "../home/./.ssh//id", "/proc/self/status"].map(Into::into);
    for path in absolute.iter().chain(&relative) {
        for error in [files.open(path).unwrap_err(), files.resolve(path).unwrap_err()] {
            assert!(error.message.contains("private"), "{error}");
        }
    }
    assert!(!files.is_readable(&absolute[0]) && files.is_readable(&world.root.join("home/.ssh-notes")));
    assert_eq!(read_to_string(files.open("../home/notes".as_ref()).unwrap()).unwrap(), "fine\n");
}

#[test]
fn a_link_to_nothing_is_judged_by_where_it_leads() {
    let world = World::none();
    world.user("ln -s ../outside/new out; ln -s ../outside/folder gone; ln -s made/new in");
    let files = world.open().workspace;
    assert!(files.write("out".as_ref(), b"x").is_err() && files.write("gone/a".as_ref(), b"x").is_err());
    files.write("in".as_ref(), b"x").unwrap();
    assert_eq!(world.user("ls ../outside; cat made/new"), "x");
}

#[test]
fn a_link_that_appears_after_the_check_is_not_followed() {
    let world = World::none();
    world.user("echo 1 > ../outside/a; ln -s ../outside swapped");
    let checked = world.work.join("swapped/a");
    assert!(crate::place::open(&checked).is_err() && crate::place::Place::made_for(&checked).is_err());
}

#[test]
fn the_controls_of_any_repository_are_not_written() {
    let world = World::none();
    world.user("git init -q; ln -s .git/hooks hooks");
    let files = world.open().workspace;
    for path in
        [".git/config", "hooks/pre-push", ".git/commondir", "new/.git", "new/.GIT/Hooks/a", "a/.git/modules/m/config"]
    {
        assert!(files.write(path.as_ref(), b"x").unwrap_err().message.contains("git's settings"), "{path}");
    }
    for path in [".git/info/exclude", ".gitignore", "src/hooks/config"] {
        files.write(path.as_ref(), b"x").unwrap();
    }
}

#[test]
fn a_reader_never_sees_half_a_file() {
    let world = World::none();
    world.user("echo old > a");
    let files = world.open().workspace;
    let opened_before = files.open("a".as_ref()).unwrap();
    files.write("a".as_ref(), b"new").unwrap();
    assert_eq!((read_to_string(opened_before).unwrap(), world.read("a").unwrap()), ("old\n".into(), "new".into()));
}

#[test]
fn files_and_commands_share_tmpdir() {
    let world = World::none();
    let folder = block_on(world.open().sh("printf %s $TMPDIR"));
    let resumed = world.open();
    resumed.workspace.write(&Path::new(&folder).join("a"), b"shared").unwrap();
    assert_eq!(block_on(resumed.sh("cat $TMPDIR/a")), "shared");
}

#[test]
fn a_policy_that_would_give_too_much_is_an_error_with_a_hint() {
    let mut world = World::none();
    world.user("ln -s ../outside build");
    world.settings.write = vec!["build".into()];
    assert!(world.open().workspace.write("build/a".as_ref(), b"x").unwrap_err().hint.unwrap().contains("outside"));

    world.settings.write.clear();
    world.work = world.data.clone();
    assert!(world.open().workspace.write("a".as_ref(), b"x").unwrap_err().hint.unwrap().contains("DETENT_HOME"));
}
