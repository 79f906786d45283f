//! Generated sequences, against a plain search of random graphs.

use std::collections::BTreeSet;

use gridwitness_model_check::generate::{Coverage, Sequence, Shortfall, Suite};
use gridwitness_model_check::{
    Action, Atom, Limit, Limits, Model, Step, Successors, System, unwatched,
};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{Expr, ExprError};

const TRANSITIONS: usize = 9;

/// Each edge is a source, a transition and a target. State 0 is the initial one.
#[derive(Clone)]
struct Edges(Vec<(u8, usize, u8)>, Vec<String>);

impl Edges {
    fn random(mut seed: u64) -> Self {
        let mut below = |bound: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) % bound
        };
        let edge = |_| (below(12) as u8, below(TRANSITIONS as u64) as usize, below(12) as u8);
        Self((0..24).map(edge).collect(), (0..TRANSITIONS).map(|t| format!("t{t}")).collect())
    }

    fn leaving(&self, state: u8) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(move |&edge| self.0[edge].0 == state)
    }

    /// The edges of every run of `steps`, and of every shorter one that is stuck.
    fn runs(&self, state: u8, steps: usize) -> Vec<Vec<usize>> {
        let longer = self.leaving(state).filter(|_| steps > 0).flat_map(|edge| {
            let rests = self.runs(self.0[edge].2, steps - 1).into_iter();
            rests.map(move |rest| [vec![edge], rest].concat())
        });
        Some(Vec::from_iter(longer)).filter(|runs| !runs.is_empty()).unwrap_or(vec![vec![]])
    }

    /// How far each state is from the start, if it can be reached.
    fn depths(&self) -> [Option<usize>; 12] {
        let mut depths = std::array::from_fn(|state| (state == 0).then_some(0));
        for depth in 0..12 {
            for &(from, _, to) in &self.0 {
                if depths[usize::from(from)] == Some(depth) {
                    depths[usize::from(to)].get_or_insert(depth + 1);
                }
            }
        }
        depths
    }

    /// The edges that each sequence of the suite takes.
    fn cover(&self, coverage: Coverage) -> (Suite, Vec<Vec<usize>>) {
        let mut model = Model::read(&Source::new("m.toml", COUNTER), &[]).unwrap();
        (model.system, model.requirements) = (Box::new(self.clone()), Vec::new());
        let suite =
            Suite::generate(&mut model, coverage, &Limits::default(), usize::MAX, unwatched);
        let suite = suite.unwrap();
        assert_eq!(suite.shortfall, None);
        let edges = |sequence: &Sequence| {
            sequence
                .firings
                .iter()
                .map(|firing| firing.step.binding[0].1.parse().unwrap())
                .collect()
        };
        let paths = suite.sequences.iter().map(edges).collect();
        (suite, paths)
    }
}

impl System for Edges {
    fn transitions(&self) -> &[String] {
        &self.1
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        Ok(vec![0])
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        self.leaving(state[0]).for_each(|edge| into.push(Action(edge as u32), &[self.0[edge].2]));
        Ok(())
    }

    fn atom(&mut self, _: &Expr) -> Result<Atom, ExprError> {
        unreachable!("it has no property")
    }

    fn holds(&mut self, _: Atom, _: &[u8]) -> Result<bool, Diagnostic> {
        unreachable!("it has no property")
    }

    fn step(&self, Action(edge): Action) -> Step {
        let binding = vec![("edge".to_owned(), edge.to_string())];
        Step::new(self.0[edge as usize].1).with_binding(binding)
    }

    fn describe(&self, _: &[u8]) -> Vec<(String, String)> {
        Vec::new()
    }
}

#[test]
fn every_transition_that_can_fire_does_and_no_last_step_is_spare() {
    for graph in (0..300).map(Edges::random) {
        let ((suite, paths), depths) = (graph.cover(Coverage::Transition), graph.depths());
        let live = graph.0.iter().filter(|edge| depths[usize::from(edge.0)].is_some());
        let live = BTreeSet::from_iter(live.map(|edge| edge.1));
        let fired = Vec::from_iter(paths.iter().flatten().map(|&edge| graph.0[edge].1));
        assert_eq!(BTreeSet::from_iter(fired.iter().copied()), live);
        let dead = (0..TRANSITIONS).filter(|t| !live.contains(t)).map(|t| format!("t{t}"));
        assert_eq!((suite.covered, suite.uncovered), (live.len(), dead.collect()));
        for last in paths.iter().map(|path| graph.0[*path.last().unwrap()].1) {
            assert_eq!(fired.iter().filter(|&&other| other == last).count(), 1);
        }
    }
}

#[test]
fn every_state_lies_on_a_shortest_path() {
    for graph in (0..300).map(Edges::random) {
        let ((suite, paths), depths) = (graph.cover(Coverage::State), graph.depths());
        let mut reached = [None; 12];
        reached[0] = Some(0);
        for (&edge, depth) in paths.iter().flat_map(|path| path.iter().zip(1..)) {
            assert_eq!(*reached[usize::from(graph.0[edge].2)].get_or_insert(depth), depth);
        }
        assert_eq!((reached, suite.covered), (depths, depths.iter().flatten().count()));
    }
}

#[test]
fn depth_coverage_is_every_run() {
    for (graph, steps) in (0..300).map(Edges::random).zip((0..6).cycle()) {
        assert_eq!(graph.cover(Coverage::Depth(steps)).1, graph.runs(0, steps));
    }
}

/// It has no end of states, and one transition that lies beyond the first search.
const COUNTER: &str = r#"
initial = "at(0)"
constants.far = 3
places.at = "Int"
transitions.up = { take = "at(n)", give = "at(n + 1)" }
transitions.arrive = { read = "at(far)" }
properties.near = { reachable = "{at(1)}" }
properties.there = { reachable = "{at(far)}" }
"#;

fn count(coverage: Coverage, far: i64, states: usize, most: usize) -> Suite {
    let overrides = [format!("constants.far={far}")];
    let mut model = Model::read(&Source::new("counter.toml", COUNTER), &overrides).unwrap();
    let limits = Limits::default().with_states(states);
    Suite::generate(&mut model, coverage, &limits, most, unwatched).unwrap()
}

fn lengths(suite: &Suite) -> Vec<usize> {
    suite.sequences.iter().map(|sequence| sequence.firings.len()).collect()
}

#[test]
fn an_endless_net_is_searched_only_as_far_as_its_last_transition() {
    let suite = count(Coverage::Transition, 20_000, usize::MAX, 9);
    assert_eq!((lengths(&suite), suite.shortfall), (vec![20_001], None));
}

#[test]
fn a_goal_on_the_way_needs_no_sequence() {
    let suite = count(Coverage::Goal, 3, 100, 9);
    assert_eq!((lengths(&suite), suite.covered, suite.shortfall), (vec![3], 2, None));
}

#[test]
fn a_limit_is_never_taken_for_full_coverage() {
    let states = Some(Shortfall::Search(Limit::States));
    for (coverage, uncovered) in [
        (Coverage::Transition, &["arrive"][..]),
        (Coverage::Goal, &["there"]),
        (Coverage::State, &[]),
        (Coverage::Depth(200), &[]),
    ] {
        let suite = count(coverage, -1, 100, 9);
        assert_eq!(suite.shortfall, states, "{coverage:?}");
        assert_eq!(suite.uncovered, uncovered);
        assert_eq!(count(coverage, 3, 100, 0).shortfall, Some(Shortfall::Sequences));
    }
}

#[test]
fn depth_coverage_stops_at_the_depth_limit() {
    let mut model = Model::read(&Source::new("counter.toml", COUNTER), &[]).unwrap();
    let limits = Limits::default().with_depth(Some(2));
    let suite = Suite::generate(&mut model, Coverage::Depth(5), &limits, 9, unwatched).unwrap();
    assert_eq!(
        (lengths(&suite), suite.shortfall),
        (vec![2], Some(Shortfall::Search(Limit::Depth)))
    );
}
