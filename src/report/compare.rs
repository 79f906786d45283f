//! The page of a comparison: both sides over time, and each difference beside the placebo's.

use gridwitness_sim_core::Diagnostic;
use indexmap::IndexMap;
use minijinja::{Value, context};
use serde::Deserialize;

use super::axis::Axis;
use super::backdrop::{Backdrop, add_rating};
use super::files::Files;
use super::plot::{Figure, Ink, Mark, Plot};
use super::run::{LISTED, QUOTED};
use super::thin::{Span, Thinned};
use super::words::{clip, count, counted, number, significant};
use super::{Declared, value};
use crate::output::Kind;

pub(super) const FILE: &str = Kind::Comparison.mark();

const SERIES: &str = "series.csv";
/// Its columns that are drawn after the application's, each with its title and unit.
const OVERLAID: [(&str, &str, &str); 3] = [
    ("total_kw", "Load", "kW"),
    ("substation_loading", "Substation loading", "% of the rating, at each round's peak"),
    ("lowest_voltage_pu", "Lowest voltage", "pu"),
];

/// The most homes that are drawn one by one.
const APART: usize = 40;

#[derive(Deserialize)]
struct Comparison {
    a: String,
    b: String,
    seeds: Vec<u64>,
    command: String,
    metrics: Vec<Metric>,
    /// Earlier versions did not write these.
    start_a: Option<String>,
    start_b: Option<String>,
    #[serde(default)]
    fault_windows_s: IndexMap<String, [f64; 2]>,
}

/// JSON has null for a number that is not finite.
#[derive(Deserialize)]
struct Metric {
    name: String,
    unit: String,
    a: Option<f64>,
    b: Option<f64>,
    difference: Interval,
    placebo: Interval,
    detectable: bool,
}

#[derive(Clone, Copy, Deserialize)]
struct Interval {
    mean: Option<f64>,
    low: Option<f64>,
    high: Option<f64>,
}

pub(super) fn read(files: &Files<'_>, declared: Declared) -> Result<Value, Diagnostic> {
    let comparison: Comparison = files.json(FILE)?;
    let series = series(files, &comparison, declared)?;
    let Comparison { a, b, seeds, command, metrics, .. } = comparison;
    let found = metrics.iter().filter(|metric| metric.detectable).count() as u64;
    let measures = counted(metrics.len() as u64, "measure");
    let (verdict, headline) = match found {
        0 => ("no detectable difference", format!("None of {measures} stands out from the noise.")),
        _ => ("different", format!("A detectable difference in {} of {measures}.", count(found))),
    };
    Ok(context! {
        name => format!("{} against {}", clip(&b, 100), clip(&a, 100)),
        verdict,
        headline,
        size => format!("a comparison over {}", counted(seeds.len() as u64, "seed")),
        a,
        b,
        metrics => Value::from_iter(metrics.iter().take(LISTED).map(metric)),
        series => value(series),
        homes => value(homes(files, declared)?),
        command => clip(&command, QUOTED),
    })
}

fn metric(metric: &Metric) -> Value {
    let drawable = |it: Option<f64>| it.filter(|it| it.abs() < 1e100).unwrap_or(f64::NAN);
    let [difference, placebo] =
        [metric.difference, metric.placebo].map(|it| [it.mean, it.low, it.high].map(drawable));
    // Zero is in the middle of every row.
    let reach = difference.iter().chain(&placebo).fold(0.0, |reach: f64, it| reach.max(it.abs()));
    let reach = if reach > 1e-12 { 1.08 * reach } else { 1.0 };
    let x = Axis::over(-reach..reach).titled(&metric.unit);
    let mut plot = Plot::new(&metric.name, "").with_aspect(0.1);
    plot.add(Mark::Line(Ink::Muted, vec![(0.0, 0.0), (0.0, 1.0)]));
    let ink = if metric.detectable { Ink::Orange } else { Ink::Blue };
    let rows = [("B − A", difference, ink, 0.68), ("placebo − A", placebo, Ink::Muted, 0.3)];
    for (label, [mean, low, high], ink, y) in rows {
        if (low + high).is_finite() {
            plot.add(Mark::Bar(ink, [(low, y), (high, y)]));
        }
        if mean.is_finite() {
            plot.keyed(label, Mark::Dot(ink, (mean, y)));
        }
    }
    let signed = |it: f64| format!("{}{}", if it > 0.0 { "+" } else { "" }, significant(it, 3));
    let spell = |[mean, low, high]: [f64; 3]| {
        let interval = (low != high).then(|| format!("({} to {})", signed(low), signed(high)));
        value([signed(mean), interval.unwrap_or_default()])
    };
    context! {
        name => metric.name.as_str(),
        unit => metric.unit.as_str(),
        a => number(drawable(metric.a)),
        b => number(drawable(metric.b)),
        difference => spell(difference),
        placebo => spell(placebo),
        detectable => metric.detectable,
        figure => value(plot.draw_bare(&x, &Axis::bare(0.0..1.0))),
    }
}

/// Both sides in one plot for each quantity that is given by round.
fn series(
    files: &Files<'_>,
    comparison: &Comparison,
    declared: Declared,
) -> Result<Vec<Figure>, Diagnostic> {
    if !files.has(SERIES) {
        return Ok(Vec::new());
    }
    let (mut rows, mut end) = (files.rows(SERIES)?, 1e-9_f64);
    let (time, arm) = (rows.column("time_s")?, rows.column("arm")?);
    let (violations, mut violated) = (rows.find("violations"), Vec::new());
    let mut before = 0.0;
    while rows.advance()? {
        let at = rows.number(time)?;
        let is_violated = violations.map_or(Ok(0.0), |column| rows.number(column))? > 0.0;
        if is_violated && rows.text(arm) != "placebo" {
            // Each arm's rows start again from zero.
            violated.push(if before < at { before..at } else { 0.0..at });
        }
        (before, end) = (at, end.max(at));
    }
    let Comparison { a, b, seeds, start_a, start_b, fault_windows_s, .. } = comparison;
    let windows = fault_windows_s.iter().map(|(name, &[from, until])| (name, from..until));
    let backdrop = Backdrop::new(end, 0.0, windows, violated.into_iter());
    let [a, b] = distinct([a, b]);
    let start = start_a.as_ref().filter(|_| start_a == start_b).and_then(|it| it.parse().ok());
    let x = start.map_or_else(|| Axis::time(end), |start| Axis::clock(start, end));

    let own =
        declared.panels.iter().filter_map(|it| Some((it.lines.first()?.0, it.title, it.unit)));
    let mut figures = Vec::new();
    for (name, title, unit) in own.chain(OVERLAID).filter(|it| rows.find(it.0).is_some()) {
        let is_loading = name == "substation_loading";
        let has_range = rows.find(&format!("max_{name}")).is_some();
        let what = if has_range { "the mean and the range" } else { "the mean" };
        let mut plot = Plot::new(title, format!("{unit}; {what} of {} seeds", seeds.len()));
        let sides = [(format!("A: {a}"), Ink::Blue), (format!("B: {b}"), Ink::Orange)];
        let spreads = spreads(files, name, if is_loading { 1e2 } else { 1.0 }, end)?;
        for ((label, ink), [mean, low, high]) in sides.into_iter().zip(spreads) {
            plot.add(Mark::Band(ink, low.band(&high)));
            plot.keyed(label, mean.mark(ink, Span::Instant));
        }
        if plot.heights().any(f64::is_finite) {
            if is_loading {
                add_rating(&mut plot, end);
            }
            backdrop.add_to(&mut plot);
            figures.push(plot.fit(&x));
        }
    }
    Ok(figures)
}

/// The labels of the sides, without the scenario's name if each says more than that.
fn distinct(labels: [&str; 2]) -> [&str; 2] {
    match labels.map(|label| label.find(" with").map(|at| label.split_at(at))) {
        [Some((name, a)), Some((other, b))] if name == other => [a, b].map(str::trim_start),
        _ => labels,
    }
}

/// The mean, the least and the greatest of the column `name`, times `scale`, for A and for B.
fn spreads(
    files: &Files<'_>,
    name: &str,
    scale: f64,
    end: f64,
) -> Result<[[Thinned; 3]; 2], Diagnostic> {
    let mut rows = files.rows(SERIES)?;
    let (time, arm) = (rows.column("time_s")?, rows.column("arm")?);
    let columns = ["", "min_", "max_"].map(|prefix| rows.find(&format!("{prefix}{name}")));
    let mut sides = [(); 2].map(|()| [(); 3].map(|()| Thinned::new(end)));
    while rows.advance()? {
        let Some(side) = ["a", "b"].iter().position(|it| *it == rows.text(arm)) else { continue };
        for (series, column) in sides[side].iter_mut().zip(columns) {
            if let Some(column) = column {
                series.add(rows.number(time)?, rows.number(column)? * scale);
            }
        }
    }
    Ok(sides)
}

/// What the difference is to each home, from the one that gains most to the one that loses most.
fn homes(files: &Files<'_>, declared: Declared) -> Result<Vec<Figure>, Diagnostic> {
    const FILE: &str = "homes.csv";
    let mut figures = Vec::new();
    for measure in declared.home_metrics.iter().filter(|_| files.has(FILE)) {
        let (name, unit) = (measure.key, format!("B − A, {}", measure.unit));
        let (mut rows, mut homes) = (files.rows(FILE)?, Vec::new());
        let columns = ["difference", "low", "high"].map(|it| rows.find(&format!("{name}_{it}")));
        let [Some(mean), Some(low), Some(high)] = columns else { continue };
        while rows.advance()? {
            homes.push([rows.number(mean)?, rows.number(low)?, rows.number(high)?]);
        }
        homes.retain(|home| !home[0].is_nan());
        homes.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let x = Axis::over(0.0..100.0).titled("% of the homes");
        let mut plot = Plot::new(measure.title, unit.trim_end_matches(", "));
        plot.add(Mark::Line(Ink::Muted, vec![(0.0, 0.0), (x.range.end, 0.0)]));
        let mut series = [(); 3].map(|()| Thinned::new(x.range.end));
        for (rank, home) in homes.iter().enumerate() {
            let at = (rank as f64 + 0.5) / homes.len() as f64 * x.range.end;
            if homes.len() <= APART {
                plot.keyed("a home's mean", Mark::Dot(Ink::Blue, (at, home[0])));
                plot.keyed(
                    "its interval",
                    Mark::Line(Ink::Blue, vec![(at, home[1]), (at, home[2])]),
                );
            }
            series.iter_mut().zip(home).for_each(|(series, &value)| series.add(at, value));
        }
        if homes.len() > APART {
            plot.keyed("its interval", Mark::Band(Ink::Blue, series[1].band(&series[2])));
            plot.keyed("a home's mean", Mark::Line(Ink::Blue, series[0].line()));
        }
        figures.extend((!homes.is_empty()).then(|| plot.fit(&x)));
    }
    Ok(figures)
}
