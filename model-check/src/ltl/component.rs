//! The emptiness check: a depth-first search that merges strongly connected parts as it closes
//! cycles, and stops at the first that meets every acceptance condition.

use super::debt::UnmetAcceptance;
use super::product::{Cursor, Link, Pair, PairMap, Product};
use crate::search::{StateId, Stop};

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
