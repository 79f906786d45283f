//! The latest sampled values for each key, and what the guards make of them.

use gridwitness_sim_core::observe::Word;
use rustc_hash::FxHashMap;

use super::{Sample, project, wildcards};
use crate::Number;
use crate::automaton::{Automaton, GuardSet, members};

#[derive(Debug)]
pub(crate) struct Samples<const N: usize> {
    series: Vec<Series<N>>,
    count: u64,
    /// Each value, as one instance sees it.
    seen: Vec<Option<Number>>,
}

/// The samples of one value.
#[derive(Debug, Default)]
struct Series<const N: usize> {
    /// By key, with each one's place in the order of arrival.
    latest: FxHashMap<[Word; N], (u64, Number)>,
    /// Which parts those keys have left open.
    wildcards: Vec<[bool; N]>,
    /// Whether a guard has read it for an instance that had no sample.
    was_missed: bool,
}

impl<const N: usize> Series<N> {
    fn seen_by(&self, key: &[Word; N]) -> Option<Number> {
        let matches =
            self.wildcards.iter().filter_map(|&open| self.latest.get(&project(*key, open)));
        matches.max_by_key(|(order, _)| order).map(|&(_, value)| value)
    }
}

impl<const N: usize> Samples<N> {
    pub(crate) fn new(values: usize) -> Self {
        let series = (0..values).map(|_| Series::default()).collect();
        Self { series, count: 0, seen: vec![None; values] }
    }

    pub(crate) fn record(&mut self, Sample { name, key, value, .. }: Sample<N>) {
        let (series, open) = (&mut self.series[name], wildcards(key));
        if !series.wildcards.contains(&open) {
            series.wildcards.push(open);
        }
        self.count += 1;
        series.latest.insert(key, (self.count, value));
    }

    /// The latest sample of the value at `name` that matches `key`.
    pub(crate) fn seen_by(&self, key: &[Word; N], name: usize) -> Option<Number> {
        self.series[name].seen_by(key)
    }

    /// Which of `guards` are true for the instance with `key`.
    pub(super) fn evaluate(
        &mut self,
        guards: GuardSet,
        key: &[Word; N],
        automaton: &Automaton,
    ) -> GuardSet {
        let is_true = |&guard: &usize| {
            let guard = &automaton.guards()[guard];
            for &value in &guard.reads {
                let seen = self.series[value].seen_by(key);
                self.series[value].was_missed |= seen.is_none();
                self.seen[value] = seen;
            }
            guard.condition.holds(&self.seen)
        };
        members(guards).filter(is_true).map(|guard| 1 << guard).sum()
    }

    /// Which guards are true for the instance with `key`, for a report and not for a step.
    pub(super) fn preview(&self, key: &[Word; N], automaton: &Automaton) -> GuardSet {
        let seen = Vec::from_iter(self.series.iter().map(|series| series.seen_by(key)));
        let guards = automaton.guards().iter().enumerate();
        guards.filter(|(_, guard)| guard.condition.holds(&seen)).map(|(at, _)| 1 << at).sum()
    }

    /// The values that the instance with `key` sees, by name.
    pub(super) fn named(&self, key: &[Word; N], automaton: &Automaton) -> Vec<(String, Number)> {
        let named = automaton.values().iter().zip(&self.series);
        named.filter_map(|(name, series)| Some((name.clone(), series.seen_by(key)?))).collect()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = [Word; N]> {
        self.series.iter().flat_map(|series| series.latest.keys().copied())
    }

    /// A line for each value that was read before it was sampled.
    pub(super) fn notes(&self, automaton: &Automaton) -> impl Iterator<Item = String> {
        let missed = automaton.values().iter().zip(&self.series).filter(|(_, it)| it.was_missed);
        missed.map(|(name, _)| {
            format!("a guard read `{name}` when it had no sample, so its comparison was false")
        })
    }
}
