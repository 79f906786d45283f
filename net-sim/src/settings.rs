//! The `[network]` and `[faults.NAME]` tables of a scenario.

use gridwitness_sim_core::Duration;
use gridwitness_sim_core::quantity::DataRate;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// The generated tree: each home has an access link to a router, each router a backhaul link to
/// the core router, and each server a core link to that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkSettings {
    /// How many homes share a router and its backhaul link.
    pub homes_per_router: u32,
    /// The link between a home and its router.
    #[serde(deserialize_with = "access")]
    #[schemars(with = "LinkTable")]
    pub access: LinkSettings,
    /// The link between a router and the core router.
    #[serde(deserialize_with = "backhaul")]
    #[schemars(with = "LinkTable")]
    pub backhaul: LinkSettings,
    /// The link between the core router and a server.
    #[serde(deserialize_with = "core")]
    #[schemars(with = "LinkTable")]
    pub core: LinkSettings,
}

impl Default for NetworkSettings {
    fn default() -> Self {
        Self { homes_per_router: 50, access: ACCESS, backhaul: BACKHAUL, core: CORE }
    }
}

const ACCESS: LinkSettings = LinkSettings {
    jitter: Duration::from_millis(50),
    ..LinkSettings::new(DataRate(1e6), Duration::from_millis(5))
};
const BACKHAUL: LinkSettings = LinkSettings::new(DataRate(100e6), Duration::from_millis(2));
const CORE: LinkSettings = LinkSettings::new(DataRate(1e9), Duration::from_millis(1));

/// A full-duplex link. Each direction has its own transmitter and queue.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LinkSettings {
    /// How fast a frame is transmitted, taken to the nearest bit per second.
    pub rate: DataRate,
    /// How long a transmitted frame takes to reach the far end.
    pub delay: Duration,
    /// Each frame takes longer by a uniform draw from zero up to this.
    pub jitter: Duration,
    /// The probability that a frame is lost.
    pub loss: f64,
    /// How many packets may wait behind the one being transmitted; `None` for no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<u32>,
}

impl LinkSettings {
    /// A link with no jitter, no loss and an unlimited queue.
    pub const fn new(rate: DataRate, delay: Duration) -> Self {
        Self { rate, delay, jitter: Duration::ZERO, loss: 0.0, queue: None }
    }
}

/// A full-duplex link. A key that is left out keeps the default for this kind of link.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a table such as { rate = \"1 Mb/s\", delay = \"5ms\" }")]
struct LinkTable {
    /// How fast a frame is transmitted.
    rate: Option<DataRate>,
    /// How long a transmitted frame takes to reach the far end.
    delay: Option<Duration>,
    /// Each frame takes longer by a uniform draw from zero up to this.
    jitter: Option<Duration>,
    /// The probability that a frame is lost, from 0 to 1.
    loss: Option<f64>,
    /// How many packets may wait behind the one being transmitted. Unlimited unless given.
    queue: Option<u32>,
}

impl LinkTable {
    fn or(self, default: LinkSettings) -> LinkSettings {
        LinkSettings {
            rate: self.rate.unwrap_or(default.rate),
            delay: self.delay.unwrap_or(default.delay),
            jitter: self.jitter.unwrap_or(default.jitter),
            loss: self.loss.unwrap_or(default.loss),
            queue: self.queue.or(default.queue),
        }
    }
}

fn access<'de, D: Deserializer<'de>>(table: D) -> Result<LinkSettings, D::Error> {
    Ok(LinkTable::deserialize(table)?.or(ACCESS))
}

fn backhaul<'de, D: Deserializer<'de>>(table: D) -> Result<LinkSettings, D::Error> {
    Ok(LinkTable::deserialize(table)?.or(BACKHAUL))
}

fn core<'de, D: Deserializer<'de>>(table: D) -> Result<LinkSettings, D::Error> {
    Ok(LinkTable::deserialize(table)?.or(CORE))
}

/// One injected fault.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FaultSettings {
    /// What the fault does. Required.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<FaultKind>,
    /// The message type that it affects. Every type unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The groups and homes whose messages it affects, sent or received. All unless given.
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
    /// How late a delayed message is (required), or a duplicate after its original (default 0s).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Duration>,
    /// The link that an outage takes down, such as "suburb-7", "backhaul-0" or "core".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// What a fault does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// Messages reach their recipients late.
    Delay,
    /// Messages never reach their recipients.
    Drop,
    /// Messages reach their recipients twice.
    Duplicate,
    /// A link loses every frame, in both directions.
    Outage,
}
