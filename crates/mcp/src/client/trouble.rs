//! Why a request to a server came to nothing, and what follows from that.

use std::fmt::Display;

use detent_http::reqwest;
use detent_ports::Error;
use rmcp::ServiceError;
use rmcp::model::{ErrorCode, ErrorData};
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::LARGEST_MESSAGE;

pub(super) struct Trouble {
    pub error: Error,
    /// The server may have carried out the request.
    pub may_have_acted: bool,
    /// No answer came, so the server may be dead or stuck.
    pub is_silence: bool,
    /// Its streams closed.
    pub is_hang_up: bool,
}

impl Trouble {
    /// A server's own words are cut to so many letters.
    pub const LONGEST: usize = 2000;

    /// The request was not carried out.
    pub fn refusal(message: impl Display) -> Self {
        Self { error: Error::new(message), may_have_acted: false, is_silence: false, is_hang_up: false }
    }

    /// An answer came that does not tell how the request went.
    fn nonsense(message: impl Display) -> Self {
        Self { may_have_acted: true, ..Self::refusal(message) }
    }

    pub fn silence(message: impl Display) -> Self {
        Self { is_silence: true, ..Self::nonsense(message) }
    }

    fn hang_up() -> Self {
        Self { is_hang_up: true, ..Self::silence("it closed the connection") }
    }

    fn hint(self, hint: &str) -> Self {
        Self { error: self.error.hint(hint), ..self }
    }

    fn too_large() -> Self {
        Self::nonsense(format!("its answer is larger than {} MB", LARGEST_MESSAGE / 1_000_000))
    }
}

impl From<ErrorData> for Trouble {
    fn from(ErrorData { code, message, data }: ErrorData) -> Self {
        let data = data.map(|data| format!(" {data}")).unwrap_or_default();
        // rmcp reports a stream that broke off in mid-call with this code, too.
        let may_have_acted = code == ErrorCode::INTERNAL_ERROR;
        Self { may_have_acted, ..Self::refusal(format!("error {}: {message}{data}", code.0)) }
    }
}

impl From<ServiceError> for Trouble {
    fn from(fault: ServiceError) -> Self {
        match fault {
            ServiceError::McpError(error) => error.into(),
            ServiceError::TransportSend(fault) => fault.into(),
            ServiceError::TransportClosed => Self::hang_up(),
            ServiceError::ResponseTooLarge { .. } => Self::too_large(),
            ServiceError::UnexpectedResponse => Self::nonsense("its answer does not follow the protocol"),
            other => Self::nonsense(other),
        }
    }
}

impl From<ClientInitializeError> for Trouble {
    fn from(fault: ClientInitializeError) -> Self {
        match fault {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::JsonRpcError(error) => error.into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::ConnectionClosed(_) => Self::hang_up(),
            ClientInitializeError::ResponseTooLarge { .. } => Self::too_large(),
            other => Self::nonsense(other),
        }
    }
}

impl From<DynamicTransportError> for Trouble {
    fn from(fault: DynamicTransportError) -> Self {
        use StreamableHttpError as Http;
        let Ok(fault) = fault.error.downcast::<Http<reqwest::Error>>() else { return Self::hang_up() };
        let credentials = "give it a valid token in `headers`; Detent does not sign in with OAuth";
        match *fault {
            Http::Client(fault) if fault.is_connect() => {
                Self::refusal(format!("cannot connect: {}", detent_http::cause_of(&fault)))
            }
            Http::Client(fault) => Self::silence(detent_http::cause_of(&fault)),
            Http::AuthRequired(_) => Self::refusal("HTTP 401").hint(credentials),
            Http::InsufficientScope(_) => Self::refusal("HTTP 403").hint(credentials),
            Http::HttpStatus(fault) if fault.status < 500 => Self::refusal(fault),
            Http::UnexpectedServerResponse(answer) => match answer.strip_prefix("HTTP ").and_then(|rest| rest.get(..3))
            {
                Some("401" | "403") => Self::refusal(answer).hint(credentials),
                Some(status) if status < "500" => Self::refusal(answer)
                    .hint("`url` must be the final address of a streamable HTTP endpoint, not of the older HTTP+SSE"),
                _ => Self::nonsense(answer),
            },
            Http::ResponseBodyTooLarge { .. } => Self::too_large(),
            fault @ Http::ReservedHeaderConflict(_) => Self::refusal(fault),
            other => Self::silence(other),
        }
    }
}
