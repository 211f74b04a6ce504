//! A worker's turn at a run: resume it, if the journal says that there is something to do.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use detent_core::{Pool, Reason, Status, Summary};
use detent_fleet::{Assignment, Order, Refusal, Turn};
use detent_ports::{Error, Journal, JournalError, Unattended};
use detent_runtime::{Cue, Run};

use super::{has_files, pool_of};
use crate::app::App;
use crate::bulk::batch::standing;
use crate::bulk::crew::{Crews, Go};
use crate::session::Flags;
use crate::terminal::log::is_quiet;
use crate::terminal::{narrate, note};

/// How many batches' crews are kept.
const MOST_BATCHES: usize = 8;

pub(crate) struct Hand<'a> {
    app: &'a App,
    flags: Flags,
    journal: Arc<dyn Journal>,
    batches: RefCell<VecDeque<(Pool, Rc<Crews<'a>>)>>,
}

/// A turn that came to nothing, and the particulars for this worker's log.
struct Setback(Turn, Error);

impl From<JournalError> for Setback {
    fn from(fault: JournalError) -> Self {
        let is_missing = matches!(fault, JournalError::NotFound(_));
        Self(if is_missing { Turn::Refused(Refusal::Journal) } else { Turn::Busy }, Error::new(fault))
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self(Turn::Refused(Refusal::Setup), error)
    }
}

impl<'a> Hand<'a> {
    pub fn new(app: &'a App, flags: Flags, journal: Arc<dyn Journal>) -> Self {
        Self { app, flags, journal, batches: RefCell::default() }
    }

    /// Takes the turn and reports it. `leave` interrupts the run, as a cancellation does.
    pub async fn take(&self, assignment: Assignment, leave: impl Future<Output = ()> + Send) {
        let withdrawn = assignment.withdrawn();
        let interrupt = async {
            tokio::select! {
                () = withdrawn => {}
                () = leave => {}
            }
        };
        let turn = self.resume(&assignment, interrupt).await.unwrap_or_else(|Setback(turn, error)| {
            let verb = if turn == Turn::Busy { "put off" } else { "refused" };
            note(&format!("{}: {verb}: {error}", assignment.order.run));
            turn
        });
        assignment.report(turn);
    }

    async fn resume(
        &self,
        assignment: &Assignment,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Result<Turn, Setback> {
        let name = &assignment.order.run;
        // Taking the run only to look would now and then keep `detent approve` out.
        if assignment.was_undecided
            && standing(&*self.journal, name.clone()).await?.is_some_and(|run| turn_of(&run) == Turn::Undecided)
        {
            return Ok(Turn::Undecided);
        }
        let run = match Run::acquire(&self.journal, name).await {
            Err(JournalError::Held(_)) => return Ok(Turn::Busy),
            taken => taken?,
        };
        // A turn can be assigned twice, so what is to be done is the journal's to say.
        if let turn @ (Turn::Ended | Turn::Undecided) = turn_of(&run.state().summary()) {
            return Ok(turn);
        }
        check_workspace(Path::new(run.state().workspace()), &assignment.order)?;
        let crew = self.crews(pool_of(&*self.journal, &run).await??).for_resumed(None, &run).await?;
        let summary = Go { crew, run, cue: Cue::default() }.perform(Arc::new(Unattended), interrupt).await?;
        if summary.reason == Some(Reason::Store) {
            return Err(Setback(Turn::Busy, Error::new(summary.detail.unwrap_or_default())));
        }
        if !is_quiet() {
            note(&format!("{name}: {}", narrate::verdict(summary.status, summary.reason, summary.detail.as_deref())));
        }
        Ok(turn_of(&summary))
    }

    fn crews(&self, pool: Pool) -> Rc<Crews<'a>> {
        let mut batches = self.batches.borrow_mut();
        if let Some((_, crews)) = batches.iter().find(|(kept, _)| *kept == pool) {
            return crews.clone();
        }
        let crews = Rc::new(Crews::under(self.app, self.flags.clone(), pool.clone()));
        batches.push_front((pool, crews.clone()));
        batches.truncate(MOST_BATCHES);
        crews
    }
}

fn turn_of(summary: &Summary) -> Turn {
    match summary.status {
        Status::Answered | Status::Failed | Status::Stopped => Turn::Ended,
        Status::Parked if summary.reason == Some(Reason::Approval) => Turn::Undecided,
        Status::Parked => Turn::Parked(summary.steps),
        Status::Running | Status::Crashed | Status::Interrupted => Turn::Interrupted,
    }
}

/// A share that is not mounted often leaves an empty folder in its place.
fn check_workspace(folder: &Path, order: &Order) -> Result<(), Setback> {
    let error = match has_files(folder) {
        Ok(false) if order.has_files => Error::new("it is empty here, and had files when the task was handed over"),
        Ok(_) => return Ok(()),
        Err(fault) => Error::new(fault),
    };
    let error = error.within(format_args!("the workspace {}", folder.display())).hint("mount it at that path");
    Err(Setback(Turn::Refused(Refusal::Workspace), error))
}
