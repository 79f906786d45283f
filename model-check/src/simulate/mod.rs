//! Random runs, judged by the monitors that judge a co-simulation.
//!
//! Nothing is stored, so this works where a search is too large. It gives evidence, not proof.

mod monitor;
mod walk;

use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::random::Key;
use gridwitness_verifier::Verdict;
use serde::Serialize;

use crate::counterexample::{Counterexample, Ending};
use crate::{Claim, Model, Progress, Requirement, System};
use monitor::Subject;
use walk::Walk;

/// Progress is told after this many steps.
const TELL_EVERY: u64 = 1 << 10;
/// A longer run is not written out, so that memory does not follow its length.
const LONGEST_SHOWN: u64 = 10_000;

/// Which runs to make. The same give the same evidence, and each run is the same however many follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Walks {
    /// How many.
    pub runs: u64,
    /// The most steps of each.
    pub steps: u64,
    /// The root of their random choices.
    pub seed: u64,
}

impl Default for Walks {
    fn default() -> Self {
        Self { runs: 100, steps: 1000, seed: 1 }
    }
}

/// The result of [`simulate`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// The runs that were made: fewer than were asked for, if it was interrupted.
    pub runs: u64,
    /// Their steps.
    pub steps: u64,
    /// Whether whoever watched its progress stopped it.
    pub is_interrupted: bool,
    /// The runs that ended in a deadlock.
    pub deadlocks: u64,
    /// The shortest of them.
    pub deadlock: Option<Sighting>,
    /// The transitions that no run took.
    pub unfired: Vec<String>,
    /// One for each requirement, in order.
    pub properties: Vec<Observation>,
}

impl Evidence {
    /// The weightiest verdict. A deadlock is a violation, and an interruption is no pass.
    pub fn verdict(&self) -> Verdict {
        let liveness = match self.deadlocks {
            0 if self.is_interrupted => Verdict::Pending,
            0 => Verdict::Held,
            _ => Verdict::Violated,
        };
        self.properties.iter().map(|seen| seen.verdict).fold(liveness, Verdict::max)
    }
}

/// Where in the runs something was seen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sighting {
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
    #[serde(skip)]
    is_stuck: bool,
}

/// What the runs showed of one requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
    pub soonest: Option<Sighting>,
}

/// Makes random runs of `model`, in which each enabled action is equally likely to come next.
pub fn simulate(
    model: &mut Model,
    walks: &Walks,
    mut progress: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Evidence, Diagnostic> {
    let (requirements, system) = (&model.requirements, &mut *model.system);
    Diagnostic::gather(requirements.iter().filter_map(|it| it.validate(system).err()))?;
    let subjects = requirements.iter().map(|requirement| Subject::all(requirement, system));
    let subjects = subjects.collect::<Result<Vec<_>, _>>()?;
    let mut evidence = Evidence {
        runs: 0,
        steps: 0,
        is_interrupted: false,
        deadlocks: 0,
        deadlock: None,
        unfired: Vec::new(),
        properties: requirements.iter().map(Observation::new).collect(),
    };
    let (key, mut taken, mut untold) = (Key::new(walks.seed).named("walk"), Vec::new(), 0);
    while evidence.runs < walks.runs && !evidence.is_interrupted {
        let number = evidence.runs + 1;
        let mut walk = Walk::new(system, key.with(number))?;
        let mut monitors = Vec::from_iter(subjects.iter().flatten().map(Subject::monitor));
        let mut action = None;
        let is_stuck = loop {
            let judged =
                monitors.iter_mut().try_for_each(|it| it.step(system, walk.state(), action));
            let enabled = judged.and_then(|()| walk.look(system));
            let is_stuck = enabled.map_err(|fault| walk.explain(fault, system))? == 0;
            untold += 1;
            if untold % TELL_EVERY == 0 {
                let (runs, steps) = (evidence.runs, evidence.steps + walk.steps());
                evidence.is_interrupted = progress(Progress::Simulating { runs, steps }).is_break();
            }
            if is_stuck || walk.steps() == walks.steps || evidence.is_interrupted {
                break is_stuck;
            }
            let step = *action.insert(walk.advance());
            taken.resize(taken.len().max(step.0 as usize + 1), false);
            taken[step.0 as usize] = true;
        };

        let steps = walk.steps();
        let sighting = |position: u64, instance: &str| Sighting {
            number,
            step: position.min(steps),
            instance: (!instance.is_empty()).then(|| instance.to_owned()),
            run: None,
            is_stuck: position > steps,
        };
        if is_stuck && !system.may_end(walk.state())? {
            evidence.deadlocks += 1;
            keep_sooner(&mut evidence.deadlock, sighting(steps + 1, ""));
        }
        let mut monitors = monitors.into_iter();
        for (seen, subjects) in evidence.properties.iter_mut().zip(&subjects) {
            let mut verdicts = Vec::new();
            for (subject, monitor) in subjects.iter().zip(&mut monitors) {
                let (verdict, position) = monitor.finish(is_stuck);
                verdicts.push(verdict);
                if let Some(position) = position {
                    keep_sooner(&mut seen.soonest, sighting(position, &subject.instance));
                }
            }
            seen.count(&verdicts, subjects);
        }
        (evidence.runs, evidence.steps) = (number, evidence.steps + steps);
    }

    evidence.unfired = crate::system::unfired(system, &taken);
    let deadlock = (Counterexample::DEADLOCK, &mut evidence.deadlock);
    let sightings = evidence.properties.iter_mut().map(|seen| (&*seen.name, &mut seen.soonest));
    for (name, sighting) in sightings.chain([deadlock]) {
        if let Some(sighting) = sighting.as_mut().filter(|it| it.step <= LONGEST_SHOWN) {
            sighting.run = Some(sighting.retrace(system, key)?.named(&model.name, name));
        }
    }
    Ok(evidence)
}

fn keep_sooner(kept: &mut Option<Sighting>, new: Sighting) {
    if kept.as_ref().is_none_or(|old| new.step < old.step) {
        *kept = Some(new);
    }
}

impl Sighting {
    fn retrace(&self, system: &mut dyn System, key: Key) -> Result<Counterexample, Diagnostic> {
        let (run, last) = Walk::retrace(system, key.with(self.number), self.step)?;
        let ending = if self.is_stuck { Ending::stuck_in(system, &last)? } else { Ending::Reached };
        Ok(Counterexample { ending, ..run })
    }
}

impl Observation {
    fn new(Requirement { name, claim, .. }: &Requirement) -> Self {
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

    /// Counts a run, given the verdict of the monitor of each of its `subjects`.
    fn count(&mut self, verdicts: &[Verdict], subjects: &[Subject]) {
        if self.claim == Claim::Reachable {
            // Its monitors forbid it, and different runs may reach different instances.
            let is_reached = verdicts.iter().all(|&verdict| verdict == Verdict::Violated);
            *(if is_reached { &mut self.held } else { &mut self.pending }) += 1;
            let is_shown = subjects.iter().all(Subject::was_ever_violated);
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
