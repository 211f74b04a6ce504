//! `detent batch`

use std::path::PathBuf;

use clap::Args;
use detent_core::{Event, Status, Summary};

use crate::app::App;
use crate::bulk::Bulk;
use crate::bulk::batch::{Batch, Next, standing};
use crate::bulk::crew::Crews;
use crate::bulk::fleet::{self, dispatch::Dispatch};
use crate::bulk::meter::Meter;
use crate::bulk::results::Results;
use crate::bulk::shift::{Lane, Shift};
use crate::bulk::tasks::{Task, TaskFile};
use crate::failure::{Exit, Failure};
use crate::session::Flags;
use crate::terminal::figures::count;
use crate::terminal::progress::Output;
use crate::terminal::{note, say_json};

#[derive(Debug, Args)]
pub(crate) struct RunBatch {
    /// JSON Lines of {"id", "task"}, each with an optional "workspace"; - is stdin
    file: PathBuf,
    /// Take up the tasks that failed, too
    #[arg(long)]
    retry_failed: bool,
    /// Have `detent worker` processes run the tasks; their own -j counts, and only results are printed
    #[arg(long, conflicts_with = "jobs")]
    fleet: bool,
    #[command(flatten)]
    bulk: Bulk,
    #[command(flatten)]
    flags: Flags,
}

impl RunBatch {
    pub async fn execute(self, app: &App) -> Exit {
        let file = TaskFile::read(&self.file)?;
        let name = self.bulk.id.clone().unwrap_or_else(|| file.name.clone());
        let onlooker = (self.flags.output == Output::Jsonl).then_some((|event| say_json(event)) as fn(&Event));
        let setup = self.flags.place.setup(app)?;
        let journal = setup.journal()?;
        let fleet = if self.fleet { Some(fleet::connect(&setup).await?) } else { None };
        let _occupied = name.occupy(&*journal).await?;
        let crews = Crews::new(app, self.flags, &name, self.bulk.max_total_cost);
        let mut batch = Batch { name, journal, crews, retry_failed: self.retry_failed };
        let past = batch.check(&file).await?;
        let known = if past.known > 0 { format!(", {} begun before", past.known) } else { String::new() };
        if !crate::terminal::log::is_quiet() {
            let total = batch.crews.total().map(|total| format!(", under a total of {total}")).unwrap_or_default();
            note(&format!("note: batch {} has {}{known}{total}", batch.name, count(file.count, "task")));
        }
        if let Some(fleet) = fleet {
            return Dispatch::new(&*fleet, &batch, &file).execute().await;
        }

        let (mut shift, mut results) = (Shift::new(&self.bulk, file.count, past.spent)?, Results::default());
        let mut unreadable = None;
        let tasks = file.tasks()?.map_while(|task| task.map_err(|error| unreadable = Some(error)).ok());
        let work = async |task: &Task, lane: &Lane| advance(&batch, task, lane, onlooker).await;
        let finish = |meter: &Meter, task: Task, outcome: Result<Option<Summary>, Failure>| match outcome {
            Ok(None) => false,
            Ok(Some(summary)) => {
                results.print(meter, &task, &summary);
                summary.status != Status::Answered
            }
            Err(failure) => {
                meter.above(|| note(&format!("error: {}", file.blame(&task, failure.error))));
                results.count_broken();
                true
            }
        };
        let halt = shift.work(tasks, work, finish).await;

        let (spent, signal) = (shift.spent(), shift.signal());
        drop(shift);
        if let Some(error) = unreadable {
            note(&format!("error: {error}"));
            results.count_broken();
        }
        note(&results.totals(file.count, spent));
        halt.inspect(|halt| note(halt.advice()));
        Ok(results.exit_code(halt, signal))
    }
}

/// The task's result once it has gone as far as it can; `None` if it never began and may not now.
async fn advance(
    batch: &Batch<'_>,
    task: &Task,
    lane: &Lane,
    onlooker: Option<fn(&Event)>,
) -> Result<Option<Summary>, Failure> {
    if !lane.is_open() {
        return Ok(standing(&*batch.journal, batch.run_of(task)).await?);
    }
    // Boxed, so that the room that setting up takes is given back before the run begins.
    Ok(Some(match Box::pin(batch.take_up(task)).await? {
        Next::Report(summary) => summary,
        Next::Drive(go) => lane.drive(go, onlooker).await?,
    }))
}
