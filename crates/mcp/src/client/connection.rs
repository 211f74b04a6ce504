//! One life of a server: the handshake, the list of tools, and calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use detent_ports::settings::Span;
use detent_ports::{Error, Screen};
use rmcp::model::{CallToolRequestParams, CallToolResult, ErrorCode, PaginatedRequestParams, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, RunningService, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceError};
use tokio::time::timeout;

use super::Shared;
use super::handler::Handler;
use super::launch::Launch;
use super::listing::Listed;
use super::process::Process;
use super::trouble::Trouble;
use crate::LARGEST_MESSAGE;

const MOST_PAGES: usize = 1000;
const MOST_TOOLS: usize = 5000;
const LARGEST_LIST: usize = 32_000_000;
/// Tries to pick up a broken event stream, after which the server counts as dead.
const MOST_RECONNECTS: usize = 2;
/// How long a server that left a call unanswered has to show that it is alive.
const SIGN_OF_LIFE: Duration = Duration::from_secs(2);

/// Dropping it ends the server's program, or its HTTP session.
pub(super) struct Connection {
    service: RunningService<RoleClient, Handler>,
    process: Option<Process>,
    /// A call went unanswered since it was last heard from.
    in_doubt: AtomicBool,
}

impl Connection {
    /// Starts the server and lists its tools, all within `patience`.
    pub async fn open(launch: &Launch, patience: Duration, shared: &Shared) -> Result<(Self, Vec<Listed>), Error> {
        let mut process = None;
        let opening = async {
            let either =
                ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::LATEST], legacy_version: None };
            let service = match greet(launch, either, &mut process, shared).await? {
                // Some older servers exit, or answer with nonsense, when their first message is not `initialize`.
                Err(fault) if !matches!(fault, ClientInitializeError::LegacyFallbackFailed { .. }) => {
                    greet(launch, ClientLifecycleMode::Initialize, &mut process, shared).await?
                }
                greeted => greeted,
            }?;
            let tools = list(&service, &*shared.screen).await?;
            Ok((service, tools))
        };
        match timeout(patience, opening).await.unwrap_or_else(|_| Err(too_slow(patience))) {
            Ok((service, tools)) => Ok((Self { service, process, in_doubt: false.into() }, tools)),
            Err(trouble) => Err(explain(trouble, process.as_ref(), &*shared.screen).await.error),
        }
    }

    /// Whether it can take a call for certain.
    pub fn is_sound(&self) -> bool {
        !self.service.is_transport_closed() && !self.in_doubt.load(Ordering::Relaxed)
    }

    /// Whether it can take a call. One that serves a call at a time may be stuck in the last for good.
    pub async fn is_alive(&self, patience: Duration) -> bool {
        if self.in_doubt.load(Ordering::Relaxed) {
            // The current protocol has no ping, and a request made this way passes by the cache of lists.
            let request = rmcp::model::ListToolsRequest::default().into();
            let answer = timeout(patience.min(SIGN_OF_LIFE), self.service.send_request(request)).await;
            self.in_doubt.store(!matches!(answer, Ok(Ok(_))), Ordering::Relaxed);
        }
        self.is_sound()
    }

    /// Dropping the future tells the server to cancel the call.
    pub async fn call(
        &self,
        request: CallToolRequestParams,
        patience: Duration,
        screen: &dyn Screen,
    ) -> Result<CallToolResult, Trouble> {
        let trouble = match timeout(patience, self.service.call_tool(request)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(fault)) => Trouble::from(fault),
            Err(_) => too_slow(patience),
        };
        self.in_doubt.fetch_or(trouble.is_silence, Ordering::Relaxed);
        Err(explain(trouble, self.process.as_ref(), screen).await)
    }

    /// Returns once the program is gone, so that the next one finds its ports and locks free.
    pub async fn end(&self) {
        self.service.cancellation_token().cancel();
        if let Some(process) = &self.process {
            process.end().await;
        }
    }
}

/// The outer error is one that a second try cannot mend. The program is left in `process`, to be asked why it failed.
async fn greet(
    launch: &Launch,
    mode: ClientLifecycleMode,
    process: &mut Option<Process>,
    shared: &Shared,
) -> Result<Result<RunningService<RoleClient, Handler>, ClientInitializeError>, Trouble> {
    let handler = Handler { _presence: shared.presence.clone() };
    match launch {
        Launch::Program(program) => {
            if let Some(earlier) = process {
                earlier.end().await;
            }
            let not_started =
                |fault| Trouble::refusal(format!("cannot start it in {}: {fault}", program.folder.display()));
            let (started, stdout, stdin) = Process::start(program, shared.presence.clone()).map_err(not_started)?;
            *process = Some(started);
            let transport = AsyncRwTransport::new(stdout, stdin).with_max_line_length(LARGEST_MESSAGE);
            Ok(serve_client_with_lifecycle(handler, transport, mode).await)
        }
        Launch::Remote { url, headers } => {
            let client = shared.http.get(url).map_err(|fault| Trouble::refusal(detent_http::cause_of(&fault)))?;
            let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                .custom_headers(headers.clone())
                .max_sse_event_size(LARGEST_MESSAGE)
                .max_json_response_size(LARGEST_MESSAGE);
            let mut backoff = ExponentialBackoff::default();
            backoff.max_times = Some(MOST_RECONNECTS);
            config.retry_config = Arc::new(backoff);
            let transport = StreamableHttpClientTransport::with_client(client.clone(), config);
            Ok(serve_client_with_lifecycle(handler, transport, mode).await)
        }
    }
}

async fn list(service: &RunningService<RoleClient, Handler>, screen: &dyn Screen) -> Result<Vec<Listed>, Trouble> {
    let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
    for _ in 0..MOST_PAGES {
        let page = match service.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor))).await {
            Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(tools),
            page => page?,
        };
        let listed = page.tools.into_iter().map(|tool| Listed::new(tool, screen));
        tools.extend(listed.inspect(|tool| bytes += tool.bytes()));
        if tools.len() > MOST_TOOLS || bytes > LARGEST_LIST {
            break;
        }
        cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
        if cursor.is_none() {
            return Ok(tools);
        }
    }
    let megabytes = LARGEST_LIST / 1_000_000;
    Err(Trouble::refusal(format!("its list goes on past {MOST_TOOLS} tools, {MOST_PAGES} pages or {megabytes} MB")))
}

fn too_slow(patience: Duration) -> Trouble {
    Trouble::silence(format!("it did not answer within {}", Span(patience)))
}

/// Adds what the program has to say for itself.
async fn explain(mut trouble: Trouble, process: Option<&Process>, screen: &dyn Screen) -> Trouble {
    let mut message = std::mem::take(&mut trouble.error.message);
    message = detent_core::text::excerpt(&screen.mask(&message), Trouble::LONGEST);
    if let Some(process) = process.filter(|_| trouble.is_silence) {
        if trouble.is_hang_up {
            message = process.exit().await.unwrap_or(message);
        }
        message += &process.last_words(screen);
    }
    trouble.error.message = message;
    trouble
}
