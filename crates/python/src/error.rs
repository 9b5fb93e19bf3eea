//! Why a request failed, by the exception that Python raises for it.

use serde::Serialize;
use wavetank_api::findings::Finding;
use wavetank_api::{self as api, Stop};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Serialize)]
#[serde(tag = "kind", content = "cause", rename_all = "kebab-case")]
pub enum Error {
    Refused(String),
    Memory(String),
    Fault(Box<Finding>),
    Trap(String),
    Unsupported(String),
    Internal(String),
}

impl Error {
    /// A refusal that gives `error` and its causes.
    pub fn refused(error: impl std::error::Error) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::Refused(causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
    }
}

impl From<api::Error> for Error {
    fn from(error: api::Error) -> Self {
        match error {
            api::Error::OutOfMemory { .. } => Self::Memory(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}

impl From<Stop> for Error {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Fault(finding) | Stop::Cancelled(finding) => Self::Fault(finding),
            Stop::Trap(report) => Self::Trap(report),
            Stop::Refused(cause) => Self::Refused(cause),
            other => Self::Unsupported(other.to_string()),
        }
    }
}
