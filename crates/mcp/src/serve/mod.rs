//! The server: Detent's agents, as tools for another MCP client.

mod handler;
mod http;
mod stdio;

use std::pin::pin;
use std::sync::Arc;

use detent_core::Summary;
use detent_ports::{BoxFuture, Error};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};

use self::handler::Handler;
pub use self::http::Endpoint;

/// A further call is refused at once.
const MOST_AT_ONCE: usize = 32;

/// The runs behind the tools. They are all driven on the task that calls [`serve`].
pub trait Runs {
    /// The agents, each of which becomes a tool.
    fn agents(&self) -> Vec<Listing>;

    /// Carries out one call. An error means that no run could start.
    fn run(&self, job: Job) -> impl Future<Output = Result<Report, Error>>;
}

/// An agent as a client sees it.
#[derive(Debug, Clone)]
pub struct Listing {
    /// The tool's name.
    pub name: String,
    /// What it is good for.
    pub description: String,
}

/// A call to carry out.
pub struct Job {
    /// The name of one of the [`Runs::agents`].
    pub agent: String,
    /// The task. It is not blank.
    pub task: String,
    /// Takes lines on how the run is going.
    pub progress: Progress,
    /// Completes when the client cancels the call or goes away, or the server stops.
    pub interrupt: BoxFuture<'static, ()>,
}

/// Sends progress notifications, to a client that asked for them.
#[derive(Debug, Clone)]
pub struct Progress(mpsc::Sender<String>);

impl Progress {
    /// It never waits: a client that lags behind misses lines.
    pub fn say(&self, line: String) {
        let _ = self.0.try_send(line);
    }
}

/// How a run ended.
#[derive(Debug, Clone)]
pub struct Report {
    /// The answer or, without one, why the run ended and how to go on.
    pub text: String,
    /// The result object.
    pub summary: Summary,
}

/// Where clients come from.
#[derive(Debug)]
pub enum Transport {
    /// One client, on this process's stdin and stdout.
    Stdio,
    /// Any number, on streamable HTTP.
    Http(Endpoint),
}

/// A job, and where its report goes.
type Order = (Job, oneshot::Sender<Result<Report, Error>>);

/// Serves until stdin closes or `stop` completes. The runs that are under way are then interrupted, and waited for.
pub async fn serve(runs: &impl Runs, transport: Transport, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let ((orders, mut inbox), stopping) = (mpsc::channel::<Order>(MOST_AT_ONCE), watch::Sender::new(false));
    let handler = Handler { agents: Arc::new(runs.agents()), orders, stopping: stopping.clone() };
    let mut talk = pin!(
        async {
            match transport {
                Transport::Stdio => stdio::serve(handler).await,
                Transport::Http(endpoint) => endpoint.serve(handler).await,
            }
        }
        .fuse()
    );
    let (mut stop, mut running, mut outcome) = (pin!(stop.fuse()), FuturesUnordered::new(), None);
    loop {
        tokio::select! {
            Some((job, report)) = inbox.recv() => match running.len() {
                ..MOST_AT_ONCE => running.push(async { drop(report.send(runs.run(job).await)) }),
                _ => drop(report.send(Err(Error::new(format!("{MOST_AT_ONCE} runs are under way")).hint("call again later")))),
            },
            Some(()) = running.next() => {}
            () = &mut stop => drop(stopping.send_replace(true)),
            ended = &mut talk => {
                stopping.send_replace(true);
                outcome = Some(ended);
            }
        }
        if let Some(outcome) = outcome.take_if(|_| running.is_empty()) {
            return outcome;
        }
    }
}

async fn stopped(stopping: &watch::Sender<bool>) {
    drop(stopping.subscribe().wait_for(|&stopping| stopping).await);
}
