//! Journals that the binary wrote in each released format. A sample never changes: later releases must read it.

use detent_core::{Day, Micros, State, Status};
use detent_ports::{Batch, RunFilter};
use rusqlite::Connection;
use tempfile::TempDir;

use super::open;

const SAMPLES: &[&str] = &[include_str!("../formats/1.sample.sql")];

#[tokio::test]
async fn every_format_is_still_read_and_written() {
    assert_eq!(SAMPLES.len(), crate::database::MIGRATIONS.len(), "a new format needs a sample");
    for sample in SAMPLES {
        let folder = TempDir::new().unwrap();
        Connection::open(folder.path().join("journal.db")).unwrap().execute_batch(sample).unwrap();
        let journal = open(folder.path());
        let runs = journal.runs(&RunFilter::default()).await.unwrap();
        assert!([Status::Answered, Status::Crashed].iter().all(|status| runs.iter().any(|run| run.status == *status)));

        let mut blobs = 0;
        for listed in &runs {
            let mut state = State::new(listed.run.clone());
            for event in journal.events(&listed.run, 0, usize::MAX).await.unwrap() {
                state.apply(&event).unwrap();
                if let Some(name) = event.fact.output().and_then(|(_, output)| output.blob.as_ref()) {
                    assert!(journal.blob(&listed.run, name).await.unwrap().is_some());
                    blobs += 1;
                }
            }
            let summary = state.summary();
            assert_eq!((summary.steps, summary.usage, summary.cost), (listed.steps, listed.usage, listed.cost));
            assert_eq!(summary.answer, listed.answer);
            let batch = Batch { events: vec![], blobs: vec![], settlements: vec![], claim: None, summary, sync: false };
            journal.acquire(&listed.run).await.unwrap().append(batch).await.unwrap();
        }
        assert!(blobs > 0);

        let accounts = journal.accounts(Day(0)).await.unwrap();
        let spent: Micros = runs.iter().filter_map(|run| run.cost_micros()).sum();
        assert_eq!(accounts.iter().map(|account| account.cost).sum::<Micros>(), spent);
        assert!(accounts.iter().any(|account| account.held > Micros(0)), "the crashed run's hold still stands");
    }
}
