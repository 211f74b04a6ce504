//! A session and its agent, shared by all the runs that are set up alike.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use detent_core::{Demands, Limits, Micros, Pool, Summary};
use detent_ports::{Error, Observer, Unattended};
use detent_runtime::{Agent, Binding, Cue, Run};
use serde_json::Value;

use super::names::Name;
use crate::app::App;
use crate::config::money::Dollars;
use crate::session::{Flags, Front, Session};
use crate::setup;

/// How many crews are kept while no run uses them.
const MOST_IDLE: usize = 8;

pub(crate) struct Crew<'a> {
    pub session: Session<'a>,
    pub agent: Arc<Agent>,
}

impl<'a> Crew<'a> {
    /// `started` is when its earliest run started.
    pub async fn new(
        session: Session<'a>,
        models: Vec<Binding>,
        pool: Pool,
        started: SystemTime,
    ) -> Result<Self, Error> {
        let agent = Agent { pool: Some(pool), ..session.agent_with(models, started).await? };
        Ok(Self { session, agent: Arc::new(agent) })
    }
}

/// A run with all that it needs to go to its next end.
pub(crate) struct Go<'a> {
    pub crew: Rc<Crew<'a>>,
    pub run: Run,
    pub cue: Cue,
}

impl Go<'_> {
    /// Drives the run until it ends or parks. No one is there to approve a call.
    pub async fn perform(
        self,
        observer: Arc<dyn Observer>,
        interrupt: impl Future<Output = ()> + Send,
    ) -> Result<Summary, Error> {
        let Self { crew, run, cue } = self;
        let front = Front { approver: Arc::new(Unattended), observer };
        crew.session.perform(run, crew.agent.clone(), cue, front, interrupt).await
    }
}

/// The crews of one batch: one for each workspace in use, and further ones for runs that keep earlier flags.
pub(crate) struct Crews<'a> {
    app: &'a App,
    flags: Flags,
    capped: bool,
    pool: Pool,
    /// The lock is held while a crew is made, so that runs that start together make it once.
    kept: tokio::sync::Mutex<Kept<'a>>,
}

#[derive(Default)]
struct Kept<'a> {
    crews: Vec<(Need, SystemTime, Rc<Crew<'a>>)>,
    /// Workspaces with the same configuration files and flags share their connections.
    chain: Option<(Source, Vec<Binding>)>,
}

/// The configuration files and the flags that a chain was made from.
type Source = (Vec<PathBuf>, Value);

/// What sets a crew apart.
#[derive(PartialEq)]
enum Need {
    New(Option<PathBuf>),
    Resumed(PathBuf, Limits, Demands, Value),
}

impl<'a> Crews<'a> {
    pub fn new(app: &'a App, flags: Flags, batch: &Name, total: Option<Dollars>) -> Self {
        Self { capped: total.is_some(), ..Self::under(app, flags, super::pool(batch, total)) }
    }

    /// Puts all later runs under this total, as if the user had set it.
    pub fn keep_to(&mut self, total: Dollars) {
        (self.pool.limit, self.capped, self.kept) = (total.0, true, Default::default());
    }

    /// The total, if the user has set one.
    pub fn total(&self) -> Option<Micros> {
        self.capped.then_some(self.pool.limit)
    }

    /// For runs whose caps were checked when they began.
    pub fn under(app: &'a App, flags: Flags, pool: Pool) -> Self {
        Self { app, flags, capped: false, pool, kept: Default::default() }
    }

    pub fn flags(&self) -> &Flags {
        &self.flags
    }

    /// The flags of a task whose line may name a workspace, which `-C` cannot override.
    fn flags_in(&self, workspace: Option<&PathBuf>) -> Result<Flags, Error> {
        let hint =
            |error: Error| error.hint("correct the line's `workspace`; a relative one starts at the file's folder");
        let mut flags = self.flags.clone();
        flags.place.workspace =
            workspace.map(|own| setup::folder(own)).transpose().map_err(hint)?.or(flags.place.workspace);
        Ok(flags)
    }

    /// Refuses a workspace whose configuration or models could not serve a new run. It starts nothing.
    pub async fn check(&self, workspace: Option<&PathBuf>) -> Result<(), Error> {
        let session = self.flags_in(workspace)?.session(self.app)?;
        self.kept.lock().await.chain(&session, self.capped).map(drop)
    }

    pub async fn for_new(&self, workspace: Option<&PathBuf>) -> Result<Rc<Crew<'a>>, Error> {
        self.find(Need::New(workspace.cloned()), SystemTime::now(), || self.flags_in(workspace)?.session(self.app))
            .await
    }

    /// A resumed run keeps its workspace, model and limits, unless its line or a flag changes them.
    pub async fn for_resumed(&self, workspace: Option<&PathBuf>, run: &Run) -> Result<Rc<Crew<'a>>, Error> {
        let session = self.flags_in(workspace)?.session_after(self.app, run.state())?;
        let (folder, demands) = (session.setup.host.workspace.clone(), session.plan.demands.clone());
        let need = Need::Resumed(folder, session.limits(), demands, session.launch()?);
        self.find(need, run.started(), || Ok(session)).await
    }

    async fn find(
        &self,
        need: Need,
        started: SystemTime,
        session: impl FnOnce() -> Result<Session<'a>, Error>,
    ) -> Result<Rc<Crew<'a>>, Error> {
        let mut kept = self.kept.lock().await;
        // A crew that began after the run would trust a program that the run had changed by then.
        if let Some((.., crew)) = kept.crews.iter().rfind(|(made_for, since, _)| *made_for == need && *since <= started)
        {
            return Ok(crew.clone());
        }
        let session = session()?;
        let models = kept.chain(&session, self.capped)?;
        let crew = Rc::new(Crew::new(session, models, self.pool.clone(), started).await?);
        let is_idle = |(.., crew): &(Need, SystemTime, Rc<Crew>)| Rc::strong_count(crew) == 1;
        let excess = kept.crews.iter().filter(|entry| is_idle(entry)).count().saturating_sub(MOST_IDLE);
        kept.crews.extract_if(.., |entry| is_idle(entry)).take(excess).for_each(drop);
        kept.crews.push((need, started, crew.clone()));
        Ok(crew)
    }
}

impl Kept<'_> {
    fn chain(&mut self, session: &Session, capped: bool) -> Result<Vec<Binding>, Error> {
        let source = (session.setup.layers.files.clone(), session.launch()?);
        let chain = match self.chain.take() {
            Some((made_from, chain)) if made_from == source => chain,
            _ => session.chain(capped)?,
        };
        Ok(self.chain.insert((source, chain)).1.clone())
    }
}
