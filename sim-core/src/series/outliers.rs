//! Values that are possible, but so unlike the rows around them that they may mark missing ones.

use std::collections::BTreeSet;

use crate::diagnostic::counted;
use crate::table::Cell;

/// The positions of the `values` that `is_stray` finds at odds with their neighbours.
///
/// A run of equal values counts as one. Its neighbours are the values before and after it or, at
/// either end, the nearest two.
pub fn outliers(
    values: impl Iterator<Item = Option<f64>>,
    is_stray: impl Fn(f64, &[f64]) -> bool,
) -> BTreeSet<usize> {
    let values = Vec::from_iter(values.enumerate().filter_map(|(at, value)| Some((at, value?))));
    let runs = Vec::from_iter(values.chunk_by(|a, b| a.1 == b.1));
    let found = runs.iter().enumerate().filter(|&(own, run)| {
        let first = own.saturating_sub(1).min(runs.len().saturating_sub(3));
        let (mut around, mut count) = ([0.0; 2], 0);
        for other in (first..runs.len()).take(3).filter(|&other| other != own) {
            (around[count], count) = (runs[other][0].1, count + 1);
        }
        is_stray(run[0].1, &around[..count])
    });
    found.flat_map(|(_, run)| run.iter().map(|&(at, _)| at)).collect()
}

/// One warning for all the `cells` of [`outliers`] that are used as `what`, such as "a temperature".
pub fn outlier_warning(cells: &[Cell<'_>], what: &str) -> Option<String> {
    let (first, others) = cells.split_first()?;
    let more = match others.len() {
        0 => String::new(),
        count => format!(" (and {} like it)", counted(count, "more row")),
    };
    Some(first.warning(format_args!(
        "`{}` is far from the rows around it and may mark a missing value, but is used as \
         {what}{more}",
        first.text()
    )))
}

/// Whether it is a code, and each neighbour is one too or is not even half as far from zero that way.
pub(super) fn is_lone_code(number: f64, around: &[f64]) -> bool {
    is_code(number) && around.iter().all(|&other| other / number < 0.5 || is_code(other))
}

/// Whether it is -999, 9999.9 or the like.
fn is_code(number: f64) -> bool {
    (number <= -999.0 || number >= 9999.0)
        && number.to_string().bytes().all(|digit| b"-9.".contains(&digit))
}
