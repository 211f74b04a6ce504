mod files;
mod processes;
mod samples;

use std::path::Path;
use std::sync::Arc;

use detent_core::{Status, Timestamp};
use detent_ports::{Journal, RunFilter};
use detent_testkit::suites::journal::Scribe;
use tempfile::TempDir;

use crate::journal::Sqlite;

fn open(folder: &Path) -> Arc<dyn Journal> {
    Arc::new(Sqlite::new(folder))
}

thread_local! {
    /// It lasts as long as the test's thread.
    static FOLDER: TempDir = TempDir::new().unwrap();
}

detent_testkit::journal_suite!(suite, FOLDER.with(|folder| open(folder.path())));

#[tokio::test]
async fn a_long_listing_skips_and_repeats_no_run() {
    let folder = TempDir::new().unwrap();
    let journal = open(folder.path());
    for number in 0..1200 {
        let mut scribe = Scribe::create(&*journal, &format!("{number}")).await;
        (scribe.summary.status, scribe.summary.started_at) = (Status::Answered, Timestamp(number / 7));
        scribe.say("done").await;
    }
    let listed = journal.runs(&RunFilter::default()).await.unwrap();
    assert!(listed.iter().map(|summary| summary.run.as_str().parse::<u32>().unwrap()).eq((0..1200).rev()));
}
