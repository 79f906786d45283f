//! Makes a case smaller, a step at a time, for as long as it gives the same violation.
//!
//! - Faults become as few as will do, certain, and confined to one type of message and the fewest
//!   rounds. A reorder becomes a delay if the envelope has delays.
//! - A delay or an outage becomes the shortest, to the envelope's grain, a forgery the least
//!   change, and a replay that of the most recent message that will do.
//! - The homes become the violated one alone, or else the fewest of each group. They are numbered
//!   afresh unless their own draws matter.
//! - The violation moves to the first rounds, and the run ends with its round.
//!
//! The grain is 0.1 s, or finer if a round is under 100 s. The network and the application's
//! settings are kept, since the smallest delay depends on them.

mod fault;

use std::collections::HashMap;

use gridwitness_sim_core::{Duration, HostId};

use super::HuntContext;
use super::case::{Case, Files};
use super::outcome::{Evidence, Needs, Violation};
use super::tamper::Fields;
use crate::simulation::StudyError;

/// The most runs for one finding. The usual one takes about thirty.
const RUN_LIMIT: u32 = 1000;
/// Up to this many homes, each is left out in turn.
const FEW_HOMES: usize = 16;

pub(super) struct Shrinker<'a, S> {
    context: &'a HuntContext<'a, S>,
    fields: &'a Fields,
    violation: &'a Violation,
    /// The faults without which the violation must not show. A smaller scenario can break a
    /// property for reasons of its own, and would then reproduce something else.
    causes: Vec<String>,
    /// The faults that the hunt added, and named after their kinds.
    added: &'a [String],
    pub(super) case: Case,
    pub(super) evidence: Evidence,
    known: HashMap<Files, Option<Evidence>>,
    pub(super) runs: u32,
}

/// Whether a step was taken. Only a failure to write a table stops the shrinking.
type Step = Result<bool, StudyError>;

impl<'a, S: super::Settings> Shrinker<'a, S> {
    pub(super) fn new(
        context: &'a HuntContext<'a, S>,
        fields: &'a Fields,
        violation: &'a Violation,
        case: Case,
        evidence: Evidence,
    ) -> Self {
        let (causes, known) = Default::default();
        Self { context, fields, violation, causes, added: &[], case, evidence, known, runs: 0 }
    }

    /// Shrinks until no step helps, and says what the violation needs. `added` names the faults
    /// that the hunt added.
    pub(super) fn shrink(&mut self, added: &'a [String]) -> Result<Needs, StudyError> {
        self.added = added;
        self.end_at_violation()?;
        let needs = if !added.is_empty() {
            self.causes = added.to_vec();
            Needs::AddedFaults
        } else if self.case.faults.is_empty() || self.attempt(|case| case.faults.clear())? {
            Needs::NoFault
        } else {
            self.causes = self.case.faults.keys().cloned().collect();
            Needs::OwnFaults
        };
        let check = self.violation.check.clone();
        self.attempt(|case| case.only_check = Some(check))?;
        loop {
            let before = self.case.clone();
            self.fewer_faults()?;
            self.fewer_tables()?;
            self.one_home()?;
            self.move_to_start()?;
            self.fewer_rounds()?;
            self.fewer_homes()?;
            for name in Vec::from_iter(self.case.faults.keys().cloned()) {
                self.shrink_fault(name)?;
            }
            if self.case == before {
                return Ok(needs);
            }
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.runs >= RUN_LIMIT
    }

    /// Keeps `change` if the violation is still there, and still for the same reason.
    fn attempt(&mut self, change: impl FnOnce(&mut Case)) -> Step {
        let case = self.case.with(change);
        if case == self.case || self.is_spent() {
            return Ok(false);
        }
        let Some(evidence) = self.show(&case)? else { return Ok(false) };
        let control = case.with(|case| case.faults.retain(|name, _| !self.causes.contains(name)));
        if !self.causes.is_empty() && self.show(&control)?.is_some() {
            return Ok(false);
        }
        (self.case, self.evidence) = (case, evidence);
        Ok(true)
    }

    fn show(&mut self, case: &Case) -> Result<Option<Evidence>, StudyError> {
        let files = self.context.cases.files(case, "candidate");
        if let Some(known) = self.known.get(&files) {
            return Ok(known.clone());
        }
        self.runs += 1;
        let checks = match self.context.parse(&files).and_then(|it| (self.context.run)(&it)) {
            Ok(trial) => trial.checks,
            Err(error) if super::is_io(&error) => return Err(error),
            // A step may well leave no valid scenario, such as an outage of a router that is gone.
            Err(_) => Vec::new(),
        };
        let found = Violation::all(&checks).find(|(violation, _)| violation == self.violation);
        let evidence = found.map(|(_, evidence)| evidence);
        self.known.insert(files, evidence.clone());
        Ok(evidence)
    }

    /// Finds the least number, from 1 up to the `present` one, that `set` can put in its place.
    /// It doubles before it halves, since a large value can fail where a small one works.
    fn least(&mut self, present: u64, set: impl Fn(&mut Case, u64)) -> Result<(), StudyError> {
        let (mut fails, mut works) = (0u64, present);
        while fails + 1 < works {
            let next = fails.saturating_mul(2).clamp(1, fails.midpoint(works));
            match self.attempt(|case| set(case, next))? {
                true => works = next,
                false => fails = next,
            }
        }
        Ok(())
    }

    fn period(&self) -> Duration {
        self.context.envelope.period
    }

    /// The round in which the violation shows.
    fn round(&self) -> u64 {
        self.evidence.example.time_ns / self.period().as_nanos()
    }

    fn end_at_violation(&mut self) -> Step {
        let end = self.period() * (self.round() + 1);
        self.attempt(|case| case.duration = case.duration.min(end))
    }

    fn fewer_rounds(&mut self) -> Result<(), StudyError> {
        self.end_at_violation()?;
        let period = self.period();
        let rounds = self.case.duration.as_nanos().div_ceil(period.as_nanos());
        self.least(rounds, |case, rounds| case.duration = period * rounds)
    }

    /// Cuts off all but the last round before the violation, or the last two, or four. What needs
    /// its time of day keeps that, by a later start.
    fn move_to_start(&mut self) -> Result<(), StudyError> {
        let (round, period) = (self.round(), self.period());
        let kept = [0].into_iter().chain((0..u64::BITS).map(|power| 1 << power));
        for lead in kept.take_while(|&kept| kept < round).map(|kept| period * (round - kept)) {
            let postponed = |case: &mut Case| {
                case.skip(lead);
                case.postpone(lead);
            };
            if self.attempt(|case| case.skip(lead))? || self.attempt(postponed)? {
                break;
            }
        }
        Ok(())
    }

    fn fewer_faults(&mut self) -> Result<(), StudyError> {
        for name in Vec::from_iter(self.case.faults.keys().cloned()) {
            self.attempt(|case| _ = case.faults.shift_remove(&name))?;
        }
        Ok(())
    }

    /// The network and the application keep their settings, on which the smallest delay depends.
    fn fewer_tables(&mut self) -> Result<(), StudyError> {
        for table in ["feeder", "weather", "record"] {
            if !self.case.left_out.contains(&table) {
                self.attempt(|case| case.left_out.push(table))?;
            }
        }
        Ok(())
    }

    /// Tries the home that was violated alone, and then the first of each group.
    fn one_home(&mut self) -> Result<(), StudyError> {
        let (home_index, case) = (&self.context.cases.home_index, &self.case);
        let parts = Vec::from_iter(self.evidence.example.instance.split('/'));
        let is_violated = |&&home: &&HostId| {
            home_index.name(case, home).is_some_and(|name| parts.contains(&name.as_str()))
        };
        let violated = case.homes.iter().find(is_violated).copied();
        let firsts =
            home_index.groups.iter().filter_map(|group| case.homes_among(group.homes).first());
        let renumbered = violated.iter().chain(firsts.take(FEW_HOMES)).map(|&home| (home, false));
        for (home, keeps_names) in Vec::from_iter(renumbered.chain(violated.map(|h| (h, true)))) {
            if self.case.homes.len() == 1 && keeps_names {
                break;
            }
            let alone = |case: &mut Case, moves: &dyn Fn(&str) -> bool| {
                (case.homes, case.keeps_names) = (vec![home], keeps_names);
                for fault in case.faults.values_mut() {
                    fault.homes = None;
                    let targets = [&mut fault.link, &mut fault.node].into_iter().flatten();
                    for target in targets.filter(|target| moves(target)) {
                        *target = home_index.hosts.name(home).to_string();
                    }
                }
            };
            // An outage of a router that goes with the other homes becomes one of this home.
            let is_home = |target: &str| home_index.hosts.select(target).is_some();
            if self.attempt(|case| alone(case, &is_home))?
                || (self.case.homes.len() > 1 && self.attempt(|case| alone(case, &|_| true))?)
            {
                break;
            }
        }
        Ok(())
    }

    fn fewer_homes(&mut self) -> Result<(), StudyError> {
        for group in &self.context.cases.home_index.groups {
            let members = self.case.homes_among(group.homes).to_vec();
            let keep = |case: &mut Case, count: u64| {
                case.homes.retain(|&home| !group.homes.contains(home));
                case.homes.extend(&members[..count as usize]);
                case.homes.sort();
            };
            if !self.attempt(|case| keep(case, 0))? {
                self.least(members.len() as u64, keep)?;
            }
        }
        if self.case.homes.len() <= FEW_HOMES {
            for home in self.case.homes.clone() {
                self.attempt(|case| case.homes.retain(|&other| other != home))?;
            }
        }
        Ok(())
    }
}
