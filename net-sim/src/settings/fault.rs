//! A `[faults.NAME]` table.

use gridwitness_sim_core::Duration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One injected fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct FaultSettings {
    /// What the fault does. Required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<FaultKind>,
    /// The message type that it affects. Every type unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The groups and homes whose messages it affects, sent or received, or that a blackout cuts
    /// off. All unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub homes: Option<Vec<String>>,
    /// The chance that it affects each such message, from 0 to 1. It is 1 unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probability: Option<f64>,
    /// When it begins, after the start of the run.
    pub from: Duration,
    /// When it is over, after the start of the run. Never unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Duration>,
    /// How late a delayed message is, or a reordered one at most (both required), or a duplicate
    /// after its original (default 0s).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Duration>,
    /// The link that an outage takes down, such as "suburb-7", "backhaul-0" or "core".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// In place of a link, the node that an outage takes down, such as "router-0" or "auction".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    /// In place of homes, the line, transformer or switch of the feeder that a blackout opens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

impl FaultSettings {
    /// What it cuts off as a blackout, in words.
    pub fn cut_off(&self) -> String {
        let homes = self.homes.as_ref().map_or("all homes".to_owned(), |homes| homes.join(", "));
        self.branch.as_ref().map_or(homes, |branch| format!("what is behind the branch {branch}"))
    }
}

/// What a fault does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FaultKind {
    /// Messages reach their recipients late.
    Delay,
    /// Messages never reach their recipients.
    Drop,
    /// Messages reach their recipients twice.
    Duplicate,
    /// Messages are late by a uniform draw each, so that later ones overtake them.
    Reorder,
    /// A link, or every link of a node, loses every frame in both directions.
    Outage,
    /// Homes lose their power. It is no fault of the network, which only checks its keys.
    Blackout,
}
