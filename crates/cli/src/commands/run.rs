//! `detent run`

use std::time::Duration;

use clap::Args;
use detent_core::RunId;
use detent_runtime::{Cue, Run};

use crate::app::App;
use crate::failure::Exit;
use crate::session::Flags;
use crate::terminal::input::Task;

#[derive(Debug, Args)]
pub(crate) struct RunTask {
    #[command(flatten)]
    task: Task,
    /// A name for the run; one that is in use is an error [default: a random one]
    #[arg(long, value_name = "NAME")]
    id: Option<RunId>,
    #[command(flatten)]
    flags: Flags,
}

impl RunTask {
    pub async fn execute(self, app: &App) -> Exit {
        let session = self.flags.session(app)?;
        let task = self.task.read(Duration::from_millis(session.limits().max_time_ms))?;
        let agent = session.agent(std::time::SystemTime::now()).await?;
        let run = Run::create(&session.setup.journal()?, self.id).await?;
        session.drive(run, agent, Cue::saying(Some(task))).await
    }
}
