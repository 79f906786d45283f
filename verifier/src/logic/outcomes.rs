//! What becomes of a slice's obligations, and a log that keeps it for later.

use gridwitness_sim_core::SimTime;

use crate::automaton::EventId;
use crate::{Number, ViolationGroup};

/// What made a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct StepCause {
    pub(super) at: SimTime,
    /// Its event and that event's origin, or none for samples and deadlines.
    pub(super) event: Option<(EventId, u32)>,
}

/// What made an obligation fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FailureCause {
    Step,
    Deadline,
    /// The end of a trace that is complete.
    End,
}

/// One violation.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure<'a> {
    pub(super) cause: StepCause,
    pub(super) miss: FailureCause,
    /// The earlier step that had made the obligation.
    pub(super) trigger: Option<StepCause>,
    pub(super) values: &'a [Option<Number>],
}

impl Failure<'_> {
    /// Violations of one kind are grouped.
    pub(super) fn kind(&self) -> (Option<EventId>, FailureCause) {
        (self.cause.event.map(|(event, _)| event), self.miss)
    }
}

/// Hears what becomes of a slice's obligations.
pub(super) trait Outcomes {
    fn held(&mut self, count: u64);
    fn failed(&mut self, failure: Failure<'_>);
    /// They hang on a value before its first sample.
    fn undecided(&mut self, count: u64);
}

/// The outcomes of the slice that stands for those yet to appear, which each of them inherits.
#[derive(Debug, Default)]
pub(super) struct OutcomeLog {
    held: u64,
    undecided: u64,
    /// The first few of each kind, with their values. The last of a kind also counts the rest.
    failures: Vec<(Failure<'static>, Vec<Option<Number>>, u64)>,
}

impl OutcomeLog {
    pub(super) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    pub(super) fn replay(&self, outcomes: &mut impl Outcomes) {
        outcomes.held(self.held);
        outcomes.undecided(self.undecided);
        for (failure, values, count) in &self.failures {
            (0..*count).for_each(|_| outcomes.failed(Failure { values, ..*failure }));
        }
    }
}

impl Outcomes for OutcomeLog {
    fn held(&mut self, count: u64) {
        self.held += count;
    }

    fn failed(&mut self, failure: Failure<'_>) {
        let mut alike = self.failures.iter_mut().filter(|(old, ..)| old.kind() == failure.kind());
        if let Some((.., count)) = alike.nth(ViolationGroup::FURTHER_EXAMPLES) {
            *count += 1;
            return;
        }
        let Failure { cause, miss, trigger, values } = failure;
        let bare = Failure { cause, miss, trigger, values: &[] };
        self.failures.push((bare, values.into(), 1));
    }

    fn undecided(&mut self, count: u64) {
        self.undecided += count;
    }
}
