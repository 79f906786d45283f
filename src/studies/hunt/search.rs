//! Runs schedules of faults until the budget is spent, and counts what they showed.

use std::time::Instant;

use gridwitness_net_sim::{FaultKind, FaultSettings};
use gridwitness_sim_core::Duration;
use gridwitness_verifier::CheckReport;
use rayon::prelude::*;

use super::outcome::{Evidence, Seen, Tried, Violation};
use super::schedule::Scheduler;
use super::stage::{Case, Faults};
use super::{HuntContext, Trial, words};
use crate::scenario::Scenario;
use crate::simulation::StudyError;

const DEFAULT_RUNS: u64 = 100;
/// How many runs each thread has between two looks at the clock.
const TIMED_BATCH: u64 = 4;
/// The same with no clock to look at. Threads wait for each other at the end of a batch.
const BATCH: u64 = 16;

/// A violation, and the first run that showed it.
pub(super) struct Witness {
    pub(super) violation: Violation,
    pub(super) evidence: Evidence,
    pub(super) case: Case,
    /// The names of the faults that the hunt added.
    pub(super) added: Vec<String>,
    pub(super) first_run: u64,
    pub(super) runs: u64,
}

#[derive(Default)]
pub(super) struct SearchTotals {
    pub(super) witnesses: Vec<Witness>,
    /// The violations that come of cutting the scenario down, and so say nothing of it.
    pub(super) artefacts: Vec<Violation>,
    pub(super) checks: Vec<Seen>,
    pub(super) tried: Vec<Tried>,
    pub(super) runs: u64,
    /// The schedules that were not run, because no fault had room in them.
    pub(super) empty: u64,
    /// The runs that did not reach their end, and the story of the first.
    pub(super) failed: Option<(u64, String)>,
    pub(super) notes: Vec<String>,
}

impl SearchTotals {
    /// Takes in the `checks` of `case`, in which the hunt had `added` these faults.
    pub(super) fn add(&mut self, checks: &[CheckReport], case: &Case, added: &Faults) {
        for check in checks {
            match self.checks.iter_mut().find(|seen| seen.name == check.name) {
                Some(seen) => seen.add(check),
                None => self.checks.push(Seen::new(check)),
            }
        }
        let runs = u64::from(!added.is_empty());
        for (violation, evidence) in Violation::all(checks) {
            match self.witnesses.iter_mut().find(|known| known.violation == violation) {
                Some(known) => known.runs += runs,
                None if self.artefacts.contains(&violation) => {}
                None => self.witnesses.push(Witness {
                    violation,
                    evidence,
                    case: case.clone(),
                    added: added.keys().cloned().collect(),
                    first_run: self.runs,
                    runs,
                }),
            }
        }
    }

    fn count(&mut self, fault: &FaultSettings, hits: u64) {
        let (kind, message) = (fault.kind.map_or("", words::kind), fault.message.clone());
        let known = self.tried.iter().position(|old| old.kind == kind && old.message == message);
        let position = known.unwrap_or_else(|| {
            self.tried.push(Tried { kind, message, faults: 0, hits: 0, longest: None });
            self.tried.len() - 1
        });
        let down = fault.until.filter(|_| fault.kind == Some(FaultKind::Outage));
        let down = down.map(|until| Duration::from_nanos(until.as_nanos() - fault.from.as_nanos()));
        let tried = &mut self.tried[position];
        (tried.faults, tried.hits) = (tried.faults + 1, tried.hits + hits);
        tried.longest = tried.longest.max(fault.by.or(down));
    }
}

/// The scenario that faults are added to.
pub(super) struct BaseScenario<'a, S> {
    pub(super) case: &'a Case,
    /// The same, as it is run.
    pub(super) scenario: &'a Scenario<S>,
    /// How long after the last fault it can still break a diagram. A property has no such bound.
    pub(super) aftermath: Option<Duration>,
}

impl<S: super::Settings> HuntContext<'_, S> {
    pub(super) fn search(
        &self,
        base: &BaseScenario<'_, S>,
        totals: &mut SearchTotals,
        progress: &impl Fn(f64),
    ) -> Result<(), StudyError> {
        let home_index = &self.stage.home_index;
        let scheduler =
            Scheduler::new(&self.envelope, (home_index, base.case), self.servers, self.stage.seed);
        let time = self.settings.time.map(|time| time.as_secs_f64());
        let runs = self.settings.runs.unwrap_or(time.map_or(DEFAULT_RUNS, |_| u64::MAX));
        let each = if time.is_some() { TIMED_BATCH } else { BATCH };
        let (began, batch) = (Instant::now(), each * rayon::current_num_threads() as u64);
        loop {
            let numbers = totals.runs..runs.min(totals.runs + batch);
            let trials: Vec<_> = Vec::from_iter(numbers)
                .into_par_iter()
                .with_max_len(1)
                .map(|number| self.try_faults(base, scheduler.faults(number)))
                .collect();
            for trial in trials {
                totals.runs += 1;
                match trial {
                    None => totals.empty += 1,
                    Some((case, added, Ok(Trial { checks, network, .. }))) => {
                        for (name, fault) in &added {
                            totals.count(fault, network.fault_hits.get(name).copied().unwrap_or(0));
                        }
                        totals.add(&checks, &case, &added);
                    }
                    Some((.., Err(error))) if super::is_io(&error) => return Err(error),
                    Some((_, added, Err(error))) => {
                        let faults = Vec::from_iter(added.values().map(words::fault)).join("; ");
                        let story = format!("run {} ({faults}): {error}", totals.runs);
                        totals.failed.get_or_insert((0, story)).0 += 1;
                    }
                }
            }
            let by_clock = time.map_or(0.0, |time| began.elapsed().as_secs_f64() / time);
            let spent = by_clock.max(totals.runs as f64 / runs as f64);
            progress(spent.min(1.0));
            if spent >= 1.0 {
                return Ok(());
            }
        }
    }

    fn try_faults(
        &self,
        base: &BaseScenario<'_, S>,
        added: Faults,
    ) -> Option<(Case, Faults, Result<Trial, StudyError>)> {
        let last = added.values().filter_map(|fault| fault.until).max()?;
        let mut case = base.case.with(|case| case.faults.extend(added.clone()));
        if let Some(aftermath) = base.aftermath {
            let period = self.envelope.period;
            let rounds = (last + aftermath).as_nanos().div_ceil(period.as_nanos());
            case.duration = case.duration.min(period * rounds);
        }
        let mut scenario = base.scenario.clone();
        scenario.common.faults = self.stage.faults(&case);
        scenario.common.duration = case.duration;
        let trial = (self.run)(&scenario);
        Some((case, added, trial))
    }
}
