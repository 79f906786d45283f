//! Transmitters: that of one port, and those that are shared, in a cell or with other traffic.
//!
//! They serve frames first come, first served, so a frame's turn is known when it joins and needs no
//! event. Background frames are drawn only when a real one needs to know what is ahead of it.
//!
//! A queue that no real frame has used for a while is drawn afresh from its long-run distribution.
//! Between real frames that come close together, each background frame is simulated.

use std::collections::VecDeque;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, SimTime};

use crate::flood::{Flood, FloodedQueue};
use crate::frame::Frame;
use crate::poisson::{Point, Poisson};
use crate::profile::Profile;

/// A queue has forgotten its past once the odds that it has not emptied are below e to minus this.
const CERTAINTY: f64 = 21.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Transmitter {
    free_at: SimTime,
    /// The time of the frame whose order was checked last. It only spares sorting.
    pub(crate) seen: SimTime,
    /// When each waiting frame will start. Kept only if there is a limit, and behind a pointer
    /// since most ports never need it.
    #[expect(clippy::box_collection, reason = "there are two ports for each home")]
    starts: Option<Box<VecDeque<SimTime>>>,
}

impl Transmitter {
    /// When a frame that joins `now` starts; `None` if `limit` others wait. A transmission that
    /// ends `now` has ended.
    #[inline(always)]
    pub(crate) fn join(
        &mut self,
        now: SimTime,
        transmission: Duration,
        limit: Option<u32>,
    ) -> Option<SimTime> {
        let start = now.max(self.free_at);
        if let Some(limit) = limit.filter(|_| start > now) {
            let starts = self.starts.get_or_insert_default();
            // Those that have started are cleared away only when their places are needed.
            if starts.len() >= starts.capacity().min(limit as usize) {
                starts.drain(..starts.partition_point(|&start| start <= now));
                if starts.len() >= limit as usize {
                    return None;
                }
            }
            starts.push_back(start);
        }
        self.free_at = start + transmission;
        Some(start)
    }

    pub(crate) fn free_at(&self) -> SimTime {
        self.free_at
    }

    /// The start and the transmission of each frame that waits `now`, if there is a limit.
    pub(crate) fn waiting(&self, now: SimTime) -> impl Iterator<Item = (SimTime, Duration)> {
        let starts =
            self.starts.iter().flat_map(|it| it.iter().copied()).filter(move |&it| it > now);
        let ends = starts.clone().skip(1).chain([self.free_at]);
        starts.zip(ends).map(|(start, end)| (start, end - start))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Channel {
    transmitter: Transmitter,
    limit: Option<u32>,
    background: Option<Stream>,
    draws: Key,
    flooded: Option<Box<FloodedQueue>>,
    /// The latest frame's arrival and origin, and its start. Its copies go with it.
    latest: (Arrival, Option<SimTime>),
}

type Arrival = (SimTime, (HostId, SimTime, u64));

#[derive(Clone, Debug)]
struct Stream {
    arrivals: Poisson,
    draws: Key,
    load: f64,
    /// The queue has all frames before this.
    reached: SimTime,
    /// The first frame from then on, once it has been needed.
    next: Option<Point>,
    transmission: Duration,
    /// Longer than almost any spell for which these frames alone keep the channel busy.
    memory: Duration,
}

impl Channel {
    pub(crate) fn new(profile: &Profile, header_bytes: u32, draws: Key) -> Self {
        let background = profile.background().map(|background| {
            let frame_bytes = u64::from(background.bytes) + u64::from(header_bytes);
            let (transmission, load) = (profile.transmission(frame_bytes), background.load);
            let mean_gap = transmission.as_nanos() as f64 / load;
            // An M/D/1 busy period outlasts n frames with odds below exp(-n (load - 1 - ln load)).
            let frames = 2 + (CERTAINTY / (load - 1.0 - libm::log(load))) as u64;
            Stream {
                arrivals: Poisson::new(draws.named("background"), mean_gap),
                draws: draws.named("backlog"),
                load,
                reached: SimTime::NEVER,
                next: None,
                transmission,
                memory: transmission * frames,
            }
        });
        let (transmitter, latest) = Default::default();
        Self {
            transmitter,
            limit: profile.settings.queue,
            background,
            draws,
            flooded: None,
            latest,
        }
    }

    /// Adds a `flood` whose frames each take this `transmission`. A cell gets a fault's only once,
    /// however many of its links that names.
    pub(crate) fn add_flood(&mut self, flood: Flood, transmission: Duration) {
        let background = self.background.as_ref().map_or(0.0, |stream| stream.load);
        let queue = self.flooded.get_or_insert_with(|| {
            FloodedQueue::new(transmission, self.limit, background, self.draws.named("flood"))
                .into()
        });
        if queue.floods.last().is_none_or(|last| last.fault != flood.fault) {
            queue.floods.push(flood);
        }
    }

    /// The numbers of the flood faults that the latest frame met.
    pub(crate) fn floods_met(&self) -> impl Iterator<Item = usize> {
        self.flooded.iter().flat_map(|queue| queue.met())
    }

    /// When `frame` starts its transmission; `None` if the queue is full. Also gives how long it
    /// holds the channel, which for a further copy of a multicast is no time.
    #[inline(never)]
    pub(crate) fn admit<P>(
        &mut self,
        frame: &Frame<P>,
        transmission: Duration,
    ) -> (Option<SimTime>, Duration) {
        let arrival = (frame.at, frame.origin());
        if self.latest.0 == arrival {
            return (self.latest.1, Duration::ZERO);
        }
        if let Some(queue) = &mut self.flooded
            && queue.advance(frame.at, &mut self.transmitter)
        {
            self.background.iter_mut().for_each(|stream| stream.reached = SimTime::NEVER);
            self.latest = (arrival, queue.join(transmission, frame.identity));
            return (self.latest.1, transmission);
        }
        if let Some(stream) = &mut self.background {
            stream.catch_up(frame.at, &mut self.transmitter, self.limit);
        }
        self.latest = (arrival, self.transmitter.join(frame.at, transmission, self.limit));
        (self.latest.1, transmission)
    }
}

impl Stream {
    fn catch_up(&mut self, now: SimTime, queue: &mut Transmitter, limit: Option<u32>) {
        // What the queue holds drains at the rate that background frames leave free.
        let backlog = (queue.free_at - self.reached).as_secs_f64() / (1.0 - self.load);
        let forgotten = self.reached + Duration::from_secs_f64(backlog) + self.memory;
        if self.reached == SimTime::NEVER || now > forgotten {
            (self.reached, self.next) = (now, None);
            return self.draw_backlog(now, queue, limit);
        }
        let mut next = self.next.unwrap_or_else(|| self.arrivals.first_from(self.reached));
        while let at = self.arrivals.time(next)
            && at < now
        {
            queue.join(at, self.transmission, limit);
            next = self.arrivals.after(next);
        }
        (self.reached, self.next) = (now, Some(next));
    }

    /// Fills `queue` as background frames alone leave it in the long run.
    ///
    /// By the Pollaczek-Khinchine formula, the backlog of an M/D/1 queue is the sum of a geometric
    /// number of uniform parts of a transmission. With a limit, the last of them joins only a
    /// backlog that has room, and the law is otherwise the same.
    fn draw_backlog(&self, now: SimTime, queue: &mut Transmitter, limit: Option<u32>) {
        let mut draw = self.draws.with(now.as_nanos());
        let frames = loop {
            draw = draw.with(0);
            let parts = (libm::log(1.0 - draw.unit()) / libm::log(self.load)) as u64;
            let Some(earlier) = parts.checked_sub(1) else { break 0.0 };
            let ahead = sum_of_uniforms(draw.with(1), earlier);
            if limit.is_none_or(|limit| ahead <= f64::from(limit)) {
                break ahead + draw.with(2).unit();
            }
        };
        let rest = Duration::from_secs_f64(frames.fract() * self.transmission.as_secs_f64());
        queue.free_at = now + rest;
        match limit {
            None => queue.free_at = queue.free_at + self.transmission * frames as u64,
            Some(_) => {
                (0..frames as u64).for_each(|_| _ = queue.join(now, self.transmission, limit))
            }
        }
    }
}

/// The sum of `count` uniform draws from 0 to 1, each of 16 bits.
fn sum_of_uniforms(draws: Key, count: u64) -> f64 {
    let four = |nth| {
        let bits = draws.with(nth).bits() >> (16 * (4 * nth + 4).saturating_sub(count));
        [0, 16, 32, 48].into_iter().map(|shift| bits >> shift & 0xffff).sum::<u64>()
    };
    ((0..count.div_ceil(4)).map(four).sum::<u64>() as f64 + count as f64 / 2.0) / 65_536.0
}
