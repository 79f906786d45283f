//! The page of a comparison: each difference beside the placebo's.

use gridwitness_sim_core::Diagnostic;
use indexmap::IndexMap;
use minijinja::{Value, context};
use serde::Deserialize;

use super::axis::Axis;
use super::files::Files;
use super::plot::{Figure, Ink, Mark, Plot};
use super::run::{LISTED, QUOTED};
use super::thin::{Span, Thinned};
use super::words::{clip, count, counted, number, significant};
use super::{Declared, value};
use crate::output::Kind;

pub(super) const FILE: &str = Kind::Comparison.mark();

/// The most homes that are drawn one by one.
const APART: usize = 40;

#[derive(Deserialize)]
struct Comparison {
    a: String,
    b: String,
    seeds: Vec<u64>,
    command: String,
    metrics: Vec<Metric>,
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
    let Comparison { a, b, seeds, command, metrics } = files.json(FILE)?;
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
        series => value(series(files, declared)?),
        homes => value(homes(files, declared)?),
        command => clip(&command, QUOTED),
    })
}

fn metric(metric: &Metric) -> Value {
    let drawable = |it: Option<f64>| it.filter(|it| it.abs() < 1e100).unwrap_or(f64::NAN);
    let [difference, placebo] =
        [metric.difference, metric.placebo].map(|it| [it.mean, it.low, it.high].map(drawable));
    // Zero is in the middle of every row.
    let reach = difference.iter().chain(&placebo).fold(1e-12, |reach: f64, it| reach.max(it.abs()));
    let x = Axis { range: -1.08 * reach..1.08 * reach, ticks: vec![(0.0, String::new())] };
    let mut plot = Plot::new(&metric.name, "");
    plot.add(Mark::Line(Ink::Muted, vec![(0.0, 0.0), (0.0, 1.0)]));
    let ink = if metric.detectable { Ink::Orange } else { Ink::Blue };
    for ([mean, low, high], ink, y) in [(difference, ink, 0.68), (placebo, Ink::Muted, 0.3)] {
        if (low + high).is_finite() {
            plot.add(Mark::Bar(ink, [(low, y), (high, y)]));
        }
        if mean.is_finite() {
            plot.add(Mark::Dot(ink, (mean, y)));
        }
    }
    let signed = |it: f64| format!("{}{}", if it > 0.0 { "+" } else { "" }, significant(it, 3));
    let spell = |[mean, low, high]: [f64; 3]| {
        value([signed(mean), format!("{} to {}", signed(low), signed(high))])
    };
    context! {
        name => metric.name.as_str(),
        unit => metric.unit.as_str(),
        a => number(drawable(metric.a)),
        b => number(drawable(metric.b)),
        difference => spell(difference),
        placebo => spell(placebo),
        detectable => metric.detectable,
        figure => value(plot.draw_bare(&x, &Axis { range: 0.0..1.0, ticks: Vec::new() })),
    }
}

/// The load of each arm, after the first line of each panel that the application gives by round.
fn series(files: &Files<'_>, declared: Declared) -> Result<Vec<Figure>, Diagnostic> {
    const FILE: &str = "series.csv";
    if !files.has(FILE) {
        return Ok(Vec::new());
    }
    let (mut rows, mut end) = (files.rows(FILE)?, 1e-9_f64);
    let (time, arm) = (rows.column("time_s")?, rows.column("arm")?);
    let own = declared
        .panels
        .iter()
        .filter_map(|panel| Some((rows.find(panel.lines.first()?.0)?, (panel.title, panel.unit))));
    let (columns, titles): (Vec<_>, Vec<_>) =
        own.chain([(rows.column("total_kw")?, ("Load", "kW"))]).unzip();
    while rows.advance()? {
        end = end.max(rows.number(time)?);
    }
    let (mut rows, mut arms) = (files.rows(FILE)?, IndexMap::<String, Vec<Thinned>>::new());
    while rows.advance()? {
        if !arms.contains_key(rows.text(arm)) && arms.len() < Ink::SERIES.len() {
            arms.insert(rows.text(arm).to_owned(), vec![Thinned::new(end); columns.len()]);
        }
        for (series, &column) in arms.get_mut(rows.text(arm)).into_iter().flatten().zip(&columns) {
            let (at, value) = (rows.number(time)?, rows.number(column)?);
            if !value.is_nan() {
                series.add(at, value);
            }
        }
    }
    let plots = titles.into_iter().enumerate().map(|(index, (title, unit))| {
        let mut plot = Plot::new(title, unit);
        for ((arm, series), ink) in arms.iter().zip(Ink::SERIES) {
            match arm.as_str() {
                "placebo" => plot.keyed(arm, series[index].mark(Ink::Muted, Span::Before)),
                _ => plot.keyed(arm.to_uppercase(), series[index].mark(ink, Span::Before)),
            }
        }
        plot
    });
    let plots = plots.filter(|plot| plot.heights().next().is_some());
    Ok(plots.map(|plot| plot.fit(&Axis::time(end))).collect())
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
        let x = Axis::over(0.0..100.0);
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
