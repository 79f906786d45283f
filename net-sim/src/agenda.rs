//! The network's events, in the order of one heap with a counter, at a fraction of its cost.
//!
//! Links that share their settings and have no jitter mostly schedule arrivals in time order, so
//! those wait in plain lanes. The end of a transmission is numbered when the transmission starts,
//! but is scheduled only once a frame waits for it; those few go in a small heap.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use gridwitness_sim_core::{EventQueue, SimTime};

use crate::frame::Frame;
use crate::link::Port;
use crate::{DropCause, NodeId};

/// A place in the total order of events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn {
    pub(crate) at: SimTime,
    number: u64,
}

impl Turn {
    const NEVER: Self = Self { at: SimTime::NEVER, number: u64::MAX };

    /// One number in the same order, which compares without a branch.
    #[inline]
    fn rank(self) -> u128 {
        u128::from(self.at.as_nanos()) << 64 | u128::from(self.number)
    }

    /// The turn of a send, before every event of its instant.
    #[inline]
    pub(crate) fn first(at: SimTime) -> Self {
        Self { at, number: 0 }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) frame: Frame,
    pub(crate) node: NodeId,
    pub(crate) next: Next,
}

/// What becomes of a frame at a node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Next {
    Forward,
    Drop(DropCause),
    /// The node has held it back, and now asks for its cell's channel.
    Contend,
}

pub(crate) enum Event {
    Arrival(Arrival),
    TransmissionEnd(Port),
}

/// Lanes for links without jitter.
const STEADY: usize = 3;
/// The lane that scattered arrivals move to when they tie with other events.
const TIED: usize = STEADY;
/// Not a lane, but the transmission ends.
const ENDS: usize = TIED + 1;

#[derive(Clone, Debug)]
pub(crate) struct Agenda {
    numbered: u64,
    lanes: [VecDeque<(Turn, Arrival)>; ENDS],
    /// The time of the latest push to each steady lane.
    tails: [SimTime; STEADY],
    /// Whose transmission ends first. It stays out of the heap, which one busy port never needs.
    first_end: Port,
    later_ends: BinaryHeap<Reverse<(Turn, Port)>>,
    /// The first turn in each lane and among the ends.
    heads: [Turn; ENDS + 1],
    /// Which of `heads` is earliest.
    leader: usize,
    scattered: EventQueue<(u64, Arrival)>,
}

impl Agenda {
    pub(crate) fn new() -> Self {
        Self {
            numbered: 0,
            lanes: Default::default(),
            tails: [SimTime::ZERO; _],
            first_end: Port::default(),
            later_ends: BinaryHeap::new(),
            heads: [Turn::NEVER; _],
            leader: 0,
            scattered: EventQueue::new(),
        }
    }

    /// The turn of an event at `at` that is scheduled now.
    #[inline]
    pub(crate) fn reserve(&mut self, at: SimTime) -> Turn {
        self.numbered += 1;
        Turn { at, number: self.numbered }
    }

    /// Schedules an arrival. Those with the same `stream` are likely to come in time order.
    #[inline(always)]
    pub(crate) fn push_arrival(&mut self, at: SimTime, arrival: Arrival, stream: Option<usize>) {
        let turn = self.reserve(at);
        match stream.map(|stream| stream % STEADY) {
            Some(lane) if self.tails[lane] <= at => {
                self.tails[lane] = at;
                self.push_lane(lane, turn, arrival);
            }
            _ => self.scattered.push(at, (turn.number, arrival)),
        }
    }

    #[inline(always)]
    pub(crate) fn push_end(&mut self, turn: Turn, port: Port) {
        let first = (self.heads[ENDS], self.first_end);
        if turn > first.0 {
            return self.later_ends.push(Reverse((turn, port)));
        }
        if first.0 != Turn::NEVER {
            self.later_ends.push(Reverse(first));
        }
        self.first_end = port;
        self.offer(ENDS, turn);
    }

    #[inline(always)]
    fn push_lane(&mut self, lane: usize, turn: Turn, arrival: Arrival) {
        self.lanes[lane].push_back((turn, arrival));
        self.offer(lane, turn);
    }

    #[inline]
    fn offer(&mut self, source: usize, turn: Turn) {
        if turn < self.heads[source] {
            if turn < self.heads[self.leader] {
                self.leader = source;
            }
            self.heads[source] = turn;
        }
    }

    #[inline]
    pub(crate) fn next_time(&self) -> SimTime {
        self.heads[self.leader].at.min(self.scattered.next_time())
    }

    #[inline(always)]
    pub(crate) fn pop(&mut self) -> Option<(Turn, Event)> {
        let at = self.next_time();
        if at < self.heads[self.leader].at {
            let (at, (number, arrival)) = self.scattered.pop()?;
            return Some((Turn { at, number }, Event::Arrival(arrival)));
        }
        while let Some((number, arrival)) = self.scattered.pop_due(at) {
            self.push_lane(TIED, Turn { at, number }, arrival);
        }
        let turn = self.heads[self.leader];
        let (event, next) = match self.lanes.get_mut(self.leader) {
            Some(lane) => (Event::Arrival(lane.pop_front()?.1), lane.front().map(|next| next.0)),
            None => {
                let ended = Event::TransmissionEnd(self.first_end);
                let Reverse((next, port)) =
                    self.later_ends.pop().unwrap_or(Reverse((Turn::NEVER, Port::default())));
                self.first_end = port;
                (ended, Some(next))
            }
        };
        self.heads[self.leader] = next.unwrap_or(Turn::NEVER);
        self.leader = self.earliest();
        Some((turn, event))
    }

    /// A plain loop, since `min_by_key` is left uninlined once there are two kinds of payload.
    #[inline(always)]
    fn earliest(&self) -> usize {
        let mut best = (0, self.heads[0].rank());
        for source in 1..ENDS + 1 {
            let rank = self.heads[source].rank();
            if rank < best.1 {
                best = (source, rank);
            }
        }
        best.0
    }

    /// The frames that are crossing links.
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> {
        let steady = self.lanes.iter().flatten().map(|(_, arrival)| arrival.frame);
        steady.chain(self.scattered.iter().map(|(_, arrival)| arrival.frame))
    }
}
