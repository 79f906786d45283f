//! Draws a short lasso through an accepting part of the product.

use super::Run;
use super::debt::Debt;
use super::path::{Origin, shortest};
use super::product::{Link, Marks, Pair, Product};
use crate::search::Stop;

/// A shortest stem to `members`; then, among them, a shortest path to whatever next eases the debt,
/// until it is clear; then a shortest path back.
pub(super) fn through(product: &mut Product<'_>, members: &Marks) -> Result<Run, Stop> {
    let stem = leg(product, Origin::Start, |_, _, link| members.get(link.to) != 0)?;
    let knot = stem[stem.len() - 1].to;
    let (mut cycle, mut at, mut debt) = (Vec::new(), knot, None::<Debt>);
    while at != knot || !debt.as_ref().is_some_and(Debt::is_clear) {
        let links = leg(product, Origin::Among(at, members), |product, from, link| match &debt {
            Some(debt) if !debt.is_clear() => debt.is_eased_by(link, product.owed_in(from.state)),
            _ => link.to == knot,
        })?;
        for link in links {
            let debt = debt.get_or_insert_with(|| product.debt(at.state, link));
            debt.ease(link, product.owed_in(at.state));
            cycle.push(link);
            at = link.to;
        }
    }
    Ok(Run::Lasso { stem, cycle })
}

fn leg(
    product: &mut Product<'_>,
    origin: Origin<'_>,
    is_wanted: impl Fn(&Product<'_>, Pair, Link) -> bool,
) -> Result<Vec<Link>, Stop> {
    let path = shortest(product, origin, usize::MAX, is_wanted)?;
    Ok(path.expect("the part is reachable and strongly connected, and its debt is clear"))
}
