//! `detent demo`

use clap::Args;
use detent_core::{ModelProfile, Origin, Price, RunId};
use detent_providers::{react, scripted};
use detent_runtime::{Binding, Cue, Run};
use serde_json::json;

use crate::app::App;
use crate::config::{Config, Tools};
use crate::failure::Exit;
use crate::session::{Flags, Place};
use crate::terminal::note;
use crate::terminal::progress::Output;

const TASK: &str = "How many hours are in a week?";

#[derive(Debug, Args)]
pub(crate) struct Demo {
    /// A name for the run
    #[arg(long, value_name = "NAME")]
    id: Option<RunId>,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    output: Output,
}

impl Demo {
    pub async fn execute(self, app: &App) -> Exit {
        let place = Place { no_workspace_config: true, ..Place::default() };
        let mut session = Flags { output: self.output, place, ..Flags::default() }.session(app)?;
        let run = Run::create(&session.setup.journal()?, self.id).await?;

        // The run goes into the user's own journal, and takes nothing else from their configuration.
        let tables = [("lookup".into(), json!({"entries": {"hours in a day": "24"}}))].into_iter().collect();
        let tools = Tools { enabled: Some(vec!["lookup".into(), "calc".into()]), tables };
        session.setup.config = Config { tools, ..Config::default() };
        let profile = ModelProfile {
            origin: Origin { provider: "demo".into(), api: "scripted".into(), model: "scripted".into() },
            context_window: None,
            max_output_tokens: 1024,
            price: Some(Price::default()),
            idempotent: false,
        };
        let (plain, request) = (scripted::demo(), Default::default());
        let provider = react::wrap(plain.clone(), &react::Settings::default());
        let agent = session.setup.agent(vec![Binding { profile, request, provider, plain }], run.started()).await?;
        note(&format!("Task: {TASK}"));
        session.drive(run, agent, Cue::saying(Some(TASK.into()))).await
    }
}
