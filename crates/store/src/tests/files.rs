//! The file itself: its modes, its size, its format, and what happens when it is not as it should be.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use detent_core::Day;
use detent_ports::{Batch, Blob, JournalError, RunFilter};
use detent_testkit::suites::journal::{Scribe, name, texts};
use rusqlite::Connection;
use rusqlite::config::DbConfig;
use tempfile::TempDir;

use super::open;
use crate::database::Database;
use crate::failure::Failure;

/// A closed journal with one run, `r`.
async fn stored() -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    Scribe::create(&*open(folder.path()), "r").await.say("kept").await;
    let file = folder.path().join("journal.db");
    (folder, file)
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// Reading and writing both fail with an error that has these words, and change no byte.
async fn assert_refused(file: &Path, words: &str) {
    let contents = || [file.into(), file.with_extension("db-wal")].map(|file| fs::read(file).ok());
    let before = contents();
    let journal = open(file.parent().unwrap());
    for refusal in [journal.runs(&RunFilter::default()).await.err(), journal.create(&name("new")).await.err()] {
        let Some(JournalError::Store(error)) = refusal else { panic!("{refusal:?} where {words:?} was expected") };
        assert!(error.message.contains(words) && error.message.contains(file.to_str().unwrap()), "{error}");
        assert!(error.hint.is_some());
    }
    drop(journal);
    assert!(contents() == before, "the file or its log changed");
}

#[tokio::test]
async fn only_a_new_run_creates_files_and_they_are_private() {
    let root = TempDir::new().unwrap();
    let folder = root.path().join("new/data");
    let journal = open(&folder);
    assert_eq!(journal.runs(&RunFilter::default()).await, Ok(vec![]));
    assert_eq!(journal.accounts(Day(0)).await, Ok(vec![]));
    assert!(journal.acquire(&name("r")).await.is_err() && journal.remove(&[name("r")]).await.is_err());
    assert_eq!(files(root.path()).count(), 0);

    Scribe::create(&*journal, "r").await.say("private").await;
    let mode = |path: PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(files(&folder).map(mode).collect::<Vec<_>>(), [0o600; 4], "the file, its log, its index and the locks");
    assert_eq!([folder.clone(), root.path().join("new")].map(mode), [0o700; 2]);
    drop(journal);
    assert_eq!(files(&folder).count(), 2, "closing leaves no log");
}

/// Copying the file and its log without their index is what a crash leaves, so SQLite checks every logged page.
#[tokio::test]
async fn every_commit_is_whole_in_the_log_once_it_returns() {
    let folder = TempDir::new().unwrap();
    let journal = open(folder.path());
    let (mut scribe, mut said) = (Scribe::create(&*journal, "r").await, Vec::new());
    // The larger ones outgrow one write, and then the page cache, so that logged pages are read back and rewritten.
    for (bytes, count) in [(10, 1), (3000, 2), (150_000, 1), (10, 1), (40_000, 30), (10, 1)] {
        let batch = Vec::from_iter((0..count).map(|number| format!("{number} {}", "x".repeat(bytes))));
        scribe.append(scribe.batch(&Vec::from_iter(batch.iter().map(String::as_str)))).await.unwrap();
        said.extend(batch);

        let copy = TempDir::new().unwrap();
        for name in ["journal.db", "journal.db-wal"] {
            fs::copy(folder.path().join(name), copy.path().join(name)).unwrap();
        }
        assert!(texts(&*open(copy.path()), "r").await == said, "after {count} of {bytes} bytes");
    }
    let queried = Connection::open(folder.path().join("journal.db")).unwrap();
    let count = queried.query_row("SELECT count(*) FROM events WHERE json ->> 'run' = 'r'", [], |row| row.get(0));
    assert_eq!(count, Ok(said.len() as u32));
}

#[tokio::test]
async fn a_backup_without_a_log_is_written_again() {
    let ((_folder, file), restored) = (stored().await, TempDir::new().unwrap());
    let backup = restored.path().join("journal.db");
    Connection::open(file).unwrap().execute("VACUUM INTO ?", [backup.to_str()]).unwrap();
    let journal = open(restored.path());
    Scribe::acquire(&*journal, "r").await.say("again").await;
    assert_eq!(texts(&*journal, "r").await, ["kept", "again"]);
}

#[tokio::test]
async fn a_damaged_file_is_named_and_kept() {
    let (_folder, file) = stored().await;
    let whole = fs::read(&file).unwrap();
    let overwritten = [b"not a database!!", &whole[16..]].concat();
    let scrambled = [&whole[..4096], &vec![0xAB; whole.len() - 4096]].concat();
    for damaged in [&overwritten, &scrambled, &whole[..0], &whole[..600], &whole[..8192], &whole[..whole.len() - 1]] {
        fs::write(&file, damaged).unwrap();
        assert_refused(&file, "is damaged").await;
    }
}

#[tokio::test]
async fn a_lost_or_garbled_event_is_damage() {
    for harm in [
        "DELETE FROM batches",
        "UPDATE batches SET seq = 1",
        "UPDATE batches SET lines = ''",
        "UPDATE batches SET lines = '{'",
    ] {
        let (folder, file) = stored().await;
        Connection::open(file).unwrap().execute(harm, []).unwrap();
        let error = open(folder.path()).events(&name("r"), 0, 10).await.unwrap_err().to_string();
        assert!(error.contains("journal.db") && error.contains("is damaged"), "{error}");
    }
}

#[tokio::test]
async fn another_programs_database_is_left_alone() {
    for mode in ["DELETE", "WAL"] {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("journal.db");
        let script = format!("PRAGMA journal_mode = {mode}; CREATE TABLE recipes (name)");
        Connection::open(&file).unwrap().execute_batch(&script).unwrap();
        assert_refused(&file, "another program's").await;
    }
}

#[tokio::test]
async fn a_newer_format_is_left_alone_even_in_the_log() {
    for keep_log in [false, true] {
        let (_folder, file) = stored().await;
        let newer = Connection::open(&file).unwrap();
        newer.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep_log).unwrap();
        newer.pragma_update(None, "user_version", 99).unwrap();
        drop(newer);
        assert_refused(&file, "format 99, from a newer release").await;
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_is_named() {
    let (_folder, file) = stored().await;
    assert_refused(&file.join("data/journal.db"), "cannot be opened for writing").await;
}

#[tokio::test]
async fn a_read_only_file_works_again_once_it_is_writable() {
    let (folder, file) = stored().await;
    fs::set_permissions(&file, fs::Permissions::from_mode(0o400)).unwrap();
    // No mode keeps root from writing.
    if fs::File::options().write(true).open(&file).is_err() {
        assert_refused(&file, "read-only").await;
    }
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    Scribe::acquire(&*open(folder.path()), "r").await.say("again").await;
}

#[tokio::test]
async fn a_migration_is_all_or_nothing_and_stops_older_writers() {
    let (folder, file) = stored().await;
    let journal = open(folder.path());
    let mut older = Scribe::acquire(&*journal, "r").await;
    let (first, second) = (include_str!("../formats/1.sql"), "ALTER TABLE runs ADD COLUMN label");
    assert!(Database::open_with(&file, &[first, second, "NOT SQL"]).is_err());
    older.say("still format 1").await;

    for _ in 0..2 {
        let newer = Database::open_with(&file, &[first, second]).unwrap().unwrap();
        assert_eq!(newer.execute("UPDATE runs SET label = 'new' WHERE next_seq = 2", []).unwrap(), 1);
    }
    let error = older.append(older.batch(&["too late"])).await.unwrap_err().to_string();
    assert!(error.contains("format 2, from a newer release"), "{error}");
}

#[tokio::test]
async fn a_full_disk_fails_only_the_batch_that_does_not_fit() {
    use crate::append::{Append, commit};
    use crate::leases::Slot;

    let (folder, file) = stored().await;
    let database = Database::open(&file).unwrap().unwrap();
    database.script("PRAGMA max_page_count = 40").unwrap();
    let mut group = Vec::new();
    for (run, bytes) in [("before", 10), ("large", 1_000_000), ("after", 10)] {
        let batch = Scribe::create(&*open(folder.path()), run).await.batch(&[&"x".repeat(bytes)]);
        let lease = database.leases.take(Slot::of(&name(run))).unwrap().unwrap();
        group.push(Append::encode(name(run), lease, batch).unwrap());
    }
    let outcomes = commit(&database, &Vec::from_iter(&group));
    assert!(matches!(outcomes[..], [Ok(None), Err(Failure::Full), Ok(None)]), "{outcomes:?}");
    let listed = open(folder.path()).runs(&RunFilter::default()).await.unwrap();
    assert_eq!(listed.iter().map(|summary| summary.run.as_str()).collect::<Vec<_>>(), ["after", "before", "r"]);
}

#[tokio::test]
async fn removal_gives_the_space_back_while_others_use_the_journal() {
    let (folder, _) = stored().await;
    let size = || files(folder.path()).map(|file| fs::metadata(file).unwrap().len()).sum::<u64>();
    let journal = open(folder.path());
    let mut large = Scribe::create(&*journal, "large").await;
    let text = "x".repeat(3_000_000);
    let blobs = vec![Blob { name: "b".into(), text: text.as_str().into() }];
    large.append(Batch { blobs, ..large.batch(&[&text]) }).await.unwrap();
    drop(large);
    let mut later = Scribe::create(&*journal, "later").await;
    later.say("written after it").await;
    assert!(size() > 6_000_000);

    open(folder.path()).remove(&[name("large")]).await.unwrap();
    assert!(size() < 200_000, "{} bytes are left", size());
    later.say("and on").await;
    assert_eq!(texts(&*journal, "later").await, ["written after it", "and on"]);
}
