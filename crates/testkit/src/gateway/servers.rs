//! The two servers that carry the gateway's responses.

use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{self, Frame};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::sync::oneshot;
use tokio::time::sleep;
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use super::brain::{Brain, EVENT_STREAM, Response};
use super::cue::Mishap;
use super::request::Incoming;

const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(20);

/// How responses travel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Transport {
    /// wiremock: each body in one piece.
    Wiremock,
    /// A body piece by piece, with whatever mishap its cue names.
    Chunked,
}

/// A server on a thread of its own. Dropping this ends it.
pub(super) struct Server {
    _alive: oneshot::Sender<()>,
}

impl Server {
    pub fn start(transport: Transport, listener: TcpListener, brain: Arc<Brain>) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ((alive, dropped), (ready, is_ready)) = (oneshot::channel(), mpsc::channel());
        thread::spawn(move || {
            runtime.block_on(async {
                let _wiremock = match transport {
                    Transport::Wiremock => Some(start_wiremock(listener, brain).await),
                    Transport::Chunked => {
                        tokio::spawn(serve_chunked(listener, brain));
                        None
                    }
                };
                ready.send(()).ok();
                dropped.await.ok();
            });
        });
        is_ready.recv().map_err(io::Error::other)?;
        Ok(Self { _alive: alive })
    }
}

async fn start_wiremock(listener: TcpListener, brain: Arc<Brain>) -> MockServer {
    let server = MockServer::builder().listener(listener).disable_request_recording().start().await;
    let respond = move |request: &wiremock::Request| {
        let query = request.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("{}{query}", request.url.path());
        let incoming = Incoming { target, headers: request.headers.clone(), bytes: request.body.clone().into() };
        let Response { status, content_type, headers, chunks, delivery } = brain.answer(&incoming);
        if delivery.gate.is_some() || delivery.mishap.is_some() {
            brain.state().violations.push("this cue needs `Gateway::chunked`".into());
        }
        let template =
            ResponseTemplate::new(status).append_headers(headers).set_body_raw(chunks.concat(), &content_type);
        if delivery.delay.is_zero() { template } else { template.set_delay(delivery.delay) }
    };
    Mock::given(matchers::any()).respond_with(respond).mount(&server).await;
    server
}

async fn serve_chunked(listener: TcpListener, brain: Arc<Brain>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    loop {
        // A client that is killed while it connects is no reason to stop.
        let Ok((socket, _)) = listener.accept().await else { continue };
        socket.set_nodelay(true).ok();
        let brain = brain.clone();
        let service = service_fn(move |request| deliver(request, brain.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

type Body = StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>;

/// An error here, or in the body, drops the connection.
async fn deliver(request: hyper::Request<body::Incoming>, brain: Arc<Brain>) -> io::Result<hyper::Response<Body>> {
    let (head, body) = request.into_parts();
    let bytes = body.collect().await.map_err(io::Error::other)?.to_bytes();
    let response = brain.answer(&Incoming { target: head.uri.to_string(), headers: head.headers, bytes });
    if !response.delivery.delay.is_zero() {
        sleep(response.delivery.delay).await;
    }
    if let Some(gate) = &response.delivery.gate {
        gate.opened().await;
    }
    let mut head = hyper::Response::builder().status(response.status).header("content-type", &response.content_type);
    for (name, value) in &response.headers {
        head = head.header(name, value);
    }
    // Yielding makes hyper send each piece before it asks for the next.
    let frames = pieces(response)?.then(|piece| async {
        tokio::task::yield_now().await;
        piece.map(Frame::data)
    });
    head.body(StreamBody::new(frames.boxed())).map_err(io::Error::other)
}

fn pieces(response: Response) -> io::Result<BoxStream<'static, io::Result<Bytes>>> {
    let dropped = || io::Error::other("dropped on cue");
    let Some(mishap) = response.delivery.mishap else { return Ok(stream::iter(response.chunks).map(Ok).boxed()) };
    let is_stream = response.content_type == EVENT_STREAM;
    let first_half = match response.chunks.as_slice() {
        [whole] => vec![whole.slice(..whole.len() / 2)],
        frames => frames[..frames.len() / 2].to_vec(),
    };
    let rest = match mishap {
        Mishap::Lost => return Err(dropped()),
        Mishap::Cut => stream::iter([Err(dropped())]).boxed(),
        Mishap::Stalled if is_stream => {
            let keep_alive = |()| async { Ok(Bytes::from_static(b": keep-alive\n\n")) };
            stream::repeat(()).then(|()| sleep(KEEP_ALIVE_EVERY)).then(keep_alive).boxed()
        }
        Mishap::Stalled => stream::pending().boxed(),
        Mishap::Endless => {
            let opening = Bytes::from_static(if is_stream { b"data: " } else { b"x" });
            stream::iter([opening]).chain(stream::repeat(Bytes::from(vec![b'x'; 1 << 16]))).map(Ok).boxed()
        }
    };
    Ok(stream::iter(first_half).map(Ok).chain(rest).boxed())
}
