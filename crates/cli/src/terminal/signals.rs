//! SIGINT and SIGTERM, which end a run in a way that can be resumed.

use detent_ports::Error;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(crate) struct Signals {
    interrupt: Signal,
    terminate: Signal,
    last: SignalKind,
}

impl Signals {
    /// From here on, neither signal ends the process by itself.
    pub fn listen() -> Result<Self, Error> {
        let listen = |kind| signal(kind).map_err(|fault| Error::new(fault).within("cannot listen for signals"));
        let last = SignalKind::interrupt();
        Ok(Self { interrupt: listen(last)?, terminate: listen(SignalKind::terminate())?, last })
    }

    pub async fn next(&mut self) {
        self.last = tokio::select! {
            _ = self.interrupt.recv() => SignalKind::interrupt(),
            _ = self.terminate.recv() => SignalKind::terminate(),
        };
    }

    /// The number of the latest signal.
    pub fn last(&self) -> u8 {
        self.last.as_raw_value() as u8
    }
}
