//! Which failures are worth waiting out.

use std::error::Error as Cause;
use std::io;

use detent_ports::{Error, JournalError};
use tokio_postgres::error::DbError;

pub(super) enum Failure {
    /// The journal's own answer, raised by one of its functions.
    Refused(JournalError),
    /// The statement may or may not have run, and is worth sending again.
    Passing(String),
    Lasting(Error),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(fault: tokio_postgres::Error) -> Self {
        if let Some(fault) = fault.as_db_error() {
            return Self::of_server(fault);
        }
        let (why, io) = (causes(&fault), fault.source().and_then(|cause| cause.downcast_ref::<io::Error>()));
        match io.map(io::Error::kind) {
            // This is how rustls reports a certificate that it does not accept.
            Some(io::ErrorKind::InvalidData) => {
                Self::Lasting(Error::new(why).hint("check the host's name, and name its authority with `ca_file`"))
            }
            Some(_) => Self::Passing(why),
            None if fault.is_closed() => Self::Passing(why),
            None => Self::Lasting(Error::new(why).hint("check the URL; `sslmode=disable` in it does without TLS")),
        }
    }
}

impl Failure {
    fn of_server(fault: &DbError) -> Self {
        let (code, message) = (fault.code().code(), fault.message());
        match (code, message.parse()) {
            ("DT001", Ok(run)) => Self::Refused(JournalError::Exists(run)),
            ("DT002", Ok(run)) => Self::Refused(JournalError::NotFound(run)),
            ("DT003", Ok(run)) => Self::Refused(JournalError::Held(run)),
            ("DT004", Ok(run)) => Self::Refused(JournalError::Conflict(run)),
            // A standby in mid-failover, an idle transaction, no free connection.
            ("25006" | "25P03" | "53300", _) => Self::Passing(message.into()),
            // A lost connection, a lost race, a shutdown or a start.
            _ if ["08", "40", "57"].contains(&&code[..2]) => Self::Passing(message.into()),
            _ if ["28", "3D"].contains(&&code[..2]) => Self::Lasting(Error::new(message).hint("check the URL")),
            _ => Self::Lasting(Error::new(message)),
        }
    }
}

/// An error and all that led to it.
pub(super) fn causes(fault: &dyn Cause) -> String {
    let chain = std::iter::successors(Some(fault), |&cause| cause.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
