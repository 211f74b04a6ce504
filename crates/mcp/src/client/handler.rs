//! Answers what a server asks of its client. Detent offers it no model, no roots and no person.

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientResult, ElicitResult, ElicitationAction, ErrorCode, ProtocolVersion,
    ServerNotification, ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleClient, Service};

use super::Presence;

/// It lives as long as the connection, its farewell included.
pub(super) struct Handler {
    pub _presence: Presence,
}

impl Service<RoleClient> for Handler {
    fn get_info(&self) -> ClientConfig {
        let info = ClientConfig::new(ClientCapabilities::default(), crate::identity());
        info.with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn handle_request(
        &self,
        request: ServerRequest,
        _: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        match request {
            ServerRequest::PingRequest(_) => Ok(ClientResult::empty(())),
            // A server that asks a person all the same can still finish its call once it is told no.
            ServerRequest::ElicitRequest(_) => {
                Ok(ClientResult::ElicitResult(ElicitResult::new(ElicitationAction::Decline)))
            }
            _ => {
                Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "Detent offers servers no sampling and no roots", None))
            }
        }
    }

    /// A run's tools are fixed when it starts, so not even a changed list matters.
    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }
}
