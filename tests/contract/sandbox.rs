//! What commands can and cannot do, on each tier that the machine has.

use crate::support::*;

fn on_each_tier(case: impl Fn(World)) {
    for tier in ["full", "basic"] {
        let mut world = World::default();
        world.set("sandbox.tier", tier);
        case(world);
    }
}

#[test]
fn only_the_workspace_and_named_folders_are_written() {
    on_each_tier(|mut world| {
        std::os::unix::fs::symlink(&world.elsewhere, world.workspace.join("link")).unwrap();
        let calls = Cue::shell("touch inside \"$TMPDIR/scratch\" && echo $((3 * 3))written; touch link/by-command")
            .and_call("write_file", json!({"path": "link/by-tool", "content": "text"}));
        world.run("", [calls.clone(), done()]).answered();
        assert_holds(&world.results()[0], &["9written"]);
        assert_eq!(world.elsewhere.read_dir().unwrap().count(), 0);

        world.set("sandbox.write", json!([world.elsewhere])).run("", [calls, done()]).answered();
        assert_eq!(world.elsewhere.read_dir().unwrap().count(), 2);
    });
}

#[test]
fn the_network_is_off_until_it_is_allowed() {
    on_each_tier(|mut world| {
        let address = world.gateway.url().replace("http://", "").replace(':', "/");
        let cues = [Cue::shell(&format!("bash -c ': < /dev/tcp/{address}' && echo $((4 * 4))reached")), done()];
        world.run("", cues.clone()).answered();
        assert_lacks(&world.results()[0], &["16reached"]);
        world.set("sandbox.network", true).run("", cues).answered();
        assert_holds(&world.results()[0], &["16reached"]);
    });
}

#[test]
fn git_works_and_its_hooks_stay_as_they_were() {
    on_each_tier(|world| {
        world.write(world.home.join(".gitconfig"), "[user]\nname = A\nemail = a@example.com\n");
        let commit =
            Cue::shell("git init -q && touch file && git add file && git commit -qm Begin && git log --oneline");
        world.run("", [commit, done()]).answered();
        assert_holds(&world.results()[0], &["Begin"]);

        let config = world.read(".git/config");
        world.run("", [Cue::shell("touch .git/hooks/post-commit; git config core.editor true"), done()]).answered();
        assert_eq!((world.read(".git/hooks/post-commit"), world.read(".git/config")), (None, config));
    });
}

#[test]
fn with_no_sandbox_each_command_asks_unless_the_container_is_one() {
    let mut world = World::default();
    world.set("sandbox.tier", "none").run("", [Cue::shell("touch made")]).says("sandbox").ends("approval");
    assert_eq!(world.read("made"), None);
    world.set("sandbox.external", true).run("", [Cue::shell("touch made"), done()]).answered();
    assert!(world.read("made").is_some());
}
