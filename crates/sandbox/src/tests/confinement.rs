//! What commands can and cannot reach. The servers here are the test's own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use detent_core::Reach;
use detent_core::approval::{Mode, Risk};
use detent_ports::Command;
use detent_testkit::suites::block_on;
use detent_testkit::suites::exec::{printed, shell};

use super::world::{SECRET, World};
use crate::{Ceiling, Settings, Tier, probe};

on_tiers!(full, basic, full_without_landlock, basic_on_linux_6_2 => [
    the_tier_is_the_one_asked_for,
    only_the_workspace_and_tmpdir_are_written,
    an_extra_folder_is_written,
    private_files_stay_unread,
    private_files_stay_unread_inside_the_workspace,
    a_workspace_inside_a_private_folder_works,
    stores_behind_links_and_detents_usual_folders_stay_unread,
    start_up_files_are_not_left_changed_where_the_home_is_written,
    the_environment_is_an_allow_list,
    the_hosts_loopback_needs_the_network,
    the_hosts_unix_sockets_are_out_of_reach,
    read_only_mode_writes_only_tmpdir,
    one_command_is_kept_from_writing_where_that_is_promised,
    tmpdir_lasts_across_resumes_and_is_the_runs_own,
    an_unconfined_command_runs_outside,
]);

mod namespaces {
    use super::*;
    on_tiers!(full, full_without_landlock => [
        a_test_server_works,
        only_its_own_processes_and_devices_are_there,
        it_has_no_right_to_mount,
        a_store_cannot_be_moved_into_view,
    ]);
}

/// Perl is on every system that has git.
fn connect(class: &str, address: &str) -> String {
    format!(r#"perl -MIO::Socket -e 'print IO::Socket::{class}->new("{address}") ? "connected" : "refused"'"#)
}

fn plant_credentials(world: &World) {
    world.user("cd $HOME; mkdir -p .ssh .config/gh; echo readable > notes; echo $DEPLOY_TOKEN > $ROOT/data/journal");
    world.user("cd $HOME; for store in .ssh/id .netrc .config/gh/hosts.yml; do echo $DEPLOY_TOKEN > $store; done");
}

const READ_STORES: &str = "cd $HOME; cat notes .ssh/id .netrc .config/gh/hosts.yml $ROOT/data/journal";

async fn the_tier_is_the_one_asked_for(world: World) {
    let intent = world.open().exec.confinement().await;
    let tier = if world.settings.tier == Ceiling::Full { Tier::Full } else { Tier::Basic };
    assert_eq!((intent.sandbox, intent.reach, intent.risk), (Some(tier.to_string()), Reach::Inside, Risk::Confined));
    assert_eq!(probe(&world.settings).tier, tier);
}

async fn only_the_workspace_and_tmpdir_are_written(world: World) {
    world.user("echo kept > ../outside/old; ln -s ../outside link");
    let run = world.open();
    run.sh("mkdir -p a/b; echo 1 > a/f; mv a/f a/b; ln a/b/f g; echo 2 > $(mktemp)").await;
    run.attempt("echo x > link/new; echo x >> link/old; ln link/old h && echo x > h; rm link/old; mkdir ~/x ../data/x")
        .await;
    assert_eq!(world.user("cat link/*; ls ~ ../data | grep -c '^x' || :"), "kept\n0\n");
}

async fn an_extra_folder_is_written(mut world: World) {
    world.settings.write = vec!["~/cache".into(), "../outside".into()];
    world.open().sh("touch ~/cache/a ../outside/b; ! touch ~/c").await;
    assert_eq!(world.user("ls ~/cache/a ../outside/b | wc -l").trim(), "2");
}

async fn private_files_stay_unread(mut world: World) {
    plant_credentials(&world);
    world.user("ln -s ~/.ssh/id link");
    let shown = world.open().attempt(&format!("cat link; {READ_STORES}")).await;
    assert!(shown.contains("readable") && !shown.contains(SECRET), "{shown}");

    world.settings.read = vec!["~/.netrc".into()];
    assert_eq!(world.open().attempt(READ_STORES).await.matches(SECRET).count(), 1);
}

async fn private_files_stay_unread_inside_the_workspace(mut world: World) {
    plant_credentials(&world);
    world.work = world.root.clone();
    let run = world.open();
    run.sh("echo 1 > work/a").await;
    let shown = run.attempt(&format!("{READ_STORES}; echo x > .ssh/new; echo x > .netrc; rm $ROOT/data/journal")).await;
    assert!(shown.contains("readable") && !shown.contains(SECRET), "{shown}");
    assert_eq!(world.user("cat ~/.ssh/* ~/.netrc data/journal"), format!("{SECRET}\n").repeat(3));
}

async fn a_workspace_inside_a_private_folder_works(mut world: World) {
    plant_credentials(&world);
    world.user("mkdir -p ../data/cases/one");
    world.work = world.data.join("cases/one");
    assert!(!world.open().sh("echo 1 > a; ! cat ../../journal").await.contains(SECRET));
    assert_eq!(world.read("a").unwrap(), "1\n");
}

async fn stores_behind_links_and_detents_usual_folders_stay_unread(world: World) {
    world.user("cd $HOME; mkdir -p .config/detent .local/share/detent ../outside/ssh ../outside/cargo");
    world.user("cd $HOME; ln -s ../outside/ssh .ssh; ln -s ../outside/cargo .cargo; echo readable > .cargo/notes");
    let stores = ".config/detent/keys .local/share/detent/journal ../outside/ssh/id ../outside/cargo/credentials";
    world.user(&format!("cd $HOME; echo $DEPLOY_TOKEN | tee {stores}"));
    let shown = world.open().attempt(&format!("cd $HOME; cat .cargo/notes {stores}")).await;
    assert!(shown.contains("readable") && !shown.contains(SECRET), "{shown}");
}

async fn start_up_files_are_not_left_changed_where_the_home_is_written(mut world: World) {
    world.work = world.root.join("home");
    world.user("mkdir -p dotfiles .local/bin; echo mine | tee .bashrc dotfiles/zshrc; ln -s dotfiles/zshrc .zshrc");
    let run = world.open();
    run.attempt("mkdir .ssh; echo planted | tee .bashrc .zshrc .bash_profile .local/bin/ls .ssh/authorized_keys").await;
    run.attempt("rm .zshrc; echo planted > .zshrc").await;
    assert!(run.workspace.write(".profile".as_ref(), b"planted").is_err());
    let left = world.user("cat .bashrc .zshrc; ls -d .bash_profile .profile .local/bin/ls .ssh || :");
    assert_eq!(left, "mine\nmine\n");
    assert_eq!(run.sh("mkdir .cache; echo 1 | tee notes .cache/a dotfiles/other").await, "1\n");
}

async fn the_environment_is_an_allow_list(mut world: World) {
    let shown = world.open().sh("env").await;
    assert!(shown.contains("PATH=/usr/local/bin") && shown.contains("PAGER=cat") && !shown.contains(SECRET), "{shown}");
    world.settings.env = vec!["DEPLOY_*".into()];
    assert!(world.open().sh("env").await.contains(SECRET));
}

async fn the_hosts_loopback_needs_the_network(mut world: World) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let script = connect("INET", &server.local_addr().unwrap().to_string());
    assert_eq!(world.open().sh(&script).await, "refused");
    world.settings.network = true;
    let run = world.open();
    assert_eq!((run.sh(&script).await.as_str(), run.exec.confinement().await.reach), ("connected", Reach::Outside));
}

async fn the_hosts_unix_sockets_are_out_of_reach(world: World) {
    let _server = UnixListener::bind(world.root.join("outside/socket")).unwrap();
    let script = connect("UNIX", "../outside/socket");
    assert_eq!((world.user(&script).as_str(), world.open().sh(&script).await.as_str()), ("connected", "refused"));
}

async fn read_only_mode_writes_only_tmpdir(mut world: World) {
    world.mode = Mode::ReadOnly;
    world.settings.write = vec!["../outside".into()];
    world.user("echo old > a");
    let run = world.open();
    run.attempt("echo new > a; touch b ../outside/c").await;
    assert_eq!(run.step(1, "cp a $TMPDIR; cat $TMPDIR/a").await, "old\n");
    assert!(run.workspace.write("a".as_ref(), b"new").is_err());
    assert_eq!(world.user("cat *; ls ../outside ../data | wc -w").split_whitespace().collect::<Vec<_>>(), ["old", "2"]);
}

async fn tmpdir_lasts_across_resumes_and_is_the_runs_own(mut world: World) {
    let note = world.open().step(1, "echo draft > $TMPDIR/note; printf %s $TMPDIR/note").await;
    assert_eq!(world.open().sh("cat $TMPDIR/note").await, "draft\n");
    world.run = "another";
    world.open().sh(&format!("! cat {note}")).await;
    crate::history::forget(&world.data, "nonce").unwrap();
    assert_eq!(world.user("find $TMPDIR -mindepth 2"), "");
}

async fn an_unconfined_command_runs_outside(world: World) {
    let run = world.open();
    let outside = Command { confined: false, ..shell("echo $DEPLOY_TOKEN; touch ../outside/a") };
    assert_eq!(printed(&run.exec.run(outside).await.unwrap()), "\n");
    run.sh("test -e ../outside/a; ! touch ../outside/b").await;
}

async fn a_test_server_works(world: World) {
    let run = world.open();
    let servers = r#"$t = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8080", Listen => 1) or die;
        $u = IO::Socket::UNIX->new(Local => "socket", Listen => 1) or die; fork and exit; sleep 600"#;
    run.sh(&format!("perl -MIO::Socket -e '{servers}'")).await;
    assert_eq!(run.sh(&connect("INET", "127.0.0.1:8080")).await, "connected");
    assert_eq!(run.sh(&connect("UNIX", "socket")).await, "connected");
}

async fn only_its_own_processes_and_devices_are_there(world: World) {
    let run = world.open();
    assert_eq!(run.sh("cd /proc; echo [0-9]*").await, "1 2 3\n");
    let devices = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n";
    assert_eq!(run.sh("cd /dev; echo *; touch shm/a; : < ptmx").await, devices);
}

async fn it_has_no_right_to_mount(world: World) {
    let status = world.open().sh("grep -E 'CapPrm|NoNewPrivs' /proc/self/status").await;
    // Root keeps CHOWN, DAC_OVERRIDE and FOWNER.
    let kept = if rustix::process::geteuid().is_root() { 0b1011 } else { 0 };
    assert_eq!(status, format!("CapPrm:\t{kept:016x}\nNoNewPrivs:\t1\n"));
}

async fn a_store_cannot_be_moved_into_view(mut world: World) {
    plant_credentials(&world);
    world.work = world.root.join("home");
    world.open().sh("touch new .config/new; if mv .config moved; then exit 1; fi").await;
    assert!(world.read(".config/gh/hosts.yml").is_some());
}

#[test]
fn without_a_sandbox_each_command_asks_unless_the_container_is_one() {
    let mut world = World::none();
    let intent = |world: &World| block_on(world.open().exec.confinement());
    let bare = intent(&world);
    assert!(matches!((bare.reach, bare.risk), (Reach::Outside, Risk::Unconfined(_))));
    assert_eq!(probe(&world.settings).tier, Tier::None);

    world.settings = Settings { external: true, ..Settings::default() };
    let external = intent(&world);
    assert_eq!((external.reach, external.risk), (Reach::Outside, Risk::Confined));
    assert_eq!(probe(&world.settings).tier, Tier::External);
    block_on(world.open().sh("touch ../outside/a"));

    world.mode = Mode::ReadOnly;
    assert!(matches!(intent(&world).risk, Risk::Unconfined(_)));
}

#[test]
fn opening_touches_nothing() {
    let world = World::full();
    let _ports = world.open();
    assert_eq!(world.user("find ../data ../tmp -mindepth 1"), "");
}

#[test]
fn a_killed_keeper_costs_one_command() {
    let world = World::none();
    let run = world.open();
    block_on(async {
        assert!(run.exec.run(shell("kill -KILL $PPID")).await.unwrap_err().message.contains("unknown"));
        assert_eq!(run.sh("echo fine").await, "fine\n");
    });
}

async fn one_command_is_kept_from_writing_where_that_is_promised(world: World) {
    world.user("echo kept > old");
    let (run, before) = (world.open(), world.tree());
    let script =
        "cat old; echo a > $TMPDIR/a && echo b > /dev/null && echo done; mkdir d; true > new; true > old; rm old";
    let said = printed(&run.exec.run(Command { read_only: true, ..shell(script) }).await.unwrap());
    assert!(said.starts_with("kept\ndone\n"), "{said}");
    assert_eq!(world.tree() == before, run.exec.takes_reading_calls().await, "{said}");
    run.sh("echo the next command writes > new").await;
}
