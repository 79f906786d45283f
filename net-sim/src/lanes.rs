//! A priority queue for a few streams of events, each of which mostly comes in order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gridwitness_sim_core::{Lane, SimTime};

const LANES: usize = 3;
/// Not a lane, but the heap of events that came out of order.
const STRAYS: usize = LANES;
const SOURCES: usize = LANES + 1;

/// A place in the total order of events: a time, then a number, in one word that compares without
/// a branch. Numbers go up in steps, which leaves [`Lanes`] room to note where an event waits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Turn(u128);

impl Turn {
    pub(crate) const STEP: u64 = SOURCES as u64;
    const NEVER: Self = Self(u128::MAX);

    /// `number` is a multiple of [`STEP`](Self::STEP).
    #[inline]
    pub(crate) fn new(at: SimTime, number: u64) -> Self {
        Self(u128::from(at.as_nanos()) << 64 | u128::from(number))
    }

    /// The turn of a send, before every event of its instant.
    #[inline]
    pub(crate) fn first(at: SimTime) -> Self {
        Self::new(at, 0)
    }

    #[inline]
    pub(crate) fn at(self) -> SimTime {
        SimTime::from_nanos((self.0 >> 64) as u64)
    }

    #[inline]
    pub(crate) fn number(self) -> u64 {
        self.0 as u64
    }

    /// Unlike the derived `min`, this has no branch.
    #[inline]
    fn earlier(self, other: Self) -> Self {
        Self(std::hint::select_unpredictable(self.0 < other.0, self.0, other.0))
    }

    #[inline]
    fn waiting_in(self, source: usize) -> Self {
        Self(self.0 | source as u128)
    }

    #[inline]
    fn source(self) -> usize {
        self.0 as usize % SOURCES
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Lanes<T> {
    lanes: [Lane<(Turn, T)>; LANES],
    /// The latest turn that joined each lane.
    tails: [Turn; LANES],
    unordered: BinaryHeap<Reverse<(Turn, T)>>,
    /// The first turn in each lane and among those in no lane.
    heads: [Turn; SOURCES],
    /// The earliest of `heads`.
    first: Turn,
}

impl<T: Copy + Ord> Lanes<T> {
    pub(crate) fn new() -> Self {
        Self {
            lanes: Default::default(),
            tails: Default::default(),
            unordered: BinaryHeap::new(),
            heads: [Turn::NEVER; _],
            first: Turn::NEVER,
        }
    }

    /// The turn of the next event. If there is none, its time is never.
    #[inline]
    pub(crate) fn first(&self) -> Turn {
        self.first
    }

    /// Adds an event to its stream's lane, unless it is out of order there.
    #[inline(always)]
    pub(crate) fn try_push(&mut self, stream: u32, turn: Turn, event: T) -> bool {
        let lane = (stream % LANES as u32) as usize;
        if turn < self.tails[lane] {
            return false;
        }
        self.tails[lane] = turn;
        let turn = turn.waiting_in(lane);
        if self.lanes[lane].peek().is_none() {
            (self.heads[lane], self.first) = (turn, self.first.earlier(turn));
        }
        self.lanes[lane].push((turn, event));
        true
    }

    #[inline(never)]
    pub(crate) fn push_stray(&mut self, turn: Turn, event: T) {
        let turn = turn.waiting_in(STRAYS);
        self.unordered.push(Reverse((turn, event)));
        (self.heads[STRAYS], self.first) = (self.heads[STRAYS].min(turn), self.first.min(turn));
    }

    /// Takes the next event, which must exist.
    #[inline(always)]
    pub(crate) fn pop(&mut self) -> (Turn, T) {
        let (turn, source) = (self.first, self.first.source());
        let (event, next) = match self.lanes.get_mut(source) {
            Some(lane) => {
                let (_, event) = lane.pop().expect("an event waits");
                (event, lane.peek().map_or(Turn::NEVER, |next| next.0))
            }
            None => self.pop_stray(),
        };
        self.heads[source] = next;
        let [a, b, c, d] = self.heads;
        self.first = a.earlier(b).earlier(c.earlier(d));
        (turn, event)
    }

    #[inline(never)]
    fn pop_stray(&mut self) -> (T, Turn) {
        let Reverse((_, event)) = self.unordered.pop().expect("an event waits");
        (event, self.unordered.peek().map_or(Turn::NEVER, |Reverse(next)| next.0))
    }

    /// The waiting events, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        let unordered = self.unordered.iter().map(|Reverse(entry)| entry);
        self.lanes.iter().flat_map(|lane| lane.iter()).chain(unordered).map(|(_, event)| event)
    }
}
