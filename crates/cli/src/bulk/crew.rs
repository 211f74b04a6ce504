//! A session and its agent, shared by all the runs that are set up alike.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use detent_core::{Demands, Limits, Pool, Summary};
use detent_ports::{Error, Observer, Unattended};
use detent_runtime::{Agent, Binding, Cue, Run};
use serde_json::Value;

use super::Bulk;
use crate::app::App;
use crate::session::{Flags, Front, Session};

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
    pub fn new(app: &'a App, flags: Flags, bulk: &Bulk, pool: Pool) -> Self {
        Self { capped: bulk.max_total_cost.is_some(), ..Self::under(app, flags, pool) }
    }

    /// For runs whose caps were checked when they began.
    pub fn under(app: &'a App, flags: Flags, pool: Pool) -> Self {
        Self { app, flags, capped: false, pool, kept: Default::default() }
    }

    pub fn flags(&self, workspace: Option<&PathBuf>) -> Flags {
        let mut flags = self.flags.clone();
        flags.place.workspace = workspace.cloned().or(flags.place.workspace);
        flags
    }

    /// Refuses a workspace whose configuration or models could not serve a new run. It starts nothing.
    pub async fn check(&self, workspace: Option<&PathBuf>) -> Result<(), Error> {
        let session = self.flags(workspace).session(self.app)?;
        self.kept.lock().await.chain(&session, self.capped).map(drop)
    }

    pub async fn for_new(&self, workspace: Option<&PathBuf>) -> Result<Rc<Crew<'a>>, Error> {
        self.find(Need::New(workspace.cloned()), SystemTime::now(), || self.flags(workspace).session(self.app)).await
    }

    /// A resumed run keeps its workspace, model and limits, unless its line or a flag changes them.
    pub async fn for_resumed(&self, workspace: Option<&PathBuf>, run: &Run) -> Result<Rc<Crew<'a>>, Error> {
        let session = self.flags(workspace).session_after(self.app, run.state())?;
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
