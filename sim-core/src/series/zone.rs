//! A time zone that a table states apart from its stamps: in a title, or in a column of its own.

use jiff::tz::Offset;

use crate::Diagnostic;
use crate::table::{Cell, Heading, Row, Table};

/// Hours ahead of UTC. Some of these letters have another meaning elsewhere, as `CST` has in China.
#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, f64)] = &[
    ("HST", -10.0), ("AKST", -9.0), ("AKDT", -8.0), ("PST", -8.0), ("PDT", -7.0), ("MST", -7.0),
    ("MDT", -6.0), ("CST", -6.0), ("CDT", -5.0), ("EST", -5.0), ("EDT", -4.0), ("AST", -4.0),
    ("ADT", -3.0), ("BST", 1.0), ("CET", 1.0), ("MEZ", 1.0), ("CEST", 2.0), ("MESZ", 2.0),
    ("EET", 2.0), ("EEST", 3.0), ("IST", 5.5), ("AWST", 8.0), ("JST", 9.0), ("KST", 9.0),
    ("ACST", 9.5), ("AEST", 10.0), ("ACDT", 10.5), ("AEDT", 11.0), ("NZST", 12.0), ("NZDT", 13.0),
];
const REGIONS: [(&str, f64); 4] =
    [("pacific", -8.0), ("mountain", -7.0), ("central", -6.0), ("eastern", -5.0)];
/// How the names of the IANA database begin.
const AREAS: &str = "Africa/ America/ Asia/ Atlantic/ Australia/ Europe/ Pacific/ Etc/GMT \
                     US/Pacific US/Mountain US/Central US/Eastern US/Alaska US/Arizona US/Hawaii";
/// What word processors make of a minus sign.
const DASHES: [char; 5] = ['−', '‐', '‑', '–', '—'];

/// What some words say of the clock.
#[derive(Clone, Copy)]
enum Zone {
    /// `UTC`, or an offset from it.
    Exact(Offset),
    /// A name that means this offset only at a site nearby.
    Named(Offset),
    /// The site's standard time.
    Site,
    /// One with no single offset, such as `Europe/Paris`.
    Unclear,
}

impl Zone {
    /// The first that `text` mentions.
    fn within(text: &str) -> Option<Self> {
        let text = text.replace(DASHES, "-");
        if AREAS.split(' ').any(|area| text.contains(area)) {
            return Some(Self::Unclear);
        }
        let words = text.split(|letter: char| !letter.is_alphabetic());
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        words.iter().enumerate().find_map(|(index, &word)| {
            if is_utc(word) {
                let rest = text.split_once(word)?.1.trim_start_matches([' ', ':']);
                let rest = rest.trim_start_matches("offset").trim_start_matches([' ', ':']);
                let is_in_offset = |it: char| it.is_ascii_digit() || "+-:. ".contains(it);
                let shift = rest.split(|it| !is_in_offset(it)).next()?.replace(' ', "");
                let is_shifted = shift.starts_with(['+', '-']) && shift.len() > 1;
                let offset = if is_shifted { numeric(&shift) } else { Some(Offset::UTC) };
                return Some(offset.map_or(Self::Unclear, Self::Exact));
            }
            let next = words.get(index + 1).map_or(String::new(), |next| next.to_lowercase());
            let region = REGIONS.iter().find(|(name, _)| word.eq_ignore_ascii_case(name));
            let hours = match (region, next.as_str()) {
                (Some((_, hours)), "standard") => *hours,
                (Some((_, hours)), "daylight") => hours + 1.0,
                // As in a time-of-use tariff.
                (Some(_), "time") if words.get(index + 2) == Some(&"of") => return None,
                (Some(_), "time" | "prevailing" | "european") => return Some(Self::Unclear),
                _ => ABBREVIATIONS.iter().find(|(name, _)| *name == word)?.1,
            };
            of_hours(hours).map(Self::Named)
        })
    }

    /// The one that `text` gives, where nothing else is expected.
    fn given(text: &str) -> Self {
        let lower = text.to_lowercase();
        let is_site = lower == "lst" || lower.starts_with("local standard");
        let offset =
            if lower == "z" { Some(Offset::UTC) } else { numeric(&text.replace(DASHES, "-")) };
        let other = if is_site { Self::Site } else { Self::Unclear };
        offset.map(Self::Exact).or_else(|| Self::within(text)).unwrap_or(other)
    }
}

/// The column that gives each row's zone. A mere `zone` may be a market's, and an `offset` a
/// price's, so their cells decide.
pub(super) fn column(table: &Table) -> Option<usize> {
    table.header().cells().enumerate().position(|(index, heading)| {
        let Heading { name, unit } = Heading::new(&heading.text());
        let has = |wanted| name.split(' ').any(|word| word == wanted);
        let names_one = |row: Row<'_>| {
            let text = row.cell(index).text();
            Zone::within(&text).is_some() || text.contains(':') && numeric(&text).is_some()
        };
        let is_offset = has("offset") && (name.split(' ').any(is_utc) || is_utc(&unit));
        let is_short = has("tz") && ["", "h", "hours"].contains(&unit.as_str());
        let is_sure = has("timezone") || name.contains("time zone") || is_offset || is_short;
        is_sure || matches!(name.as_str(), "zone" | "offset") && table.rows().all(names_one)
    })
}

/// The offset that a `cell` of that column gives, unless it is the site's own.
pub(super) fn of_cell(cell: Cell<'_>, site: Option<Offset>) -> Result<Option<Offset>, Diagnostic> {
    let is_near =
        |own: Offset| site.is_none_or(|site| own.duration_since(site).as_mins().abs() <= 60);
    let problem = match Zone::given(&cell.text()) {
        Zone::Site => return Ok(None),
        Zone::Exact(own) => return Ok(Some(own)),
        Zone::Named(own) if is_near(own) => return Ok(Some(own)),
        _ if cell.is_empty() => "this row has no time zone".to_owned(),
        _ => format!("the time zone `{}` does not settle the offset from UTC", cell.text()),
    };
    let help = "write `UTC` or an offset like -08:00, or remove the column if the times are the \
                site's standard time";
    Err(cell.error(problem).help(help))
}

/// The error for stamps with no offset, if one of the `titles` has a zone that is not the site's.
///
/// A title is never obeyed: it may only say when the file was made.
pub(super) fn doubt<'a>(
    mut titles: impl Iterator<Item = Cell<'a>>,
    site: Option<Offset>,
) -> Option<Diagnostic> {
    let mut is_labelled = false;
    let title = titles.find(|title| {
        title.text().split(';').any(|text| {
            let lower = text.to_ascii_lowercase();
            let label =
                ["time zone", "timezone"].iter().find_map(|it| Some(lower.find(it)? + it.len()));
            let value = label.map(|end| text[end..].trim_start_matches([':', '=', ' ']));
            // A label alone has its value in the next cell.
            let follows_label = std::mem::replace(&mut is_labelled, value == Some(""));
            let value = value.filter(|it| !it.is_empty()).or(follows_label.then_some(text));
            match Zone::within(&without_moments(text)).or(value.map(Zone::given)) {
                None | Some(Zone::Site) => false,
                _ if site.is_none() && lower.contains("local standard") => false,
                Some(Zone::Exact(own) | Zone::Named(own)) => Some(own) != site,
                Some(Zone::Unclear) => true,
            }
        })
    })?;
    let problem =
        "this speaks of a time zone, but the times would be read as the site's standard time";
    let help = "head them `time (UTC)` or give each its offset, like -07:00; if they are the \
                site's standard time, set `weather.utc_offset` or take the zone out of this line";
    Some(title.error(problem).help(help))
}

/// `text` without any word that follows a time of day, as in `Exported at 09:14 UTC`.
fn without_moments(text: &str) -> String {
    let is_time =
        |word: &str| word.starts_with(|it: char| it.is_ascii_digit()) && word.contains(':');
    let before = [""].into_iter().chain(text.split(' '));
    let kept = text.split(' ').zip(before).filter(|(_, before)| !is_time(before));
    Vec::from_iter(kept.map(|(word, _)| word)).join(" ")
}

pub(super) fn is_utc(word: &str) -> bool {
    word.eq_ignore_ascii_case("utc") || word.eq_ignore_ascii_case("gmt")
}

/// Reads `-8`, `5.5`, `+05:30` or `-0800`.
fn numeric(text: &str) -> Option<Offset> {
    let text = text.trim_end_matches('.');
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let is_packed = digits.len() == 4 && digits.bytes().all(|byte| byte.is_ascii_digit());
    let (hours, minutes) = match is_packed {
        true => digits.split_at(2),
        false => digits.split_once(':').unwrap_or((digits, "0")),
    };
    let minutes = minutes.parse::<u8>().ok().filter(|&minutes| minutes < 60)?;
    let hours = hours.parse::<f64>().ok()? + f64::from(minutes) / 60.0;
    of_hours(if text.starts_with('-') { -hours } else { hours })
}

fn of_hours(hours: f64) -> Option<Offset> {
    let seconds = (-12.0..=14.0).contains(&hours).then(|| (hours * 3600.0).round() as i32)?;
    Offset::from_seconds(seconds).ok()
}
