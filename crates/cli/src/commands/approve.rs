//! `detent approve` and `detent deny`

use clap::Args;
use detent_core::text::excerpt;
use detent_core::{RunId, State};
use detent_ports::{Decision, Error};
use detent_runtime::Cue;

use crate::app::App;
use crate::failure::Exit;
use crate::session::{self, Flags, words};

#[derive(Debug, Args)]
pub(crate) struct Approve {
    /// The run's name
    run: RunId,
    /// The call's id, if several wait
    #[arg(long, value_name = "ID")]
    call: Option<String>,
    /// Only record the decision, and have a worker go on
    #[arg(long)]
    fleet: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, Args)]
pub(crate) struct Deny {
    /// What the model is told
    #[arg(long, value_name = "TEXT", value_parser = words)]
    reason: Option<String>,
    #[command(flatten)]
    target: Approve,
}

impl Approve {
    pub async fn execute(self, app: &App) -> Exit {
        self.decide(app, Decision { approved: true, reason: None }).await
    }

    async fn decide(self, app: &App, decision: Decision) -> Exit {
        let run = session::acquire(app, &self.flags.place, &self.run).await?;
        let call = waiting_call(run.state(), self.call.as_deref())?;
        let session = self.flags.session_after(app, run.state())?;
        let agent = session.agent(run.started()).await?;
        let reason = decision.reason.map(|reason| agent.screen.mask(&reason).into_owned());
        let cue = Cue { decision: Some((call, Decision { reason, ..decision })), ..Cue::default() };
        if self.fleet {
            return crate::bulk::fleet::hand_back(session, run, agent, cue).await;
        }
        session.drive(run, agent, cue).await
    }
}

impl Deny {
    pub async fn execute(self, app: &App) -> Exit {
        self.target.decide(app, Decision { approved: false, reason: self.reason }).await
    }
}

fn waiting_call(state: &State, named: Option<&str>) -> Result<String, Error> {
    let (run, waiting) = (state.run(), Vec::from_iter(state.waiting().map(|(_, call, _)| call)));
    let listed = || {
        let lines =
            waiting.iter().map(|call| format!("\n    {}: {} {}", call.id, call.name, excerpt(&call.arguments, 200)));
        format!("name one with `--call`:{}", lines.collect::<String>())
    };
    match (waiting.as_slice(), named) {
        ([], _) => {
            Err(Error::new(format!("no call of `{run}` waits")).hint(format!("`detent show {run}` shows where it is")))
        }
        ([only], None) => Ok(only.id.clone()),
        (_, None) => Err(Error::new(format!("several calls of `{run}` wait")).hint(listed())),
        (_, Some(id)) if waiting.iter().any(|call| call.id == id) => Ok(id.into()),
        (_, Some(id)) => Err(Error::new(format!("no call `{id}` waits")).hint(listed())),
    }
}
