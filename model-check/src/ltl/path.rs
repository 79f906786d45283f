//! Shortest paths in the product.

use super::product::{Cursor, Link, Pair, PairMap, Product};
use super::tableau::AutomatonState;
use crate::search::Stop;

/// Where a search for a path begins.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// Before the first position.
    Start,
    /// At a pair, to stay among these members.
    Among(Pair, &'a PairMap),
}

/// A shortest run after which nothing is left to do, if it is among the `most` nearest pairs.
pub(super) fn to_end(product: &mut Product<'_>, most: usize) -> Result<Option<Vec<Link>>, Stop> {
    shortest(product, Origin::Start, most, |_, _, link| {
        link.to.automaton_state == AutomatonState::DONE
    })
}

/// A shortest path whose last link `is_wanted`, which is told the pair that the link leaves.
pub(super) fn shortest(
    product: &mut Product<'_>,
    origin: Origin<'_>,
    most: usize,
    is_wanted: impl Fn(&Product<'_>, Pair, Link) -> bool,
) -> Result<Option<Vec<Link>>, Stop> {
    // Each link by which a pair was first reached, and the place here of the link before it.
    let mut queue = Vec::<(Link, Option<u32>)>::new();
    let (mut seen, mut before) = (PairMap::default(), None);
    let (mut starts, from, members) = match origin {
        Origin::Start => {
            let starts = product.starts()?;
            let Some(&Link { to, .. }) = starts.first() else { return Ok(None) };
            (Some(starts.into_iter()), Pair { automaton_state: AutomatonState::START, ..to }, None)
        }
        Origin::Among(from, members) => (None, from, Some(members)),
    };
    let mut cursor = Cursor::new(from);
    loop {
        let link = match &mut starts {
            Some(starts) => starts.next(),
            None => product.next(&mut cursor, usize::MAX)?,
        };
        match link {
            Some(link) if members.is_some_and(|members| members.get(link.to) == 0) => {}
            Some(link) if is_wanted(product, cursor.from, link) => {
                let earlier = |&(_, before): &(_, Option<u32>)| Some(queue[before? as usize]);
                let links = std::iter::successors(Some((link, before)), earlier);
                let mut path = Vec::from_iter(links.map(|(link, _)| link));
                path.reverse();
                return Ok(Some(path));
            }
            Some(link) if seen.get(link.to) == 0 => {
                seen.set(link.to, 1);
                queue.push((link, before));
            }
            Some(_) => {}
            None => {
                let next = before.map_or(0, |before| before as usize + 1);
                let Some((link, _)) = queue.get(next).filter(|_| next < most) else {
                    return Ok(None);
                };
                (starts, cursor, before) = (None, Cursor::new(link.to), Some(next as u32));
                product.visit(|| seen.memory() + size_of_val(&queue[..]))?;
            }
        }
    }
}
