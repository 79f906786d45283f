//! Player files, with a time and a value to a line. A weather reader's lines are split alike.
//!
//! Times may be absolute or relative, and `loop` repeats the relative ones. These are listed as
//! changing results:
//!
//! - A time that repeats, as an unmarked hour does when daylight saving ends. The later line
//!   applies at once.
//! - A first time that is relative. It counts from 1970, as in GridLAB-D.
//! - A time in UTC, which is converted, and a relative time with no unit, which is read as seconds.
//!
//! A time in any other zone but the clock's is an error.

use std::ops::Range;

use gridwitness_power_sim::glm::Object;
use gridwitness_sim_core::Source;
use gridwitness_sim_core::table::Marks;

use super::Read;
use super::clock::{Clock, DAY, STAMP_FORM, civil};
use super::signal::Steps;

/// A bound on what `loop` may multiply a file to.
const MOST_STEPS: usize = 10_000_000;

#[derive(Clone, Copy)]
enum When {
    At(i64),
    /// Seconds after the line before.
    After(i64),
}

impl When {
    fn following(self, last: i64) -> i64 {
        match self {
            Self::At(at) => at,
            Self::After(seconds) => last.saturating_add(seconds),
        }
    }
}

/// How often a player repeats its file.
pub(super) fn loops(player: Object) -> Read<u32> {
    Ok(player.number("loop", "")?.unwrap_or(0.0) as u32)
}

/// The values that a file plays over `initial`. In its `loops` repeats, only relative times count.
pub(super) fn read(source: &Source, clock: &Clock, loops: u32, initial: f64) -> Read<Steps> {
    let (positions, marks) = (positions(source, clock, loops)?, marks(source));
    let value = |(span, cell)| {
        let help = "give one real number with a decimal point, in the property's own unit";
        number(cell, marks)
            .ok_or_else(|| source.error(span, "this value is not a plain number").help(help))
    };
    let values: Vec<f64> = values(source).map(value).collect::<Read<_>>()?;
    let mut steps = Steps::starting(i64::MIN, initial);
    positions.iter().skip(1).for_each(|(at, position)| steps.push(at, values[position as usize]));
    Ok(steps)
}

/// The value of each line as it is written, with the line's place.
pub(super) fn values(source: &Source) -> impl Iterator<Item = (Range<usize>, &str)> {
    data_lines(source).map(|(span, line)| (span, cells(line).pop().unwrap_or_default()))
}

/// The first thing in a file that GridLAB-D plays otherwise than it is surely meant.
pub(super) fn doubt(source: &Source, clock: &Clock) -> Read<Option<String>> {
    let mut last = None;
    for (when, (span, line)) in lines(source, clock)?.into_iter().zip(data_lines(source)) {
        let (time, now) = (cells(line)[0], when.following(last.unwrap_or(clock.epoch())));
        let doubt = match (when, last) {
            (When::After(_), None) => "is relative to no date, so it counts from 1970",
            (When::After(_), _) if time.ends_with(|it: char| it.is_ascii_digit()) => {
                "has no unit; it is read as seconds, but GridLAB-D plays it at once"
            }
            (When::At(_), _) if civil(time).is_some_and(|(_, zone)| !clock.has_zone(zone)) => {
                "is not in the clock's time zone; it is converted, but GridLAB-D skips it"
            }
            (_, Some(last)) if now <= last && last > 0 => {
                "repeats a time or goes back, so it replaces the value before it at once; where \
                 daylight saving repeats an hour, add the zone to each time"
            }
            _ if now >= clock.seconds => break,
            _ => {
                last = Some(now);
                continue;
            }
        };
        return Ok(Some(format!("line {} of its file {doubt}", source.line(span.start))));
    }
    Ok(None)
}

/// The line of a player's file that holds at a time, unless that is before the first.
pub(super) fn span_at(
    source: &Source,
    clock: &Clock,
    player: Object,
    at: i64,
) -> Read<Option<Range<usize>>> {
    let index = positions(source, clock, loops(player)?)?.at(at);
    Ok(data_lines(source).nth(index as usize).filter(|_| index >= 0.0).map(|(span, _)| span))
}

/// The position of the line that holds at each time. The first step is -1, before any does.
pub(super) fn positions(source: &Source, clock: &Clock, loops: u32) -> Read<Steps> {
    let lines = lines(source, clock)?;
    if lines.is_empty() {
        return Err(source.error(0..0, "this player's file has no values"));
    }
    let (mut steps, mut now, mut played) = (Steps::starting(i64::MIN, -1.0), clock.epoch(), 0);
    // Of all that comes before the start only the last value matters, and time never goes back.
    let mut reached = 0;
    for pass in 0..=loops {
        let began = now;
        for (index, &when) in lines.iter().enumerate() {
            if pass > 0 && matches!(when, When::At(_)) {
                continue;
            }
            now = when.following(now);
            if now >= clock.seconds {
                return Ok(steps);
            }
            reached = now.max(reached);
            steps.push(reached, index as f64);
        }
        if pass > 0 && now == began {
            break;
        }
        played += lines.len();
        if played > MOST_STEPS {
            return Err(source.error(0..0, format!("this file plays over {MOST_STEPS} values")));
        }
    }
    Ok(steps)
}

fn lines(source: &Source, clock: &Clock) -> Read<Vec<When>> {
    let lines = data_lines(source).map(|(span, line)| {
        let error = |problem: &str| source.error(span.clone(), problem);
        let [time, _] = cells(line)[..] else {
            return Err(error("a player's line is a time, a comma and a value"));
        };
        let when = match time.strip_prefix('+') {
            Some(span) => seconds(span).map(When::After),
            None => clock.time_of(time).map(When::At),
        };
        if let Some((_, zone)) = civil(time).filter(|_| when.is_none()) {
            let error = error(&format!("`{zone}` is not the time zone of the model's clock"));
            return Err(error.help("give the time in the zone of `timezone`; GridLAB-D skips it"));
        }
        let help = format!("{STAMP_FORM}, or as `+15m`");
        when.ok_or_else(|| error("this line does not start with a time").help(help))
    });
    lines.collect()
}

fn seconds(span: &str) -> Option<i64> {
    let number = span.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let unit = match &span[number.len()..] {
        "" | "s" => 1,
        "m" | "min" => 60,
        "h" => 3600,
        "d" => DAY,
        _ => return None,
    };
    Some(i64::from(number.trim().parse::<u32>().ok()?) * unit)
}

/// The lines that are neither blank nor comments, each with its place.
pub(super) fn data_lines(source: &Source) -> impl Iterator<Item = (Range<usize>, &str)> {
    let lines = source.text().split_inclusive(['\n', '\r']).scan(0, |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        Some((
            start..*end,
            line.split('#').next().unwrap_or(line).trim().trim_end_matches([',', ';']),
        ))
    });
    lines.filter(|(_, line)| !line.is_empty())
}

/// GridLAB-D splits a line at commas. A spreadsheet may have saved it otherwise, and with quotes.
pub(super) fn cells(line: &str) -> Vec<&str> {
    // A tab may also align cells, or be inside a time.
    let is_tabbed = line.split_once('\t').is_some_and(|(first, rest)| {
        let next = rest.trim_start().split('\t').next().unwrap_or_default();
        !line.contains(',')
            || !first.contains(',')
                && !next.starts_with(',')
                && next.replace(',', ".").parse::<f64>().is_ok()
    });
    let separator = match line.contains(';') {
        true => ';',
        false if is_tabbed => '\t',
        false => ',',
    };
    let cells = line.split(separator);
    cells.map(|cell| cell.trim().trim_matches(['"', '\''])).collect()
}

/// What the numbers of `source` show of how it marks decimals.
pub(super) fn marks(source: &Source) -> Marks {
    let has_semicolons = data_lines(source).any(|(_, line)| line.contains(';'));
    let all = data_lines(source).flat_map(|(_, line)| cells(line));
    Marks::of(if has_semicolons { b';' } else { b',' }, all)
}

/// The number that is all of a `cell`.
pub(super) fn number(cell: &str, marks: Marks) -> Option<f64> {
    marks.read(cell).ok().filter(|(_, unit)| unit.is_empty()).map(|(number, _)| number)
}
