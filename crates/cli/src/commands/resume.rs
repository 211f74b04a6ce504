//! `detent resume`

use clap::Args;
use detent_core::{Ending, RunId};
use detent_runtime::Cue;

use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::{self, Flags, words};
use crate::terminal::progress::Progress;

#[derive(Debug, Args)]
pub(crate) struct Resume {
    /// The run's name
    run: RunId,
    /// A follow-up. Without one, an answered run prints its answer again
    #[arg(value_parser = words)]
    message: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

impl Resume {
    pub async fn execute(self, app: &App) -> Exit {
        let run = session::acquire(app, &self.flags.place, &self.run).await?;
        let asks_more =
            self.message.is_some() || self.flags.run.verify.is_some() || self.flags.run.output_schema.is_some();
        if !asks_more && run.state().ending() == Some(&Ending::ANSWERED) {
            Progress::new(self.flags.output, None).finish(&run.state().summary());
            return Ok(SUCCESS);
        }
        let session = self.flags.session_after(app, run.state())?;
        let agent = session.agent(run.started()).await?;
        session.drive(run, agent, Cue::saying(self.message)).await
    }
}
