//! The least times that meet some requirements.
//!
//! Every requirement says that one moment comes at least so long after another, where that span may
//! be negative. These are difference constraints: their least solution is the longest paths from
//! time zero, and there is none if a cycle gains time.

use gridwitness_sim_core::Duration;

/// A time that is still to be found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Moment(usize);

impl Moment {
    pub(super) const ZERO: Self = Self(0);
}

/// So long after a moment.
pub(super) type Offset = (Moment, Duration);

pub(super) struct Clock {
    /// The least nanoseconds that each moment can have, as far as is known.
    times: Vec<i128>,
    /// The first moment is at least so many nanoseconds after the second.
    bounds: Vec<(Moment, Moment, i128)>,
}

impl Clock {
    pub(super) fn new() -> Self {
        Self { times: vec![0], bounds: Vec::new() }
    }

    pub(super) fn add_moment(&mut self) -> Moment {
        self.times.push(0);
        Moment(self.times.len() - 1)
    }

    pub(super) fn no_later(&mut self, (one, lead): Offset, (other, lag): Offset) {
        self.bounds.push((other, one, i128::from(lead.as_nanos()) - i128::from(lag.as_nanos())));
    }

    pub(super) fn no_sooner(&mut self, moment: Moment, than: Offset) {
        self.no_later(than, (moment, Duration::ZERO));
    }

    pub(super) fn exactly(&mut self, moment: Moment, at: Offset) {
        self.no_sooner(moment, at);
        self.no_later((moment, Duration::ZERO), at);
    }

    /// Bellman and Ford's relaxation, from the last solution. `None` if there is no longer any.
    pub(super) fn solve(&mut self) -> Option<()> {
        for _ in 0..=self.times.len() {
            let mut has_moved = false;
            for &(Moment(later), Moment(earlier), span) in &self.bounds {
                let least = self.times[earlier] + span;
                has_moved |= self.times[later] < least;
                self.times[later] = self.times[later].max(least);
            }
            if self.times[Moment::ZERO.0] > 0 {
                return None;
            } else if !has_moved {
                return Some(());
            }
        }
        None
    }

    pub(super) fn time(&self, Moment(moment): Moment) -> Duration {
        Duration::from_nanos(self.times[moment].try_into().unwrap_or(u64::MAX))
    }
}
