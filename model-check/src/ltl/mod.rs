//! Finds a run of a [`Graph`] that satisfies a temporal formula.
//!
//! A formula in negation normal form ([`Goal`]) becomes a generalised Büchi automaton with
//! acceptance on its edges ([`tableau`]), built only as far as the model leads it. Its [`product`]
//! with the graph is never stored either. One search finds the shortest run that meets the goal in
//! finitely many steps. The other is the emptiness check: a depth-first search that merges
//! strongly connected parts as it closes cycles, and stops at the first that is accepting and fair.
//! A lasso is then drawn through that.
//!
//! A safety property is one with no `eventually` or `until` once its negations are pushed inwards.
//! Its counterexample is a shortest run after which nothing could make it true.

mod goal;
mod product;
mod tableau;

use gridwitness_sim_core::Diagnostic;

use crate::counterexample::{Counterexample, Ending};
use crate::search::{Edge, Graph, StateId, Stop};
use crate::{Action, System};
use goal::Obligations;
pub(crate) use goal::{Alphabet, Goal, Labeller, Letter};
pub(crate) use product::Budget;
use product::{Cursor, Link, Origin, Pair, PairMap, Product, shortest};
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
    let Some(members) = find_nearest(product)? else {
        // In a part of a graph, a finite run may lead to no loop.
        let is_worth_trying = product.graph.limit().is_some() && goal.may_be_finite();
        let links = if is_worth_trying { product::to_end(product, usize::MAX)? } else { None };
        return Ok(links.map(Run::Finite));
    };
    let lasso = lasso_through(product, &members)?;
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

/// The mark of a pair whose component is finished. Other marks are places in `live`, from 1.
const DEAD: u32 = u32::MAX;
/// Each search takes in this many times the states of the one before.
const GROWTH: usize = 4;

/// Marks the pairs of a strongly connected part in which a run can stay and be accepted.
///
/// Depth-first search alone finds loops at the end of very long paths. So it is first confined to
/// the few states that are nearest the start, then to more and more: at most a third more work.
fn find_nearest(product: &mut Product<'_>) -> Result<Option<PairMap>, Stop> {
    let all = product.graph.states().len();
    let horizons = std::iter::successors(Some(all), |&n| (n > 1).then(|| n.div_ceil(GROWTH)));
    for horizon in Vec::from_iter(horizons).into_iter().rev() {
        if let Some(members) = Search::default().run(product, horizon)? {
            return Ok(Some(members));
        }
    }
    Ok(None)
}

#[derive(Default)]
struct Search {
    marks: PairMap,
    /// The pairs of unfinished components, in the order in which they were met.
    live: Vec<Pair>,
    roots: Vec<Root>,
    path: Vec<Cursor>,
}

/// The first pair of a part that is known to be strongly connected.
struct Root {
    mark: u32,
    /// The link that led to it, and the state which that left.
    entry: (StateId, Link),
    /// The unmet conditions of the links inside, if there are any.
    unmet: Option<UnmetAcceptance>,
}

impl Search {
    fn run(mut self, product: &mut Product<'_>, horizon: usize) -> Result<Option<PairMap>, Stop> {
        for start in product.starts()? {
            if self.marks.get(start.to) == 0 {
                self.enter(product, StateId::INITIAL, start)?;
            }
            while let Some(cursor) = self.path.last_mut() {
                let from = cursor.from;
                let Some(link) = product.next(cursor, horizon)? else {
                    self.leave(from);
                    continue;
                };
                match self.marks.get(link.to) {
                    0 => self.enter(product, from.state, link)?,
                    DEAD => {}
                    mark => {
                        let root = self.close_cycle(product, from.state, link, mark);
                        if root.unmet.as_ref().is_some_and(UnmetAcceptance::is_empty) {
                            let (first, mut members) = (root.mark as usize - 1, PairMap::default());
                            self.live[first..].iter().for_each(|&pair| members.set(pair, 1));
                            return Ok(Some(members));
                        }
                    }
                }
            }
        }
        Ok(None)
    }

    #[inline]
    fn enter(&mut self, product: &mut Product<'_>, from: StateId, link: Link) -> Result<(), Stop> {
        self.live.push(link.to);
        let mark = self.live.len() as u32;
        self.marks.set(link.to, mark);
        self.roots.push(Root { mark, entry: (from, link), unmet: None });
        self.path.push(Cursor::new(link.to));
        Ok(product.visit(|| self.memory())?)
    }

    #[inline]
    fn leave(&mut self, pair: Pair) {
        self.path.pop();
        let mark = self.marks.get(pair);
        if self.roots.pop_if(|root| root.mark == mark).is_some() {
            self.live.drain(mark as usize - 1..).for_each(|pair| self.marks.set(pair, DEAD));
        }
    }

    /// Merges all that `link`, which leads back to the live pair `mark`, has put on one cycle.
    #[inline]
    fn close_cycle(
        &mut self,
        product: &Product<'_>,
        from: StateId,
        link: Link,
        mark: u32,
    ) -> &Root {
        while let Some(inner) = self.roots.pop_if(|root| root.mark > mark) {
            let unmet = self.absorb(product, inner.entry);
            if let Some(inside) = &inner.unmet {
                unmet.merge(inside);
            }
        }
        self.absorb(product, (from, link));
        self.roots.last().expect("a live pair has a root")
    }

    /// Counts a link as inside the newest part.
    #[inline]
    fn absorb(
        &mut self,
        product: &Product<'_>,
        (from, link): (StateId, Link),
    ) -> &mut UnmetAcceptance {
        let root = self.roots.last_mut().expect("a live pair has a root");
        let unmet = root.unmet.get_or_insert_with(|| product.unmet(from, link));
        unmet.add(link, product.fair_edges(from));
        unmet
    }

    fn memory(&self) -> usize {
        self.marks.memory()
            + size_of_val(&self.live[..])
            + size_of_val(&self.roots[..])
            + size_of_val(&self.path[..])
    }
}

/// What every one of some links leaves undone: the `until`s that it puts off, and the actions that
/// it passes over though they are enabled. A loop is accepted, and fair, if this is empty.
#[derive(Clone, Debug)]
struct UnmetAcceptance {
    postponed: Obligations,
    starved: Vec<Action>,
}

impl UnmetAcceptance {
    /// The unmet conditions of one `link`, whose state has the `enabled` edges.
    #[inline]
    fn new(link: Link, enabled: &[Edge]) -> Self {
        let actions = enabled.iter().map(|edge| edge.action);
        let starved = actions.filter(|&action| passes_over(link, enabled, action)).collect();
        Self { postponed: link.postponed, starved }
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.postponed == 0 && self.starved.is_empty()
    }

    /// Whether taking `link` as well would leave less undone.
    fn is_reduced_by(&self, link: Link, enabled: &[Edge]) -> bool {
        self.postponed & !link.postponed != 0
            || self.starved.iter().any(|&action| !passes_over(link, enabled, action))
    }

    /// Takes `link` as well.
    #[inline]
    fn add(&mut self, link: Link, enabled: &[Edge]) {
        self.postponed &= link.postponed;
        self.starved.retain(|&action| passes_over(link, enabled, action));
    }

    /// Takes the links of `other` as well.
    fn merge(&mut self, other: &Self) {
        self.postponed &= other.postponed;
        self.starved.retain(|action| other.starved.contains(action));
    }
}

#[inline]
fn passes_over(link: Link, enabled: &[Edge], action: Action) -> bool {
    link.edge.is_none_or(|taken| taken.action != action)
        && enabled.iter().any(|edge| edge.action == action)
}

/// A shortest stem to `members`; then, among them, a shortest path to whatever next meets a
/// condition, until none is left; then a shortest path back.
fn lasso_through(product: &mut Product<'_>, members: &PairMap) -> Result<Run, Stop> {
    let stem = segment(product, Origin::Start, |_, _, link| members.get(link.to) != 0)?;
    let loop_start = stem[stem.len() - 1].to;
    let (mut cycle, mut at, mut unmet) = (Vec::new(), loop_start, None::<UnmetAcceptance>);
    while at != loop_start || !unmet.as_ref().is_some_and(UnmetAcceptance::is_empty) {
        let links =
            segment(product, Origin::Among(at, members), |product, from, link| match &unmet {
                Some(unmet) if !unmet.is_empty() => {
                    unmet.is_reduced_by(link, product.fair_edges(from.state))
                }
                _ => link.to == loop_start,
            })?;
        for link in links {
            let unmet = unmet.get_or_insert_with(|| product.unmet(at.state, link));
            unmet.add(link, product.fair_edges(at.state));
            cycle.push(link);
            at = link.to;
        }
    }
    Ok(Run::Lasso { stem, cycle })
}

fn segment(
    product: &mut Product<'_>,
    origin: Origin<'_>,
    is_wanted: impl Fn(&Product<'_>, Pair, Link) -> bool,
) -> Result<Vec<Link>, Stop> {
    let path = shortest(product, origin, usize::MAX, is_wanted)?;
    Ok(path.expect("the part is reachable and strongly connected, and meets every acceptance set"))
}
