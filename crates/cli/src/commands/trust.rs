//! `detent trust`

use clap::Args;
use detent_ports::Error;

use crate::app::App;
use crate::config::layers::{self, WorkspaceFile};
use crate::config::trust::{self, WORKSPACE_FILE};
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::setup::{Setup, folder};
use crate::terminal::note;

#[derive(Debug, Args)]
pub(crate) struct Trust {
    #[command(flatten)]
    place: Place,
}

impl Trust {
    pub fn execute(self, app: &App) -> Exit {
        let workspace = folder(self.place.folder())?;
        let file = workspace.join(WORKSPACE_FILE);
        let nothing = || Error::new(format!("{} has no {WORKSPACE_FILE} to trust", workspace.display()));
        let content = layers::read_if_present(&file)?.ok_or_else(nothing)?;
        // A file with a fault would have to change, and so be trusted again.
        Setup::load(app, &workspace, WorkspaceFile::Ignored, Some(&file))?;
        trust::grant(&app.data, &file, &content)?;
        note(&format!("trusted {} as it is now", file.display()));
        Ok(SUCCESS)
    }
}
