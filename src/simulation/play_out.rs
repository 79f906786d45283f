//! Runs on past the end, outside the totals, until the checks can judge all that had begun.

use std::io;

use gridwitness_sim_core::{Duration, SimTime};
use gridwitness_verifier::CheckReport;

use super::checks::{Checks, Outcomes};
use super::results::Results;
use super::{RunError, Simulation};
use crate::simulation::Application;

/// A short run may still go on for so many rounds. A longer one goes on for its own length at most.
const ROUNDS: u64 = 12;
const INSTANT: Duration = Duration::from_nanos(1);

impl<A: Application> Simulation<A> {
    /// Gives each instance the verdict that a longer run would. The totals must have been taken.
    pub(super) fn play_out(&mut self) -> io::Result<Outcomes> {
        let mut now = self.end;
        let is_checked = !self.probe.reader::<Checks>().is_empty();
        let failure = is_checked.then(|| self.follow(&mut now).err()).flatten();
        let (mut reports, notes, orders) = self.probe.take_reader::<Checks>()?.finish(now)?;
        if let Some(error) = failure {
            reports.iter_mut().for_each(CheckReport::withhold_pass);
            self.warnings.push(format!("the last round could not be played out: {error}"));
        }
        Ok((reports, notes, orders))
    }

    fn follow(&mut self, now: &mut SimTime) -> Result<(), RunError> {
        let last_round_ends = self.end.round_up(self.period);
        self.run_on(now, last_round_ends)?;
        let limit = *now + (self.period * ROUNDS).max(self.end - SimTime::ZERO);
        let mut awaited = self.probe.reader::<Checks>().cut_off(last_round_ends);
        while let Some(deadline) = awaited.filter(|_| *now < limit) {
            let round_ends = self.round_end_after(*now);
            // A deadline includes its last instant.
            self.run_on(now, (deadline.max(*now) + INSTANT).min(round_ends).min(limit))?;
            awaited = self.probe.reader::<Checks>().awaits(*now);
        }
        Ok(())
    }

    fn round_end_after(&self, now: SimTime) -> SimTime {
        (now + INSTANT).round_up(self.period)
    }

    fn run_on(&mut self, now: &mut SimTime, until: SimTime) -> Result<(), RunError> {
        while *now < until {
            if now.round_up(self.period) == *now {
                self.refresh_readings(*now);
            }
            let reading = self.sensors.next_time(&self.probe);
            let round_ends = self.round_end_after(*now);
            let next = until.min(reading).min(round_ends);
            self.advance(next)?;
            *now = next;
            if next == round_ends {
                // Its rows are not kept, but the next round's prices and bills depend on it.
                let (tables, hosts) =
                    (self.application.tables(), self.coordinator.directory().hosts());
                self.application.end_round(next, &mut Results::open(&tables, hosts, None)?)?;
            }
            if *now == reading {
                self.read_sensors();
            }
        }
        Ok(())
    }
}
