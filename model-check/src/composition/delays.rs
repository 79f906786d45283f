//! The running delays of a composition, and which can end next, by a difference-bound matrix.
//!
//! An input can start a delay at any instant, so a state stands for a set of timings: a zone. With
//! it the search is the state class graph of Berthomieu and Diaz, which has exactly the orders of
//! events that some real timing has.

use gridwitness_sim_core::Diagnostic;

use super::moves::Cause;
use super::{Composition, State};
use crate::algorithms::gcd;
use crate::varint::{read_signed, write_signed};

impl Composition {
    /// Makes steps take no time, so that delays end in the order of their times.
    pub(super) fn make_prompt(&mut self) -> Result<(), Diagnostic> {
        let charts = self.members.iter().map(|member| &member.chart);
        let mut sends = charts.flat_map(|chart| chart.sends.iter().map(move |send| (chart, send)));
        let unit = sends.clone().map(|(_, send)| send.delay.as_nanos()).fold(0, gcd).max(1);
        if let Some((chart, send)) = sends.find(|it| it.1.delay.as_nanos() / unit > MOST_UNITS) {
            let error = chart.source.error(send.span.clone(), "this delay is too long to be timed");
            return Err(error.help("shorten it, or round the others"));
        }
        self.transport.time_unit = Some(unit);
        Ok(())
    }

    /// Adds the end of each delay that can come next. Those of one chart that fall due together
    /// end in the order in which they began.
    pub(super) fn add_expiries(&self, state: &State, causes: &mut Vec<(usize, Cause)>) {
        for (member, local) in state.members.iter().enumerate() {
            let mut shortest = None;
            for (position, &send) in local.delayed.iter().enumerate() {
                let delay = self.members[member].chart.sends[send].delay;
                if shortest.is_none_or(|older| delay < older) {
                    shortest = Some(delay);
                    if state.zone.is_none() || state.ending(member, position).is_some() {
                        causes.push((member, Cause::Expiry(send)));
                    }
                }
            }
        }
    }

    pub(super) fn start_delay(&self, state: &mut State, member: usize, send: usize) {
        let number = state.first_delay(member + 1);
        state.members[member].delayed.push(send);
        if let (Some(zone), Some(unit)) = (&mut state.zone, self.transport.time_unit) {
            zone.start(number, self.members[member].chart.sends[send].delay.as_nanos() / unit);
        }
    }
}

impl State {
    /// Ends the oldest running delay of `send`.
    pub(super) fn expire(&mut self, member: usize, send: usize) {
        let oldest = self.members[member].delayed.iter().position(|&it| it == send);
        let position = oldest.expect("its delay is running");
        self.zone = self.ending(member, position);
        self.stop_delay(member, position);
    }

    /// Withdraws the running delays of the sends that are `unwanted`.
    pub(super) fn cancel(&mut self, member: usize, unwanted: impl Fn(usize) -> bool) {
        while let Some(position) = self.members[member].delayed.iter().position(|&it| unwanted(it))
        {
            self.stop_delay(member, position);
        }
    }

    fn stop_delay(&mut self, member: usize, position: usize) {
        let number = self.first_delay(member) + position;
        self.members[member].delayed.remove(position);
        self.zone.iter_mut().for_each(|zone| zone.stop(number));
    }

    fn ending(&self, member: usize, position: usize) -> Option<Zone> {
        let first = self.first_delay(member);
        self.zone.as_ref()?.ending(first + position, first..first + position)
    }

    /// The zone numbers the delays member by member.
    fn first_delay(&self, member: usize) -> usize {
        self.members[..member].iter().map(|local| local.delayed.len()).sum()
    }
}

/// The most units in a delay, which keeps a sum of three bounds within 64 bits.
const MOST_UNITS: u64 = 1 << 59;

/// The present, among the instants of a zone. The end of delay `n` is the instant `n + 1`.
const NOW: usize = 0;

/// `<= c` as `2c`, and `< c` as `2c - 1`, so that the tighter is the less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Bound(i64);

impl Bound {
    const AT_MOST_ZERO: Self = Self(0);
    const BELOW_ZERO: Self = Self(-1);

    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0 + (self.0 & other.0 & 1))
    }
}

/// Every bound is as tight as the others imply, so equal zones have equal bytes.
#[derive(Clone, Debug)]
pub(super) struct Zone {
    instants: usize,
    /// Row `a`, column `b` bounds how much later `a` is than `b`.
    bounds: Vec<Bound>,
}

impl Zone {
    /// No delay is running.
    pub(super) fn new() -> Self {
        Self::from_fn(1, |_, _| Bound::AT_MOST_ZERO)
    }

    /// Starts a delay of `units` now. It takes the number `delay`, and later ones move up.
    pub(super) fn start(&mut self, delay: usize, units: u64) {
        let origin = |instant: usize| match instant == delay + 1 {
            true => (NOW, units as i64),
            false => (instant - usize::from(instant > delay + 1), 0),
        };
        *self = Self::from_fn(self.instants + 1, |a, b| {
            let ((a, ahead), (b, behind)) = (origin(a), origin(b));
            self.get(a, b).plus(Bound(2 * (ahead - behind)))
        });
    }

    /// Forgets a delay, and later ones move down.
    fn stop(&mut self, delay: usize) {
        let old = |instant: usize| instant + usize::from(instant > delay);
        *self = Self::from_fn(self.instants - 1, |a, b| self.get(old(a), old(b)));
    }

    /// Lets any time pass, up to the end of the first delay.
    pub(super) fn elapse(&mut self) {
        for end in 1..self.instants {
            let bounds = (1..self.instants).map(|other| self.get(other, end));
            self.bounds[end] = bounds.min().expect("a delay is running");
        }
    }

    /// The timings in which `delay` ends now and none of the `older` does, if there are any.
    fn ending(&self, delay: usize, mut older: impl Iterator<Item = usize>) -> Option<Self> {
        let due = self.constrain(delay + 1, NOW, Bound::AT_MOST_ZERO)?;
        older.try_fold(due, |zone, other| zone.constrain(NOW, other + 1, Bound::BELOW_ZERO))
    }

    pub(super) fn encode(&self, bytes: &mut Vec<u8>) {
        self.bounds.iter().for_each(|bound| write_signed(bound.0, bytes));
    }

    pub(super) fn decode(delays: usize, bytes: &mut &[u8]) -> Self {
        Self::from_fn(delays + 1, |_, _| Bound(read_signed(bytes)))
    }

    /// The part in which `later` follows `earlier` by no more than `bound`, unless that is empty.
    fn constrain(&self, later: usize, earlier: usize, bound: Bound) -> Option<Self> {
        (self.get(earlier, later).plus(bound) >= Bound::AT_MOST_ZERO).then(|| {
            Self::from_fn(self.instants, |a, b| {
                self.get(a, b).min(self.get(a, later).plus(bound).plus(self.get(earlier, b)))
            })
        })
    }

    fn get(&self, a: usize, b: usize) -> Bound {
        self.bounds[a * self.instants + b]
    }

    fn from_fn(instants: usize, mut bound: impl FnMut(usize, usize) -> Bound) -> Self {
        let bounds = (0..instants * instants).map(|at| bound(at / instants, at % instants));
        Self { instants, bounds: bounds.collect() }
    }
}
