//! `detent replay`

use clap::Args;
use detent_core::RunId;
use detent_ports::Observer;
use detent_runtime::Reader;

use super::runs::summary_of;
use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::progress::{Output, Progress};

#[derive(Debug, Args)]
pub(crate) struct Replay {
    /// The run's name
    run: RunId,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Output,
    #[command(flatten)]
    place: Place,
}

impl Replay {
    pub async fn execute(self, app: &App) -> Exit {
        let (journal, progress) = (self.place.journal(app)?, Progress::new(self.output, None));
        let mut reader = Reader::new(&*journal, &self.run);
        while let Some(event) = reader.next().await? {
            progress.event(&event);
        }
        progress.finish(&summary_of(&*journal, &self.run).await?);
        Ok(SUCCESS)
    }
}
