//! Reads a run from its journal a page at a time, folding it on the way.

use detent_core::{Event, RunId, State};
use detent_ports::{Error, Journal, JournalError};

const PAGE: usize = 256;

/// A run's events, in order.
pub struct Reader<'a> {
    journal: &'a dyn Journal,
    run: RunId,
    page: std::vec::IntoIter<Event>,
    next: u64,
}

impl<'a> Reader<'a> {
    /// Reads from the first event on.
    pub fn new(journal: &'a dyn Journal, run: &RunId) -> Self {
        Self { journal, run: run.clone(), page: Vec::new().into_iter(), next: 0 }
    }

    /// The next event, or `None` at the end of what has been written.
    pub async fn next(&mut self) -> Result<Option<Event>, JournalError> {
        if self.page.as_slice().is_empty() {
            self.page = self.journal.events(&self.run, self.next, PAGE).await?.into_iter();
        }
        match self.page.next() {
            None if self.next == 0 => Err(JournalError::NotFound(self.run.clone())),
            event => Ok(event.inspect(|_| self.next += 1)),
        }
    }

    /// Like [`next`](Self::next), and applies the event to `state`.
    pub async fn fold_next(&mut self, state: &mut State) -> Result<Option<Event>, JournalError> {
        let Some(event) = self.next().await? else { return Ok(None) };
        state.apply(&event).map_err(|fault| {
            let error = Error::new(fault).within(format_args!("the journal of `{}` is damaged", self.run));
            error.hint("`detent show` still prints its events, and `detent fork` can go on from an earlier step")
        })?;
        Ok(Some(event))
    }
}

/// A run's state as its journal has it. This takes no lease, so the run may be moving on meanwhile.
pub async fn load(journal: &dyn Journal, run: &RunId) -> Result<State, JournalError> {
    let (mut reader, mut state) = (Reader::new(journal, run), State::new(run.clone()));
    while reader.fold_next(&mut state).await?.is_some() {}
    Ok(state)
}
