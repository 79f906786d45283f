//! Frames in flight, and the order in which those of one nanosecond are served.

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{EventQueue, HostId, SimTime, Workers, sort_keyed};

use crate::Packet;
use crate::link::Port;
use crate::multicast::Target;

/// A packet on its way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame<P> {
    /// When it reaches `port`, or with none its recipient.
    pub(crate) at: SimTime,
    pub(crate) port: Port,
    pub(crate) target: Target,
    pub(crate) from: HostId,
    pub(crate) bytes: u32,
    pub(crate) kind: u8,
    pub(crate) sent: SimTime,
    /// Rises from each of its sender's packets to the next.
    pub(crate) number: u64,
    pub(crate) identity: Key,
    pub(crate) payload: P,
}

impl<P> Frame<P> {
    /// The frame of a `packet` that is sent at `at`.
    #[inline(always)]
    pub(crate) fn new(at: SimTime, number: u64, packet: Packet<P>) -> Self {
        let Packet { from, to, bytes, kind, identity, payload } = packet;
        let (port, target) = (Port::NONE, to.into());
        Self { at, port, target, from, bytes, kind, sent: at, number, identity, payload }
    }

    /// What the copies of one packet share.
    pub(crate) fn origin(&self) -> (HostId, SimTime, u64) {
        (self.from, self.sent, self.number)
    }

    /// Ties go by the sender, and then in the order of its sending. Unlike the order in which
    /// frames were scheduled, that does not depend on how a run is cut into batches or districts.
    #[inline]
    fn turn(&self) -> impl Ord + use<P> {
        (self.at, self.from, self.sent, self.number, self.target)
    }
}

/// As many frames as stay in a core's own cache.
const BATCH: usize = 512;

/// Frames, in batches of no more than that.
pub(crate) type Batches<P> = Vec<Vec<Frame<P>>>;

/// Frames that wait for their time. A batch that is taken whole is never looked at.
#[derive(Clone, Debug)]
pub(crate) struct Pending<P> {
    /// Those that came before the `open` batch.
    closed: Batches<P>,
    open: Vec<Frame<P>>,
    /// How long the open batch was when it was last closed.
    expected: usize,
    /// Those that were not yet due when others were taken.
    held: Option<Box<EventQueue<Frame<P>>>>,
    earliest: SimTime,
    /// Of those in batches.
    latest: SimTime,
}

impl<P> Default for Pending<P> {
    fn default() -> Self {
        let (closed, open, expected, held, latest) = Default::default();
        Self { closed, open, expected, held, earliest: SimTime::NEVER, latest }
    }
}

impl<P: Copy> Pending<P> {
    #[inline(always)]
    pub(crate) fn push(&mut self, frame: Frame<P>) {
        (self.earliest, self.latest) = (self.earliest.min(frame.at), self.latest.max(frame.at));
        if self.open.len() == self.open.capacity() {
            self.make_room();
        }
        self.open.push(frame);
    }

    #[cold]
    fn make_room(&mut self) {
        if self.open.len() >= BATCH {
            self.close();
        }
        let wanted = self.expected.max(2 * self.open.len()).clamp(4, BATCH);
        self.open.reserve_exact(wanted - self.open.len());
    }

    fn close(&mut self) {
        if !self.open.is_empty() {
            self.expected = self.open.len().max(if self.closed.is_empty() { 0 } else { BATCH });
            self.closed.push(std::mem::take(&mut self.open));
        }
    }

    /// Adds a whole `batch`, whose times lie from `earliest` to `latest`.
    pub(crate) fn add(&mut self, batch: Vec<Frame<P>>, [earliest, latest]: [SimTime; 2]) {
        self.close();
        (self.earliest, self.latest) = (self.earliest.min(earliest), self.latest.max(latest));
        self.closed.push(batch);
    }

    /// Adds all frames of `other`, from which none has ever been taken.
    pub(crate) fn absorb(&mut self, other: &mut Self) {
        let times = [other.earliest, other.latest];
        other.take_before(SimTime::NEVER).into_iter().for_each(|batch| self.add(batch, times));
    }

    #[inline]
    pub(crate) fn next_time(&self) -> SimTime {
        self.earliest
    }

    /// Takes those before `limit`, in no particular order. None may be added before it afterwards.
    pub(crate) fn take_before(&mut self, limit: SimTime) -> Batches<P> {
        if self.earliest >= limit {
            return Vec::new();
        }
        self.close();
        let mut due = std::mem::take(&mut self.closed);
        if std::mem::take(&mut self.latest) >= limit {
            let held = self.held.get_or_insert_default();
            for batch in &mut due {
                batch.extract_if(.., |frame| frame.at >= limit).for_each(|it| held.push(it.at, it));
            }
        }
        while let Some(held) = self.held.as_mut().filter(|held| held.next_time() < limit) {
            let next = || (held.next_time() < limit).then(|| held.pop()).flatten();
            due.push(std::iter::from_fn(next).take(BATCH).map(|(_, frame)| frame).collect());
        }
        self.held.take_if(|held| held.is_empty());
        self.earliest = self.held.as_ref().map_or(SimTime::NEVER, |held| held.next_time());
        due
    }

    /// All of them, in no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Frame<P>> {
        let held = self.held.iter().flat_map(|held| held.iter());
        self.closed.iter().flatten().chain(&self.open).chain(held)
    }
}

/// Whether `batches` are in the order of time, and then of the rule for ties.
pub(crate) fn is_sorted<P>(batches: &Batches<P>) -> bool {
    let is_before = |a: &Frame<P>, b: &Frame<P>| a.at < b.at || a.turn() <= b.turn();
    let ends = batches.iter().flat_map(|batch| batch.first().into_iter().chain(batch.last()));
    batches.iter().all(|batch| batch.is_sorted_by(is_before))
        && ends.is_sorted_by(|a, b| is_before(a, b))
}

/// Puts `batches` in that order.
pub(crate) fn sorted<P: Copy + Send + Sync>(batches: &Batches<P>, workers: &Workers) -> Batches<P> {
    let mut order = Vec::with_capacity(batches.iter().map(Vec::len).sum());
    for (number, batch) in (0u32..).zip(batches) {
        order.extend((0u32..).zip(batch).map(|(place, frame)| (frame.at, (number, place))));
    }
    sort_keyed(&mut order);
    let frame = |&(_, (number, place)): &(_, (u32, u32))| &batches[number as usize][place as usize];
    for tied in order.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
        tied.sort_by_key(|entry| frame(entry).turn());
    }
    workers.map(order.chunks(BATCH), |batch| batch.iter().map(|entry| *frame(entry)).collect())
}
