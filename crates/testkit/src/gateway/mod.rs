//! A model gateway on loopback that is as strict as a real one.
//!
//! It speaks three wire formats, whole and streamed, bills every reply, replays repeated keys, and fails on cue.
//! A request that a real provider would refuse is refused, and fails the test when the gateway is dropped.

mod billing;
mod brain;
mod cue;
mod formats;
mod request;
pub(crate) mod rules;
mod servers;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;
use std::{io, mem, thread};

pub use billing::{Charge, OPENING_BALANCE, Terms};
use brain::Brain;
pub use cue::{Cue, Gate};
use detent_core::Micros;
pub use formats::Format;
pub use request::{Item, Request};
use servers::Server;
pub use servers::Transport;

/// The only API key that the gateway accepts.
pub const KEY: &str = "fake-gateway-key-7c41d09e";
/// The header that carries a whole reply's cost in micro-dollars.
pub const COST_HEADER: &str = "X-Zukko-Cost-Micros";
/// The header that carries the balance after a whole reply, in micro-dollars.
pub const BALANCE_HEADER: &str = "X-Fetch-Balance-Cents";
/// How long a test waits for something that should happen at once, before it fails.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// The fake gateway. It has threads of its own, so plain and async tests can both use it.
pub struct Gateway {
    brain: Arc<Brain>,
    url: String,
    _server: Server,
}

impl Gateway {
    /// A gateway on wiremock, which sends each body in one piece.
    pub fn start() -> Self {
        Self::listen(Transport::Wiremock, 0).expect("a free loopback port")
    }

    /// A gateway that sends a body piece by piece, and so can also hold, lose, cut and stall a reply.
    pub fn chunked() -> Self {
        Self::listen(Transport::Chunked, 0).expect("a free loopback port")
    }

    /// A gateway on this loopback port; 0 takes a free one.
    pub fn listen(transport: Transport, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let url = format!("http://{}", listener.local_addr()?);
        let brain = Arc::new(Brain::default());
        Ok(Self { _server: Server::start(transport, listener, brain.clone())?, brain, url })
    }

    /// Its address, with no path. Endpoints are found under any prefix.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Answers new requests with these cues, in order. A replayed key takes none; a request too many is a violation.
    pub fn script(&self, cues: impl IntoIterator<Item = Cue>) {
        let mut cues: VecDeque<Cue> = cues.into_iter().collect();
        self.brain.state().script = Some(Box::new(move |_| cues.pop_front()));
    }

    /// Answers each new request with the cue that `model` picks. It must not call back into the gateway.
    pub fn respond(&self, mut model: impl FnMut(&Request) -> Cue + Send + 'static) {
        self.brain.state().script = Some(Box::new(move |request| Some(model(request))));
    }

    /// Changes its prices, window or habits.
    pub fn set(&self, change: impl FnOnce(&mut Terms)) {
        change(&mut self.brain.state().till.terms);
    }

    /// Every model request so far, replayed and refused ones included.
    pub fn requests(&self) -> Vec<Arc<Request>> {
        self.brain.state().requests.clone()
    }

    /// The latest model request.
    #[track_caller]
    pub fn last_request(&self) -> Arc<Request> {
        self.requests().pop().expect("the gateway has seen no model request")
    }

    /// Blocks until `count` model requests have arrived.
    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        let seen = self.brain.wait_for_requests(count);
        assert!(seen >= count, "the gateway waited for {count} requests and saw {seen}");
    }

    /// The path and query of every request that asked no model, such as `/v1/balance`.
    pub fn other_paths(&self) -> Vec<String> {
        self.brain.state().other_paths.clone()
    }

    /// One entry per billed reply.
    pub fn charges(&self) -> Vec<Charge> {
        self.brain.state().till.charges.clone()
    }

    /// All that it has billed.
    pub fn billed(&self) -> Micros {
        self.brain.state().till.billed()
    }

    /// What it refused, for a test that expects a refusal. These no longer fail the test.
    pub fn take_violations(&self) -> Vec<String> {
        mem::take(&mut self.brain.state().violations)
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        let violations = self.take_violations();
        let report = format!("the gateway refused requests: {violations:#?}");
        match (violations.is_empty(), thread::panicking()) {
            (true, _) => {}
            (false, true) => eprintln!("{report}"),
            (false, false) => panic!("{report}"),
        }
    }
}
