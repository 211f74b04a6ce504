//! The client: other servers' tools, for Detent's agents.

mod connection;
mod content;
mod handler;
mod launch;
mod listing;
mod names;
mod process;
mod schema;
mod server;
mod tool;
mod trouble;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use detent_core::text::excerpt;
use detent_http::Clients;
use detent_ports::{Error, Host, Screen, Tool};
use futures_util::future::try_join_all;
use tokio::sync::watch;

pub use self::launch::secrets;
use self::server::Server;
use self::tool::ServerTool;
use crate::Settings;

/// A server that takes longer to go is left to its warden.
const FAREWELL: Duration = Duration::from_secs(3);

/// Held by everything that has yet to end.
type Presence = watch::Receiver<()>;

/// Starts servers, and waits for their end. A server lives until the last of its tools is dropped.
#[derive(Debug, Default)]
pub struct Client {
    present: watch::Sender<()>,
}

/// What the servers offer.
#[derive(Default)]
pub struct Offered {
    /// The tools, ordered by server and name.
    pub tools: Vec<Arc<dyn Tool>>,
    /// For each server or tool that was left out, why.
    pub warnings: Vec<String>,
    /// What the names of the tools begin with, for each server that was left out.
    pub absent: Vec<String>,
}

/// What all servers of one agent use.
struct Shared {
    screen: Arc<dyn Screen>,
    started: SystemTime,
    http: Clients,
    presence: Presence,
}

impl Client {
    /// Starts the servers side by side, and fails as soon as a required one does. A program in the workspace that has
    /// changed since `started`, when the run first started, is not started unasked.
    pub async fn start(
        &self,
        servers: &BTreeMap<String, Settings>,
        host: &Host,
        screen: Arc<dyn Screen>,
        started: SystemTime,
    ) -> Result<Offered, Error> {
        let mut by_prefix = BTreeMap::new();
        for (name, settings) in servers {
            if let Some((other, _)) = by_prefix.insert(names::prefix(name), (name, settings)) {
                let clash = format!("the tools of the MCP servers `{other}` and `{name}` would have the same names");
                return Err(Error::new(clash).hint("rename one"));
            }
        }
        let shared = Arc::new(Shared { screen, started, http: Clients::default(), presence: self.present.subscribe() });
        let starts = by_prefix.iter().map(|(prefix, &(name, settings))| offer(name, prefix, settings, host, &shared));
        let mut all = Offered::default();
        for Offered { tools, warnings, absent } in try_join_all(starts).await? {
            all.tools.extend(tools);
            all.warnings.extend(warnings);
            all.absent.extend(absent);
        }
        Ok(all)
    }

    /// Waits, for a few seconds at most, until the servers whose tools were dropped are gone.
    pub async fn finish(&self) {
        if !self.present.is_closed() {
            let _ = tokio::time::timeout(FAREWELL, self.present.closed()).await;
        }
    }
}

async fn offer(
    name: &str,
    prefix: &str,
    settings: &Settings,
    host: &Host,
    shared: &Arc<Shared>,
) -> Result<Offered, Error> {
    let left_out = |warnings| Offered { warnings, absent: vec![format!("{prefix}__")], ..Offered::default() };
    if settings.enabled == Some(false) {
        return Ok(left_out(Vec::new()));
    }
    let start = async {
        let server = Arc::new(Server::new(name, settings, host, shared.clone())?);
        server.start().await.map(|listed| (server, listed))
    };
    let (server, listed) = match start.await {
        Ok(started) => started,
        Err(error) if settings.required == Some(false) => {
            return Ok(left_out(vec![format!("the MCP server `{name}` is left out: {error}")]));
        }
        Err(error) => {
            let way_round = format!("to go on without it, set `required = false` in [mcp.{name:?}]");
            let hint = error.hint.as_ref().map_or(way_round.clone(), |hint| format!("{hint}; {way_round}"));
            return Err(error.within(format_args!("the MCP server `{name}` did not start")).hint(hint));
        }
    };
    // A server may list its tools in any order, and a changed order would miss the provider's prompt cache.
    let by_name = BTreeMap::from_iter(listed.into_iter().map(|tool| (names::tool(prefix, &tool.name), tool)));
    let mut offered = Offered::default();
    for (offered_as, tool) in by_name {
        let label = excerpt(&tool.name, 100);
        match ServerTool::new(server.clone(), offered_as, tool) {
            Ok(tool) => offered.tools.push(Arc::new(tool)),
            Err(error) => offered.warnings.push(format!("`{label}` of the MCP server `{name}` is left out: {error}")),
        }
    }
    Ok(offered)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
