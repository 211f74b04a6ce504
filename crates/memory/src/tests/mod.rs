mod embeddings;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use detent_core::Micros;
use detent_ports::{Host, Memory, Screen};
use detent_testkit::suites::memory::{Desk, SECRET};
use detent_testkit::suites::tool::Sample;
use rusqlite::Connection;
use serde_json::json;
use tokio::task::JoinSet;

use crate::Settings;

fn keywords(host: &Host, screen: Arc<dyn Screen>) -> Arc<dyn Memory> {
    crate::open(&Settings::default(), host, None, screen).unwrap()
}

/// The one file in the memory's folder.
fn file(desk: &Desk) -> PathBuf {
    let mut files: Vec<_> = fs::read_dir(desk.host.data.join("memory")).unwrap().collect();
    assert_eq!(files.len(), 1);
    files.remove(0).unwrap().path()
}

thread_local! {
    /// It lasts as long as the test's thread.
    static DESK: Desk = Desk::new(keywords);
}

fn sample(tool: usize, arguments: serde_json::Value, expected: &str) -> Sample {
    Sample::new(crate::tools(DESK.with(|desk| desk.memory.clone())).remove(tool), arguments, expected)
}

detent_testkit::memory_suite!(suite, Desk::new(keywords));
detent_testkit::tool_suite!(memory_search, sample(0, json!({"query": "heron"}), "Nothing in memory"));
detent_testkit::tool_suite!(remember, sample(1, json!({"text": "heron"}), "Saved as note:"));

#[tokio::test]
async fn a_workspace_has_its_own_memory_unless_one_is_shared() {
    let desk = Desk::new(keywords);
    let open = |workspace: &str, shared: Option<&str>| {
        let host = Host { workspace: desk.host.workspace.join(workspace), ..desk.host.clone() };
        crate::open(&Settings { shared: shared.map(Into::into), embeddings: None }, &host, None, desk.screen.clone())
    };
    open("one", None).unwrap().remember("own", "key").await.unwrap();
    open("one", Some("team")).unwrap().remember("shared", "key").await.unwrap();
    for (workspace, shared, expected) in
        [("two/../one", None, Some("own")), ("two", None, None), ("two", Some("Team"), Some("shared"))]
    {
        let notes = open(workspace, shared).unwrap().sources().await.unwrap();
        assert_eq!(notes.iter().flat_map(|source| source.note.as_deref()).collect::<Vec<_>>(), expected.as_slice());
    }
    assert!(["", "../journal", "a b"].into_iter().all(|name| open("one", Some(name)).is_err()));
}

#[tokio::test]
async fn its_file_is_private_holds_no_secret_and_is_never_indexed() {
    let desk = Desk::new(keywords);
    desk.write("a", SECRET);
    desk.memory.remember(SECRET, "key").await.unwrap();
    let report = desk.add("..").await;
    assert_eq!((report.indexed, report.skipped), (1, vec![]));
    assert_eq!(desk.add("../data/memory").await.skipped[0].reason, "it is Detent's own data");

    let file = file(&desk);
    assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(SECRET));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(file.ancestors().take(3).map(mode).collect::<Vec<_>>(), [0o600, 0o700, 0o700]);
}

#[tokio::test]
async fn a_socket_is_skipped_unopened() {
    let desk = Desk::new(keywords);
    let _socket = std::os::unix::net::UnixListener::bind(desk.host.workspace.join("socket")).unwrap();
    assert_eq!(desk.add(".").await.skipped[0].reason, "it is not a regular file");
}

#[tokio::test]
async fn a_file_that_is_not_ours_or_not_whole_is_named_and_kept() {
    let cut = |file: &Path| fs::File::options().write(true).open(file).unwrap().set_len(8192).unwrap();
    let set = |file: &Path, pragma| Connection::open(file).unwrap().pragma_update(None, pragma, 99).unwrap();
    for words in ["is damaged", "newer release", "another program"] {
        let desk = Desk::new(keywords);
        desk.memory.remember("note", "key").await.unwrap();
        let file = file(&desk);
        match words {
            "is damaged" => cut(&file),
            "newer release" => set(&file, "user_version"),
            _ => set(&file, "application_id"),
        }
        let before = fs::read(&file).unwrap();
        let error = desk.memory.add(&[".".into()], Micros(0)).await.unwrap_err();
        assert!(error.message.contains(words) && error.message.contains(file.to_str().unwrap()), "{error}");
        assert!(fs::read(&file).unwrap() == before);
    }
}

#[tokio::test]
async fn many_runs_create_and_write_one_memory_at_once() {
    let desk = Desk::new(keywords);
    let mut runs = JoinSet::new();
    for number in 0..12 {
        let memory = desk.memory.clone();
        runs.spawn(async move {
            memory.remember(&format!("note{number}"), "key").await.unwrap();
            assert_eq!(memory.search(&format!("note{number}"), 5, "key").await.unwrap().value.len(), 1);
        });
    }
    runs.join_all().await;
    assert_eq!(desk.memory.sources().await.unwrap().len(), 12);
}
