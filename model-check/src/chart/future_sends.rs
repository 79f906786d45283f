//! The sends that a chart may still make, judged by its structure alone.
//!
//! Every guard is taken to be possibly true.

use std::collections::BTreeSet;

use super::{Chart, ROOT, Snapshot, State, StateKind, Statement, Target, Transition};

/// What may happen to a state. Each implies those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Visit {
    Never,
    Active,
    Entered,
    /// It is entered, and so may be anything inside it.
    Filled,
}

impl Chart {
    /// The sends that some chain of transitions from `snapshot` makes. Every event is taken to
    /// be possible, so a send that is left out is made in no run.
    pub(crate) fn future_sends(&self, snapshot: &Snapshot) -> BTreeSet<usize> {
        let mut blocks = Vec::new();
        let mut visits = vec![Visit::Never; self.states.len()];
        let active = snapshot.active.iter().chain([&ROOT]);
        let mut pending = Vec::from_iter(active.map(|&it| (it, Visit::Active)));
        while let Some((number, visit)) = pending.pop() {
            let (state, before) = (&self.states[number], visits[number]);
            visits[number] = before.max(visit);
            let is_new = |level| before < level && level <= visit;
            if is_new(Visit::Active) {
                blocks.extend(&state.on_exit);
                for transition in state.transitions.iter().map(|&it| &self.transitions[it]) {
                    blocks.push(&transition.body);
                    self.add_entered(transition, &mut pending);
                }
            }
            if is_new(Visit::Entered) {
                blocks.extend(&state.on_entry);
                for &default in state.histories.iter().chain([&number]) {
                    blocks
                        .extend(self.states[default].initial.map(|it| &self.transitions[it].body));
                }
            }
            if is_new(Visit::Filled) {
                pending.extend(state.children.iter().map(|&child| (child, Visit::Filled)));
            }
        }
        sends_in(blocks).collect()
    }

    /// The sends that `event` leads to in any state, with no further event but the chart's own.
    pub(crate) fn sends_after(&self, event: &str) -> BTreeSet<usize> {
        let taking = |event: &str| {
            let takes =
                |it: &usize| self.transitions[*it].events.iter().any(|it| it.matches(event));
            Vec::from_iter((0..self.transitions.len()).filter(takes))
        };
        let (mut sends, mut taken, mut pending) = (BTreeSet::new(), BTreeSet::new(), taking(event));
        while let Some(number) = pending.pop() {
            if !taken.insert(number) {
                continue;
            }
            let Transition { source, targets, body, .. } = &self.transitions[number];
            let entered = targets.iter().map(|&target| &self.states[target]);
            let next = entered.clone().flat_map(|it| it.transitions.iter().chain(&it.initial));
            pending.extend(next.filter(|&&it| self.transitions[it].events.is_empty()));
            let left = self.states[*source].on_exit.iter().filter(|_| !targets.is_empty());
            for statement in flatten(left.chain([body]).chain(entered.flat_map(|it| &it.on_entry)))
            {
                match *statement {
                    Statement::Raise(raised) => pending.extend(taking(&self.events[raised])),
                    Statement::Send(send) if self.sends[send].target == Target::Own => {
                        pending.extend(taking(&self.sends[send].event));
                    }
                    Statement::Send(send) => _ = sends.insert(send),
                    _ => {}
                }
            }
        }
        sends
    }

    /// Adds all that `transition` can enter, whatever the histories have recorded by then.
    fn add_entered(&self, transition: &Transition, pending: &mut Vec<(usize, Visit)>) {
        let targets = transition.targets.iter().map(|&target| match self.states[target] {
            State { kind: StateKind::History { .. }, parent: Some(parent), .. } => parent,
            _ => target,
        });
        let domain = self.ancestors(transition.source).find(|&outer| {
            self.states[outer].kind == StateKind::Compound
                && targets.clone().all(|target| self.descendants(outer).contains(&target))
        });
        for target in targets {
            pending.push((target, Visit::Filled));
            for outer in self.ancestors(target).take_while(|&it| it != domain.unwrap_or(ROOT)) {
                let is_parallel = self.states[outer].kind == StateKind::Parallel;
                pending.push((outer, if is_parallel { Visit::Filled } else { Visit::Entered }));
            }
        }
    }
}

pub(crate) fn sends_in<'a>(
    blocks: impl IntoIterator<Item = &'a Vec<Statement>>,
) -> impl Iterator<Item = usize> {
    flatten(blocks).filter_map(|it| if let Statement::Send(send) = *it { Some(send) } else { None })
}

/// The statements of `blocks`, and those in their branches.
fn flatten<'a>(
    blocks: impl IntoIterator<Item = &'a Vec<Statement>>,
) -> impl Iterator<Item = &'a Statement> {
    let mut pending = Vec::from_iter(blocks.into_iter().flatten());
    std::iter::from_fn(move || {
        let statement = pending.pop()?;
        if let Statement::If(branches) = statement {
            pending.extend(branches.iter().flat_map(|(_, block)| block));
        }
        Some(statement)
    })
}
