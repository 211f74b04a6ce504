//! Writes made-up runs, for tests and benchmarks of journals.

use detent_core::{
    Charge, Cost, Day, Event, FORMAT, Fact, Hold, Micros, Origin, RunId, Settlement, Shortfall, Status, Summary,
    ThreadId, Timestamp, Usage,
};
use detent_ports::{Batch, Claim, Journal, JournalError, Writer};

/// A run's name.
pub fn name(run: &str) -> RunId {
    run.parse().expect("a valid name")
}

/// A hold for `gw/main` on day 10, with no caps.
pub fn hold(id: u64, amount: u64) -> Hold {
    let model = Origin { provider: "gw".into(), api: "anthropic".into(), model: "main".into() };
    Hold { id, day: Day(10), model, amount: Micros(amount), daily_cost: None, pool: None }
}

/// The words of all of a run's notices, which is what a [`Scribe`] writes.
pub async fn texts(journal: &dyn Journal, run: &str) -> Vec<String> {
    let mut events = Vec::new();
    loop {
        let page = journal.events(&name(run), events.len() as u64, usize::MAX).await.expect("the run's events");
        if page.is_empty() {
            break;
        }
        events.extend(page);
    }
    let text = |event: Event| if let Fact::Notice { text } = event.fact { Some(text.to_string()) } else { None };
    events.into_iter().filter_map(text).collect()
}

/// A writer that keeps count of its run's events.
pub struct Scribe {
    writer: Box<dyn Writer>,
    next_seq: u64,
    /// What the next batch says of the run.
    pub summary: Summary,
}

impl Scribe {
    /// Takes a new name.
    pub async fn create(journal: &dyn Journal, run: &str) -> Self {
        Self::new(journal.create(&name(run)).await.expect("a free name"), run, 0)
    }

    /// Takes up a run that a scribe wrote.
    pub async fn acquire(journal: &dyn Journal, run: &str) -> Self {
        let writer = journal.acquire(&name(run)).await.expect("a run with no writer");
        Self::new(writer, run, texts(journal, run).await.len() as u64)
    }

    fn new(writer: Box<dyn Writer>, run: &str, next_seq: u64) -> Self {
        let summary = Summary {
            v: FORMAT,
            run: name(run),
            status: Status::Running,
            reason: None,
            detail: None,
            cap: None,
            answer: None,
            output: None,
            steps: 0,
            usage: Usage::default(),
            cost: Cost::NOTHING,
            balance_micros: None,
            task: "Do the task.".into(),
            model: "gw/main".into(),
            workspace: "/work".into(),
            started_at: Timestamp(1),
            updated_at: Timestamp(1),
        };
        Self { writer, next_seq, summary }
    }

    fn event(&self, offset: usize, text: &str) -> Event {
        let (run, seq) = (self.summary.run.clone(), self.next_seq + offset as u64);
        let fact = Fact::Notice { text: text.into() };
        Event { v: FORMAT, run, seq, thread: ThreadId::ROOT, at: self.summary.updated_at, fact }
    }

    /// The next batch, with one notice per text.
    pub fn batch(&self, texts: &[&str]) -> Batch {
        let events = texts.iter().enumerate().map(|(offset, text)| self.event(offset, text)).collect();
        let summary = self.summary.clone();
        Batch { events, blobs: Vec::new(), settlements: Vec::new(), claim: None, summary, sync: false }
    }

    /// The next batch, with a claim after its notices whose own notice is `claimed`.
    pub fn claiming(&self, texts: &[&str], hold: Hold) -> Batch {
        Batch { claim: Some(Claim { event: self.event(texts.len(), "claimed"), hold }), ..self.batch(texts) }
    }

    /// The next batch, which ends a hold with this cost.
    pub fn paying(&self, texts: &[&str], hold: u64, cost: u64) -> Batch {
        let charge = Some(Charge { usage: Usage::default(), cost: Some(Micros(cost)) });
        Batch { settlements: vec![Settlement { hold, charge }], ..self.batch(texts) }
    }

    /// Appends a batch.
    pub async fn append(&mut self, batch: Batch) -> Result<Option<Shortfall>, JournalError> {
        let (events, claims) = (batch.events.len() as u64, batch.claim.is_some());
        let shortfall = self.writer.append(batch).await?;
        self.next_seq += events + u64::from(claims && shortfall.is_none());
        Ok(shortfall)
    }

    /// Appends one notice.
    pub async fn say(&mut self, text: &str) {
        self.append(self.batch(&[text])).await.expect("an append");
    }

    /// Asks for a hold.
    pub async fn claim(&mut self, hold: Hold) -> Option<Shortfall> {
        self.append(self.claiming(&[], hold)).await.expect("an append")
    }

    /// Ends a hold with this cost.
    pub async fn pay(&mut self, hold: u64, cost: u64) {
        self.append(self.paying(&[], hold, cost)).await.expect("an append");
    }
}
