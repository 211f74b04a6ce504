//! One go at a run from the command line: its flags, its set-up, and its result.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use detent_core::{Demands, RunId, State, Summary};
use detent_ports::settings::Span;
use detent_ports::{Approver, Error, Journal, Observer};
use detent_runtime::{Agent, Binding, Cue, Run, Surroundings};
use detent_teams::{Roster, Source};
use serde::{Deserialize, Serialize};

use crate::app::App;
use crate::config::layers::WorkspaceFile;
use crate::config::{self, money::Dollars};
use crate::failure::{Exit, Failure, exit_code};
use crate::setup::Setup;
use crate::setup::prices::admit_unpriced;
use crate::setup::teams::Plan;
use crate::terminal::backstop::Backstop;
use crate::terminal::progress::{Output, Progress};
use crate::terminal::prompt;
use crate::terminal::signals::Signals;

// Where the configuration and the workspace are.
#[derive(Debug, Clone, Args, Default)]
pub(crate) struct Place {
    /// A further configuration file, over the user's and the workspace's
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// The workspace [default: the current folder, or the run's own]
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub workspace: Option<PathBuf>,
    /// Ignore the workspace's own configuration and instructions
    #[arg(long, global = true)]
    pub no_workspace_config: bool,
}

impl Place {
    /// For commands that only look at runs, which an untrusted workspace should not hinder.
    pub fn look<'a>(&self, app: &'a App) -> Result<Setup<'a>, Error> {
        self.load(app, WorkspaceFile::IfTrusted)
    }

    pub fn setup<'a>(&self, app: &'a App) -> Result<Setup<'a>, Error> {
        self.load(app, WorkspaceFile::Required)
    }

    pub fn journal(&self, app: &App) -> Result<Arc<dyn Journal>, Error> {
        self.look(app)?.journal()
    }

    pub fn folder(&self) -> &Path {
        self.workspace.as_deref().unwrap_or(Path::new("."))
    }

    fn load<'a>(&self, app: &'a App, own: WorkspaceFile) -> Result<Setup<'a>, Error> {
        let own = if self.no_workspace_config { WorkspaceFile::Ignored } else { own };
        Setup::load(app, self.folder(), own, self.named()?.as_deref())
    }

    fn named(&self) -> Result<Option<PathBuf>, Error> {
        let absolute = self.config.as_ref().map(std::path::absolute).transpose();
        absolute.map_err(|fault| Error::new(fault).within("`--config`"))
    }
}

// The flags of the commands that run an agent.
#[derive(Debug, Clone, Args, Default)]
pub(crate) struct Flags {
    /// The model
    #[arg(short, long, value_name = "PROVIDER/MODEL")]
    pub model: Option<String>,
    #[command(flatten)]
    pub run: RunFlags,
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub output: Output,
    #[command(flatten)]
    pub place: Place,
}

// What a run may use, follows and must meet.
#[derive(Debug, Clone, Args, Default)]
pub(crate) struct RunFlags {
    /// The most model replies, over the whole run
    #[arg(long, value_name = "N")]
    pub max_steps: Option<NonZeroU32>,
    /// The most dollars, over the whole run
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<Dollars>,
    /// The most time spent running, such as 90s or 2h
    #[arg(long, value_name = "DURATION")]
    pub max_time: Option<Span>,
    /// One of the configuration's `[agents.NAME]`, whose instructions, tools and model the run takes
    #[arg(long, value_name = "NAME")]
    pub agent: Option<String>,
    /// A graph of agents to follow, in place of one conversation
    #[arg(long, value_name = "FILE")]
    pub flow: Option<PathBuf>,
    /// A JSON Schema that the answer must fit
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// A command that must succeed in the sandbox for an answer to count
    #[arg(long, value_name = "COMMAND", value_parser = words)]
    pub verify: Option<String>,
}

/// The flags that a resumed run keeps. They are journaled with it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Launch {
    config: Option<PathBuf>,
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flow: Option<Source>,
    no_workspace_config: bool,
    /// The user set the run's cost limit, and counts on it.
    capped: bool,
}

/// A configuration with the flags applied, ready for a run.
#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub setup: Setup<'a>,
    limits: detent_core::Limits,
    launch: Launch,
    pub plan: Plan,
    output: Output,
}

impl Flags {
    fn limits(&self) -> config::Limits {
        let RunFlags { max_steps, max_cost, max_time, .. } = self.run;
        config::Limits { max_steps, max_cost, max_time, ..config::Limits::default() }
    }

    /// For a new run.
    pub fn session(self, app: &App) -> Result<Session<'_>, Error> {
        self.session_keeping(app, None, Demands::default())
    }

    /// `flow` and `demands` stand where no flag replaces them.
    fn session_keeping(self, app: &App, flow: Option<Source>, demands: Demands) -> Result<Session<'_>, Error> {
        let setup = self.place.setup(app)?;
        let launch = Launch {
            config: self.place.named()?,
            no_workspace_config: self.place.no_workspace_config,
            capped: self.run.max_cost.or(setup.config.limits.max_cost).is_some(),
            model: self.model.clone(),
            agent: self.run.agent.clone(),
            flow: self.run.flow.as_deref().map(|path| Source::read(path, config::layers::read)).transpose()?.or(flow),
        };
        let schema =
            self.run.output_schema.as_deref().map(|path| detent_teams::parse_schema(&config::layers::read(path)?));
        let demands = Demands {
            output_schema: schema
                .transpose()
                .map_err(|error| error.within("`--output-schema`"))?
                .or(demands.output_schema),
            verify: self.run.verify.clone().or(demands.verify),
        };
        let file = self.run.flow.as_deref().unwrap_or(Path::new("the run's flow"));
        let plan = Plan::new(&setup, launch.flow.as_ref(), demands).map_err(|error| error.within(file.display()))?;
        let role = self.run.agent.as_deref().map(|name| Roster::find(&setup.config.agents, name)).transpose();
        let max_steps =
            self.run.max_steps.or(role.map_err(|error| error.within("`--agent`"))?.and_then(|role| role.max_steps));
        let limits = config::Limits { max_steps, ..self.limits() };
        let limits = limits.over(setup.config.limits.over(detent_core::Limits::default()));
        Ok(Session { setup, limits, launch, plan, output: self.output })
    }

    /// For a run that has a past: it keeps its workspace, flags and limits unless a flag changes them.
    pub fn session_after<'a>(self, app: &'a App, state: &State) -> Result<Session<'a>, Error> {
        let before = Launch::deserialize(state.launch()).unwrap_or_default();
        if self.run.agent.is_some() && self.run.agent != before.agent {
            return Err(Error::new("`--agent`: a run keeps the agent that it started with").hint("start a new run"));
        }
        if self.run.flow.is_some() && before.flow.is_none() {
            return Err(Error::new("`--flow`: this run started without a flow").hint("start a new run"));
        }
        let place = Place {
            config: self.place.named()?.or(before.config),
            workspace: self.place.workspace.clone().or_else(|| Some(state.workspace().into())),
            no_workspace_config: self.place.no_workspace_config || before.no_workspace_config,
        };
        let (limits, capped) =
            (self.limits().over(state.settings().limits), before.capped || self.run.max_cost.is_some());
        let run = RunFlags { agent: before.agent, ..self.run };
        let flags = Self { place, model: self.model.or(before.model), run, ..self };
        let mut session = flags.session_keeping(app, before.flow, state.settings().demands.clone())?;
        (session.limits, session.launch.capped) = (limits, capped);
        Ok(session)
    }
}

impl Session<'_> {
    pub fn limits(&self) -> detent_core::Limits {
        self.limits
    }

    /// The flags that a run keeps, as they are journaled.
    pub fn launch(&self) -> Result<serde_json::Value, Error> {
        serde_json::to_value(&self.launch).map_err(|fault| Error::new(fault).within("`--config`"))
    }

    pub async fn agent(&self, started: std::time::SystemTime) -> Result<Agent, Error> {
        self.agent_with(self.chain(false)?, started).await
    }

    /// With models from [`chain`](Self::chain), whose connections several sessions can share.
    pub async fn agent_with(&self, chain: Vec<Binding>, started: std::time::SystemTime) -> Result<Agent, Error> {
        let (agent, roster) = self.setup.team(chain, started).await?;
        self.plan.refuse_secrets(self.launch.flow.as_ref(), &*agent.screen)?;
        let agent = self.plan.assign(agent, self.launch.agent.as_deref(), roster)?;
        Ok(Agent { limits: self.limits, ..agent })
    }

    /// The model and its fallbacks. Refuses a cap that could not be kept; `capped` says that the user set a further one.
    pub fn chain(&self, capped: bool) -> Result<Vec<Binding>, Error> {
        let own = self.launch.agent.as_ref().and_then(|name| self.setup.config.agents.get(name)?.model.as_deref());
        let chain = self.setup.chain(self.launch.model.as_deref().or(own))?;
        let capped = capped || self.launch.capped || self.setup.config.limits.daily_cost.is_some();
        for origin in self.setup.unpriced(&chain)? {
            admit_unpriced(&origin, capped, "only its steps are bounded")?;
        }
        self.setup.admit_embeddings(capped)?;
        Ok(chain)
    }

    /// Drives the run to its next end, and prints nothing by itself. Many runs can share one session and agent.
    pub async fn perform(
        &self,
        run: Run,
        agent: Arc<Agent>,
        cue: Cue,
        front: Front,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Result<Summary, Error> {
        refuse_missing_tool(run.state(), &agent, &cue)?;
        let (exec, workspace) = self.setup.sandbox(run.nonce(), agent.screen.clone())?;
        self.plan.admit(&*exec).await?;
        let observer = self.setup.app.traces.watch(run.state(), run.nonce(), front.observer);
        let surroundings = Surroundings { exec, workspace, approver: front.approver, observer };
        let mut launch = self.launch()?;
        // What the caller wants journaled goes beside the flags.
        cue.launch.as_object().into_iter().flatten().for_each(|(key, value)| launch[key] = value.clone());
        Ok(run.drive(agent, surroundings, Cue { launch, ..cue }, interrupt).await)
    }

    /// Drives the run to its next end on this process's terminal, and prints its result.
    pub async fn drive(&self, run: Run, agent: Agent, cue: Cue) -> Exit {
        let progress = Arc::new(Progress::new(self.output, Some(agent.screen.clone())).since(run.state().next_seq()));
        let front = Front { approver: Arc::new(prompt::Prompt), observer: progress.clone() };
        let mut signals = Signals::listen()?;
        let backstop = Backstop::arm(Duration::from_millis(self.limits.max_time_ms))?;
        let summary = self.perform(run, Arc::new(agent), cue, front, progress.interruption(&mut signals)).await?;
        drop(backstop);
        progress.finish(&summary);
        Ok(exit_code(summary.status, signals.last()))
    }
}

/// Going on without the tool of a waiting call would fail that call, and use up its approval.
fn refuse_missing_tool(state: &State, agent: &Agent, cue: &Cue) -> Result<(), Error> {
    let is_denied = |id: &str| cue.decision.as_ref().is_some_and(|(call, decision)| call == id && !decision.approved);
    let is_here = |name: &str| agent.tools.iter().any(|tool| tool.spec().name == name);
    state.waiting().find(|(_, call, _)| !is_here(&call.name) && !is_denied(&call.id)).map_or(Ok(()), |(_, call, _)| {
        let error = Error::new(format!("a call to `{}` waits, and there is no such tool here", call.name));
        Err(error.hint("go on from the program or configuration that has it, or deny the call"))
    })
}

/// Who watches a run and decides its calls.
pub(crate) struct Front {
    pub approver: Arc<dyn Approver>,
    pub observer: Arc<dyn Observer>,
}

/// Takes up a run, which may have been started with another configuration than the one that finds it.
pub(crate) async fn acquire(app: &App, place: &Place, name: &RunId) -> Result<Run, Failure> {
    Ok(Run::acquire(&place.journal(app)?, name).await?)
}

/// Refuses a message that says nothing.
pub(crate) fn words(text: &str) -> Result<String, String> {
    Some(text.to_owned()).filter(|text| !text.trim().is_empty()).ok_or_else(|| "it is blank".into())
}
