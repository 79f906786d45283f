//! Plots. On the page, what is inside the frame stretches to any screen; labels are text of the
//! page around it, so they keep their size.

use std::ops::Range;

use serde::Serialize;

use super::axis::{Axis, Tick};
use super::paths::{self, Path};
use super::saved::Layout;
use super::thin::Point;
use super::words::clip;

/// The grid that points are rounded to, finer than any screen shows it.
const SIZE: [u32; 2] = [2400, 600];
/// The most characters of a title or a label, which must fit a line of the saved file.
const LABEL: usize = 80;

/// A colour's role. The style sheet gives it a colour that suits the theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ink {
    Blue,
    Orange,
    Green,
    Purple,
    Muted,
    Grid,
    Fault,
    Bad,
    Text,
}

impl Ink {
    /// For series that have no meaning but their order.
    pub(super) const SERIES: [Self; 4] = [Self::Blue, Self::Orange, Self::Green, Self::Purple];
}

pub(super) enum Mark {
    /// It breaks at a NaN. A point alone is a dot.
    Line(Ink, Vec<Point>),
    /// The same, pale.
    Faint(Ink, Vec<Point>),
    /// The same, with a dot at each point.
    Beaded(Ink, Vec<Point>),
    /// A pale area, with its outline drawn.
    Envelope(Ink, Vec<Point>),
    /// A pale area, by its outline.
    Band(Ink, Vec<Point>),
    Dot(Ink, Point),
    /// A thick line.
    Bar(Ink, [Point; 2]),
    /// A straight line of dashes, for a bound.
    Dashed(Ink, [Point; 2]),
    /// A box of some opacity, by two corners.
    Tile(Ink, f64, [Point; 2]),
    /// The whole height, over a stretch of the horizontal axis.
    Shade(Ink, f64, Range<f64>),
    /// The upper edge, over such a stretch.
    Strip(Ink, Range<f64>),
}

impl Mark {
    /// The same line or outline, pale.
    pub(super) fn faint(self) -> Self {
        match self {
            Self::Line(ink, points) | Self::Envelope(ink, points) => Self::Faint(ink, points),
            other => other,
        }
    }

    fn points(&self) -> &[Point] {
        match self {
            Self::Line(_, points)
            | Self::Beaded(_, points)
            | Self::Envelope(_, points)
            | Self::Faint(_, points)
            | Self::Band(_, points) => points,
            Self::Bar(_, points) | Self::Dashed(_, points) | Self::Tile(.., points) => points,
            Self::Dot(_, point) => std::slice::from_ref(point),
            Self::Shade(..) | Self::Strip(..) => &[],
        }
    }
}

/// A plot in the making.
pub(super) struct Plot {
    title: String,
    /// The words of its file's name.
    name: String,
    note: String,
    aspect: f64,
    legend: Vec<Key>,
    marks: Vec<Mark>,
    numbers: Vec<(Point, String)>,
}

#[derive(Serialize)]
pub(super) struct Key {
    pub(super) label: String,
    ink: Ink,
    shape: &'static str,
}

/// A plot as the templates take it.
#[derive(Serialize)]
pub(super) struct Figure {
    title: String,
    note: String,
    /// The note in two parts, if it begins with the unit of the vertical axis.
    unit: String,
    remark: String,
    legend: Vec<Key>,
    /// The titles of the axes.
    across: String,
    up: String,
    x: Vec<Tick>,
    y: Vec<Tick>,
    /// Each is written so many percent across and up.
    numbers: Vec<(f64, f64, String)>,
    size: [u32; 2],
    paths: Vec<Path>,
    saved: Layout,
}

impl Plot {
    /// `note` is the unit, and perhaps a remark after a semicolon.
    pub(super) fn new(title: &str, note: impl Into<String>) -> Self {
        let (legend, marks, numbers) = Default::default();
        let title = clip(title, LABEL);
        Self { name: title.clone(), title, note: note.into(), aspect: 0.36, legend, marks, numbers }
    }

    /// Names its file after `keys` too, since a sweep draws one figure against several.
    pub(super) fn against(self, keys: &[&String]) -> Self {
        let keys = Vec::from_iter(keys.iter().map(|key| clip(key, 80)));
        Self { name: format!("{} by {}", self.name, keys.join(" and ")), ..self }
    }

    /// Sets the height of the saved frame, as a share of its width.
    pub(super) fn with_aspect(self, aspect: f64) -> Self {
        Self { aspect, ..self }
    }

    pub(super) fn write(&mut self, at: Point, number: String) {
        self.numbers.push((at, number));
    }

    pub(super) fn add(&mut self, mark: Mark) {
        self.marks.push(mark);
    }

    /// Adds `mark`, and an entry in the legend unless that has `label` already.
    pub(super) fn keyed(&mut self, label: impl AsRef<str>, mark: Mark) {
        let (ink, shape) = match mark {
            Mark::Line(ink, _)
            | Mark::Beaded(ink, _)
            | Mark::Envelope(ink, _)
            | Mark::Faint(ink, _)
            | Mark::Bar(ink, _) => (ink, "line"),
            Mark::Dashed(ink, _) => (ink, "dashed"),
            Mark::Strip(ink, _) => (ink, "strip"),
            Mark::Dot(ink, _) => (ink, "dot"),
            Mark::Band(ink, _) | Mark::Tile(ink, ..) | Mark::Shade(ink, ..) => (ink, "area"),
        };
        let label = clip(label.as_ref(), LABEL);
        if self.legend.iter().all(|key| key.label != label) {
            self.legend.push(Key { label, ink, shape });
        }
        self.add(mark);
    }

    /// For marks that were added from the last to the first, so that the first lies on top.
    pub(super) fn reverse_legend(&mut self) {
        self.legend.reverse();
    }

    /// The height of every point.
    pub(super) fn heights(&self) -> impl Iterator<Item = f64> {
        self.marks.iter().flat_map(Mark::points).map(|point| point.1)
    }

    /// Draws it, with a vertical axis that holds its points.
    pub(super) fn fit(self, x: &Axis) -> Figure {
        let y = Axis::around(self.heights());
        self.draw(x, &y)
    }

    /// Draws it over a grid.
    pub(super) fn draw(mut self, x: &Axis, y: &Axis) -> Figure {
        let across = y.ticks.iter().map(|&(at, _)| vec![(x.range.start, at), (x.range.end, at)]);
        let up = x.ticks.iter().map(|&(at, _)| vec![(at, y.range.start), (at, y.range.end)]);
        // Areas go behind the lines, whenever they were added.
        self.marks.sort_by_key(|mark| !matches!(mark, Mark::Shade(..) | Mark::Band(..)));
        self.marks.splice(0..0, across.chain(up).map(|ends| Mark::Line(Ink::Grid, ends)));
        self.draw_bare(x, y)
    }

    pub(super) fn draw_bare(self, x: &Axis, y: &Axis) -> Figure {
        let Self { title, name, note, aspect, legend, marks, numbers } = self;
        let (unit, remark) = match y.title.is_empty() && !y.ticks.is_empty() {
            true => note.split_once("; ").unwrap_or((&note, "")),
            false => ("", note.as_str()),
        };
        let place = |(at, number): (Point, _)| (x.percent(at.0), y.percent(at.1), number);
        Figure {
            unit: unit.to_owned(),
            remark: remark.to_owned(),
            across: x.title.clone(),
            up: y.title.clone(),
            x: x.labels(),
            y: y.labels(),
            numbers: numbers.into_iter().map(place).collect(),
            size: SIZE,
            paths: paths::trace(&marks, [x, y], SIZE),
            saved: Layout::new(&name, &legend, &marks, [x, y], aspect),
            title,
            note,
            legend,
        }
    }
}
