//! A batch in the journal: which run is a task's, and what is left to do about it.

use std::collections::HashSet;
use std::sync::Arc;

use detent_core::{Fact, Micros, Reason, RunId, Status, Summary};
use detent_ports::{Error, Journal, JournalError, RunFilter};
use detent_runtime::{Cue, Run};
use serde_json::json;

use super::crew::{Crews, Go};
use super::names::Name;
use super::tasks::{Task, TaskFile};
use super::total::{self, LastTotal};
use crate::failure::Failure;

/// Where a run's first event keeps a hash of its task. The journal has the text only as guardrails left it.
const TASK_HASH: &str = "task_hash";
/// How many checked workspaces are remembered, so as not to check them again.
const MOST_REMEMBERED: usize = 1024;

pub(crate) struct Batch<'a> {
    pub name: Name,
    pub journal: Arc<dyn Journal>,
    pub crews: Crews<'a>,
    pub retry_failed: bool,
}

/// What is left to do about a task.
#[allow(clippy::large_enum_variant, reason = "it is taken apart at once, and never stored")]
pub(crate) enum Next<'a> {
    /// Nothing: it has this result, or another process is running it.
    Report(Summary),
    Drive(Go<'a>),
}

/// What the journal already holds of a file's tasks.
#[derive(Default)]
pub(crate) struct Past {
    pub known: u64,
    pub spent: Micros,
}

/// How a run stands, if there is one of that name.
pub(crate) async fn standing(journal: &dyn Journal, run: RunId) -> Result<Option<Summary>, JournalError> {
    Ok(journal.runs(&RunFilter { run: Some(run), ..RunFilter::default() }).await?.pop())
}

fn hash(task: &Task) -> String {
    blake3::hash(task.text.as_bytes()).to_hex()[..32].into()
}

impl<'a> Batch<'a> {
    pub fn run_of(&self, task: &Task) -> RunId {
        self.name.part(&task.key).run()
    }

    /// Refuses, before anything is spent, a known id with other text and a workspace that cannot be used.
    /// Without a total of the user's, the batch takes the one that it last had.
    pub async fn check(&mut self, file: &TaskFile) -> Result<Past, Failure> {
        let (mut past, mut checked, mut first_new) = (Past::default(), HashSet::new(), None);
        let mut last_total = LastTotal::default();
        let blame = |task: &Task, error| if task.workspace.is_some() { file.blame(task, error) } else { error };
        for task in file.tasks()? {
            let task = task?;
            if let Some(summary) = standing(&*self.journal, self.run_of(&task)).await? {
                self.check_text(&task).await.map_err(|failure| file.blame(&task, failure.error))?;
                past.known += 1;
                past.spent += summary.cost_micros().unwrap_or_default();
                last_total.consider(&summary);
            } else if !checked.contains(&task.workspace) {
                self.crews.check(task.workspace.as_ref()).await.map_err(|error| blame(&task, error))?;
                if checked.len() == MOST_REMEMBERED {
                    checked.clear();
                }
                checked.insert(task.workspace.clone());
                first_new.get_or_insert(task);
            }
        }
        if self.crews.total().is_none()
            && let Some(total) = last_total.find(&*self.journal).await?
        {
            self.crews.keep_to(total);
        }
        // Tools are set up for the first workspace alone, since that may start programs.
        if let Some(task) = first_new {
            self.crews.for_new(task.workspace.as_ref()).await.map_err(|error| blame(&task, error))?;
        }
        Ok(past)
    }

    async fn check_text(&self, task: &Task) -> Result<(), Failure> {
        let run = self.run_of(task);
        match self.journal.events(&run, 0, 1).await?.pop().map(|event| event.fact) {
            Some(Fact::RunStarted { launch, .. }) if launch[TASK_HASH] == hash(task) => Ok(()),
            _ => {
                let hint =
                    format!("give it a new `id`, remove the old with `detent runs rm {run}`, or pass a new `--id`");
                Err(Error::new("the batch knows this `id` with other text").hint(hint).into())
            }
        }
    }

    /// Takes the task's run, new or not, unless there is nothing to do for it.
    pub async fn take_up(&self, task: &Task) -> Result<Next<'a>, Failure> {
        let (name, workspace) = (self.run_of(task), task.workspace.as_ref());
        match standing(&*self.journal, name.clone()).await? {
            Some(summary) if !self.goes_on(&summary) => Ok(Next::Report(summary)),
            Some(summary) => match Run::acquire(&self.journal, &name).await {
                Err(JournalError::Held(_)) => Ok(Next::Report(summary)),
                Err(fault) => Err(fault.into()),
                // Another process may have ended it since the look.
                Ok(run) if run.state().ending().is_some() && !self.goes_on(&run.state().summary()) => {
                    Ok(Next::Report(run.state().summary()))
                }
                Ok(run) => {
                    let crew = self.crews.for_resumed(workspace, &run).await?;
                    let cue = Cue { launch: json!({total::KEY: self.crews.total()}), ..Cue::default() };
                    Ok(Next::Drive(Go { crew, run, cue }))
                }
            },
            None => {
                let crew = self.crews.for_new(workspace).await?;
                let launch = json!({TASK_HASH: hash(task), total::KEY: self.crews.total()});
                let cue = Cue { launch, ..Cue::saying(Some(task.text.clone())) };
                Ok(Next::Drive(Go { crew, run: Run::create(&self.journal, Some(name)).await?, cue }))
            }
        }
    }

    pub fn goes_on(&self, summary: &Summary) -> bool {
        let flags = self.crews.flags();
        match (summary.status, summary.reason) {
            (Status::Crashed | Status::Parked | Status::Interrupted, _) => true,
            (Status::Failed, _) => self.retry_failed,
            // The total cap may have room again. If no cap has, the run stops before it sends anything.
            (Status::Stopped, Some(Reason::MaxCost)) => true,
            (Status::Stopped, Some(Reason::MaxSteps)) => {
                flags.run.max_steps.is_some_and(|most| most.get() > summary.steps)
            }
            (Status::Stopped, Some(Reason::MaxTime)) => flags.run.max_time.is_some(),
            (Status::Stopped | Status::Answered | Status::Running, _) => false,
        }
    }
}
