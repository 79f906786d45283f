//! Joins a HELICS federation, or watches one. The manual is `docs/helics.md`.
//!
//! The library is loaded when it is first needed, so nothing else depends on HELICS.

#[allow(unsafe_code)]
mod api;
mod auction;
mod feed;
mod instant;
mod joined;
mod link;
mod member;
mod quantities;
mod search;
mod settings;
mod sighting;
mod watch;

use std::io;

use gridwitness_sim_core::Diagnostic;

pub(crate) use member::Member;
pub(crate) use settings::{CoreType, HelicsSettings, Publications};
pub(crate) use watch::{Counts, Watch, Watched};

/// Why a federation could not be joined or followed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HelicsError {
    /// The user can put it right: a name is wrong, or the library is missing.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// The federation failed, or did not answer in time.
    #[error(transparent)]
    Failed(#[from] io::Error),
}

fn failure(problem: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("HELICS: {problem}"))
}
