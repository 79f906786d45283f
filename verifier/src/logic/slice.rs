//! The monitor of one slice, such as one home.

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;

use super::compile::Program;
use super::future::{Debt, Goal, Outlook};
use super::past::{Levels, Memory, Step};
use crate::automaton::EventId;

/// What made a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moment {
    pub(super) at: SimTime,
    /// Its event and that event's origin, or none for samples and deadlines.
    pub(super) event: Option<(EventId, u32)>,
}

/// One violation.
#[derive(Clone, Copy)]
pub(super) struct Failure<'a> {
    pub(super) moment: Moment,
    pub(super) missed_deadline: bool,
    /// The earlier step that had made the obligation.
    pub(super) trigger: Option<Moment>,
    pub(super) values: &'a [Word],
}

/// Hears what becomes of a slice's obligations.
pub(super) trait Outcomes {
    fn held(&mut self, count: u64);
    fn failed(&mut self, failure: Failure<'_>);
    /// An event came before some value's first sample.
    fn skipped(&mut self);
}

/// The outcomes of a slice that stands for those yet to appear, and is not judged itself.
impl Outcomes for () {
    fn held(&mut self, _count: u64) {}
    fn failed(&mut self, _failure: Failure<'_>) {}
    fn skipped(&mut self) {}
}

/// What one or more steps, which owe the same, still owe.
#[derive(Clone, Debug)]
struct Obligation {
    debt: Debt,
    trigger: Option<Moment>,
    /// The latest of the episodes that it stands for, and their number.
    episode: u64,
    count: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Slice {
    values: Box<[Word]>,
    /// The values with no sample yet. Until there are none, no step is judged.
    pub(super) unsampled: u64,
    /// The values that had no sample when a deadline passed.
    pub(super) overdue: u64,
    /// For a property that is judged once, whether its first step put it to the test.
    triggered: Option<bool>,
    memory: Box<[Memory]>,
    /// What the windows of the outermost operators count from.
    start: SimTime,
    obligations: Vec<Obligation>,
    /// An episode is a run of steps at which the body does not hold outright. It fails just once.
    episode: u64,
    pub(super) is_failing: bool,
}

impl Slice {
    pub(super) fn new(program: &Program) -> Self {
        let mut slice = Self {
            values: vec![Word::ABSENT; program.values.len()].into(),
            unsampled: (0..program.values.len()).map(|value| 1 << value).sum(),
            overdue: 0,
            triggered: None,
            memory: program.circuit.blank_memory(),
            start: SimTime::ZERO,
            obligations: Vec::new(),
            episode: 0,
            is_failing: false,
        };
        slice.restart(program, SimTime::ZERO);
        slice
    }

    /// Keeps its values and its past, but owes only what falls due from `start` on.
    pub(super) fn restart(&mut self, program: &Program, start: SimTime) {
        (self.start, self.is_failing, self.overdue, self.triggered) = (start, false, 0, None);
        self.obligations.clear();
        if program.throughout.is_none() {
            let debt = program.goals.anchor(program.body, start);
            self.obligations.push(Obligation { debt, trigger: None, episode: 0, count: 1 });
        }
    }

    /// Makes a copy of an unjudged slice answer for itself.
    pub(super) fn adopt(&mut self, program: &Program, at: SimTime, outcomes: &mut impl Outcomes) {
        let moment = Moment { at, event: None };
        if program.throughout.is_none() && self.obligations.is_empty() && self.overdue == 0 {
            match self.is_failing {
                true => outcomes.failed(self.failure(moment, None)),
                false => outcomes.held(self.triggered.unwrap_or(true).into()),
            }
        } else {
            self.is_failing = false;
        }
    }

    #[inline]
    pub(super) fn set(&mut self, value: usize, word: Word) {
        self.values[value] = word;
        self.unsampled &= !(1 << value);
    }

    #[inline(always)]
    pub(super) fn step(
        &mut self,
        program: &Program,
        moment: Moment,
        levels: &mut Levels,
        outcomes: &mut impl Outcomes,
    ) {
        let (at, event) = (moment.at, moment.event.map_or(0, |(event, _)| 1 << event.index()));
        let step = Step { at, event, values: &self.values, unsampled: self.unsampled };
        program.circuit.run(step, &mut self.memory, levels);
        if self.unsampled != 0 {
            return moment.event.iter().for_each(|_| outcomes.skipped());
        }
        if program.throughout.is_none()
            && !*self.triggered.get_or_insert(levels.of(program.trigger))
        {
            return self.obligations.clear();
        }
        if !self.obligations.is_empty() {
            self.revise(moment, false, outcomes, |debt| program.goals.step(debt, at, levels));
        }
        let window = program.throughout.map(|window| window.after(self.start));
        if !window.is_some_and(|(from, to)| from <= at && at <= to) {
            return;
        }
        let debt = match program.goals.0[program.body] {
            Goal::Now(wire) if levels.of(wire) => return self.hold(program, levels, outcomes),
            _ => program.goals.begin(program.body, at, levels),
        };
        if debt == Debt::Settled(true) {
            return self.hold(program, levels, outcomes);
        }
        if event & program.occasions != 0 {
            self.end_episode();
        }
        if !self.is_failing {
            self.owe(program, debt, moment, outcomes);
        }
    }

    #[inline(always)]
    fn hold(&mut self, program: &Program, levels: &Levels, outcomes: &mut impl Outcomes) {
        self.end_episode();
        outcomes.held(levels.of(program.trigger).into());
    }

    #[inline]
    fn end_episode(&mut self) {
        self.episode += 1;
        self.is_failing = false;
    }

    #[inline(never)]
    fn owe(&mut self, program: &Program, debt: Debt, moment: Moment, outcomes: &mut impl Outcomes) {
        let episode = self.episode;
        if debt == Debt::Settled(false) {
            self.end_in_failure(episode);
            return outcomes.failed(self.failure(moment, None));
        }
        let mut of_episode = self.obligations.iter().rev().take_while(|old| old.episode == episode);
        if !of_episode.any(|old| program.goals.covers(&old.debt, &debt)) {
            self.keep(Obligation { debt, trigger: Some(moment), episode, count: 1 });
        }
    }

    /// The earliest time after which an obligation changes with no step.
    #[inline]
    pub(super) fn deadline(&self) -> SimTime {
        self.obligations.iter().map(|open| open.debt.deadline()).min().unwrap_or(SimTime::NEVER)
    }

    /// Settles what was due by the instant `at`, which is over.
    pub(super) fn lapse(&mut self, program: &Program, at: SimTime, outcomes: &mut impl Outcomes) {
        let (moment, lapse) =
            (Moment { at, event: None }, |debt: &_| program.goals.lapse(debt, at));
        if self.deadline() <= at {
            self.overdue |= self.unsampled;
        }
        match self.unsampled {
            0 => self.revise(moment, true, outcomes, lapse),
            // With no step judged, there is no evidence either way.
            _ => self.revise(moment, true, &mut (), lapse),
        }
    }

    /// The obligations that are open, each with its count and whether it was abandoned.
    pub(super) fn outlooks(&self, program: &Program) -> impl Iterator<Item = (Outlook, u64, bool)> {
        self.obligations.iter().map(|Obligation { debt, count, .. }| {
            (program.goals.outlook(debt), *count, *debt == Debt::Abandoned)
        })
    }

    #[inline(never)]
    fn revise(
        &mut self,
        moment: Moment,
        missed_deadline: bool,
        outcomes: &mut impl Outcomes,
        rewrite: impl Fn(&Debt) -> Debt,
    ) {
        let mut failed = None;
        for old in std::mem::take(&mut self.obligations) {
            let count = old.count - u64::from(failed == Some(old.episode));
            match rewrite(&old.debt) {
                _ if count == 0 => {}
                Debt::Settled(true) => outcomes.held(count),
                Debt::Settled(false) => {
                    failed = Some(old.episode);
                    self.end_in_failure(old.episode);
                    let failure = Failure { missed_deadline, ..self.failure(moment, old.trigger) };
                    (0..count).for_each(|_| outcomes.failed(failure));
                }
                debt => self.keep(Obligation { debt, count, ..old }),
            }
        }
    }

    fn end_in_failure(&mut self, episode: u64) {
        self.is_failing |= episode == self.episode;
        self.obligations.retain(|other| other.episode != episode || other.count > 1);
    }

    /// Joins obligations that owe the same, so that those with no deadline cannot pile up.
    fn keep(&mut self, new: Obligation) {
        let candidates = if new.debt.deadline() == SimTime::NEVER { usize::MAX } else { 1 };
        match self.obligations.iter_mut().rev().take(candidates).find(|old| old.debt == new.debt) {
            Some(old) => {
                old.count += new.count - u64::from(old.episode == new.episode);
                old.episode = new.episode;
            }
            None => self.obligations.push(new),
        }
    }

    fn failure(&self, moment: Moment, trigger: Option<Moment>) -> Failure<'_> {
        Failure { moment, missed_deadline: false, trigger, values: &self.values }
    }
}
