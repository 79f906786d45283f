//! Finds a run of a [`Graph`] that satisfies a temporal formula.
//!
//! A formula in negation normal form ([`Goal`]) becomes a generalised Büchi automaton with
//! acceptance on its edges ([`tableau`]), built only as far as the model leads it. Its [`product`]
//! with the graph is never stored either. One search finds the shortest run that meets the goal in
//! finitely many steps ([`product::to_end`]). Another finds a strongly connected part that meets every acceptance condition
//! ([`emptiness`]), through which a lasso is then drawn.

mod emptiness;
mod goal;
mod product;
mod tableau;

use gridwitness_sim_core::Diagnostic;

use crate::System;
use crate::counterexample::{Counterexample, Ending};
use crate::search::{Edge, Graph, StateId, Stop};
pub(crate) use goal::{Alphabet, Goal, Labeller, Letter};
pub(crate) use product::Budget;
use product::{Link, Product};
pub(crate) use tableau::RunTracker;

/// Once a lasso is known, how many more pairs are visited in the hope of a finite run instead.
const DETOUR: usize = 100_000;

/// A run that meets `goal`, and is weakly fair if `is_fair`, if the graph has one.
pub(crate) fn find_run(
    graph: &Graph,
    system: &mut dyn System,
    goal: &Goal,
    is_fair: bool,
    budget: Budget<'_>,
) -> Result<Option<Counterexample>, Stop> {
    let mut product = Product::new(graph, system, goal, is_fair, budget);
    // Any finite run can be carried on fairly, so fairness has no say in those.
    let run = if goal.is_finite() {
        product::to_end(&mut product, usize::MAX)?.map(Run::Finite)
    } else {
        endless(&mut product, goal)?
    };
    Ok(run.map(|run| run.describe(graph, system)).transpose()?)
}

fn endless(product: &mut Product<'_>, goal: &Goal) -> Result<Option<Run>, Stop> {
    let Some(members) = emptiness::find_nearest(product)? else {
        // In a part of a graph, a finite run may lead to no loop.
        let is_worth_trying = product.graph.limit().is_some() && goal.may_be_finite();
        let links = if is_worth_trying { product::to_end(product, usize::MAX)? } else { None };
        return Ok(links.map(Run::Finite));
    };
    let lasso = emptiness::lasso_through(product, &members)?;
    if goal.may_be_finite() {
        match product::to_end(product, DETOUR) {
            Ok(Some(links)) => return Ok(Some(Run::Finite(links))),
            Ok(None) | Err(Stop::Limit(_)) => {}
            Err(fault) => return Err(fault),
        }
    }
    Ok(Some(lasso))
}

/// A run of the product, from before its first position.
enum Run {
    Finite(Vec<Link>),
    Lasso { stem: Vec<Link>, cycle: Vec<Link> },
}

impl Run {
    fn describe(
        self,
        graph: &Graph,
        system: &mut dyn System,
    ) -> Result<Counterexample, Diagnostic> {
        let edges = |links: &[Link]| Vec::from_iter(links.iter().filter_map(|link| link.edge));
        let (mut stem, mut cycle, is_stuck) = match self {
            Self::Finite(links) => {
                let stem = edges(&links);
                let stutters = links.len() > stem.len() + 1;
                (stem, Vec::new(), stutters)
            }
            Self::Lasso { stem, cycle } => (edges(&stem), edges(&cycle), cycle[0].edge.is_none()),
        };
        tighten(&mut stem, &mut cycle);
        let ending = match (is_stuck, cycle.is_empty()) {
            (true, _) => Ending::stuck_in(system, graph.state(end_of(&stem)))?,
            (false, true) => Ending::Reached,
            (false, false) => Ending::Loop { from: stem.len() },
        };
        Ok(Counterexample { ending, ..graph.run(system, &[stem, cycle].concat()) })
    }
}

/// Writes the same endless run more briefly. The automaton may need to go round the model's loop
/// several times, or part of the way, before it repeats itself.
fn tighten(stem: &mut Vec<Edge>, cycle: &mut Vec<Edge>) {
    let repeats = |&period: &usize| {
        cycle.len().is_multiple_of(period) && cycle[period..] == cycle[..cycle.len() - period]
    };
    let Some(period) = (1..=cycle.len()).find(repeats) else { return };
    cycle.truncate(period);
    while let Some((last, rest)) = stem.split_last()
        && cycle.last() == Some(last)
        && cycle[(2 * period - 2) % period].to() == Some(end_of(rest))
    {
        stem.pop();
        cycle.rotate_right(1);
    }
}

fn end_of(path: &[Edge]) -> StateId {
    path.last().and_then(|edge| edge.to()).unwrap_or(StateId::INITIAL)
}
