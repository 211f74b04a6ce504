//! `detent trust`

use clap::Args;
use detent_ports::Error;

use crate::app::App;
use crate::config::layers::{self, WorkspaceFile};
use crate::config::trust::{self, MCP_FILE, WORKSPACE_FILE};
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
        let mut files = Vec::new();
        for file in [WORKSPACE_FILE, MCP_FILE].map(|name| workspace.join(name)) {
            let Some(content) = layers::read_if_present(&file)? else { continue };
            // A file with a fault would have to change, and so be trusted again.
            Setup::load(app, &workspace, WorkspaceFile::Ignored, Some(&file))?;
            files.push((file, content));
        }
        if files.is_empty() {
            let nothing = format!("{} has no {WORKSPACE_FILE} or {MCP_FILE} to trust", workspace.display());
            return Err(Error::new(nothing).into());
        }
        for (file, content) in files {
            trust::grant(&app.data, &file, &content)?;
            note(&format!("trusted {} as it is now", file.display()));
        }
        Ok(SUCCESS)
    }
}
