//! The sends that a chart may still make, judged by its structure alone.
//!
//! Every guard is taken to be possibly true and every event to be possible, so a send that is left
//! out is made in no run.

use super::{Chart, ROOT, Snapshot, State, StateKind, Statement, Transition};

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
    /// By send, whether some chain of transitions from `snapshot` makes it.
    pub(crate) fn future_sends(&self, snapshot: &Snapshot) -> Vec<bool> {
        let mut is_sent = vec![false; self.sends.len()];
        let mut visits = vec![Visit::Never; self.states.len()];
        let active = snapshot.active.iter().chain([&ROOT]);
        let mut pending = Vec::from_iter(active.map(|&it| (it, Visit::Active)));
        while let Some((number, visit)) = pending.pop() {
            let (state, before) = (&self.states[number], visits[number]);
            visits[number] = before.max(visit);
            let is_new = |level| before < level && level <= visit;
            if is_new(Visit::Active) {
                state.on_exit.iter().for_each(|block| note_sends(block, &mut is_sent));
                for transition in state.transitions.iter().map(|&it| &self.transitions[it]) {
                    note_sends(&transition.body, &mut is_sent);
                    self.add_entered(transition, &mut pending);
                }
            }
            if is_new(Visit::Entered) {
                state.on_entry.iter().for_each(|block| note_sends(block, &mut is_sent));
                for &default in state.histories.iter().chain([&number]) {
                    let initial = self.states[default].initial;
                    let body = initial.map_or(&[][..], |it| &self.transitions[it].body);
                    note_sends(body, &mut is_sent);
                }
            }
            if is_new(Visit::Filled) {
                pending.extend(state.children.iter().map(|&child| (child, Visit::Filled)));
            }
        }
        is_sent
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

fn note_sends(statements: &[Statement], is_sent: &mut [bool]) {
    for statement in statements {
        match statement {
            Statement::Send(send) => is_sent[*send] = true,
            Statement::If(branches) => branches.iter().for_each(|it| note_sends(&it.1, is_sent)),
            Statement::Raise(_)
            | Statement::Fail
            | Statement::Cancel(_)
            | Statement::Assign(..) => {}
        }
    }
}
