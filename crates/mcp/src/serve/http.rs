//! Streamable HTTP, for clients on the same machine.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use detent_ports::Error;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::handler::Handler;
use super::stopped;
use crate::LARGEST_MESSAGE;

const SHORTEST_SECRET: usize = 16;
/// Further clients wait to be accepted.
const MOST_CONNECTIONS: usize = 128;
/// The time for the results of interrupted runs to go out.
const FAREWELL: Duration = Duration::from_secs(1);

type Service = StreamableHttpService<Handler, LocalSessionManager>;

/// A port on loopback. Every user of the machine can connect there, and a call spends money, so the path is a secret.
#[derive(Debug)]
pub struct Endpoint {
    listener: TcpListener,
    port: u16,
    path: String,
}

impl Endpoint {
    /// Listens on this port, or on any free one for 0. Without a `secret`, a random one is made.
    pub async fn bind(port: u16, secret: Option<&str>) -> Result<Self, Error> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(|fault| Error::new(fault).within("no random numbers"))?;
        let secret = secret.map_or_else(|| format!("{:032x}", u128::from_le_bytes(random)), Into::into);
        if secret.len() < SHORTEST_SECRET
            || !secret.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
        {
            let hint = format!("use at least {SHORTEST_SECRET} of a-z, A-Z, 0-9, `_` and `-`");
            return Err(Error::new("the secret is too short, or cannot stand in a URL").hint(hint));
        }
        let refused = |fault| Error::new(format!("cannot listen on port {port}: {fault}")).hint("choose another port");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refused)?;
        Ok(Self { port: listener.local_addr().map_err(refused)?.port(), listener, path: format!("/mcp/{secret}") })
    }

    /// What a client must be given.
    pub fn url(&self) -> String {
        format!("http://{}:{}{}", Ipv4Addr::LOCALHOST, self.port, self.path)
    }

    pub(super) async fn serve(self, handler: Handler) -> Result<(), Error> {
        // A web page can reach loopback too, so `Host` and any `Origin` must be this very server.
        let origins = ["127.0.0.1", "localhost"].map(|host| format!("http://{host}:{}", self.port));
        let config = StreamableHttpServerConfig::default().with_allowed_origins(origins);
        let stopping = handler.stopping.clone();
        let service = Service::new(
            move || Ok(handler.clone()),
            Arc::default(),
            config.with_max_request_body_bytes(LARGEST_MESSAGE),
        );
        // Hashes are compared in constant time.
        let path = blake3::hash(self.path.as_bytes());
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(talk(stream, service.clone(), path, stopping.clone()))),
                    Err(fault) if fault.kind() == std::io::ErrorKind::ConnectionAborted => {}
                    Err(fault) => return Err(Error::new(fault).within("cannot accept a connection")),
                },
                Some(_) = connections.join_next() => {}
                () = stopped(&stopping) => break,
            }
        }
        let _ = timeout(FAREWELL, connections.join_all()).await;
        Ok(())
    }
}

async fn talk(stream: TcpStream, service: Service, path: blake3::Hash, stopping: watch::Sender<bool>) {
    let answer = service_fn(|request: Request<Incoming>| {
        let service = service.clone();
        async move {
            if blake3::hash(request.uri().path().as_bytes()) == path {
                return Ok::<_, Infallible>(service.handle(request).await);
            }
            let mut refusal = Response::default();
            *refusal.status_mut() = StatusCode::NOT_FOUND;
            Ok(refusal)
        }
    });
    let _ = stream.set_nodelay(true);
    let mut connection =
        pin!(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), answer));
    tokio::select! {
        _ = &mut connection => return,
        () = stopped(&stopping) => connection.as_mut().graceful_shutdown(),
    }
    let _ = connection.await;
}
