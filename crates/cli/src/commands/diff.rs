//! `detent diff`

use clap::Args;
use detent_core::RunId;
use detent_sandbox::history;

use super::undo::folded;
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
        let patches = files.iter().filter_map(|file| file.patch.as_ref().ok());
        patches.for_each(|patch| say(patch.strip_suffix('\n').unwrap_or(patch)));
        let missing =
            files.iter().filter_map(|file| Some((file.path.as_path(), file.patch.as_ref().err()?.to_string())));
        folded(missing).iter().for_each(|line| note(&format!("no diff for {line}")));
        Ok(SUCCESS)
    }
}
