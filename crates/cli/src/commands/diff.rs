//! `detent diff`

use clap::Args;
use detent_core::RunId;
use detent_sandbox::history::{self, FileDiff};

use super::undo::shown;
use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::{note, say};

#[derive(Debug, Args)]
pub(crate) struct Diff {
    /// The run's name
    run: RunId,
    #[command(flatten)]
    place: Place,
}

impl Diff {
    pub async fn execute(self, app: &App) -> Exit {
        let state = detent_runtime::load(&*self.place.journal(app)?, &self.run).await?;
        let files = history::diff(&app.data, state.nonce())?;
        if files.is_empty() {
            note(&format!("`{}` changed no file", self.run));
        }
        for FileDiff { path, patch } in files {
            match patch {
                Ok(patch) => say(patch.strip_suffix('\n').unwrap_or(&patch)),
                Err(why) => note(&format!("no diff for {}: {why}", shown(&path))),
            }
        }
        Ok(SUCCESS)
    }
}
