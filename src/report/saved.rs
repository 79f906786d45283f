//! A plot as an SVG file that stands alone. The page carries it in a link, and so needs no script.
//!
//! The file has plain attributes and no style sheet, since converters differ in what CSS they know.

use std::fmt::Write;

use serde::Serialize;

use super::axis::Axis;
use super::paths::{self, Path};
use super::plot::{Key, Mark};
use super::sequence::width;

const WIDTH: i32 = 700;
const MARGIN: i32 = 14;
/// The height of a row of text.
const ROW: i32 = 19;
/// The units of a path to the pixel.
const FINENESS: u32 = 4;

/// Where the parts of the file go, in pixels from its top left corner.
#[derive(Serialize)]
pub(super) struct Layout {
    name: String,
    width: i32,
    height: i32,
    /// The baseline at the left end of each key of the legend.
    keys: Vec<[i32; 2]>,
    left: i32,
    top: i32,
    frame: [i32; 2],
    fineness: u32,
    paths: Vec<Path>,
}

impl Layout {
    /// For a frame whose height is `aspect` times its width.
    pub(super) fn new(
        name: &str,
        legend: &[Key],
        marks: &[Mark],
        [x, y]: [&Axis; 2],
        aspect: f64,
    ) -> Self {
        let widest = |axis: &Axis| axis.ticks.iter().map(|it| width(&it.1)).max().unwrap_or(0);
        let left = MARGIN + if y.ticks.is_empty() { widest(x) / 2 } else { ROW + widest(y) + 10 };
        let across = WIDTH - left - MARGIN - widest(x).min(40) / 2;
        let frame = [across, (f64::from(across) * aspect).round() as i32];

        let (mut keys, mut at) = (Vec::new(), [WIDTH, MARGIN + ROW - 3]);
        for key in legend {
            let room = 22 + width(&key.label) + 12;
            if at[0] + room > WIDTH {
                at = [MARGIN, at[1] + ROW];
            }
            keys.push(at);
            at[0] += room;
        }
        let top = at[1] + 14;
        let below = [!x.ticks.is_empty(), !x.title.is_empty()].map(|has| ROW * i32::from(has));
        Self {
            name: file_name(name),
            width: WIDTH,
            height: top + frame[1] + below[0] + below[1] + MARGIN,
            keys,
            left,
            top,
            frame,
            fineness: FINENESS,
            paths: paths::trace(marks, [x, y], frame.map(|side| side as u32 * FINENESS)),
        }
    }
}

fn file_name(title: &str) -> String {
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    match Vec::from_iter(words).join("-").to_lowercase() {
        name if name.is_empty() => "plot.svg".to_owned(),
        name => format!("{name}.svg"),
    }
}

/// `svg` as the address of a link, safe between an attribute's double quotes.
pub(super) fn data_url(svg: &str) -> String {
    // XML has no way to write these.
    let is_barred = |c: char| c < ' ' && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut url = "data:image/svg+xml,".to_owned();
    for byte in svg.trim().replace(is_barred, "\u{fffd}").bytes() {
        match byte {
            b' '..=b'~' if !br##""#%&<>"##.contains(&byte) => url.push(byte.into()),
            _ => _ = write!(url, "%{byte:02X}"),
        }
    }
    url
}
