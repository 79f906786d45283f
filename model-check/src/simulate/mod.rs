//! Random runs, judged by the monitors that judge a co-simulation.
//!
//! Nothing is stored, so this works where a search is too large. It gives evidence, not proof.

mod evidence;
mod monitor;
mod walk;

use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::random::Key;
use serde::Serialize;

use crate::counterexample::{Counterexample, Ending};
use crate::search::Watcher;
use crate::system::unfired;
use crate::{Model, Progress, System};
pub use evidence::{Evidence, Observation, Sighting};
use monitor::{Monitor, Subject};
use walk::Walk;

/// Progress is told after this many positions.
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
    let properties = requirements.iter().map(Observation::new).collect();
    let mut simulator = Simulator {
        system,
        key: Key::new(walks.seed).named("walk"),
        watcher: &mut progress,
        evidence: Evidence { properties, ..Evidence::default() },
        taken: Vec::new(),
    };
    while simulator.evidence.runs < walks.runs && !simulator.evidence.is_interrupted {
        simulator.run(&subjects, walks.steps)?;
    }
    simulator.finish(&model.name)
}

struct Simulator<'a> {
    system: &'a mut dyn System,
    key: Key,
    watcher: Watcher<'a>,
    evidence: Evidence,
    /// By action, whether some run took it.
    taken: Vec<bool>,
}

impl Simulator<'_> {
    /// Makes the next run, and adds what it shows of the `subjects` of each requirement.
    fn run(&mut self, subjects: &[Vec<Subject>], most: u64) -> Result<(), Diagnostic> {
        let number = self.evidence.runs + 1;
        let mut walk = Walk::new(self.system, self.key.with(number))?;
        let mut monitors = Vec::from_iter(subjects.iter().flatten().map(Subject::monitor));
        let followed = self.follow(&mut walk, &mut monitors, most);
        let is_stuck = followed.map_err(|fault| walk.explain(fault, self.system))?;
        self.evidence.runs = number;

        let steps = walk.steps();
        let sighting = |position: u64, instance: &str| Sighting {
            number,
            step: position.min(steps),
            instance: (!instance.is_empty()).then(|| instance.to_owned()),
            run: None,
            is_stuck: position > steps,
        };
        if is_stuck && !self.system.may_end(walk.state())? {
            self.evidence.deadlocks += 1;
            sighting(steps + 1, "").offer_to(&mut self.evidence.deadlock);
        }
        let mut monitors = monitors.into_iter();
        for (seen, subjects) in self.evidence.properties.iter_mut().zip(subjects) {
            let mut verdicts = Vec::new();
            for (subject, monitor) in subjects.iter().zip(&mut monitors) {
                let (verdict, position) = monitor.finish(is_stuck);
                verdicts.push(verdict);
                if let Some(position) = position {
                    sighting(position, &subject.instance).offer_to(&mut seen.soonest);
                }
            }
            seen.count(&verdicts, subjects);
        }
        Ok(())
    }

    /// Shows `monitors` each position of `walk`, for at `most` so many steps. Says if it got stuck.
    fn follow(
        &mut self,
        walk: &mut Walk,
        monitors: &mut [Monitor<'_>],
        most: u64,
    ) -> Result<bool, Diagnostic> {
        let mut action = None;
        loop {
            monitors.iter_mut().try_for_each(|it| it.step(self.system, walk.state(), action))?;
            let Evidence { runs, steps, .. } = self.evidence;
            if (runs + steps).is_multiple_of(TELL_EVERY) {
                let told = (self.watcher)(Progress::Simulating { runs, steps });
                self.evidence.is_interrupted = told.is_break();
            }
            let is_stuck = walk.look(self.system)? == 0;
            if is_stuck || walk.steps() == most || self.evidence.is_interrupted {
                return Ok(is_stuck);
            }
            let number = action.insert(walk.advance()).0 as usize;
            self.taken.resize(self.taken.len().max(number + 1), false);
            self.taken[number] = true;
            self.evidence.steps += 1;
        }
    }

    /// Takes the steps to each sighting again, to write them out.
    fn finish(self, model: &str) -> Result<Evidence, Diagnostic> {
        let Self { system, key, mut evidence, taken, .. } = self;
        evidence.unfired = unfired(system, &taken);
        let deadlock = (Counterexample::DEADLOCK, &mut evidence.deadlock);
        let others = evidence.properties.iter_mut().map(|seen| (&*seen.name, &mut seen.soonest));
        for (name, sighting) in others.chain([deadlock]) {
            let Some(seen) = sighting.as_mut().filter(|it| it.step <= LONGEST_SHOWN) else {
                continue;
            };
            let (mut run, last) = Walk::retrace(system, key.with(seen.number), seen.step)?;
            if seen.is_stuck {
                run.ending = Ending::stuck_in(system, &last)?;
            }
            seen.run = Some(run.named(model, name));
        }
        Ok(evidence)
    }
}
