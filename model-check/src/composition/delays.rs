//! The running delays of a composition, and which of them can end next.

use gridwitness_sim_core::Diagnostic;

use super::Composition;
use super::moves::Cause;
use super::state::State;
use super::zone::{MOST_UNITS, Zone};
use crate::value::gcd;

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
