//! The page of a sweep: heat maps over two axes, plots along one.

use std::collections::HashMap;

use gridwitness_sim_core::{Diagnostic, Duration};
use minijinja::{Value, context};
use serde::Deserialize;

use super::axis::Axis;
use super::files::{Files, Rows};
use super::heat::{self, Cell};
use super::plot::{Figure, Ink, Mark, Plot};
use super::run::{LISTED, QUOTED};
use super::thin::Thinned;
use super::words::{clip, count, counted};
use super::{Declared, value};
use crate::output::Kind;

pub(super) const FILE: &str = Kind::Sweep.mark();

/// The columns that are drawn, if the table has them: each with its title and unit.
const LEADING: [(&str, &str, &str); 9] = [
    ("violated", "Violations", "in a run"),
    ("energy.peak_kw", "Peak load", "kW"),
    ("feeder.substation.peak_loading", "Substation's peak", "share of its rating"),
    ("feeder.substation.overload_h", "Overload time", "h"),
    ("feeder.substation.overload_kwh", "Overload energy", "kWh"),
    ("feeder.highest_loading.value", "Most loaded branch", "share of its rating"),
    ("feeder.lowest_voltage.value", "Lowest voltage", "pu"),
    ("feeder.highest_voltage.value", "Highest voltage", "pu"),
    ("feeder.losses_kwh", "Feeder losses", "kWh"),
];
/// The same, after those of the application.
const TRAILING: [(&str, &str, &str); 2] = [
    ("network.sent", "Packets sent", "in a run"),
    ("network.dropped", "Packets dropped", "in a run"),
];
/// The most axes that are drawn, alone and in pairs.
const AXES: usize = 4;
/// The most rows, and the most columns, of a heat map. Beyond that, neighbours share one.
const SIDE: usize = 40;

#[derive(Deserialize)]
struct Sweep {
    scenario: String,
    command: String,
    axes: Vec<Setting>,
    seeds: Vec<u64>,
    cases: u64,
}

#[derive(Clone, Deserialize)]
struct Setting {
    key: String,
    values: Vec<String>,
}

impl Setting {
    /// Whether there is anything between two of its values, as with numbers and not with names.
    /// They are drawn evenly spaced, so plain numbers must be so too.
    fn is_scale(&self) -> bool {
        let is_amount = |value: &str| {
            let unit = value.trim_start_matches(|c: char| c.is_ascii_digit() || "+-.".contains(c));
            let number = &value[..value.len() - unit.len()];
            // The name of a file may begin with digits too.
            let is_unit = unit.len() <= 8 && !unit.contains(|c: char| c == '.' || c.is_numeric());
            value.parse::<f64>().is_ok()
                || value.parse::<Duration>().is_ok()
                || is_unit && number.ends_with(|c: char| c.is_ascii_digit())
        };
        let numbers: Result<Vec<f64>, _> = self.values.iter().map(|it| it.parse()).collect();
        let is_even = numbers.unwrap_or_default().windows(3).all(|three| {
            let [first, second] = [three[1] - three[0], three[2] - three[1]];
            (first - second).abs() <= 1e-6 * first.abs()
        });
        is_even
            && self.key != "seed"
            && self.values.iter().all(|it| is_amount(it.trim_matches([' ', '"'])))
    }
}

/// The cases of a line or a heat map, pooled by place.
struct View {
    /// Positions among the axes: across, and perhaps up.
    axes: Vec<usize>,
    sizes: Vec<usize>,
    cells: Vec<Cell>,
}

pub(super) fn read(files: &Files<'_>, declared: Declared) -> Result<Value, Diagnostic> {
    let sweep: Sweep = files.json(FILE)?;
    let varied = sweep.axes.iter().filter(|axis| axis.values.len() > 1);
    let mut axes = Vec::from_iter(varied.take(AXES).cloned());
    if axes.is_empty() {
        let values = sweep.seeds.iter().map(u64::to_string).collect();
        axes.push(Setting { key: "seed".to_owned(), values });
    }
    let mut rows = files.rows("sweep.csv")?;
    let own = declared.metrics.iter().map(|it| (it.key, it.title, it.unit));
    let metrics = LEADING.into_iter().chain(own).chain(TRAILING);
    let metrics = metrics.filter_map(|metric| Some((rows.find(metric.0)?, metric)));
    let (columns, metrics): (Vec<_>, Vec<_>) = metrics.unzip();
    let mut views = views(&axes);
    let (all, failures) = pool(&mut rows, &axes, &columns, &mut views)?;

    let (mut maps, mut lines) = (Vec::new(), Vec::new());
    for view in &views {
        match view.axes[..] {
            [x, y] => {
                let names = [0, 1].map(|side| places(&axes[view.axes[side]], view.sizes[side]));
                let keys = [&axes[x].key, &axes[y].key];
                let title = |(_, title, unit): (_, &'static str, &'static str)| (title, unit);
                // One pair has room for every metric; several show only where violations begin.
                let others = metrics.iter().enumerate().skip(1).filter(|_| axes.len() == 2);
                let others = others.map(|(index, &metric)| (index, title(metric)));
                maps.push(heat::maps(&view.cells, &names, keys, others));
            }
            _ => {
                let axis = &axes[view.axes[0]];
                let varies = |index: usize| all.spread(index).low < all.spread(index).high;
                let shown =
                    metrics.iter().enumerate().filter(|&(index, _)| index == 0 || varies(index));
                let figures = shown.map(|(index, (_, title, unit))| {
                    line(Plot::new(title, *unit).against(&[&axis.key]), axis, &view.cells, index)
                });
                let figures = value(Vec::from_iter(figures));
                // Two plots fit side by side if their labels do.
                let longest = axis.values.iter().map(|value| value.chars().count()).max();
                let is_narrow = axis.values.len().min(8) * (longest.unwrap_or(0) + 1) <= 50;
                lines.push(context! { key => axis.key.as_str(), figures, is_narrow });
            }
        }
    }
    let listed = sweep.axes.iter().take(LISTED).map(|axis| (&axis.key, axis.values.join(", ")));
    Ok(context! {
        name => sweep.scenario.as_str(),
        verdict => all.verdict(),
        headline => headline(&all, sweep.cases),
        size => format!("a sweep of {}, {}", counted(sweep.cases, "case"), counted(sweep.seeds.len() as u64, "seed")),
        maps => Value::from_iter(maps),
        lines => Value::from_iter(lines),
        axes => value(Vec::from_iter(listed)),
        more_failures => all.failed.saturating_sub(failures.len() as u64),
        failures => value(failures),
        command => clip(&sweep.command, QUOTED),
    })
}

/// A heat map for each pair of axes, and a line for each axis unless one map says it all.
fn views(axes: &[Setting]) -> Vec<View> {
    let pairs = (0..axes.len()).flat_map(|x| (x + 1..axes.len()).map(move |y| vec![x, y]));
    let singles = (0..axes.len()).filter(|_| axes.len() != 2).map(|axis| vec![axis]);
    let view = |chosen: Vec<usize>| {
        let most = if chosen.len() == 2 { SIDE } else { usize::MAX };
        let sizes = Vec::from_iter(chosen.iter().map(|&axis| axes[axis].values.len().min(most)));
        View { cells: vec![Cell::default(); sizes.iter().product()], axes: chosen, sizes }
    };
    pairs.chain(singles).map(view).collect()
}

/// Adds every row to `views`. Gives them all as one cell, and the first cases that failed.
fn pool(
    rows: &mut Rows,
    axes: &[Setting],
    metrics: &[usize],
    views: &mut [View],
) -> Result<(Cell, Vec<[String; 2]>), Diagnostic> {
    let (case, status, error) =
        (rows.column("case")?, rows.column("status")?, rows.column("error")?);
    let verdict = rows.column("verdict")?;
    let columns = axes.iter().map(|axis| rows.column(&axis.key)).collect::<Result<Vec<_>, _>>()?;
    let positions = Vec::from_iter(axes.iter().map(|axis| {
        HashMap::<_, _>::from_iter(axis.values.iter().map(|value| plain(value)).zip(0..))
    }));
    let (mut all, mut failures) = (Cell::default(), Vec::new());
    while rows.advance()? {
        let place = columns.iter().zip(&positions).map(|(&column, positions)| {
            let position = positions.get(&plain(rows.text(column))).copied();
            position.ok_or_else(|| rows.refuse(column, "a value of that axis in sweep.json"))
        });
        let place = place.collect::<Result<Vec<usize>, _>>()?;
        let numbers = metrics.iter().map(|&column| rows.number(column));
        let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
        let outcome = (rows.text(status).trim() == "ok").then(|| rows.text(verdict).trim());
        if outcome.is_none() && failures.len() < LISTED {
            failures.push([case, error].map(|column| rows.text(column).to_owned()));
        }
        all.add(outcome, &numbers);
        for View { axes: chosen, sizes, cells } in views.iter_mut() {
            let index = chosen.iter().zip(&*sizes).rev().fold(0, |index, (&axis, size)| {
                index * size + place[axis] * size / axes[axis].values.len()
            });
            cells[index].add(outcome, &numbers);
        }
    }
    Ok((all, failures))
}

/// One spelling of a value, since the table writes `-1.0` as `-1`.
fn plain(value: &str) -> String {
    let value = value.trim();
    match value.parse::<f64>() {
        Ok(number) if value.starts_with(['-', '+']) => (number + 0.0).to_string(),
        _ => value.to_owned(),
    }
}

/// The first value in each of the `size` places of an axis.
fn places(axis: &Setting, size: usize) -> Vec<String> {
    let first = |place: usize| axis.values[(place * axis.values.len()).div_ceil(size)].clone();
    (0..size).map(first).collect()
}

fn line(mut plot: Plot, axis: &Setting, cells: &[Cell], metric: usize) -> Figure {
    let x = Axis::names(&axis.values, 8).titled(&axis.key);
    let [mut low, mut mean, mut high] = [(); 3].map(|()| Thinned::new(x.range.end));
    let mut violated = Thinned::new(x.range.end);
    for (place, cell) in cells.iter().enumerate() {
        let (at, spread) = (place as f64 + 0.5, cell.spread(metric));
        low.add(at, spread.low);
        mean.add(at, spread.mean());
        high.add(at, spread.high);
        if cell.violated > 0 {
            violated.add(at, spread.mean());
        }
    }
    let (is_scale, has_range) = (axis.is_scale(), cells.iter().any(|cell| cell.cases > 1));
    if is_scale {
        if has_range {
            plot.keyed("range", Mark::Band(Ink::Blue, low.band(&high)));
        }
        plot.add(Mark::Line(Ink::Blue, mean.line()));
    } else if has_range {
        for ends in low.ranges(&high) {
            plot.keyed("range", Mark::Bar(Ink::Muted, ends));
        }
    }
    // More dots than this would merge into the line.
    let is_sparse = cells.len() <= 60 || !is_scale;
    let dots = |series: &Thinned| series.line().into_iter().filter(|point| !point.1.is_nan());
    dots(&mean)
        .filter(|_| is_sparse)
        .for_each(|point| plot.keyed("mean", Mark::Dot(Ink::Blue, point)));
    let marked = dots(&violated).step_by(1 + violated.line().len() / 120);
    marked.for_each(|point| plot.keyed("violated", Mark::Dot(Ink::Bad, point)));
    plot.fit(&x)
}

fn headline(all: &Cell, planned: u64) -> String {
    let others = [
        (all.failed, "failed"),
        (all.inconclusive, "inconclusive"),
        (all.unchecked, "unchecked"),
        (planned.saturating_sub(all.cases), "not in this folder"),
    ];
    let others = others.iter().filter(|(cases, _)| *cases > 0);
    let others: String =
        others.map(|(cases, what)| format!("; {} {what}", count(*cases))).collect();
    format!("{} of {} violated a check{others}.", count(all.violated), counted(all.cases, "case"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_amounts_are_a_scale() {
        fn is_scale<const N: usize>(key: &str, values: [&str; N]) -> bool {
            Setting { key: key.to_owned(), values: values.map(String::from).into() }.is_scale()
        }
        assert!(is_scale("key", ["0.1", "0.2", "0.3"]) && !is_scale("key", ["1", "10", "1000"]));
        for values in [["1", "2e3"], ["-0.5", "+.5"], ["30s", "1h 30min"], ["70 degF", "22 °C"]] {
            assert!(is_scale("key", values) && !is_scale("seed", values), "{values:?}");
        }
        for values in [["wait", "retry"], ["true", "false"], ["13.dss", "34.dss"], ["1", "none"]] {
            assert!(!is_scale("key", values), "{values:?}");
        }
    }
}
