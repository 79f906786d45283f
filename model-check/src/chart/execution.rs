//! One chart, running on a simulated clock.

use std::collections::BTreeMap;

use gridwitness_sim_core::{Diagnostic, SimTime};

use super::{Chart, Effect, Send, Snapshot, Target};
use crate::Value;

/// The most events that a chart may send itself with no time passing.
const MOST_AT_ONCE: usize = 100_000;

/// A running [`Chart`]. It is at rest between calls, and time passes only when it is told to.
#[derive(Clone, Debug)]
pub struct Execution<'a> {
    chart: &'a Chart,
    snapshot: Snapshot,
    now: SimTime,
    /// The sends that are yet to be delivered, by when they are due and then as they were made.
    agenda: BTreeMap<(SimTime, u64), &'a Send>,
    sent: u64,
    outputs: Vec<Output<'a>>,
}

/// An event that a chart has sent to anyone but itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output<'a> {
    /// When, after any delay.
    pub at: SimTime,
    /// Its name.
    pub event: &'a str,
    /// The chart that it is for, or `None` for `#_parent`.
    pub target: Option<&'a str>,
}

impl<'a> Execution<'a> {
    /// Starts `chart` at time zero.
    pub fn start(chart: &'a Chart) -> Result<Self, Diagnostic> {
        let (snapshot, effects) = chart.start(&|send| chart.error_alone(&chart.sends[send]))?;
        let (agenda, outputs) = Default::default();
        let mut execution = Self { chart, snapshot, now: SimTime::ZERO, agenda, sent: 0, outputs };
        execution.apply(effects);
        execution.run_until(SimTime::ZERO)?;
        Ok(execution)
    }

    /// Gives it `event` now. One that enables no transition is discarded.
    pub fn send(&mut self, event: &str) -> Result<(), Diagnostic> {
        self.deliver(event)?;
        self.run_until(self.now)
    }

    /// Lets time pass, and delivers each delayed send that falls due by `end`.
    pub fn run_until(&mut self, end: SimTime) -> Result<(), Diagnostic> {
        let mut at_once = 0;
        while let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 <= end) {
            let ((at, _), send) = next.remove_entry();
            at_once = if at == self.now { at_once + 1 } else { 0 };
            if at_once > MOST_AT_ONCE {
                let problem = format!("`{}` never comes to rest at {at}", self.chart.name);
                let error = self.chart.source.error(send.span.clone(), problem);
                return Err(error.help("give this send a `delay`, or end the loop with a `cond`"));
            }
            self.now = at;
            let event = &*send.event;
            match &send.target {
                Target::Own => self.deliver(event)?,
                Target::Parent => self.outputs.push(Output { at, event, target: None }),
                Target::Named(name, _) => {
                    self.outputs.push(Output { at, event, target: Some(name) })
                }
            }
        }
        self.now = self.now.max(end);
        Ok(())
    }

    /// The time on its clock.
    pub fn now(&self) -> SimTime {
        self.now
    }

    /// When the next delayed send falls due.
    pub fn next_due(&self) -> Option<SimTime> {
        self.agenda.first_key_value().map(|(&(due, _), _)| due)
    }

    /// The ids of its active atomic states, in document order.
    pub fn states(&self) -> impl Iterator<Item = &str> {
        self.chart.leaves(&self.snapshot).map(|state| &*self.chart.states[state].id)
    }

    /// Whether it has reached a final state at its top.
    pub fn has_finished(&self) -> bool {
        self.chart.has_finished(&self.snapshot)
    }

    /// The value of the variable `name`, unless it is a double that is no integer.
    pub fn variable(&self, name: &str) -> Option<Value> {
        let (number, _, variable) = self.chart.variables.get_full(name)?;
        self.chart.value(self.snapshot.values[number], variable.kind).ok()
    }

    /// What it has sent to others since this was last called.
    pub fn take_outputs(&mut self) -> Vec<Output<'a>> {
        std::mem::take(&mut self.outputs)
    }

    fn deliver(&mut self, event: &str) -> Result<(), Diagnostic> {
        let chart = self.chart;
        let failures = |send: usize| chart.error_alone(&chart.sends[send]);
        let effects = chart.react(&mut self.snapshot, event, &failures)?.effects;
        self.apply(effects);
        Ok(())
    }

    fn apply(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Send(send) => {
                    let send = &self.chart.sends[send];
                    self.agenda.insert((self.now + send.delay, self.sent), send);
                    self.sent += 1;
                }
                Effect::Cancel(id) => {
                    self.agenda
                        .retain(|_, send| !send.is_delayed() || send.id.as_ref() != Some(&id));
                }
            }
        }
        if self.has_finished() {
            self.agenda.retain(|_, send| !send.is_delayed());
        }
    }
}
