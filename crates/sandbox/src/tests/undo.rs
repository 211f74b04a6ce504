//! Checkpoints, undo, diff and forget.

use std::fs;
use std::path::PathBuf;

use detent_testkit::suites::block_on;
use detent_testkit::suites::exec::{Lifeline, shell};
use proptest::prelude::*;

use super::world::{SECRET, World};
use crate::history::{self, Cause, Reason, Undone};

/// Runs each script as a step, from the first on.
fn run(world: &World, scripts: &[&str]) {
    let ports = world.open();
    block_on(async {
        for (step, script) in (1..).zip(scripts) {
            ports.step(step, script).await;
        }
    });
}

#[track_caller]
fn assert_left(undone: &Undone, expected: &[(&str, Reason)]) {
    let expected: Vec<_> =
        expected.iter().map(|&(path, reason)| (PathBuf::from(path), Cause::Spared(reason))).collect();
    assert_eq!(undone.left, expected);
}

/// Counts a file with several names once.
fn stored_bytes(world: &World) -> u64 {
    let sizes = world.user("find ../data -type f -printf '%i %s\\n' | sort -u");
    sizes.lines().map(|line| line.split_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
}

#[test]
fn every_kind_of_change_goes_back_step_by_step() {
    let world = World::full();
    world.user("mkdir -p d/e empty; for f in edited gone moved d/e/f kind; do echo $f > $f; done; chmod 600 gone; ln -s edited link");
    let original = world.tree();
    let ports = world.open();
    block_on(ports.step(
        1,
        "echo one > edited; chmod +x moved; mkdir -p new/deep; printf '\\0\\377' > \"$(printf 'new/\\377 b')\"",
    ));
    let after_one = world.tree();
    block_on(ports.step(2, "echo two > edited; rm -r gone d empty kind; mv moved d; mkdir kind; touch kind/a; chmod 500 kind; ln -sf d link"));

    assert_left(&world.undo(1), &[]);
    assert_eq!(world.tree(), after_one);
    let undone = world.undo(0);
    assert_eq!((undone.restored, undone.removed.len()), (vec!["edited".into(), "moved".into()], 3));
    assert_eq!((world.tree(), world.undo(0)), (original, Undone::default()));
}

#[test]
fn what_the_user_changed_is_never_lost() {
    let world = World::full();
    world.user("for f in later between resumed untouched; do echo old > $f; done");
    let ports = world.open();
    block_on(ports.step(1, "for f in later between resumed; do echo run > $f; done; mkdir new; touch new/a"));
    world.user("echo user > between; echo user > untouched; touch new/mine");
    block_on(ports.step(2, "echo run >> between"));
    drop(ports);
    world.user("echo user > resumed");
    block_on(world.open().step(3, "true"));
    world.user("echo user > later");

    let changed = Reason::ChangedSince;
    assert_left(
        &world.undo(0),
        &[("between", changed), ("later", changed), ("new", Reason::NotEmpty), ("resumed", changed)],
    );
    assert_eq!(world.user("cat later between resumed untouched; ls new"), "user\nuser\nuser\nuser\nmine\n");
}

#[test]
fn what_is_not_saved_is_named_and_stays() {
    let world = World::full();
    world.user("printf '\\357\\273\\277*.log\\r\\nbuild/\\r\\ndeps/\\r\\n!kept.log\\r\\n' > .gitignore; mkdir build deps; (cd deps; touch $(seq 200))");
    world.user(
        "echo $DEPLOY_TOKEN > .env; echo ignored-text | tee a.log build/out; echo old > kept.log; truncate -s 11M big",
    );
    run(&world, &["for f in .env a.log build/out big kept.log deps/new; do echo more >> $f; done; git init -q"]);
    assert_eq!(world.user(&format!("grep -rlE '{SECRET}|ignored-text' ../data || :")), "");

    let ignored = Reason::Ignored;
    let expected =
        [(".env", Reason::Secret), (".git", Reason::Repository), ("a.log", ignored), ("big", Reason::Oversized)];
    assert_left(&world.undo(0), &[&expected[..], &[("build/out", ignored), ("deps", ignored)]].concat());
    assert_eq!(world.user("cat kept.log a.log"), "old\nignored-text\nmore\n");
}

#[test]
fn a_change_deep_in_a_large_ignored_folder_is_named() {
    let world = World::full();
    world.user(
        "git init -q; git config --global core.excludesFile '~/list'; echo deps > ~/list; mkdir -p deps/a deps/b",
    );
    world.user("touch $(seq -f deps/a/%g 200) deps/b/1; until [ $(find deps/b/1 -mmin +0.001) ]; do :; done");
    run(&world, &["echo run > deps/a/7; rm deps/b/1"]);
    assert_left(&world.undo(0), &[("deps/a/7", Reason::Ignored), ("deps/b", Reason::Ignored)]);
    assert_left(&world.undo(1), &[]);
}

#[test]
fn the_contents_of_a_folder_that_was_closed_are_not_taken_for_new() {
    let world = World::full();
    world.user("mkdir a b; echo 1 | tee a/kept b/kept; chmod 000 a; chmod 600 b");
    run(&world, &["chmod 700 a b"]);
    world.undo(0);
    assert_eq!(world.user("chmod 700 a b; cat */kept"), "1\n1\n");
}

#[test]
fn the_only_copy_of_an_ignored_file_is_not_taken_for_new() {
    let world = World::full();
    world.user("printf '*.db\\ndata/\\nshown/\\n' > .gitignore; echo rows > a.db; mkdir data shown; touch $(seq -f data/%g 200) $(seq -f shown/%g 200)");
    run(&world, &["mv a.db renamed; mv data moved; printf '*.db\\n' > .gitignore", "echo more >> renamed; rm shown/1"]);
    world.undo(0);
    assert_eq!(world.user("cat renamed; ls moved shown | grep -c '^[0-9]'"), "rows\n400\n");
}

#[test]
fn a_crash_in_mid_command_can_be_undone_before_or_after_a_resume() {
    for is_resumed in [false, true] {
        let world = World::full();
        world.user("for f in edited gone mine; do echo old > $f; done");
        let ports = world.open();
        block_on(async {
            let mut life = Lifeline::new(&*ports.exec, &world.work, "life").await;
            ports.workspace.before_change(1).await.unwrap();
            tokio::select! {
                _ = ports.exec.run(shell("echo run | tee edited made; rm gone; exec > life; echo; sleep 600")) => panic!(),
                () = life.signalled() => {}
            }
        });
        drop(ports);
        world.user("touch ../then; until [ mine -nt ../then ]; do echo user > mine; done");
        if is_resumed {
            block_on(world.open().step(2, "echo again >> edited"));
        }
        assert_left(&world.undo(0), &[("mine", Reason::AfterCrash)]);
        assert_eq!(world.user("rm life; cat *"), "old\nold\nuser\n");
    }
}

#[test]
fn a_crash_right_after_a_file_tool_can_be_undone() {
    let world = World::full();
    let files = world.open().workspace;
    block_on(files.before_change(1)).unwrap();
    files.write("new/a".as_ref(), b"run").unwrap();
    drop(files);
    assert_eq!(world.undo(0).removed, ["new", "new/a"].map(PathBuf::from));
}

#[test]
fn a_change_between_steps_beside_a_background_job_is_named() {
    let world = World::full();
    let ports = world.open();
    block_on(async {
        ports.step(1, "sleep 600 &").await;
        world.user("touch whose");
        ports.step(2, "true").await;
    });
    assert_left(&world.undo(0), &[("whose", Reason::Background)]);
}

#[test]
fn a_job_that_ends_during_a_command_without_a_checkpoint_is_not_taken_for_the_user() {
    let Some(world) = World::full().if_supported() else { return };
    let ports = world.open();
    block_on(async {
        let takes_them = ports.exec.takes_reading_calls().await;
        ports.step(1, "mkfifo $TMPDIR/go; (read line < $TMPDIR/go; touch late) &").await;
        assert!(!ports.exec.takes_reading_calls().await);
        ports.sh("echo > $TMPDIR/go").await;
        while world.read("late").is_none() || ports.exec.takes_reading_calls().await != takes_them {
            ports.sh("true").await;
        }
        ports.step(2, "true").await;
    });
    assert_left(&world.undo(0), &[("late", Reason::Background)]);
}

#[test]
fn a_link_in_place_of_a_folder_does_not_lead_undo_outside() {
    let world = World::full();
    world.user("mkdir d; echo old > d/a");
    run(&world, &["rm d/a"]);
    world.user("rmdir d; ln -s ../outside d");
    assert!(matches!(&world.undo(0).left[..], [(_, Cause::Failed(_))]));
    assert_eq!(world.user("ls ../outside"), "");
}

#[test]
fn a_huge_workspace_is_covered_in_part_and_says_so() {
    let adjust = |run: &mut crate::Run| (run.session.most_entries, run.session.most_bytes) = (20, 100);
    let mut world = World::full();
    world.adjust = adjust;
    world.user("echo old > a; seq 100 > b; mkdir many; touch $(seq -f many/%g 30)");
    run(&world, &["echo run | tee a b many/1"]);
    let undone = world.undo(0);
    assert_eq!(undone.left[0], ("b".into(), Cause::Spared(Reason::NoRoom)));
    assert!(undone.left[1].0.starts_with("many") && undone.left[1].1 == Cause::Spared(Reason::TooMany));
    assert_eq!((undone.restored, undone.unwatched), (vec!["a".into()], vec!["many".into()]));
}

#[test]
fn private_folders_in_the_workspace_are_not_saved_and_the_store_is_private() {
    let mut world = World::full();
    world.user("mkdir ~/.ssh; echo private-text > ~/.ssh/id");
    world.work = world.root.clone();
    run(&world, &["touch work/a"]);
    assert_eq!(world.user("grep -rl private-text data || :; find data/* ! -type l -perm /077"), "");
    assert_eq!(world.undo(0).removed, [PathBuf::from("work/a")]);
}

#[test]
fn runs_share_what_is_unchanged_and_forgetting_frees_the_rest() {
    let mut world = World::full();
    world.user("head -c 1000000 /dev/urandom > large; cp large ../original");
    run(&world, &["echo 1 > a", "echo 2 > a"]);
    world.run = "second";
    run(&world, &["rm large"]);
    assert!((1_000_000..1_010_000).contains(&stored_bytes(&world)));

    history::forget(&world.data, "nonce").unwrap();
    world.undo(0);
    world.user("cmp large ../original");
    history::forget(&world.data, "second").unwrap();
    assert_eq!(world.user("find ../data ! -type d"), "");
    assert!(history::forget(&world.data, "..").is_err());
}

#[test]
fn damaged_contents_are_reported_and_not_written() {
    let world = World::full();
    world.user("echo old > a");
    run(&world, &["echo run > a"]);
    world.user("sed -i s/old/bad/ ../data/checkpoints/runs/*/*.pack");
    assert!(world.undo(0).left[0].1.to_string().contains("damaged"));
    assert_eq!(world.read("a").unwrap(), "run\n");
}

#[test]
fn git_applies_the_diff() {
    let world = World::full();
    world.user("printf 'a\\r\\nb\\rc\\n' > ends; seq 20 > long; echo 1 > gone; echo 1 > script; echo 1 > same; cp -a . ../outside");
    let awkward = "echo 1 > 'a \"b'; echo 1 > 'c d'; touch empty; ln -s long link; chmod +x script; echo 2 > same";
    run(
        &world,
        &[
            awkward,
            "printf 'a\\r\\nb\\rd' > ends; sed -i s/^9/nine/ long; rm gone; echo 1 > same; printf '\\0' > binary",
        ],
    );

    let (patches, notes): (Vec<_>, Vec<_>) =
        history::diff(&world.data, world.run).unwrap().into_iter().partition(|file| file.patch.is_ok());
    assert_eq!(notes.iter().map(|file| file.path.to_str().unwrap()).collect::<Vec<_>>(), ["binary"]);
    fs::write(world.root.join("patch"), patches.into_iter().flat_map(|file| file.patch).collect::<String>()).unwrap();
    world.user("rm binary; (cd ../outside; git apply ../patch; test -x script); diff -r . ../outside");
}

fn operation() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(&["a", "b", "a/c", "b/c", "a/c/d"][..]);
    (0..7_usize, path(), path(), 0..3_u8).prop_map(|(kind, path, other, text)| match kind {
        0 | 1 => format!("echo {text} > {path}"),
        2 => format!("mkdir -p {path}"),
        3 => format!("rm -rf {path}"),
        4 => format!("mv -T {path} {other}"),
        5 => format!("ln -sT absent{text} {path}"),
        _ => format!("chmod 7{text}{text} {path}"),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..super::seeded() })]

    #[test]
    fn undo_returns_to_the_tree_of_any_step(
        steps in prop::collection::vec(prop::collection::vec(operation(), 1..6), 2..6),
        keep in 0..3_usize,
    ) {
        let world = World::none();
        let files = world.open().workspace;
        let mut trees = Vec::new();
        for (step, operations) in (0..).zip(&steps) {
            let script = format!("set +e; {}; true", operations.join("; "));
            // What comes before the first step is the user's.
            let checkpoints = (step > 0).then(|| (files.before_change(step), files.after_change(step))).unzip();
            checkpoints.0.map(block_on).transpose().unwrap();
            world.user(&script);
            checkpoints.1.map(block_on).transpose().unwrap();
            trees.push(world.tree());
        }
        let keep = keep.min(steps.len() - 1);
        for keep in [keep, 0] {
            prop_assert_eq!(world.undo(keep as u32).left, []);
            prop_assert_eq!(&world.tree(), &trees[keep]);
        }
    }
}
