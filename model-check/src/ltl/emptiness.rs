//! The emptiness check: a depth-first search that merges strongly connected parts as it closes
//! cycles, and stops at the first that is accepting and fair. A short lasso is then drawn through it.

use super::Run;
use super::goal::Obligations;
use super::product::{Cursor, Link, Origin, Pair, PairMap, Product, shortest};
use crate::Action;
use crate::search::{Edge, StateId, Stop};

/// The mark of a pair whose component is finished. Other marks are places in `live`, from 1.
const DEAD: u32 = u32::MAX;
/// Each search takes in this many times the states of the one before.
const GROWTH: usize = 4;

/// Marks the pairs of a strongly connected part in which a run can stay and be accepted.
///
/// Depth-first search alone finds loops at the end of very long paths. So it is first confined to
/// the few states that are nearest the start, then to more and more: at most a third more work.
pub(super) fn find_nearest(product: &mut Product<'_>) -> Result<Option<PairMap>, Stop> {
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
pub(super) struct UnmetAcceptance {
    postponed: Obligations,
    starved: Vec<Action>,
}

impl UnmetAcceptance {
    /// The unmet conditions of one `link`, whose state has the `enabled` edges.
    #[inline]
    pub(super) fn new(link: Link, enabled: &[Edge]) -> Self {
        let actions = enabled.iter().map(|edge| edge.action);
        let starved = actions.filter(|&action| passes_over(link, enabled, action)).collect();
        Self { postponed: link.postponed, starved }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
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

/// A shortest stem to `members`; then, among them, a shortest path to whatever next meets a condition,
/// until none is left; then a shortest path back.
pub(super) fn lasso_through(product: &mut Product<'_>, members: &PairMap) -> Result<Run, Stop> {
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
    Ok(path.expect("the part is reachable and strongly connected, and its debt is clear"))
}
