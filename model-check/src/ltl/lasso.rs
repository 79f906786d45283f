//! Draws a short lasso through an accepting part of the product.

use super::Run;
use super::debt::UnmetAcceptance;
use super::path::{Origin, shortest};
use super::product::{Link, Pair, PairMap, Product};
use crate::search::Stop;

/// A shortest stem to `members`; then, among them, a shortest path to whatever next meets a condition,
/// until none is left; then a shortest path back.
pub(super) fn through(product: &mut Product<'_>, members: &PairMap) -> Result<Run, Stop> {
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
