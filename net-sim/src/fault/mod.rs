//! Injected faults, judging packets as the network runs.

mod resolve;

use std::ops::Range;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, SimTime};

use crate::NodeId;
use crate::frame::Payload;
use crate::packet::ACKNOWLEDGEMENT;

/// How many packets a fault has hit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultHits {
    /// The fault's name.
    pub name: String,
    /// When it begins.
    pub from: SimTime,
    /// Those since the statistics were restarted.
    pub hits: u64,
    /// Those before that.
    pub earlier: u64,
}

#[derive(Clone, Copy, Debug)]
enum Effect {
    Delay(Duration),
    Drop,
    Duplicate(Duration),
    Reorder(Duration),
}

/// What the faults together do to one message at one recipient.
#[derive(Debug, Default)]
pub(crate) struct Fate {
    pub(crate) dropped: bool,
    pub(crate) delay: Duration,
    /// How long after the original each copy arrives.
    pub(crate) duplicates: Vec<Duration>,
}

#[derive(Clone, Debug)]
struct MessageFault {
    /// Its position in [`Faults::hits`].
    number: usize,
    effect: Effect,
    window: Range<SimTime>,
    kind: Option<usize>,
    homes: HostSet,
    probability: f64,
    draws: Key,
}

#[derive(Clone, Debug)]
struct Outage {
    /// Its position in [`Faults::hits`].
    number: usize,
    window: Range<SimTime>,
    /// Sorted indices.
    links: Vec<usize>,
    /// The numbers of the nodes that lose all their links.
    nodes: HostRange,
}

/// Sorted ranges that do not overlap.
#[derive(Clone, Debug)]
struct HostSet(Vec<HostRange>);

impl HostSet {
    /// Of `ranges`, any two must be nested or apart, as groups and their homes are.
    fn new(mut ranges: Vec<HostRange>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| (range.first(), std::cmp::Reverse(range.len())));
        ranges.dedup_by(|later, earlier| earlier.contains(later.first()));
        Self(ranges)
    }

    fn contains(&self, host: HostId) -> bool {
        let begun = self.0.partition_point(|range| range.first() <= host);
        self.0[..begun].last().is_some_and(|range| range.contains(host))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Faults {
    on_messages: Vec<MessageFault>,
    outages: Vec<Outage>,
    /// In the order they were added.
    pub(crate) hits: Vec<FaultHits>,
}

impl Faults {
    /// Whether any fault covers messages that were sent at `sent`.
    #[inline(always)]
    pub(crate) fn cover(&self, sent: impl Fn() -> SimTime) -> bool {
        !self.on_messages.is_empty()
            && self.on_messages.iter().any(|fault| fault.window.contains(&sent()))
    }

    /// What the faults do to `parcel` at the recipient `to`, whose name hashes to `name`.
    pub(crate) fn judge<P>(&mut self, parcel: &Payload<P>, to: HostId, name: Key) -> Fate {
        let covering = self.on_messages.iter().filter(|fault| {
            fault.window.contains(&parcel.sent)
                && parcel.kind != ACKNOWLEDGEMENT
                && fault.kind.is_none_or(|kind| kind == usize::from(parcel.kind))
                && (fault.homes.contains(parcel.from) || fault.homes.contains(to))
        });
        let mut fate = Fate::default();
        for fault in covering {
            // A multicast has one identity, but each recipient needs its own draw.
            let draw = fault.draws.with(parcel.identity.bits()).with(name.bits());
            if draw.unit() >= fault.probability {
                continue;
            }
            self.hits[fault.number].hits += 1;
            match fault.effect {
                Effect::Delay(by) => fate.delay = fate.delay + by,
                Effect::Drop => fate.dropped = true,
                Effect::Duplicate(after) => fate.duplicates.push(after),
                Effect::Reorder(most) => {
                    let by = Duration::from_nanos(draw.with(0).below(most.as_nanos()));
                    fate.delay = fate.delay + by;
                }
            }
        }
        fate
    }

    #[inline]
    pub(crate) fn has_outages(&self) -> bool {
        !self.outages.is_empty()
    }

    /// Whether the link at `index` loses a frame that reaches its far end at `at`, and with it as
    /// many `packets` as the frame has recipients.
    pub(crate) fn cut(
        &mut self,
        index: usize,
        ends: [NodeId; 2],
        at: SimTime,
        packets: usize,
    ) -> bool {
        let mut down = false;
        for outage in &self.outages {
            if outage.window.contains(&at)
                && (outage.links.binary_search(&index).is_ok()
                    || ends.iter().any(|end| outage.nodes.contains(HostId(end.0))))
            {
                self.hits[outage.number].hits += packets as u64;
                down = true;
            }
        }
        down
    }

    pub(crate) fn restart_hits(&mut self) {
        for fault in &mut self.hits {
            fault.earlier += std::mem::take(&mut fault.hits);
        }
    }
}
