//! Why a call failed: HIP's code for the program, and a cause for its user.

use wavetank_api as api;

use crate::abi::Status;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub struct Error {
    pub status: Status,
    /// `None` if there is nothing to tell: the status is an ordinary answer, or its cause was reported before.
    pub cause: Option<String>,
}

impl Error {
    /// Changes the code `from` to `to`. HIP's calls do not all use the same code for the same mistake.
    pub fn recode(self, from: Status, to: Status) -> Self {
        if self.status == from { Self { status: to, ..self } } else { self }
    }
}

/// An [`Error`] from the name of a [`Status`] and a formatted cause.
macro_rules! error {
    ($status:ident, $($cause:tt)+) => {
        $crate::error::Error { status: $crate::abi::Status::$status, cause: Some(format!($($cause)+)) }
    };
}

/// Returns an [`error!`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err(error!($($error)+));
        }
    };
}

impl From<Status> for Error {
    fn from(status: Status) -> Self {
        Self { status, cause: None }
    }
}

impl From<api::Error> for Error {
    fn from(error: api::Error) -> Self {
        let status = match error {
            api::Error::OutOfMemory { .. } => Status::OutOfMemory,
            api::Error::AlreadyRegistered(_) => Status::HostMemoryAlreadyRegistered,
            api::Error::InvalidImage(_) => Status::InvalidImage,
            api::Error::WrongTarget(_) => Status::NoBinaryForGpu,
            api::Error::NotFound { .. } => Status::NotFound,
            api::Error::LaunchSize(_) => Status::InvalidConfiguration,
            api::Error::LaunchBounds(_) => Status::LaunchFailure,
            api::Error::TooManyCooperativeWorkgroups { .. } => Status::CooperativeLaunchTooLarge,
            _ => Status::InvalidValue,
        };
        let hint = if status == Status::NoBinaryForGpu { "; --gpu or WAVETANK_GPU chooses the target" } else { "" };
        Self { status, cause: Some(format!("{error}{hint}")) }
    }
}
