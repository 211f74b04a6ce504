//! `detent flow`

use std::path::PathBuf;

use clap::Args;
use detent_core::Demands;
use detent_teams::{Graph, Source};

use crate::app::App;
use crate::config::layers;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::say;

#[derive(Debug, Args)]
pub(crate) struct DrawFlow {
    /// The flow's TOML file
    file: PathBuf,
    #[command(flatten)]
    place: Place,
}

impl DrawFlow {
    pub fn execute(self, app: &App) -> Exit {
        let (setup, source) = (self.place.look(app)?, Source::read(&self.file, layers::read)?);
        let graph = Graph::new(&source, &setup.config.agents, &Demands::default());
        say(&graph.map_err(|error| error.within(self.file.display()))?.mermaid());
        Ok(SUCCESS)
    }
}
