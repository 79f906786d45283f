//! Random runs, judged by the monitors that judge a co-simulation.
//!
//! No run is stored, so this works where a search is too large. It gives evidence, not proof.

mod evidence;
mod monitor;

use std::collections::HashSet;
use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::random::Key;
use gridwitness_verifier::Verdict;
use rand::Rng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

use crate::check::validate;
use crate::counterexample::{Counterexample, Ending};
use crate::deadlock::{find_knots_from, knot_in};
use crate::search::{Watcher, is_too_wide};
use crate::system::{is_deadlock, unfired};
use crate::tester::TesterDriver;
use crate::{Action, Limits, Model, Progress, Successors, System, Tested};
pub use evidence::{Evidence, Observation, Witness};
use monitor::{Monitor, MonitoredProperty};

/// Progress is told after this many positions.
const TELL_EVERY: u64 = 1 << 10;
/// It is told at once after a position that took this much effort.
const LONG_LOOK: usize = 1 << 16;
/// A longer run is not written out, so that memory does not follow its length.
const LONGEST_SHOWN: u64 = 10_000;
/// The most states that are searched beyond a run, for parts that can never move again.
const LONGEST_LOOKAHEAD: u64 = 10_000;

/// Which runs to make. The same give the same evidence, and each run is the same however many follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Walks {
    /// How many.
    pub runs: u64,
    /// The most steps of each.
    pub steps: u64,
    /// The root of their random choices.
    pub seed: u64,
}

impl Walks {
    /// Sets [`runs`](Self::runs).
    #[must_use]
    pub fn with_runs(self, runs: u64) -> Self {
        Self { runs, ..self }
    }

    /// Sets [`steps`](Self::steps).
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Self { steps, ..self }
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }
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
    validate(requirements, system)?;
    let monitored_properties =
        requirements.iter().map(|requirement| MonitoredProperty::all(requirement, system));
    let monitored_properties = monitored_properties.collect::<Result<Vec<_>, _>>()?;
    let properties = requirements.iter().map(Observation::new).collect();
    let driver =
        model.tester.as_ref().map(|tester| TesterDriver::new(tester, system)).transpose()?;
    let tester = model.tester.as_ref().map(|tester| Tested::new(tester, Verdict::Held));
    let mut simulator = Simulator {
        system,
        driver: driver.map(|driver| (driver, Vec::new())),
        key: Key::new(walks.seed).named("walk"),
        watcher: &mut progress,
        evidence: Evidence { properties, tester, ..Evidence::default() },
        taken: Vec::new(),
    };
    while simulator.evidence.runs < walks.runs && !simulator.evidence.is_cut_short() {
        simulator.run(&monitored_properties, walks.steps)?;
    }
    simulator.finish(&model.name)
}

struct Simulator<'a> {
    system: &'a mut dyn System,
    /// The tester, with its progress in this run.
    driver: Option<(TesterDriver<'a>, Vec<u8>)>,
    key: Key,
    watcher: Watcher<'a>,
    evidence: Evidence,
    /// By action, whether some run took it.
    taken: Vec<bool>,
}

impl Simulator<'_> {
    /// Makes the next run, and adds what it shows of the `monitored_properties` of each
    /// requirement.
    fn run(
        &mut self,
        monitored_properties: &[Vec<MonitoredProperty>],
        most: u64,
    ) -> Result<(), Diagnostic> {
        let number = self.evidence.runs + 1;
        let mut walk = Walk::new(self.system, self.key.with(number))?;
        let mut monitors =
            Vec::from_iter(monitored_properties.iter().flatten().map(MonitoredProperty::monitor));
        let followed = self.follow(&mut walk, &mut monitors, most);
        self.evidence.is_too_wide = followed.as_ref().is_err_and(is_too_wide);
        let followed = if self.evidence.is_too_wide { Ok(false) } else { followed };
        let is_stuck = followed.map_err(|fault| walk.explain(fault, self.system))?;
        self.evidence.runs = number;

        let steps = walk.steps;
        let witness = |position: u64, instance: &str| Witness {
            number,
            step: position.min(steps),
            instance: (!instance.is_empty()).then(|| instance.to_owned()),
            run: None,
            is_stuck: position > steps,
        };
        let mut monitors = monitors.into_iter();
        for (seen, monitored_properties) in
            self.evidence.properties.iter_mut().zip(monitored_properties)
        {
            let mut verdicts = Vec::new();
            for (monitored, monitor) in monitored_properties.iter().zip(&mut monitors) {
                let (verdict, position) = monitor.finish(is_stuck);
                verdicts.push(verdict);
                if let Some(position) = position {
                    witness(position, &monitored.instance).offer_to(&mut seen.soonest);
                }
            }
            seen.count(&verdicts, monitored_properties);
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
        if let Some((driver, progress)) = &mut self.driver {
            *progress = driver.tester.ready();
        }
        let (mut action, mut is_deadlocked) = (None, false);
        loop {
            monitors.iter_mut().try_for_each(|it| it.step(self.system, &walk.state, action))?;
            let Evidence { runs, steps, .. } = self.evidence;
            if (runs + steps).is_multiple_of(TELL_EVERY) || walk.effort() >= LONG_LOOK {
                let told = (self.watcher)(Progress::Simulating { runs, steps });
                self.evidence.is_interrupted = told.is_break();
            }
            let is_stuck = walk.look(self.system)? == 0;
            if !is_deadlocked && is_deadlock(self.system, &walk.state, is_stuck)? {
                is_deadlocked = true;
                self.note_deadlock(walk.steps, is_stuck);
            }
            if is_stuck || walk.steps == most || self.evidence.is_interrupted {
                if !(is_stuck || is_deadlocked) {
                    self.look_ahead(walk)?;
                }
                return Ok(is_stuck);
            }
            let taken = *action.insert(walk.advance());
            self.note_step(taken, walk.steps);
        }
    }

    /// Counts a deadlock if a search from where `walk` was cut shows one. The search has no more
    /// states than the walk has steps, so that it costs about as much.
    fn look_ahead(&mut self, walk: &Walk) -> Result<(), Diagnostic> {
        let limits = Limits::default().with_states(walk.steps.min(LONGEST_LOOKAHEAD) as usize);
        let mut knotted = HashSet::new();
        find_knots_from(self.system, &walk.state, &limits, |it, _| _ = knotted.insert(it.to_vec()));
        if knotted.contains(&walk.state) {
            let step = walk.steps_until(self.system, |state| knotted.contains(state))?;
            self.note_deadlock(step, false);
        }
        Ok(())
    }

    fn note_deadlock(&mut self, step: u64, is_total: bool) {
        let evidence = &mut self.evidence;
        evidence.deadlocks += 1;
        evidence.partial_deadlocks += u64::from(!is_total);
        Witness::at(evidence.runs + 1, step).offer_to(&mut evidence.deadlock);
    }

    /// Counts `action` as this run's `step`, and shows it to the tester.
    fn note_step(&mut self, action: Action, step: u64) {
        let (number, run) = (action.0 as usize, self.evidence.runs + 1);
        self.taken.resize(self.taken.len().max(number + 1), false);
        self.taken[number] = true;
        self.evidence.steps += 1;
        if let (Some((driver, progress)), Some(tested)) =
            (&mut self.driver, &mut self.evidence.tester)
        {
            driver.step(self.system, action, progress, |state| {
                let arrivals = &mut tested.states[state];
                arrivals.counter.count += 1;
                Witness::at(run, step).offer_to(&mut arrivals.soonest);
            });
        }
    }

    /// Takes the steps to each witness again, to write them out.
    fn finish(self, model: &str) -> Result<Evidence, Diagnostic> {
        let Self { system, driver, key, mut evidence, taken, .. } = self;
        evidence.unfired = unfired(system, &taken);
        if let (Some((driver, _)), Some(tested)) = (driver, &mut evidence.tester) {
            tested.verdict = match tested.note_shortfall(driver.tester) {
                true => Verdict::Violated,
                false if tested.shortfall.is_some() => Verdict::Pending,
                false => Verdict::Held,
            };
        }
        let deadlock = (Counterexample::DEADLOCK, &mut evidence.deadlock, true);
        let arrivals = evidence.tester.iter_mut().flat_map(|tested| &mut tested.states);
        let arrivals = arrivals.map(|it| (&*it.counter.state, &mut it.soonest, false));
        let others =
            evidence.properties.iter_mut().map(|seen| (&*seen.name, &mut seen.soonest, false));
        for (name, witness, is_deadlock) in others.chain(arrivals).chain([deadlock]) {
            let Some(seen) = witness.as_mut().filter(|it| it.step <= LONGEST_SHOWN) else {
                continue;
            };
            let (mut run, last) = Walk::retrace(system, key.with(seen.number), seen.step)?;
            if is_deadlock {
                let knot = knot_in(system, &last, &Limits::default())?;
                run = run.deadlocked(system, &last, knot)?;
            } else if seen.is_stuck {
                run.ending = Ending::stuck_in(system, &last)?;
            }
            seen.run = Some(run.named(model, name));
        }
        Ok(evidence)
    }
}

/// It keeps no history: its key is enough to take the same steps again.
struct Walk {
    key: Key,
    choices: ChaCha8Rng,
    state: Vec<u8>,
    successors: Successors,
    steps: u64,
}

impl Walk {
    fn new(system: &mut dyn System, key: Key) -> Result<Self, Diagnostic> {
        let (choices, state) = (key.stream(), system.initial()?);
        Ok(Self { key, choices, state, successors: Successors::default(), steps: 0 })
    }

    /// Finds the steps that can come next, and counts them.
    fn look(&mut self, system: &mut dyn System) -> Result<usize, Diagnostic> {
        self.successors.clear();
        system.successors(&self.state, &mut self.successors)?;
        Ok(self.successors.len())
    }

    /// About how many bytes and steps of matching the latest [`Self::look`] took.
    fn effort(&self) -> usize {
        self.successors.size() + self.successors.effort
    }

    /// Takes one of the steps that [`Self::look`] found.
    fn advance(&mut self) -> Action {
        let choice = (u128::from(self.choices.next_u64()) * self.successors.len() as u128) >> 64;
        let (action, state) = self.successors.iter().nth(choice as usize).expect("it can move");
        state.clone_into(&mut self.state);
        self.steps += 1;
        action
    }

    /// The first `steps` of the walk with this `key`, and the state after them.
    fn retrace(
        system: &mut dyn System,
        key: Key,
        steps: u64,
    ) -> Result<(Counterexample, Vec<u8>), Diagnostic> {
        let (mut walk, mut taken) = (Self::new(system, key)?, Vec::new());
        let initial = walk.state.clone();
        while walk.steps < steps {
            walk.look(system)?;
            taken.push((walk.advance(), walk.state.clone()));
        }
        Ok((Counterexample::along(system, &initial, taken, Ending::Reached), walk.state))
    }

    /// How many steps it took to the first state that is `wanted`, which it must have passed.
    fn steps_until(
        &self,
        system: &mut dyn System,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<u64, Diagnostic> {
        let mut again = Self::new(system, self.key)?;
        while !wanted(&again.state) {
            again.look(system)?;
            again.advance();
        }
        Ok(again.steps)
    }

    /// Adds to a `fault` that shows in its state how it came there.
    fn explain(&self, fault: Diagnostic, system: &mut dyn System) -> Diagnostic {
        let run =
            (self.steps <= LONGEST_SHOWN).then(|| Self::retrace(system, self.key, self.steps));
        match run {
            Some(Ok((run, _))) => run.explain(fault),
            _ => fault,
        }
    }
}
