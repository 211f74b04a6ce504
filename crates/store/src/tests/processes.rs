//! Several processes on one journal. Each is this test binary again, running only `child`.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use detent_core::{Cap, Day, Hold, Micros, Shortfall, Status};
use detent_ports::{Journal, JournalError, RunFilter};
use detent_testkit::suites::journal::{Scribe, hold, name, texts};
use tempfile::TempDir;

use super::open;

fn capped(id: u64, amount: u64) -> Hold {
    Hold { daily_cost: Some(Micros(100)), ..hold(id, amount) }
}

/// Tells the parent, and waits until it closes stdin.
fn pause() {
    eprintln!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

#[tokio::test]
#[ignore = "the other process of the tests beside it"]
async fn child() {
    let (Ok(role), Ok(folder)) = (std::env::var("ROLE"), std::env::var("FOLDER")) else { return };
    let journal = open(folder.as_ref());
    match role.as_str() {
        "holds" => {
            let mut scribe = Scribe::create(&*journal, "r").await;
            scribe.claim(capped(0, 70)).await;
            // Neither closing another journal nor ending another lease may drop this one.
            Scribe::create(&*open(folder.as_ref()), "passing").await;
            let mut unexecuted = Command::new("true");
            // SAFETY: the child only writes and reads, which is safe between fork and exec.
            unsafe {
                unexecuted.pre_exec(|| {
                    libc::write(2, c"ready\n".as_ptr().cast(), 6);
                    libc::read(0, [0u8].as_mut_ptr().cast(), 1);
                    Ok(())
                });
            }
            unexecuted.status().unwrap();
        }
        "spends" => {
            pause();
            let mut scribe = Scribe::create(&*journal, &format!("p{}", std::process::id())).await;
            for id in 0..30 {
                if scribe.claim(capped(id, 1)).await.is_none() {
                    scribe.pay(id, 1).await;
                }
            }
        }
        _ => {
            pause();
            for _ in 0..300 {
                let mut scribe = Scribe::acquire(&*journal, "r").await;
                scribe.append(scribe.batch(&[])).await.unwrap();
                scribe.summary.status = Status::Answered;
                scribe.append(scribe.batch(&[])).await.unwrap();
            }
        }
    }
}

/// Starts a child and waits until it is ready.
fn start(role: &str, folder: &Path) -> Child {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["tests::processes::child", "--exact", "--ignored", "--nocapture"])
        .env("ROLE", role)
        .env("FOLDER", folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(BufReader::new(child.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap(), "ready");
    child
}

fn finish(child: Child) {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn status(journal: &dyn Journal) -> Status {
    journal.runs(&RunFilter { run: Some(name("r")), ..RunFilter::default() }).await.unwrap()[0].status
}

#[tokio::test]
async fn a_lease_dies_with_its_process_though_a_forked_child_lives() {
    let folder = TempDir::new().unwrap();
    let mut holder = start("holds", folder.path());
    let journal = open(folder.path());
    assert_eq!(journal.acquire(&name("r")).await.err(), Some(JournalError::Held(name("r"))));
    assert_eq!(journal.remove(&[name("r")]).await, Err(JournalError::Held(name("r"))));
    assert_eq!(status(&*journal).await, Status::Running);
    let mut other = Scribe::create(&*journal, "other").await;
    assert_eq!(other.claim(capped(0, 31)).await, Some(Shortfall { cap: Cap::Daily, room: Micros(100) }));

    let _keeps_the_fork_alive = holder.stdin.take();
    holder.kill().unwrap();
    holder.wait().unwrap();
    assert_eq!(status(&*journal).await, Status::Crashed);
    assert_eq!(other.claim(capped(0, 31)).await, Some(Shortfall { cap: Cap::Daily, room: Micros(30) }));
    Scribe::acquire(&*journal, "r").await.say("resumed").await;
    assert_eq!(texts(&*journal, "r").await, ["claimed", "resumed"]);
}

#[tokio::test]
async fn processes_create_one_journal_at_once_and_share_its_cap() {
    let root = TempDir::new().unwrap();
    let folder = root.path().join("data");
    let mut children: Vec<_> = (0..12).map(|_| start("spends", &folder)).collect();
    children.iter_mut().for_each(|child| child.stdin = None);
    children.into_iter().for_each(finish);

    let journal = open(&folder);
    assert_eq!(journal.runs(&RunFilter::default()).await.unwrap().len(), 12);
    let account = &journal.accounts(Day(0)).await.unwrap()[0];
    assert_eq!((account.requests, account.cost, account.held), (100, Micros(100), Micros(0)));
}

#[tokio::test]
async fn a_listing_neither_blocks_a_writer_nor_takes_its_end_for_a_crash() {
    let folder = TempDir::new().unwrap();
    let journal = open(folder.path());
    let mut scribe = Scribe::create(&*journal, "r").await;
    scribe.summary.status = Status::Answered;
    scribe.say("done").await;
    drop(scribe);

    let mut resumer = start("resumes", folder.path());
    resumer.stdin = None;
    while resumer.try_wait().unwrap().is_none() {
        assert_ne!(status(&*journal).await, Status::Crashed);
    }
    finish(resumer);
}

#[tokio::test]
async fn two_journals_in_one_process_conflict_by_whatever_path() {
    let root = TempDir::new().unwrap();
    let (folder, link) = (root.path().join("data"), root.path().join("link"));
    let mut scribe = Scribe::create(&*open(&folder), "r").await;
    scribe.say("mine").await;
    std::os::unix::fs::symlink(&folder, &link).unwrap();
    assert_eq!(open(&link).acquire(&name("r")).await.err(), Some(JournalError::Held(name("r"))));
    assert_eq!(status(&*open(&link)).await, Status::Running);
}
