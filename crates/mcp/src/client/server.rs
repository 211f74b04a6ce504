//! A server across its lives: it is started again when it has died, unless the run has changed its program.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use detent_ports::settings::Span;
use detent_ports::{Error, Host, Watch};
use rmcp::model::{CallToolRequestParams, CallToolResult};

use super::connection::Connection;
use super::launch::Launch;
use super::listing::{self, Listed};
use super::trouble::Trouble;
use super::{Shared, lock};
use crate::Settings;

const TIMEOUT: Span = Span::seconds(60);

pub(super) struct Server {
    pub name: String,
    launch: Launch,
    timeout: Duration,
    watches: Vec<Watch>,
    /// Where the tools of a program are noted, for a resumed run that may not start it.
    record: Option<PathBuf>,
    shared: Arc<Shared>,
    current: Mutex<Option<Arc<Connection>>>,
    /// Held while it starts, so that calls side by side start it once.
    starting: tokio::sync::Mutex<()>,
}

impl Server {
    pub fn new(name: &str, settings: &Settings, host: &Host, shared: Arc<Shared>) -> Result<Self, Error> {
        let launch = Launch::new(settings, host)?;
        let (watches, record) = match &launch {
            Launch::Program(program) => {
                let key = blake3::hash(format!("{name:?} {:?} {:?}", program.folder, program.argv).as_bytes());
                (program.watches(host), Some(host.data.join("mcp").join(key.to_hex().as_str())))
            }
            Launch::Remote { .. } => (Vec::new(), None),
        };
        let (timeout, current, starting) =
            (settings.timeout.unwrap_or(TIMEOUT).0, Mutex::default(), Default::default());
        Ok(Self { name: name.into(), launch, timeout, watches, record, shared, current, starting })
    }

    /// Starts it, and returns its tools. If its program has changed, it waits for a call that a person allows,
    /// and the tools are those that it last had.
    pub async fn start(&self) -> Result<Vec<Listed>, Error> {
        if let Some(change) = self.change() {
            let recorded = self.record.as_deref().and_then(listing::recorded);
            return recorded.ok_or_else(|| Error::new(change).hint("read the change, then start a new run"));
        }
        let (_, tools) = self.open().await?;
        if let Some(Err(error)) = self.record.as_ref().map(|path| listing::record(path, &tools)) {
            tracing::debug!(server = self.name, %error, "its tools were not noted");
        }
        Ok(tools)
    }

    async fn open(&self) -> Result<(Arc<Connection>, Vec<Listed>), Error> {
        let (connection, tools) = Connection::open(&self.launch, self.timeout, &self.shared).await?;
        tracing::debug!(server = self.name, tools = tools.len(), "started");
        Ok((lock(&self.current).insert(Arc::new(connection)).clone(), tools))
    }

    fn change(&self) -> Option<String> {
        let file = self.watches.iter().find_map(|watch| watch.changed_since(self.shared.started))?;
        Some(format!("`{}` has changed since the run started", file.display()))
    }

    /// What a person must know before the next call, if that may start a changed program.
    pub fn changed_restart(&self) -> Option<String> {
        let is_running = lock(&self.current).as_ref().is_some_and(|connection| connection.is_sound());
        let change = if is_running { None } else { self.change() }?;
        Some(format!("the MCP server `{}` must start again, and {change}", self.name))
    }

    /// `was_asked` says that a person has heard [`changed_restart`](Self::changed_restart) for this call.
    pub async fn call(&self, request: CallToolRequestParams, was_asked: bool) -> Result<CallToolResult, Trouble> {
        let not_run = |error| Trouble::refusal(format!("the call was not run: {error}"));
        let connection = self.living(was_asked).await.map_err(not_run)?;
        connection.call(request, self.timeout, &*self.shared.screen).await
    }

    async fn living(&self, was_asked: bool) -> Result<Arc<Connection>, Error> {
        let _alone = self.starting.lock().await;
        let current = lock(&self.current).clone();
        if let Some(connection) = current {
            if connection.is_alive(self.timeout).await {
                return Ok(connection);
            }
            lock(&self.current).take();
            connection.end().await;
        }
        match self.change().filter(|_| !was_asked) {
            Some(change) => Err(Error::new(format!("it has died, and {change}")).hint("call again to ask the user")),
            None => Ok(self.open().await.map_err(|error| error.within("it did not start again"))?.0),
        }
    }
}
