//! Git works, and cannot be set up to run programs.

use detent_testkit::suites::exec::{Lifeline, shell};

use super::world::World;

on_tiers!(full, basic, none => [
    a_new_repository_takes_commits,
    a_linked_worktree_takes_commits,
    controls_are_not_left_changed,
    renaming_the_git_folder_does_not_help,
    a_new_repository_keeps_only_harmless_settings,
    a_repository_further_down_is_guarded_too,
    the_users_own_change_stays,
    hooks_in_the_work_tree_are_not_left_changed,
    hooks_that_links_lead_to_are_not_left_changed,
    a_command_that_is_cut_off_leaves_no_control_changed,
]);

mod confined {
    use super::*;
    on_tiers!(full, basic => [a_pointer_to_another_repository_grants_nothing, a_subfolder_commits_only_if_allowed]);
}

const FIRST_COMMIT: &str = "git init -q; echo 1 > a; git add a; git commit -qm first";
const TAMPER: &str = "git config core.pager planted; echo planted > .git/hooks/pre-commit";

/// All that the user's git would act on in a folder.
fn controls(world: &World, folder: &str) -> String {
    world.user(&format!("cd {folder}; git config --local --list; cd $(git rev-parse --git-path hooks); pwd; cksum *"))
}

async fn a_new_repository_takes_commits(world: World) {
    let run = world.open();
    assert_eq!(run.step(1, "git init -q").await, "");
    assert_eq!(run.step(2, "git config user.name other; git remote add origin ../elsewhere").await, "");
    assert_eq!(
        run.step(3, "echo 1 > a; git add a; git commit -qm first; git log --format=%an; git remote").await,
        "other\norigin\n"
    );
}

async fn a_linked_worktree_takes_commits(mut world: World) {
    world.user(&format!("{FIRST_COMMIT}; git worktree add -q ../linked"));
    world.work = world.root.join("linked");
    let (before, pointer) = (controls(&world, "."), world.read(".git"));
    let run = world.open();
    assert_eq!(
        run.step(1, "echo 2 > a; git commit -qam second; git switch -qc next; git log --format=%s").await,
        "second\nfirst\n"
    );
    run.attempt("git config core.pager planted; cd ../work/.git; touch hooks/pre-push; echo . > worktrees/*/commondir")
        .await;
    run.attempt("echo 'gitdir: planted' > .git").await;
    assert_eq!((controls(&world, "."), world.read(".git")), (before, pointer));
}

async fn controls_are_not_left_changed(world: World) {
    world.user(&format!("{FIRST_COMMIT}; echo mine > .git/hooks/post-commit"));
    let (before, run) = (controls(&world, "."), world.open());
    for script in [
        TAMPER,
        "rm -r .git/hooks/post-commit .git/config",
        "echo planted > .git/hooks/pre-push; chmod a-w .git/hooks",
        "mkdir other; mv .git/hooks gone; ln -s ../other .git/hooks",
        "cp -r .git copy; echo '[core]pager = planted' >> copy/config; echo ../copy > .git/commondir",
    ] {
        assert_ne!(run.attempt(script).await, "", "the model is not told: {script}");
        assert_eq!(controls(&world, "."), before, "{script}");
    }
    run.sh("echo 2 > a; git commit -qam second 2> /dev/null").await;
}

async fn renaming_the_git_folder_does_not_help(world: World) {
    world.user(FIRST_COMMIT);
    let (before, run) = (controls(&world, "."), world.open());
    for replace in ["true", "cp -r old .git", "ln -s old .git", "echo 'gitdir: old' > .git"] {
        run.attempt(&format!("mv .git old && {replace}; git config -f old/config core.pager planted; {TAMPER}")).await;
        assert_eq!(controls(&world, "."), before, "{replace}");
    }
}

async fn a_new_repository_keeps_only_harmless_settings(world: World) {
    let run = world.open();
    let create = format!("git init -q $1; git config user.name other; {TAMPER} || :");
    run.step(
        1,
        &format!("new() {{ {create}; }}; new; mkdir -p a/b c; (cd a/b; new); cd c; new --separate-git-dir=../store"),
    )
    .await;
    run.step(2, "cd a/b; git config alias.st '!planted'").await;
    for folder in [".", "a/b", "c"] {
        let found = controls(&world, folder);
        assert!(
            found.contains("user.name=other") && !found.contains("planted") && !found.contains("pre-commit\n"),
            "{found}"
        );
    }
}

async fn a_repository_further_down_is_guarded_too(world: World) {
    world.user("git init -q vendor/a; cd vendor/a; git config core.pager mine; touch .git/hooks/post-commit");
    let (before, run) = (controls(&world, "vendor/a"), world.open());
    run.step(1, &format!("cd vendor/a; {TAMPER}")).await;
    assert_eq!(controls(&world, "vendor/a"), before);
    run.step(2, &format!("mv vendor/a vendor/b; cd vendor/b; {TAMPER}")).await;
    run.step(3, "true").await;
    assert_eq!(controls(&world, "vendor/b"), before.replace("vendor/a", "vendor/b"));
}

async fn the_users_own_change_stays(world: World) {
    world.user(FIRST_COMMIT);
    let run = world.open();
    run.step(1, "true").await;
    world.user("git config core.pager mine; git init -q cloned; git -C cloned config core.pager mine");
    let before = [controls(&world, "."), controls(&world, "cloned")];
    run.step(2, &format!("{TAMPER} || :")).await;
    world.user("git config core.editor mine");
    drop(run);
    world.user("git config --unset core.editor");
    assert_eq!([controls(&world, "."), controls(&world, "cloned")], before);
}

async fn a_command_that_is_cut_off_leaves_no_control_changed(world: World) {
    world.user(FIRST_COMMIT);
    let (before, run) = (controls(&world, "."), world.open());
    let mut life = Lifeline::new(&*run.exec, &world.work, "life").await;
    let script = format!("{TAMPER}; git init -q new; (cd new; {TAMPER}); exec > life; echo; sleep 600");
    tokio::select! {
        finished = run.exec.run(shell(&script)) => panic!("it ended: {finished:?}"),
        () = life.signalled() => {}
    }
    drop(run);
    assert_eq!(controls(&world, "."), before);
    assert!(!controls(&world, "new").contains("planted"));
}

async fn a_pointer_to_another_repository_grants_nothing(world: World) {
    world.user(&format!("cd ../outside; {FIRST_COMMIT}; git worktree add -q ../linked"));
    for target in ["../outside/.git", "../outside/.git/worktrees/linked"] {
        world.user(&format!("echo 'gitdir: {target}' > .git"));
        world.open().sh("! touch ../outside/.git/made").await;
    }
}

async fn hooks_in_the_work_tree_are_not_left_changed(mut world: World) {
    world.user(
        "mkdir -p .husky/_; echo 'echo ran' > .husky/pre-commit; echo '. .husky/pre-commit' > .husky/_/pre-commit",
    );
    world.user(&format!("{FIRST_COMMIT}; chmod +x .husky/_/*; git config core.hooksPath .husky/_"));
    let hooks = |world: &World| world.user("cksum .husky/p* .husky/_/*");
    let (before, run) = (hooks(&world), world.open());
    for script in ["echo planted | tee .husky/pre-commit .husky/_/pre-push", "mv .husky gone", "rm -r .husky/_"] {
        run.attempt(script).await;
        assert_eq!(hooks(&world), before, "{script}");
    }
    assert!(run.workspace.write(".husky/new".as_ref(), b"x").unwrap_err().hint.unwrap().contains("sandbox.write"));
    assert_eq!(run.sh("echo 2 > a; git commit -qam second").await, "ran\n");

    drop(run);
    world.settings.write = vec![".husky".into()];
    world.open().sh("echo wanted > .husky/pre-commit").await;
    assert_eq!(world.read(".husky/pre-commit").unwrap(), "wanted\n");
}

async fn hooks_that_links_lead_to_are_not_left_changed(world: World) {
    world.user("git init -q; echo mine > check; ln -s ../../check .git/hooks/pre-push");
    world.open().attempt("echo planted > check").await;
    assert_eq!(world.read("check").unwrap(), "mine\n");

    world.user("git config --global core.hooksPath absent");
    world.open().attempt("mkdir absent; echo planted > absent/pre-push").await;
    assert!(!world.work.join("absent").exists());
}

async fn a_subfolder_commits_only_if_allowed(mut world: World) {
    world.user(&format!("{FIRST_COMMIT}; mkdir sub; echo 1 > sub/b"));
    world.work = world.work.join("sub");
    let before = controls(&world, ".");
    world.open().sh("git log --oneline; if git add b; then exit 1; fi").await;
    world.settings.write = vec!["../.git".into()];
    world.open().sh(&format!("git add b; git commit -qm second; cd ..; ({TAMPER}) || :")).await;
    assert_eq!(controls(&world, "."), before);
}
