//! The `[participants]` table.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Duration, Invalid};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::scenario::Common;

const TIMEOUT_LIMIT: Duration = Duration::from_secs(7 * 86_400);

/// A program that joins the run over TCP.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct ParticipantSettings {
    /// What it does.
    pub role: Role,
    /// The groups of homes that a controller takes over, or that a stepper sees; by default, all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<String>>,
    /// How often a controller polls for input; by default, what it asks for as it joins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Duration>,
    /// The wall-clock time that it may take over one frame.
    pub timeout: Duration,
    /// The wall-clock time that it may take to join.
    pub join_timeout: Duration,
}

impl Default for ParticipantSettings {
    fn default() -> Self {
        let (timeout, join_timeout) = (Duration::from_secs(30), Duration::from_secs(60));
        Self { role: Role::Controller, groups: None, step: None, timeout, join_timeout }
    }
}

/// What a participant does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Decides for the homes of its groups.
    Controller,
    /// Clears the market.
    Auction,
    /// Advances the run, and reads and sets values.
    Stepper,
}

impl Role {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Auction => "auction",
            Self::Stepper => "stepper",
        }
    }
}

impl ParticipantSettings {
    pub(super) fn has(&self, group: &str) -> bool {
        self.groups.as_ref().is_none_or(|groups| groups.iter().any(|own| own == group))
    }

    /// Refuses participants that cannot all have what they are given.
    pub(crate) fn check_all(common: &Common, period: Duration) -> Result<(), Invalid> {
        common.participants.iter().enumerate().try_for_each(|(position, (name, own))| {
            let mut earlier = common.participants.iter().take(position);
            (own.check(common, period))
                .and_then(|()| earlier.try_for_each(|other| own.check_beside(other, common)))
                .map_err(|invalid| invalid.under(name).under("participants"))
        })
    }

    fn check(&self, common: &Common, period: Duration) -> Result<(), Invalid> {
        let unless = Invalid::unless;
        for (key, timeout) in [("timeout", self.timeout), ("join_timeout", self.join_timeout)] {
            let problem = format!("must be above zero and at most {TIMEOUT_LIMIT}");
            let is_possible = timeout > Duration::ZERO && timeout <= TIMEOUT_LIMIT;
            unless(is_possible, key, &problem, "try \"30s\"")?;
        }
        let is_free = self.role != Role::Auction || common.helics.auction == Default::default();
        unless(is_free, "role", "is taken by `helics.auction`", "a run has one auction")?;
        if let Some(step) = self.step {
            let is_controller = self.role == Role::Controller;
            unless(is_controller, "step", "is only for a controller", "leave it out")?;
            let problem = format!("must be at most one round, which is {period}");
            unless(step <= period, "step", &problem, "try \"1s\"")?;
        }
        let Some(groups) = &self.groups else { return Ok(()) };
        let help = "leave it out for all homes";
        unless(self.role != Role::Auction, "groups", "is not for the auction", help)?;
        unless(!groups.is_empty(), "groups", "is empty", help)?;
        match groups.iter().find(|group| !common.homes.contains_key(*group)) {
            Some(group) => {
                let problem = format!("names `{group}`, which is no group of homes");
                Err(Invalid::new("groups", problem, suggest(group, common.homes.keys())))
            }
            None => Ok(()),
        }
    }

    fn check_beside(
        &self,
        (name, other): (&String, &Self),
        common: &Common,
    ) -> Result<(), Invalid> {
        let shared = common.homes.keys().find(|group| self.has(group) && other.has(group));
        match (self.role, other.role, shared) {
            (Role::Auction, Role::Auction, _) => {
                Err(Invalid::new("role", format!("is taken by `{name}`"), "a run has one auction"))
            }
            (Role::Controller, Role::Controller, Some(group)) => {
                let problem = format!("controls the group `{group}`, and so does `{name}`");
                Err(Invalid::new("", problem, "give each its own `groups`"))
            }
            _ => Ok(()),
        }
    }
}
