//! The network's events, in the order of one heap with a counter, at a fraction of its cost.
//!
//! Links that share their settings mostly schedule their events in time order, so those wait in
//! plain lanes. Only arrivals that jitter has scattered need sorting. The end of a transmission is
//! numbered when the transmission starts, but is scheduled only once a frame waits for it.

use gridwitness_sim_core::{EventQueue, SimTime};

use crate::frame::{Frame, Slot};
use crate::lanes::{Lanes, Turn};
use crate::link::Port;
use crate::{DropCause, NodeId, ProfileId};

/// A frame at a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Arrival {
    pub(crate) frame: Frame,
    /// The node, and in the lowest bits what is next, so that an event fills half a cache line.
    stop: u32,
}

impl Arrival {
    const NEXT_BITS: u32 = 3;
    pub(crate) const NODE_LIMIT: usize = 1 << (u32::BITS - Self::NEXT_BITS);

    #[inline]
    pub(crate) fn new(frame: Frame, node: NodeId, next: Next) -> Self {
        Self { frame, stop: node.0 << Self::NEXT_BITS | next.code() }
    }

    #[inline]
    pub(crate) fn node(self) -> NodeId {
        NodeId(self.stop >> Self::NEXT_BITS)
    }

    #[inline]
    pub(crate) fn is_forwarded(self) -> bool {
        self.stop % (1 << Self::NEXT_BITS) == Next::Forward.code()
    }

    #[inline]
    pub(crate) fn next(self) -> Next {
        Next::ALL[self.stop as usize % (1 << Self::NEXT_BITS)]
    }
}

/// What becomes of a frame at a node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Next {
    Forward,
    /// The node has held it back, and now asks for its cell's channel.
    Contend,
    Drop(DropCause),
}

impl Next {
    /// By code.
    const ALL: [Self; 6] = [
        Self::Forward,
        Self::Contend,
        Self::Drop(DropCause::QueueFull),
        Self::Drop(DropCause::Loss),
        Self::Drop(DropCause::Outage),
        Self::Drop(DropCause::Fault),
    ];

    #[inline]
    fn code(self) -> u32 {
        match self {
            Self::Forward => 0,
            Self::Contend => 1,
            Self::Drop(cause) => 2 + cause as u32,
        }
    }
}

/// The end of a transmission that frames wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct End {
    pub(crate) port: Port,
    /// The first of them.
    pub(crate) waiting: Slot,
}

pub(crate) enum Event {
    Arrival(Arrival),
    End(End),
}

#[derive(Clone, Debug)]
pub(crate) struct Agenda {
    numbered: u64,
    ends: Lanes<End>,
    steady: Lanes<Arrival>,
    /// With the number of each.
    scattered: EventQueue<(u64, Arrival)>,
}

impl Agenda {
    pub(crate) fn new() -> Self {
        Self { numbered: 0, ends: Lanes::new(), steady: Lanes::new(), scattered: EventQueue::new() }
    }

    /// The turn of an event at `at` that is scheduled now.
    #[inline]
    pub(crate) fn reserve(&mut self, at: SimTime) -> Turn {
        self.numbered += Turn::STEP;
        Turn::new(at, self.numbered)
    }

    /// Schedules an arrival. Those with the same `stream` are likely to come in time order.
    #[inline(always)]
    pub(crate) fn push_arrival(
        &mut self,
        at: SimTime,
        arrival: Arrival,
        stream: Option<ProfileId>,
    ) {
        let turn = self.reserve(at);
        if !stream.is_some_and(|stream| self.steady.try_push(stream.0, turn, arrival)) {
            self.scattered.push(at, (turn.number(), arrival));
        }
    }

    #[inline(always)]
    pub(crate) fn push_end(&mut self, turn: Turn, end: End, stream: ProfileId) {
        if !self.ends.try_push(stream.0, turn, end) {
            self.ends.push_stray(turn, end);
        }
    }

    #[inline]
    pub(crate) fn next_time(&self) -> SimTime {
        self.next_in_lanes().min(self.scattered.next_time())
    }

    #[inline]
    fn next_in_lanes(&self) -> SimTime {
        self.ends.first().at().min(self.steady.first().at())
    }

    /// Takes the next event if it is before `limit`.
    #[inline(always)]
    pub(crate) fn pop_before(&mut self, limit: SimTime) -> Option<(Turn, Event)> {
        let (in_lanes, scattered) = (self.next_in_lanes(), self.scattered.next_time());
        if in_lanes.min(scattered) >= limit {
            return None;
        }
        if scattered < in_lanes {
            let (at, (number, arrival)) = self.scattered.pop()?;
            return Some((Turn::new(at, number), Event::Arrival(arrival)));
        }
        if scattered == in_lanes {
            self.gather_ties(in_lanes);
        }
        if self.ends.first() < self.steady.first() {
            let (turn, end) = self.ends.pop();
            return Some((turn, Event::End(end)));
        }
        let (turn, arrival) = self.steady.pop();
        Some((turn, Event::Arrival(arrival)))
    }

    /// Moves the scattered arrivals at `at` to where their numbers are compared with the others'.
    #[cold]
    fn gather_ties(&mut self, at: SimTime) {
        while let Some((number, arrival)) = self.scattered.pop_due(at) {
            self.steady.push_stray(Turn::new(at, number), arrival);
        }
    }

    /// The frames that are crossing links.
    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> {
        let scattered = self.scattered.iter().map(|(_, arrival)| arrival);
        self.steady.iter().chain(scattered).map(|arrival| arrival.frame)
    }

    /// One for each port at which frames wait.
    pub(crate) fn ends(&self) -> impl Iterator<Item = &End> {
        self.ends.iter()
    }
}
