//! Which states a set of transitions leaves and enters (section 3.13 and appendix D).

use std::collections::{BTreeMap, BTreeSet};

use super::{Chart, ROOT, Snapshot, State, StateKind, Transition};

impl Chart {
    /// The state inside which `transition` moves: it leaves all that is active there, and nothing
    /// else. One with no target has none.
    pub(super) fn domain(&self, transition: &Transition, snapshot: &Snapshot) -> Option<usize> {
        let mut targets = Vec::new();
        self.resolve(&transition.targets, snapshot, &mut targets);
        let (first, last) = (targets.iter().min()?, targets.iter().max()?);
        let own = transition.is_internal.then_some(transition.source);
        let found = own.into_iter().chain(self.ancestors(transition.source)).find(|&outer| {
            let inside = self.descendants(outer);
            self.states[outer].kind == StateKind::Compound
                && inside.contains(first)
                && inside.contains(last)
        });
        Some(found.unwrap_or(ROOT))
    }

    /// Adds `targets` to `states`, but in place of a history what it stands for.
    fn resolve(&self, targets: &[usize], snapshot: &Snapshot, states: &mut Vec<usize>) {
        for &target in targets {
            match (self.states[target].kind, snapshot.histories.get(&target)) {
                (StateKind::History { .. }, Some(recorded)) => states.extend(recorded),
                (StateKind::History { .. }, None) => {
                    self.resolve(&self.initial(target).targets, snapshot, states);
                }
                _ => states.push(target),
            }
        }
    }

    pub(super) fn initial(&self, state: usize) -> &Transition {
        &self.transitions[self.states[state].initial.expect("it is a compound or a history")]
    }
}

/// The states to enter.
pub(super) struct Entry<'a> {
    chart: &'a Chart,
    /// In the order of entry, which is that of the document.
    pub(super) states: BTreeSet<usize>,
    /// The default transitions that are taken on the way, by the state whose entry they follow.
    pub(super) defaults: BTreeMap<usize, Vec<&'a Transition>>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(chart: &'a Chart) -> Self {
        Self { chart, states: BTreeSet::new(), defaults: BTreeMap::new() }
    }

    /// Adds `targets`, all between them and `domain`, and all that these need to be complete.
    pub(super) fn add(&mut self, targets: &[usize], domain: usize, snapshot: &Snapshot) {
        let mut added = Vec::new();
        self.add_paths(targets, domain, snapshot, &mut added);
        while let Some(state) = added.pop() {
            let State { kind, children, .. } = &self.chart.states[state];
            match kind {
                StateKind::Parallel => {
                    added.extend(children.iter().filter(|&&region| self.states.insert(region)));
                }
                StateKind::Compound if !self.has_inside(state) => {
                    let initial = self.chart.initial(state);
                    self.defaults.entry(state).or_default().push(initial);
                    self.add_paths(&initial.targets, state, snapshot, &mut added);
                }
                _ => {}
            }
        }
    }

    fn has_inside(&self, state: usize) -> bool {
        self.states.range(self.chart.descendants(state)).next().is_some()
    }

    /// Adds the way down from `domain` to each of `targets`, and lists what is new in `added`.
    fn add_paths(
        &mut self,
        targets: &[usize],
        domain: usize,
        snapshot: &Snapshot,
        added: &mut Vec<usize>,
    ) {
        let chart = self.chart;
        for &target in targets {
            let State { kind: StateKind::History { .. }, parent: Some(parent), .. } =
                chart.states[target]
            else {
                let path = [target].into_iter().chain(chart.ancestors(target));
                let path = path.take_while(|&state| state != domain);
                added.extend(path.filter(|&state| self.states.insert(state)));
                continue;
            };
            let remembered = snapshot.histories.get(&target).unwrap_or_else(|| {
                self.defaults.entry(parent).or_default().push(chart.initial(target));
                &chart.initial(target).targets
            });
            self.add_paths(remembered, domain, snapshot, added);
        }
    }
}
