//! `detent show`

use std::io::{BufWriter, Write};

use clap::Args;
use detent_core::{RunId, Status};
use detent_runtime::Reader;

use super::runs::summary_of;
use crate::app::App;
use crate::failure::{Exit, SUCCESS};
use crate::session::Place;
use crate::terminal::narrate::{self, Detail};
use crate::terminal::{self, Form, clean};

#[derive(Debug, Args)]
pub(crate) struct Show {
    /// The run's name
    run: RunId,
    /// `json` is the array of events
    #[arg(long, alias = "output", value_enum, default_value_t, ignore_case = true)]
    format: Form,
    #[command(flatten)]
    place: Place,
}

impl Show {
    pub async fn execute(self, app: &App) -> Exit {
        let journal = self.place.journal(app)?;
        let (mut reader, mut out) = (Reader::new(&*journal, &self.run), BufWriter::new(std::io::stdout().lock()));
        while let Some(event) = reader.next().await? {
            let text = match self.format {
                Form::Text => narrate::event(&event, Detail::Whole).map(|lines| clean::text(&lines) + "\n"),
                Form::Json => Some(format!("{}\n{}", if event.seq == 0 { "[" } else { "," }, terminal::json(&event))),
            };
            if out.write_all(text.unwrap_or_default().as_bytes()).is_err() {
                return Ok(SUCCESS);
            }
        }
        drop(out);
        match self.format {
            Form::Json => terminal::say("\n]"),
            Form::Text => {
                let summary = summary_of(&*journal, &self.run).await?;
                let unended = matches!(summary.status, Status::Running | Status::Crashed);
                let ending = narrate::ending(&summary);
                // Where the run has ended, its last event has said how.
                terminal::say(if unended { &ending } else { ending.lines().last().unwrap_or_default() });
            }
        }
        Ok(SUCCESS)
    }
}
