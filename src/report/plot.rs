//! Plots. The library draws what is inside the frame, which then stretches to any screen; labels
//! are text of the page around it, so they keep their size.

use std::ops::Range;

use minijinja::Value;
use plotters::prelude::{
    ChartBuilder, Color, IntoDrawingArea, PathElement, Polygon, RGBAColor, Rectangle, SVGBackend,
};
use serde::Serialize;

use super::axis::{Axis, Tick};
use super::thin::Point;

/// The grid that points are rounded to, finer than any screen shows it.
const SIZE: (u32, u32) = (2400, 600);

/// A colour's role. It is written as a near-black, which the style sheet replaces to suit the theme.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ink {
    Blue = 1,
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

    fn colour(self) -> RGBAColor {
        RGBAColor(0, 0, self as u8, 1.0)
    }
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
    /// A box of some opacity, by two corners.
    Tile(Ink, f64, [Point; 2]),
    /// The whole height, over a stretch of the horizontal axis.
    Shade(Ink, f64, Range<f64>),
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
            Self::Bar(_, points) | Self::Tile(.., points) => points,
            Self::Dot(_, point) => std::slice::from_ref(point),
            Self::Shade(..) => &[],
        }
    }
}

/// A plot in the making.
#[derive(Default)]
pub(super) struct Plot {
    title: String,
    note: String,
    legend: Vec<Key>,
    marks: Vec<Mark>,
}

#[derive(Serialize)]
struct Key {
    label: String,
    ink: Ink,
    shape: &'static str,
}

/// A plot as the template takes it.
#[derive(Serialize)]
pub(super) struct Figure {
    title: String,
    note: String,
    legend: Vec<Key>,
    x: Vec<Tick>,
    y: Vec<Tick>,
    svg: Value,
}

impl Plot {
    pub(super) fn new(title: impl Into<String>, note: impl Into<String>) -> Self {
        Self { title: title.into(), note: note.into(), ..Self::default() }
    }

    pub(super) fn add(&mut self, mark: Mark) {
        self.marks.push(mark);
    }

    /// Adds `mark`, and an entry in the legend unless that has `label` already.
    pub(super) fn keyed(&mut self, label: impl Into<String>, mark: Mark) {
        let (ink, shape) = match mark {
            Mark::Line(ink, _)
            | Mark::Beaded(ink, _)
            | Mark::Envelope(ink, _)
            | Mark::Faint(ink, _)
            | Mark::Bar(ink, _) => (ink, "line"),
            Mark::Dot(ink, _) => (ink, "dot"),
            Mark::Band(ink, _) | Mark::Tile(ink, ..) | Mark::Shade(ink, ..) => (ink, "area"),
        };
        let label = label.into();
        if self.legend.iter().all(|key| key.label != label) {
            self.legend.push(Key { label, ink, shape });
        }
        self.add(mark);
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
        // Shades go behind the data, whenever they were added.
        self.marks.sort_by_key(|mark| !matches!(mark, Mark::Shade(..)));
        self.marks.splice(0..0, across.chain(up).map(|ends| Mark::Line(Ink::Grid, ends)));
        self.draw_bare(x, y)
    }

    pub(super) fn draw_bare(self, x: &Axis, y: &Axis) -> Figure {
        let mut svg = String::new();
        paint(&self.marks, x, y, &mut svg).expect("drawing into a string cannot fail");
        let svg = svg.replacen("<svg ", r#"<svg preserveAspectRatio="none" "#, 1);
        let Self { title, note, legend, .. } = self;
        // It holds numbers only.
        let svg = Value::from_safe_string(svg);
        Figure { title, note, legend, x: x.labels(), y: y.labels(), svg }
    }
}

fn paint(
    marks: &[Mark],
    x: &Axis,
    y: &Axis,
    svg: &mut String,
) -> Result<(), Box<dyn std::error::Error>> {
    let root = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    let chart = ChartBuilder::on(&root).build_cartesian_2d(x.range.clone(), y.range.clone())?;
    let area = chart.plotting_area();
    let stroke = |colour: RGBAColor, width, points: &[Point]| {
        // With its round ends, a line of no length is a dot that stays round when stretched.
        let (points, width) = match points {
            [point] => (vec![*point; 2], u32::max(width, 3)),
            _ => (points.to_vec(), width),
        };
        area.draw(&PathElement::new(points, colour.stroke_width(width)))
    };
    let line = |colour, points: &[Point]| {
        let runs = points.split(|point| point.1.is_nan());
        runs.filter(|run| !run.is_empty()).try_for_each(|run| stroke(colour, 1, run))
    };
    let tile = |ink: &Ink, opacity: &f64, corners| {
        let opacity = (opacity * 100.0).round() / 100.0;
        area.draw(&Rectangle::new(corners, ink.colour().mix(opacity).filled()))
    };
    for mark in marks {
        match mark {
            Mark::Line(ink, points) => line(ink.colour(), points)?,
            Mark::Faint(ink, points) => line(ink.colour().mix(0.35), points)?,
            Mark::Beaded(ink, points) => {
                line(ink.colour(), points)?;
                let mut beads = points.iter().filter(|point| !point.1.is_nan());
                beads.try_for_each(|point| stroke(ink.colour(), 6, &[*point]))?;
            }
            Mark::Envelope(ink, outline) => {
                area.draw(&Polygon::new(outline.clone(), ink.colour().mix(0.15)))?;
                line(ink.colour(), outline)?;
            }
            Mark::Band(ink, outline) => {
                area.draw(&Polygon::new(outline.clone(), ink.colour().mix(0.2)))?;
            }
            Mark::Dot(ink, point) => stroke(ink.colour(), 8, &[*point])?,
            Mark::Bar(ink, ends) => stroke(ink.colour(), 3, ends)?,
            Mark::Tile(ink, opacity, corners) => tile(ink, opacity, *corners)?,
            Mark::Shade(ink, opacity, Range { start, end }) => {
                let corners = [(*start, y.range.start), (*end, y.range.end)];
                if end - start > (x.range.end - x.range.start) / 250.0 {
                    tile(ink, opacity, corners)?;
                } else {
                    // A box this thin would vanish on a small screen; a line keeps its width.
                    let style = ink
                        .colour()
                        .mix((opacity * 300.0).round().min(100.0) / 100.0)
                        .stroke_width(2);
                    area.draw(&PathElement::new(corners.map(|(_, y)| (*start, y)), style))?;
                }
            }
        }
    }
    Ok(root.present()?)
}
