//! `detent balance`

use clap::Args;
use detent_ports::Report;

use crate::app::App;
use crate::failure::{Exit, Failure, SUCCESS};
use crate::session::Place;
use crate::terminal::{Form, say, say_json};

#[derive(Debug, Args)]
pub(crate) struct Balance {
    /// The provider to ask [default: that of the configured model]
    #[arg(short, long, visible_alias = "provider", value_name = "PROVIDER[/MODEL]")]
    model: Option<String>,
    /// `json` is one line
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub output: Form,
    #[command(flatten)]
    pub place: Place,
}

impl Balance {
    pub async fn execute(self, app: &App) -> Exit {
        self.report(app, Report::Balance).await
    }

    pub async fn report(self, app: &App, report: Report) -> Exit {
        let setup = self.place.setup(app)?;
        let entry = setup.named_provider(self.model.as_deref())?;
        let figures = setup.provider(&entry)?.report(report).await.map_err(|fault| {
            let mut failure = Failure::from(fault);
            failure.error =
                failure.error.within(&entry.name).hint("not every provider has this; `detent usage` reads the journal");
            failure
        })?;
        match self.output {
            Form::Text => say(&format!("{figures:#}")),
            Form::Json => say_json(&figures),
        }
        Ok(SUCCESS)
    }
}
