//! `detent runs`, `runs rm` and `runs prune`

use clap::{Args, Subcommand};
use detent_core::text::excerpt;
use detent_core::{RunId, Status, Summary, Timestamp, millis};
use detent_ports::settings::Span;
use detent_ports::{Journal, JournalError, RunFilter};
use detent_runtime::now;
use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::app::App;
use crate::bulk::batch::standing;
use crate::failure::{Exit, Failure, SUCCESS};
use crate::session::Place;
use crate::setup::folder;
use crate::terminal::figures::{self, count};
use crate::terminal::{Form, note, say, say_json};

/// How many runs are listed unless more are asked for: a screenful, and for programs more than most stores hold.
const USUAL_LIMIT: (usize, usize) = (30, 250);
const REMOVED_AT_ONCE: usize = 500;

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Runs {
    #[command(subcommand)]
    action: Option<Action>,
    /// Only runs with one of these: running, crashed, answered, failed, stopped, parked, interrupted
    #[arg(long, value_parser = status, value_delimiter = ',')]
    status: Vec<Status>,
    /// Only runs that started within this time, such as 24h or 7d
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
    /// Only runs of this workspace
    #[arg(long)]
    here: bool,
    /// The most runs to list, the latest first [default: 30, or 250 as JSON]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// List every run that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// `json` is an array of result objects
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Form,
    #[command(flatten)]
    place: Place,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Delete runs and their undo data. What they cost stays in `usage`
    Rm {
        /// Their names
        #[arg(required = true)]
        runs: Vec<RunId>,
    },
    /// Delete the runs that nothing has touched for a while, unless they are running
    Prune {
        /// How long, such as 30d
        #[arg(long, value_name = "DURATION")]
        older_than: Span,
    },
}

fn status(text: &str) -> Result<Status, serde::de::value::Error> {
    Status::deserialize(text.trim().to_lowercase().into_deserializer())
}

fn ago(span: Span) -> Timestamp {
    Timestamp(now().0.saturating_sub(millis(span.0)))
}

/// How one run stands, `running` and `crashed` included.
pub(super) async fn summary_of(journal: &dyn Journal, run: &RunId) -> Result<Summary, JournalError> {
    standing(journal, run.clone()).await?.ok_or_else(|| JournalError::NotFound(run.clone()))
}

impl Runs {
    pub async fn execute(self, app: &App) -> Exit {
        let journal = self.place.journal(app)?;
        let doomed = match self.action {
            None => return self.list(&*journal).await,
            Some(Action::Rm { mut runs }) => {
                runs.sort();
                runs.dedup();
                runs
            }
            Some(Action::Prune { older_than }) => {
                let old =
                    journal.runs(&RunFilter { updated_before: Some(ago(older_than)), ..RunFilter::default() }).await?;
                old.into_iter().filter(|run| run.status != Status::Running).map(|summary| summary.run).collect()
            }
        };
        for runs in doomed.chunks(REMOVED_AT_ONCE) {
            remove(app, &*journal, runs).await?;
        }
        note(&format!("removed {}", count(doomed.len(), "run")));
        Ok(SUCCESS)
    }

    async fn list(&self, journal: &dyn Journal) -> Exit {
        let usual = if self.output == Form::Text { USUAL_LIMIT.0 } else { USUAL_LIMIT.1 };
        let limit = (!self.all).then(|| self.limit.unwrap_or(usual));
        let is_local = self.here || self.place.workspace.is_some();
        let filter = RunFilter {
            statuses: self.status.clone(),
            started_since: self.since.map(ago),
            workspace: is_local
                .then(|| folder(self.place.folder()))
                .transpose()?
                .map(|path| path.display().to_string()),
            limit: limit.map(|limit| limit.saturating_add(1)),
            ..RunFilter::default()
        };
        let mut runs = journal.runs(&filter).await?;
        let more = limit.filter(|&limit| runs.len() > limit).inspect(|&limit| runs.truncate(limit));
        match self.output {
            Form::Json => say_json(&runs),
            Form::Text if runs.is_empty() => note("no runs"),
            Form::Text => {
                say(&figures::table(["RUN", "STATUS", "STARTED", "STEPS", "COST", "TASK"], runs.iter().map(row)))
            }
        }
        if let Some(limit) = more.filter(|_| self.limit.is_none()) {
            note(&format!("note: these are the latest {limit}; `--all` lists the rest too"));
        }
        Ok(SUCCESS)
    }
}

fn row(run: &Summary) -> [String; 6] {
    let status = run.reason.map_or_else(|| run.status.to_string(), |reason| format!("{} ({reason})", run.status));
    let (started, cost) = (figures::moment(run.started_at), figures::cost(run.cost));
    [run.run.to_string(), status, started, run.steps.to_string(), cost, excerpt(&run.task, 50)]
}

async fn remove(app: &App, journal: &dyn Journal, runs: &[RunId]) -> Result<(), Failure> {
    let mut nonces = Vec::new();
    for run in runs {
        // A damaged run can be removed too, though its undo data cannot be found.
        nonces.extend(detent_runtime::load(journal, run).await.ok().map(|state| state.nonce().to_owned()));
    }
    journal.remove(runs).await?;
    for nonce in &nonces {
        detent_sandbox::history::forget(&app.data, nonce)?;
    }
    Ok(())
}
