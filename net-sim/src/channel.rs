//! A transmitter that is shared, by the links of a cell or with background traffic.
//!
//! It serves frames first come, first served, so a frame's turn is known when it joins and needs no
//! event. Background frames are drawn only when a real one needs to know what is ahead of it.

use std::collections::VecDeque;

use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, SimTime};

use crate::poisson::{Point, Poisson};
use crate::profile::Profile;

/// Background frames are skipped where the odds that they matter are below e to minus this: 1e-9.
const CERTAINTY: f64 = 21.0;

#[derive(Clone, Debug)]
pub(crate) struct Channel {
    queue: Queue,
    background: Option<Stream>,
}

#[derive(Clone, Debug)]
struct Queue {
    free_at: SimTime,
    limit: Option<u32>,
    /// When each waiting frame will start. Kept only if there is a limit.
    starts: VecDeque<SimTime>,
}

#[derive(Clone, Debug)]
struct Stream {
    arrivals: Poisson,
    next: Point,
    transmission: Duration,
    /// Longer than almost any spell for which these frames alone keep the channel busy.
    memory: Duration,
}

impl Channel {
    pub(crate) fn new(profile: &mut Profile, header_bytes: u32, draws: Key) -> Self {
        let background = profile.background().map(|background| {
            let frame_bytes = u64::from(background.bytes) + u64::from(header_bytes);
            let (transmission, load) = (profile.transmission(frame_bytes), background.load);
            let mean_gap = transmission.as_nanos() as f64 / load;
            let arrivals = Poisson::new(draws.named("background"), mean_gap);
            // An M/D/1 busy period outlasts n frames with odds below exp(-n (load - 1 - ln load)).
            let frames = 2 + (CERTAINTY / (load - 1.0 - libm::log(load))) as u64;
            let next = arrivals.first_from(SimTime::ZERO);
            Stream { arrivals, next, transmission, memory: transmission * frames }
        });
        let limit = profile.settings.queue;
        Self { queue: Queue { free_at: SimTime::ZERO, limit, starts: VecDeque::new() }, background }
    }

    /// When a frame that joins `now` starts its transmission; `None` if the queue is full.
    pub(crate) fn admit(&mut self, now: SimTime, transmission: Duration) -> Option<SimTime> {
        if let Some(stream) = &mut self.background {
            stream.catch_up(now, &mut self.queue);
        }
        self.queue.join(now, transmission)
    }
}

impl Queue {
    fn join(&mut self, now: SimTime, transmission: Duration) -> Option<SimTime> {
        let start = now.max(self.free_at);
        if let Some(limit) = self.limit.filter(|_| start > now) {
            while self.starts.pop_front_if(|start| *start <= now).is_some() {}
            if self.starts.len() >= limit as usize {
                return None;
            }
            self.starts.push_back(start);
        }
        self.free_at = start + transmission;
        Some(start)
    }
}

impl Stream {
    fn catch_up(&mut self, now: SimTime, queue: &mut Queue) {
        let recent = SimTime::from_nanos(now.as_nanos().saturating_sub(self.memory.as_nanos()));
        loop {
            let at = self.arrivals.time(self.next);
            if at >= now {
                return;
            }
            // A queue forgets its past whenever it empties, as it will again after `recent`.
            self.next = if at < recent && queue.free_at <= at {
                self.arrivals.first_from(recent)
            } else {
                queue.join(at, self.transmission);
                self.arrivals.after(self.next)
            };
        }
    }
}
