//! What random runs have shown.

use gridwitness_verifier::Verdict;
use serde::Serialize;

use super::monitor::MonitoredProperty;
use crate::{Claim, Counterexample, Requirement, Tested};

/// The result of [`simulate`](crate::simulate).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evidence {
    /// The runs that were made: fewer than were asked for, if it was cut short.
    pub runs: u64,
    /// Their steps.
    pub steps: u64,
    /// Whether whoever watched its progress stopped it.
    pub is_interrupted: bool,
    /// Whether it stopped at a state with too many bindings or successors.
    pub is_too_wide: bool,
    /// The runs that came to a deadlock, total or partial.
    pub deadlocks: u64,
    /// Those of them in which other parts could still move at that point.
    pub partial_deadlocks: u64,
    /// The soonest deadlock.
    pub deadlock: Option<Witness>,
    /// The transitions that no run took.
    pub unfired: Vec<String>,
    /// One for each requirement, in order.
    pub properties: Vec<Observation>,
    /// What the model's tester counted, if it has one. It starts each run afresh.
    pub tester: Option<Tested<Verdict, Witness>>,
}

impl Evidence {
    /// Whether it stopped before it had made all its runs in full.
    pub(crate) fn is_cut_short(&self) -> bool {
        self.is_interrupted || self.is_too_wide
    }

    /// The weightiest verdict. A deadlock is a violation, and being cut short is no pass.
    pub fn verdict(&self) -> Verdict {
        let liveness = match self.deadlocks {
            0 if self.is_cut_short() => Verdict::Pending,
            0 => Verdict::Held,
            _ => Verdict::Violated,
        };
        let verdicts = self.properties.iter().map(|seen| seen.verdict);
        verdicts.chain(self.tester.as_ref().map(|it| it.verdict)).fold(liveness, Verdict::max)
    }
}

/// Where in the runs something was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Witness {
    /// The number of the run, from 1.
    pub number: u64,
    /// How many steps it had taken.
    pub step: u64,
    /// For a `for each`, the values that it is about, as in `i = 2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Those steps, unless there are over 10,000.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Counterexample>,
    /// Whether it took the run's having nowhere to go to show it.
    #[serde(skip)]
    pub(super) is_stuck: bool,
}

impl Witness {
    /// Of something that shows as soon as run `number` has taken `step` steps.
    pub(super) fn at(number: u64, step: u64) -> Self {
        Self { number, step, instance: None, run: None, is_stuck: false }
    }

    /// Takes the place of the one that is `kept`, if it took fewer steps.
    pub(super) fn offer_to(self, kept: &mut Option<Self>) {
        if kept.as_ref().is_none_or(|old| self.step < old.step) {
            *kept = Some(self);
        }
    }
}

/// What the runs showed of one requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Observation {
    /// The name of the requirement.
    pub name: String,
    /// What it claims.
    pub claim: Claim,
    /// Violated if any run was, else pending if any was, else held if any was. Something reachable
    /// is held once any run has reached it, and pending until then.
    pub verdict: Verdict,
    /// The runs in which it held.
    pub held: u64,
    /// Those that broke it.
    pub violated: u64,
    /// Those that ended with something still awaited.
    pub pending: u64,
    /// Those that never put it to the test.
    pub unexercised: u64,
    /// The violation, or the arrival at something reachable, that took the fewest steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soonest: Option<Witness>,
}

impl Observation {
    pub(super) fn new(Requirement { name, claim, .. }: &Requirement) -> Self {
        Self {
            name: name.clone(),
            claim: *claim,
            verdict: Verdict::Unexercised,
            held: 0,
            violated: 0,
            pending: 0,
            unexercised: 0,
            soonest: None,
        }
    }

    /// Counts a run, given the verdict of the monitor of each of its `monitored_properties`.
    pub(super) fn count(
        &mut self,
        verdicts: &[Verdict],
        monitored_properties: &[MonitoredProperty],
    ) {
        if self.claim == Claim::Reachable {
            // Its monitors forbid it, and different runs may reach different instances.
            let is_reached = verdicts.iter().all(|&verdict| verdict == Verdict::Violated);
            *(if is_reached { &mut self.held } else { &mut self.pending }) += 1;
            let is_shown = monitored_properties.iter().all(MonitoredProperty::was_ever_violated);
            self.verdict = if is_shown { Verdict::Held } else { Verdict::Pending };
            return;
        }
        let mut counts = [
            (Verdict::Violated, &mut self.violated),
            (Verdict::Pending, &mut self.pending),
            (Verdict::Held, &mut self.held),
        ];
        match counts.iter_mut().find(|(verdict, _)| verdicts.contains(verdict)) {
            Some((_, count)) => **count += 1,
            None => self.unexercised += 1,
        }
        let weightiest = counts.iter().find(|(_, count)| **count > 0);
        self.verdict = weightiest.map_or(Verdict::Unexercised, |(verdict, _)| *verdict);
    }
}
