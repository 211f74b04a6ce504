//! `detent serve`

use std::sync::Arc;
use std::time::SystemTime;

use clap::{Args, Subcommand};
use detent_core::{Event, Pool, Status};
use detent_mcp::{Endpoint, Job, Listing, Progress, Report, Runs, Transport};
use detent_ports::{Error, Journal, Observer, Unattended};
use detent_runtime::{Agent, Binding, Cue, Run};

use crate::app::App;
use crate::bulk::{self, names::Name};
use crate::config::money::Dollars;
use crate::failure::{Exit, SUCCESS, exit_code};
use crate::session::{Flags, Front, Session};
use crate::terminal::narrate::{self, Detail};
use crate::terminal::signals::Signals;
use crate::terminal::{clean, note};

/// The one tool when no agent is configured, or a flow is served.
const DEFAULT_AGENT: &str = "agent";

#[derive(Debug, Subcommand)]
pub(crate) enum Serve {
    /// Offer each configured agent as a tool to an MCP client, on stdin and stdout
    Mcp(Mcp),
}

#[derive(Debug, Args)]
pub(crate) struct Mcp {
    /// Serve streamable HTTP on this port of 127.0.0.1 instead, and print the URL; 0 takes a free port
    #[arg(long, value_name = "PORT")]
    http: Option<u16>,
    /// The variable that holds the secret end of that URL [default: a random secret]
    #[arg(long, value_name = "NAME", requires = "http")]
    secret_env: Option<String>,
    /// The most dollars for all calls together, until the server ends [default: 50]
    #[arg(long, value_name = "USD")]
    max_total_cost: Option<Dollars>,
    #[command(flatten)]
    flags: Flags,
}

impl Serve {
    pub async fn execute(self, app: &App) -> Exit {
        let Self::Mcp(Mcp { http, secret_env, max_total_cost, flags }) = self;
        let team = Team::new(app, flags, max_total_cost)?;
        let mut signals = Signals::listen()?;
        let transport = match http {
            Some(port) => Transport::Http(listen(app, port, secret_env).await?),
            None => Transport::Stdio,
        };
        let mut was_signalled = false;
        let stop = async {
            signals.next().await;
            was_signalled = true;
        };
        detent_mcp::serve(&team, transport, stop).await?;
        Ok(if was_signalled { exit_code(Status::Interrupted, signals.last()) } else { SUCCESS })
    }
}

async fn listen(app: &App, port: u16, variable: Option<String>) -> Result<Endpoint, Error> {
    let value = |name| app.env.get(name).ok_or_else(|| Error::new(format!("`--secret-env`: `{name}` is not set")));
    let secret = variable.as_ref().map(value).transpose()?;
    let endpoint = Endpoint::bind(port, secret.map(String::as_str)).await?;
    let url = match secret.zip(variable.as_ref()) {
        Some((secret, name)) => endpoint.url().replace(secret, &format!("${{{name}}}")),
        None => endpoint.url(),
    };
    note(&format!("listening on {url}"));
    Ok(endpoint)
}

/// The agents on offer. Each call sets up its own tools, so no MCP server starts before a run or outlives it.
struct Team<'a> {
    members: Vec<Member<'a>>,
    pool: Pool,
    journal: Arc<dyn Journal>,
    /// No call may start a program that an earlier one changed.
    started: SystemTime,
}

struct Member<'a> {
    listing: Listing,
    session: Session<'a>,
    /// Its calls share these, and so their connections and certificates.
    models: Vec<Binding>,
}

impl<'a> Team<'a> {
    fn new(app: &'a App, flags: Flags, total: Option<Dollars>) -> Result<Self, Error> {
        let plain = flags.clone().session(app)?;
        let journal = plain.setup.journal()?;
        let (agents, workspace) = (&plain.setup.config.agents, plain.setup.host.workspace.display());
        detent_teams::check_agents(agents).map_err(|bad| plain.setup.locate(bad, &["agents"]))?;
        let listing = |name: &str, purpose: &str| {
            let way = format!("An agent does the task on its own in {workspace}, and returns its answer.");
            Listing { name: name.into(), description: format!("{}\n{way}", purpose.trim()).trim_start().into() }
        };
        let mut members = Vec::new();
        // A flow chooses its own agents.
        let is_served =
            |name: &String| flags.run.flow.is_none() && flags.run.agent.as_ref().is_none_or(|only| only == name);
        for (name, role) in agents.iter().filter(|(name, _)| is_served(name)) {
            let mut flags = flags.clone();
            flags.run.agent = Some(name.clone());
            members.push((listing(name, &role.description), flags.session(app)?));
        }
        if members.is_empty() {
            members.push((listing(DEFAULT_AGENT, ""), plain));
        }
        let staff = |(listing, session): (_, Session<'a>)| {
            Ok(Member { listing, models: session.chain(total.is_some())?, session })
        };
        let members = members.into_iter().map(staff).collect::<Result<_, Error>>()?;
        Ok(Self { members, pool: bulk::pool(&Name::fresh("serve"), total), journal, started: SystemTime::now() })
    }
}

impl Runs for Team<'_> {
    fn agents(&self) -> Vec<Listing> {
        self.members.iter().map(|member| member.listing.clone()).collect()
    }

    async fn run(&self, Job { agent: name, task, progress, mut interrupt }: Job) -> Result<Report, Error> {
        let member = self.members.iter().find(|member| member.listing.name == name);
        let Member { session, models, .. } = member.expect("a listed agent");
        let agent = tokio::select! {
            biased;
            () = &mut interrupt => return Err(Error::new("the call was interrupted before its run started")),
            agent = session.agent_with(models.clone(), self.started) => agent?,
        };
        let run = Run::create(&self.journal, None).await.map_err(Error::new)?;
        let agent = Arc::new(Agent { pool: Some(self.pool.clone()), ..agent });
        // The client is a model as often as not, so it decides no call: the run parks.
        let front = Front { approver: Arc::new(Unattended), observer: Arc::new(Caller(progress)) };
        let summary = session.perform(run, agent, Cue::saying(Some(task)), front, interrupt).await?;

        let ending = format!("run {} {}", summary.run, narrate::ending(&summary));
        note(&format!("{name}: {ending}"));
        let text = match summary.answer.as_deref().unwrap_or_default() {
            answer if summary.status == Status::Answered => answer.into(),
            "" => ending,
            partial => format!("{ending}\n\nSo far:\n{partial}"),
        };
        Ok(Report { text, summary })
    }
}

/// The client, which hears of each step.
struct Caller(Progress);

impl Observer for Caller {
    fn event(&self, event: &Event) {
        if let Some(lines) = narrate::event(event, Detail::Brief) {
            self.0.say(clean::text(lines.trim()).into_owned());
        }
    }
}
