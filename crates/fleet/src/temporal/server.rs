//! Reaching the server, and patience with one that is away.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use detent_ports::{Error, Host};
use temporalio_client::errors::ClientConnectError;
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, RetryOptions, TlsOptions, Url};

use crate::Settings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// The wait between attempts: at first, and at the longest.
const BACKOFF: (Duration, Duration) = (Duration::from_millis(100), Duration::from_secs(2));

pub(super) struct Server {
    options: ConnectionOptions,
    pub settings: Settings,
    pub label: String,
    /// An outage was announced, and has not ended.
    is_away: AtomicBool,
}

pub(super) enum Trouble {
    Passing(String),
    Lasting(Error),
}

impl Trouble {
    pub fn lasting(fault: impl std::fmt::Display) -> Self {
        Self::Lasting(Error::new(fault))
    }
}

impl From<Status> for Trouble {
    fn from(status: Status) -> Self {
        use Code::*;
        match status.code() {
            Unavailable | DeadlineExceeded | ResourceExhausted | Aborted | Cancelled | Internal | Unknown => {
                Self::Passing(status.message().into())
            }
            _ => Self::Lasting(Error::new(status.message()).hint("check `[fleet]` in the configuration")),
        }
    }
}

impl Server {
    pub fn new(settings: &Settings, host: &Host) -> Result<Self, Error> {
        if settings.heartbeat.0.min(settings.retry.0) < Duration::from_secs(1) {
            return Err(Error::new("`fleet.heartbeat` and `fleet.retry` must be at least `1s`"));
        }
        let url = Url::parse(settings.address.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| {
            Error::new("`fleet.address` is no address").hint("write it like `http://localhost:7233`, or with `https`")
        })?;
        let key = |name: &String| {
            let key = host.env.get(name).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            key.ok_or_else(|| Error::new("the variable that `fleet.api_key_env` names is not set"))
        };
        let read = |path| std::fs::read(host.workspace.join(path));
        let authorities = settings.ca_file.as_ref().map(read).transpose();
        let authorities = authorities.map_err(|fault| Error::new(fault).within("`fleet.ca_file`"))?;
        // An error means that the embedding program has chosen its own cryptography.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let tls =
            (url.scheme() == "https").then(|| TlsOptions::builder().maybe_server_root_ca_cert(authorities).build());
        let label = format!("Temporal at {}", url.origin().ascii_serialization());
        let options = ConnectionOptions::new(url)
            .identity(identity())
            .maybe_tls_options(tls)
            .maybe_api_key(settings.api_key_env.as_ref().map(key).transpose()?)
            .connect_timeout(CONNECT_TIMEOUT)
            .dns_load_balancing(None)
            .build();
        Ok(Self { options, settings: settings.clone(), label, is_away: false.into() })
    }

    /// `retries` is what the library does by itself, before an outage is seen here.
    pub async fn connect(&self, retries: RetryOptions) -> Result<Client, Error> {
        let mut options = self.options.clone();
        options.retry_options = retries;
        let attempt = || async {
            Connection::connect(options.clone()).await.map_err(|fault| match fault {
                ClientConnectError::SystemInfoCallError(status) => status.into(),
                ClientConnectError::TonicTransportError(fault) => Trouble::Passing(root_cause(&fault)),
                other => Trouble::lasting(other),
            })
        };
        let connection = self.patiently(attempt).await?;
        Client::new(connection, ClientOptions::new(self.settings.namespace.clone()).build()).map_err(Error::new)
    }

    /// Tries until the server answers, or `outage` has passed.
    pub async fn patiently<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Trouble>>,
    {
        let (mut since, mut wait, patience) = (None, BACKOFF.0, self.settings.outage);
        loop {
            let why = match attempt().await {
                Ok(answer) => {
                    self.is_away.store(false, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(Trouble::Lasting(error)) => return Err(error.within(&self.label)),
                Err(Trouble::Passing(why)) => why,
            };
            if since.get_or_insert_with(Instant::now).elapsed() >= patience.0 {
                let error = Error::new(format!("out of reach for {patience}: {why}")).within(&self.label);
                return Err(error.hint("the same command goes on once it is back"));
            }
            if !self.is_away.swap(true, Ordering::Relaxed) {
                tracing::warn!("{}: {why}; waiting for it", self.label);
            }
            tokio::time::sleep(wait).await;
            wait = (wait * 2).min(BACKOFF.1);
        }
    }
}

/// This process, as Temporal and refusals name it.
pub(super) fn identity() -> String {
    format!("{}@{}", std::process::id(), rustix::system::uname().nodename().to_string_lossy())
}

pub(super) fn root_cause(fault: &dyn std::error::Error) -> String {
    std::iter::successors(Some(fault), |&cause| cause.source()).last().unwrap_or(fault).to_string()
}
