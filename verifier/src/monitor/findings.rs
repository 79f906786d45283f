//! Groups violations, and puts the first few of each group into words.

use std::collections::BTreeMap;

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;

use super::Names;
use super::history::Step;
use super::table::{Row, Table};
use crate::automaton::{Automaton, EventId, StateId, Transition};
use crate::{Cause, Example, ThreadMismatch, TraceStep, ViolationGroup};

/// What went wrong with an instance.
#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    WrongEvent { event: EventId, origin: u32 },
    WrongThread { event: EventId, origin: u32, bound: u32, real: u32 },
    MissedDeadline,
}

impl Fault {
    /// The event that came, and its origin.
    fn observed(self) -> Option<(EventId, u32)> {
        match self {
            Self::WrongEvent { event, origin } | Self::WrongThread { event, origin, .. } => {
                Some((event, origin))
            }
            Self::MissedDeadline => None,
        }
    }

    fn cause(self) -> Cause {
        match self {
            Self::WrongEvent { .. } => Cause::WrongEvent,
            Self::WrongThread { .. } => Cause::WrongThread,
            Self::MissedDeadline => Cause::MissedDeadline,
        }
    }
}

/// A violation, still in numbers.
pub(super) struct Violation<'a, Trace> {
    pub(super) at: SimTime,
    pub(super) key: &'a [Word],
    pub(super) row: Row,
    pub(super) fault: Fault,
    /// How many events the instance had accepted, and the latest of them.
    pub(super) steps: u32,
    pub(super) trace: Trace,
}

/// What the violations of a group share: component, expected, observed and cause.
type Signature = (String, Vec<String>, Option<String>, Cause);

#[derive(Debug)]
pub(super) struct Findings {
    groups: Vec<ViolationGroup>,
    by_signature: BTreeMap<Signature, u32>,
    /// The group for each cell of the table that has failed, so that a repeat handles no string.
    by_cell: Vec<Option<u32>>,
}

impl Findings {
    pub(super) fn new(table: &Table) -> Self {
        let by_cell = vec![None; table.cell_count()];
        Self { groups: Vec::new(), by_signature: BTreeMap::new(), by_cell }
    }

    /// Counts `violation`, keeps it if its group has room, and gives that group.
    #[inline]
    pub(super) fn add(
        &mut self,
        violation: Violation<'_, impl Iterator<Item = Step>>,
        table: &Table,
        automaton: &Automaton,
        names: &impl Names,
    ) -> &ViolationGroup {
        let Violation { row, fault, .. } = violation;
        let cell = table.cell(row, fault.observed().map(|(event, _)| event));
        let group = *self.by_cell[cell].get_or_insert_with(|| {
            let signature = signature(fault, table.state(row), automaton);
            *self.by_signature.entry(signature).or_insert(self.groups.len() as u32)
        }) as usize;
        if let Some(group) = self.groups.get_mut(group) {
            group.count += 1;
            if group.further.len() < ViolationGroup::FURTHER_EXAMPLES {
                group.further.push(example(violation, table.state(row), automaton, names));
            }
        } else {
            let (component, expected, observed, cause) =
                signature(fault, table.state(row), automaton);
            let (first, further) =
                (example(violation, table.state(row), automaton, names), Vec::new());
            self.groups.push(ViolationGroup {
                component,
                expected,
                observed,
                cause,
                count: 1,
                first,
                further,
            });
        }
        &self.groups[group]
    }

    pub(super) fn into_groups(self) -> Vec<ViolationGroup> {
        self.groups
    }
}

/// The transitions that leave the state of a live instance, sorted by event. There is at least one.
fn enabled(state: StateId, automaton: &Automaton) -> Vec<&Transition> {
    let mut enabled = Vec::from_iter(automaton.outgoing(state).map(|id| automaton.transition(id)));
    enabled
        .sort_by_cached_key(|transition| automaton.events()[transition.event.index()].to_string());
    enabled
}

#[cold]
fn signature(fault: Fault, state: StateId, automaton: &Automaton) -> Signature {
    let event = |id: EventId| &automaton.events()[id.index()];
    let enabled = enabled(state, automaton);
    let mut expected = Vec::from_iter(enabled.iter().map(|next| event(next.event).to_string()));
    expected.dedup();
    let observed = fault.observed().map(|(id, _)| event(id));
    let component = &observed.unwrap_or_else(|| event(enabled[0].event)).component;
    (component.clone(), expected, observed.map(ToString::to_string), fault.cause())
}

#[cold]
fn example(
    violation: Violation<'_, impl Iterator<Item = Step>>,
    state: StateId,
    automaton: &Automaton,
    names: &impl Names,
) -> Example {
    let Violation { at, key, fault, steps, trace, .. } = violation;
    let trace = Vec::from_iter(trace.map(|Step { at, transition }| {
        let transition = &automaton.transitions()[transition as usize];
        let event = &automaton.events()[transition.event.index()];
        TraceStep {
            time_s: at.as_secs_f64(),
            event: event.to_string(),
            component: event.component.clone(),
            line: transition.line,
        }
    }));
    let (observed, origin) = fault.observed().unzip();
    let allowed = observed.and_then(|event| automaton.step(state, event));
    let expected = allowed.map_or(enabled(state, automaton)[0], |id| automaton.transition(id));
    let threads = match fault {
        Fault::WrongThread { bound, real, .. } => {
            let [expected, observed] = [bound, real].map(|thread| names.thread(thread).to_string());
            Some(ThreadMismatch { expected, observed })
        }
        _ => None,
    };
    Example {
        time_s: at.as_secs_f64(),
        instance: names.instance(key).to_string(),
        omitted: steps - trace.len() as u32,
        trace,
        diagram: automaton.source_name().to_owned(),
        line: expected.line,
        site: origin.or_else(|| names.usual_origin(expected.event)).map(|at| names.origin(at)),
        threads,
    }
}
