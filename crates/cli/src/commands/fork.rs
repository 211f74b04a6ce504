//! `detent fork`

use clap::Args;
use detent_core::RunId;
use detent_ports::Error;
use detent_runtime::{Cue, Run};

use crate::app::App;
use crate::failure::Exit;
use crate::session::{Flags, words};
use crate::terminal::figures::count;

#[derive(Debug, Args)]
pub(crate) struct Fork {
    /// The run to branch from. It and the workspace's files stay as they are
    run: RunId,
    /// How many of its steps to keep
    #[arg(long, value_name = "STEP")]
    at: u32,
    /// What to tell the model there
    #[arg(value_parser = words)]
    message: Option<String>,
    /// A name for the new run [default: a random one]
    #[arg(long, value_name = "NAME")]
    id: Option<RunId>,
    #[command(flatten)]
    flags: Flags,
}

impl Fork {
    pub async fn execute(self, app: &App) -> Exit {
        let journal = self.flags.place.journal(app)?;
        // The fork starts from the limits and flags that the original had last, not those that it had at that step.
        let original = detent_runtime::load(&*journal, &self.run).await?;
        let run = Run::fork(&journal, &self.run, self.at, self.id).await?.map_err(|whole| {
            let error = match whole < self.at {
                true => format!("`{}` has only {}", self.run, count(whole, "whole step")),
                false => format!("at step {} a thread of `{}` was in the middle of a call", self.at, self.run),
            };
            Error::new(error).hint(format!("the nearest that can be had is `--at {whole}`"))
        })?;
        let session = self.flags.session_after(app, &original)?;
        let agent = session.agent(run.started()).await?;
        session.drive(run, agent, Cue::saying(self.message)).await
    }
}
