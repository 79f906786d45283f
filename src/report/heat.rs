//! Heat maps of a sweep, with the boundary between the cases that were violated and the rest.

use minijinja::{Value, context};

use super::axis::{Axis, bounds};
use super::plot::{Ink, Mark, Plot};
use super::value;
use super::words::number;

/// A map with more columns or rows than these has no room for a number in each cell.
const NUMBERED: (usize, usize) = (12, 16);

/// The cases at one place of a sweep.
#[derive(Clone, Debug, Default)]
pub(super) struct Cell {
    pub(super) cases: u64,
    pub(super) violated: u64,
    pub(super) inconclusive: u64,
    pub(super) unchecked: u64,
    pub(super) failed: u64,
    /// By metric. The first is the number of violations.
    spreads: Vec<Spread>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Spread {
    pub(super) low: f64,
    pub(super) high: f64,
    sum: f64,
    count: f64,
}

impl Spread {
    const EMPTY: Self = Self { low: f64::NAN, high: f64::NAN, sum: 0.0, count: 0.0 };

    /// NaN if it is empty.
    pub(super) fn mean(self) -> f64 {
        self.sum / self.count
    }
}

impl Cell {
    /// Adds a case by its verdict, which it lacks if it failed.
    pub(super) fn add(&mut self, verdict: Option<&str>, metrics: &[f64]) {
        self.cases += 1;
        match verdict {
            None => self.failed += 1,
            Some("held") => {}
            Some("violated") => self.violated += 1,
            Some("unchecked") => self.unchecked += 1,
            Some(_) => self.inconclusive += 1,
        }
        self.spreads.resize(metrics.len(), Spread::EMPTY);
        for (spread, &value) in self.spreads.iter_mut().zip(metrics).filter(|(_, it)| !it.is_nan())
        {
            let Spread { low, high, sum, count } = *spread;
            (spread.low, spread.high) = (low.min(value), high.max(value));
            (spread.sum, spread.count) = (sum + value, count + 1.0);
        }
    }

    pub(super) fn spread(&self, metric: usize) -> Spread {
        self.spreads.get(metric).copied().unwrap_or(Spread::EMPTY)
    }

    /// The weightiest of its cases' outcomes.
    pub(super) fn verdict(&self) -> &'static str {
        match self {
            Self { violated: 1.., .. } => "violated",
            Self { failed: 1.., .. } => "failed",
            Self { inconclusive: 1.., .. } | Self { cases: 0, .. } => "inconclusive",
            Self { unchecked: 1.., .. } => "unchecked",
            _ => "held",
        }
    }
}

/// The map of violations, and one for each of the `others`: a metric with its title and unit.
/// `cells` go across, then up, and `names` and `keys` are for those two axes.
pub(super) fn maps<'a>(
    cells: &[Cell],
    names: &[Vec<String>; 2],
    keys: [&String; 2],
    others: impl Iterator<Item = (usize, (&'a str, &'a str))>,
) -> Value {
    let grid = Grid { cells, width: names[0].len() };
    let axis = |side: usize, most| Axis::names(&names[side], most).titled(keys[side]);
    let others = others.filter_map(|(metric, (title, unit))| {
        let (low, high) = bounds(cells.iter().map(|cell| cell.spread(metric).mean()));
        let (faint, strong) = (number(low), number(high));
        let mut plot = Plot::new(title, unit).against(&keys).with_aspect(0.5);
        let scale = format!("from {faint} (faint) to {strong}");
        for (cell, corners) in grid.places() {
            let share = (cell.spread(metric).mean() - low) / (high - low);
            if share.is_finite() {
                plot.keyed(&scale, Mark::Tile(Ink::Blue, 0.06 + 0.8 * share, corners));
            } else if cell.failed > 0 {
                plot.keyed("failed", Mark::Tile(Ink::Fault, 0.4, corners));
            } else if cell.cases > 0 {
                plot.keyed("no value", Mark::Tile(Ink::Muted, 0.25, corners));
            }
        }
        grid.boundary(&mut plot);
        // Colours would make much of a difference that the legend cannot show.
        (low < high && faint != strong).then(|| plot.draw_bare(&axis(0, 5), &axis(1, 8)))
    });
    let mut violations = grid.violations().against(&keys);
    let has_room = names[0].len() <= NUMBERED.0 && names[1].len() <= NUMBERED.1;
    for (cell, [(left, bottom), _]) in grid.places().filter(|_| has_room) {
        let text = match cell.verdict() {
            _ if cell.cases == 0 => String::new(),
            "violated" | "held" => number((cell.spread(0).mean() * 10.0).round() / 10.0),
            "failed" => "×".to_owned(),
            _ => "?".to_owned(),
        };
        violations.write((left + 0.5, bottom + 0.5), text);
    }
    context! {
        violations => value(violations.draw_bare(&axis(0, NUMBERED.0), &axis(1, NUMBERED.1))),
        others => value(Vec::from_iter(others)),
    }
}

struct Grid<'a> {
    cells: &'a [Cell],
    width: usize,
}

impl Grid<'_> {
    /// Each cell with its lower left and upper right corners.
    fn places(&self) -> impl Iterator<Item = (&Cell, [(f64, f64); 2])> {
        self.cells.iter().enumerate().map(|(index, cell)| {
            let (x, y) = ((index % self.width) as f64, (index / self.width) as f64);
            (cell, [(x, y), (x + 1.0, y + 1.0)])
        })
    }

    fn violations(&self) -> Plot {
        let mut plot = Plot::new("Violations", "the mean number in a run").with_aspect(0.5);
        let (_, most) = bounds(self.cells.iter().map(|cell| cell.spread(0).mean()));
        for (cell, corners) in self.places().filter(|(cell, _)| cell.cases > 0) {
            let share = (cell.spread(0).mean() / most).max(0.0);
            let (label, ink, opacity) = match cell.verdict() {
                "violated" => ("violated", Ink::Bad, 0.25 + 0.35 * share),
                "held" => ("held", Ink::Green, 0.14),
                "failed" => ("× failed", Ink::Fault, 0.4),
                _ => ("? no verdict", Ink::Muted, 0.25),
            };
            plot.keyed(label, Mark::Tile(ink, opacity, corners));
        }
        self.boundary(&mut plot);
        plot
    }

    /// Draws the edges between a cell that was violated and one that held.
    fn boundary(&self, plot: &mut Plot) {
        for (index, (cell, [(left, bottom), (right, top)])) in self.places().enumerate() {
            let beside = self.cells.get(index + 1).filter(|_| (index + 1) % self.width > 0);
            let above = self.cells.get(index + self.width);
            for (other, start) in [(beside, (right, bottom)), (above, (left, top))] {
                let verdicts = other.map(|other| [cell.verdict(), other.verdict()]);
                if matches!(verdicts, Some(["held", "violated"] | ["violated", "held"])) {
                    plot.keyed("violations begin", Mark::Bar(Ink::Text, [start, (right, top)]));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The maps of a metric that has these two values, and a failed case beside them.
    fn others(values: [f64; 2]) -> Value {
        let mut cells = vec![Cell::default(); 3];
        cells[0].add(Some("held"), &[0.0, values[0]]);
        cells[1].add(Some("held"), &[0.0, values[1]]);
        cells[2].add(None, &[f64::NAN; 2]);
        let (key, names) = (String::new(), [3, 1].map(|size| vec![String::new(); size]));
        let maps = maps(&cells, &names, [&key; 2], [(1, ("Bill", ""))].into_iter());
        maps.get_attr("others").unwrap()
    }

    #[test]
    fn a_difference_that_the_legend_cannot_show_gets_no_map() {
        assert_eq!(others([0.10141, 0.10142]).len(), Some(0));
    }

    #[test]
    fn a_failed_cell_is_not_taken_for_a_low_one() {
        let legend = others([1.0, 2.0]).get_item_by_index(0).unwrap().get_attr("legend").unwrap();
        assert!(legend.to_string().contains("failed"), "{legend}");
    }
}
