//! Injected faults, judging packets as the network runs.

mod resolve;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, SimTime};
use rustc_hash::FxHashMap;

use crate::NodeId;
use crate::frame::Frame;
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
    /// Its position in [`Faults::tallies`].
    number: usize,
    effect: Effect,
    kind: Option<usize>,
    probability: f64,
    draws: Key,
}

/// When a fault acts, and how many packets it has hit.
#[derive(Debug)]
struct Tally {
    name: String,
    window: Range<SimTime>,
    /// Districts add to it from their own threads.
    hits: AtomicU64,
    earlier: u64,
}

/// The faults that name each node, so that a packet meets only its own.
#[derive(Debug, Default)]
struct ByNode {
    /// Those that name every node.
    everywhere: Vec<usize>,
    /// Sorted, and apart.
    groups: Vec<(HostRange, Vec<usize>)>,
    singles: FxHashMap<HostId, Vec<usize>>,
}

impl ByNode {
    /// `nodes` is one node or a whole group.
    fn add(&mut self, nodes: HostRange, fault: usize) {
        if nodes.len() <= 1 {
            return nodes.iter().for_each(|node| self.singles.entry(node).or_default().push(fault));
        }
        match self.groups.binary_search_by_key(&nodes.first(), |(group, _)| group.first()) {
            Ok(place) => self.groups[place].1.push(fault),
            Err(place) => self.groups.insert(place, (nodes, vec![fault])),
        }
    }

    /// Those that name either of `nodes`, and the `others`, each once.
    fn of(&self, nodes: [HostId; 2], others: &[usize]) -> impl Iterator<Item = usize> {
        let named = nodes.into_iter().flat_map(|node| {
            let begun = self.groups.partition_point(|(group, _)| group.first() <= node);
            let group = self.groups[..begun].last().filter(|(group, _)| group.contains(node));
            group.map(|(_, faults)| faults).into_iter().chain(self.singles.get(&node)).flatten()
        });
        let mut faults = Vec::from_iter(named.chain(others).copied());
        faults.sort_unstable();
        faults.dedup();
        faults.into_iter().chain(self.everywhere.iter().copied())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    on_messages: Vec<MessageFault>,
    /// Positions in `on_messages`.
    by_host: ByNode,
    /// Outages, as positions in `tallies`.
    by_node: ByNode,
    by_link: FxHashMap<usize, Vec<usize>>,
    has_outages: bool,
    /// In the order they were added.
    tallies: Vec<Tally>,
}

impl Faults {
    #[inline]
    pub(crate) fn has_message_faults(&self) -> bool {
        !self.on_messages.is_empty()
    }

    /// What the faults do to `frame` at the recipient `to`, whose name hashes to `name`.
    pub(crate) fn judge<P>(&self, frame: &Frame<P>, to: HostId, name: Key) -> Fate {
        let named = self.by_host.of([frame.from, to], &[]).map(|fault| &self.on_messages[fault]);
        let covering = named.filter(|fault| {
            self.tallies[fault.number].window.contains(&frame.sent)
                && frame.kind != ACKNOWLEDGEMENT
                && fault.kind.is_none_or(|kind| kind == usize::from(frame.kind))
        });
        let mut fate = Fate::default();
        for fault in covering {
            // A multicast has one identity, but each recipient needs its own draw.
            let draw = fault.draws.with(frame.identity.bits()).with(name.bits());
            if draw.unit() >= fault.probability {
                continue;
            }
            self.tallies[fault.number].hits.fetch_add(1, Relaxed);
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
        self.has_outages
    }

    /// Whether the link at `index` loses a frame that reaches its far end at `at`, and with it as
    /// many `packets` as the frame has recipients.
    #[inline(never)]
    pub(crate) fn cut(&self, index: usize, ends: [NodeId; 2], at: SimTime, packets: usize) -> bool {
        let of_link = self.by_link.get(&index).map_or(&[][..], Vec::as_slice);
        let outages = self.by_node.of(ends.map(|end| HostId(end.0)), of_link);
        let down = outages.map(|it| &self.tallies[it]).filter(|it| it.window.contains(&at));
        down.inspect(|outage| _ = outage.hits.fetch_add(packets as u64, Relaxed)).count() > 0
    }

    pub(crate) fn hits(&self) -> Vec<FaultHits> {
        Vec::from_iter(self.tallies.iter().map(|Tally { name, window, hits, earlier }| FaultHits {
            name: name.clone(),
            from: window.start,
            hits: hits.load(Relaxed),
            earlier: *earlier,
        }))
    }

    pub(crate) fn restart_hits(&mut self) {
        for fault in &mut self.tallies {
            fault.earlier += std::mem::take(fault.hits.get_mut());
        }
    }
}
