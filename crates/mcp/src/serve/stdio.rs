//! One client, on this process's stdin and stdout.

use std::io;
use std::os::fd::AsFd;

use detent_ports::Error;
use rmcp::service::{RxJsonRpcMessage, ServerInitializeError, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};
use tokio::fs::File;
use tokio::sync::watch;

use super::handler::Handler;
use super::stopped;
use crate::LARGEST_MESSAGE;

pub(super) async fn serve(handler: Handler) -> Result<(), Error> {
    let lines =
        AsyncRwTransport::new(stream(io::stdin())?, stream(io::stdout())?).with_max_line_length(LARGEST_MESSAGE);
    let streams = Streams { lines, stopping: handler.stopping.clone() };
    match handler.serve(streams).await {
        Ok(service) => service.waiting().await.map(drop).map_err(Error::new),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(fault) => Err(Error::new(detent_core::text::excerpt(&fault.to_string(), 300)).within("the MCP client")),
    }
}

fn stream(standard: impl AsFd) -> Result<File, Error> {
    Ok(File::from_std(standard.as_fd().try_clone_to_owned().map_err(Error::new)?.into()))
}

/// Makes the end of stdin and a stop the same thing: the runs are interrupted, and their results are still written.
struct Streams {
    lines: AsyncRwTransport<RoleServer, File, File>,
    stopping: watch::Sender<bool>,
}

impl Transport<RoleServer> for Streams {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleServer>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        tokio::select! {
            Some(message) = async {
                let message = self.lines.receive().await;
                self.stopping.send_if_modified(|stopping| message.is_none() && !std::mem::replace(stopping, true));
                message
            } => Some(message),
            () = stopped(&self.stopping) => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
