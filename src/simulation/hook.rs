//! The hook through which another program holds a run, and what is left of the run if it fails.

use std::error::Error;
use std::fmt;

use gridwitness_middleware::CoordinationError;
use gridwitness_middleware::outside::Lost;
use gridwitness_power_sim::engine::TickError;
use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Probe;
use gridwitness_verifier::{CheckReport, Verdict};
use serde::Serialize;

use super::{Energy, RunError, Traffic};

/// Somebody outside who stops a run at times of their own choosing: its participants, or its
/// HELICS federation.
pub(crate) trait RunHook<A> {
    /// Holds the run at `now`, when everything before that instant has happened and nothing at it.
    /// Gives a later time for the next pause, or [`SimTime::NEVER`]. The first is at time zero.
    /// It is also asked at the pauses of the other hooks.
    fn pause(
        &mut self,
        now: SimTime,
        application: &mut A,
        probe: &mut Probe,
    ) -> Result<SimTime, Stop>;

    /// Hears how the run ended: its verdict and digest, or its error.
    fn on_finish(&mut self, _ending: Result<(Verdict, &str), &RunError>) {}
}

pub(crate) type Hooks<A> = Vec<Box<dyn RunHook<A>>>;

/// What a run had come to when it lost a participant. It is the contents of `partial.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Partial {
    /// Always true, so that no reader takes it for a summary.
    pub(crate) partial: bool,
    /// Who failed, and how.
    #[serde(flatten)]
    pub(crate) lost: Lost,
    /// The instant that could not be finished.
    #[serde(rename = "reached_s", serialize_with = "seconds")]
    pub reached: SimTime,
    /// How many rounds had ended.
    pub rounds_completed: u64,
    /// The verdicts of all checks, combined.
    pub verdict: Verdict,
    /// Each check's outcome so far. One that has held until now is pending.
    pub checks: Vec<CheckReport>,
    /// What had become of the packets.
    pub network: Traffic,
    /// What the homes had used.
    pub energy: Energy,
}

fn seconds<S: serde::Serializer>(time: &SimTime, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(time.as_secs_f64())
}

impl fmt::Display for Partial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the run stopped at {}: {}", self.reached, self.lost)
    }
}

impl Error for Partial {}

/// Why the rounds stopped short.
pub(crate) enum Stop {
    Lost(Lost, SimTime),
    Other(RunError),
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Other(error.into())
    }
}

impl From<CoordinationError> for Stop {
    fn from(error: CoordinationError) -> Self {
        if let CoordinationError::Failed { at, cause, .. } = &error {
            let cause = match cause.downcast_ref() {
                Some(TickError::Failed(_, cause)) => cause,
                _ => cause,
            };
            if let Some(lost) = cause.downcast_ref::<Lost>() {
                return Self::Lost(lost.clone(), *at);
            }
        }
        Self::Other(error.into())
    }
}
