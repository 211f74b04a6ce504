//! Books the embeddings of a memory command, so that `usage` shows them and the daily cap bounds them.
//!
//! Only a run can hold money, so the command has one while it lasts. The accounts outlive it.

use std::sync::Arc;

use detent_core::{Charge, Event, FORMAT, Fact, Hold, Micros, Origin, Settlement, State, Summary, ThreadId};
use detent_memory::Accounts;
use detent_ports::{Batch, Claim, Error, Journal, JournalError, Writer, async_trait};
use tokio::sync::Mutex;

pub(super) struct Tab {
    journal: Arc<dyn Journal>,
    daily_cost: Option<Micros>,
    /// From the first request on.
    run: Mutex<Option<Run>>,
}

struct Run {
    writer: Box<dyn Writer>,
    summary: Summary,
    /// Each has one event, whose number is also that of its hold.
    requests: u64,
}

impl Tab {
    pub fn new(journal: Arc<dyn Journal>, daily_cost: Option<Micros>) -> Self {
        Self { journal, daily_cost, run: Mutex::default() }
    }

    /// Takes the first name that no other process is using.
    async fn open(&self) -> Result<Run, JournalError> {
        let mut number = 0;
        loop {
            number += 1;
            let name = format!("memory/+{number}").parse().expect("it is a plain name");
            // What a killed command left goes, and its last request is booked at its worst case.
            match self.journal.remove(std::slice::from_ref(&name)).await {
                Ok(()) | Err(JournalError::NotFound(_) | JournalError::Held(_)) => {}
                Err(fault) => return Err(fault),
            }
            match self.journal.create(&name).await {
                Err(JournalError::Exists(_)) => {}
                writer => {
                    let now = detent_runtime::now();
                    let summary = Summary { started_at: now, updated_at: now, ..State::new(name).summary() };
                    return Ok(Run { writer: writer?, summary, requests: 0 });
                }
            }
        }
    }

    /// Takes the run out of the journal again.
    pub async fn close(&self) -> Result<(), JournalError> {
        let Some(name) = self.run.lock().await.take().map(|run| run.summary.run) else { return Ok(()) };
        match self.journal.remove(&[name]).await {
            // Another command has cleared it away, and may have taken its name.
            Err(JournalError::NotFound(_) | JournalError::Held(_)) => Ok(()),
            outcome => outcome,
        }
    }
}

impl Run {
    fn batch(&self, settlements: Vec<Settlement>, claim: Option<Claim>) -> Batch {
        Batch { events: Vec::new(), blobs: Vec::new(), settlements, claim, summary: self.summary.clone(), sync: false }
    }
}

#[async_trait]
impl Accounts for Tab {
    async fn hold(&self, model: &Origin, amount: Micros) -> Result<(), Error> {
        let mut open = self.run.lock().await;
        let run = match &mut *open {
            Some(run) => run,
            None => open.insert(self.open().await.map_err(Error::new)?),
        };
        let (seq, at) = (run.requests, detent_runtime::now());
        let fact = Fact::Notice { text: format!("`detent memory` asks {model} for embeddings.").into() };
        let event = Event { v: FORMAT, run: run.summary.run.clone(), seq, thread: ThreadId::ROOT, at, fact };
        let hold =
            Hold { id: seq, day: at.day(), model: model.clone(), amount, daily_cost: self.daily_cost, pool: None };
        if run.writer.append(run.batch(Vec::new(), Some(Claim { event, hold }))).await.map_err(Error::new)?.is_some() {
            return Err(Error::new(format!(
                "embedding stopped at the daily cap of {}",
                self.daily_cost.unwrap_or_default()
            )));
        }
        run.requests += 1;
        Ok(())
    }

    async fn settle(&self, charge: Option<Charge>) -> Result<(), Error> {
        let mut open = self.run.lock().await;
        let run = open.as_mut().expect("a hold comes first");
        let batch = run.batch(vec![Settlement { hold: run.requests - 1, charge }], None);
        run.writer.append(batch).await.map(drop).map_err(Error::new)
    }
}
