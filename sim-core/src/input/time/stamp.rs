//! A date, a time of day or both, in the ways that one cell may have them.

use jiff::SignedDuration;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A date as it is written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Day {
    Known(Date),
    /// The day and the month in an order that only other rows can show, and the year.
    Unordered(i8, i8, i16),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Stamp<'a> {
    pub(super) day: Option<Day>,
    /// Since midnight, up to 24:00.
    pub(super) time: Option<SignedDuration>,
    /// Whether the time is a bare number, which may count hours from 0 or from 1.
    pub(super) is_hour_number: bool,
    pub(super) offset: Option<Offset>,
    /// Any words after the time, which should name a zone.
    pub(super) zone: &'a str,
}

impl<'a> Stamp<'a> {
    /// Whether `text` is a date and could not be meant for a number.
    pub(crate) fn is_dated(text: &str) -> bool {
        text.parse::<f64>().is_err() && Stamp::parse(text, None).is_some_and(|it| it.day.is_some())
    }

    /// Reads `text`, or the start of the range that it is. A `format` need only cover the date.
    pub(super) fn parse(text: &'a str, format: Option<&str>) -> Option<Self> {
        if format.is_none()
            && text.as_bytes().get(13) == Some(&b':')
            && let Ok(pieces) = Pieces::parse(text)
            && pieces.time_zone_annotation().is_none()
        {
            let (day, time) = (Some(Day::Known(pieces.date())), pieces.time().map(since_midnight));
            return Some(Self { day, time, offset: pieces.to_numeric_offset(), ..Self::default() });
        }
        if let Some((start, end)) = range(text) {
            let (start, end) = (Self::single(start, format)?, Self::single(end, format));
            // The zone may be written once, after the end.
            let end = end.filter(|_| start.offset.is_none() && start.zone.is_empty());
            return Some(end.map_or(start, |Self { offset, zone, .. }| Self {
                offset,
                zone,
                ..start
            }));
        }
        Self::single(text, format)
    }

    fn single(text: &'a str, format: Option<&str>) -> Option<Self> {
        let (mut stamp, mut rest) = (Self::default(), Scanner(text));
        if let Some(format) = format {
            let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
            stamp.day = Some(Day::Known(parts.to_date().ok()?));
            stamp.time = parts.hour().and(parts.to_time().ok()).map(since_midnight);
            (stamp.offset, rest.0) = (parts.offset(), text.get(length..)?);
        } else if let Some(instant) = unix_time(text) {
            let utc = Offset::UTC.to_datetime(instant);
            let (day, time) = (Some(Day::Known(utc.date())), Some(since_midnight(utc.time())));
            return Some(Self { day, time, offset: Some(Offset::UTC), ..stamp });
        } else {
            stamp.day = rest.day();
            rest.0 = if stamp.day.is_some() { rest.0 } else { text };
        }
        rest.skip(&[' ', '\u{a0}', ',', 'T', 't', '_', ':']);
        if stamp.time.is_none() && !rest.0.is_empty() {
            let (time, is_bare) = rest.time()?;
            (stamp.time, stamp.is_hour_number) = (Some(time), is_bare);
        }
        stamp.zone = rest.0.trim();
        let is_something = stamp.day.is_some() || stamp.time.is_some() && !stamp.is_hour_number;
        is_something.then_some(stamp)
    }
}

/// The two sides of `20.07.2026 01:00 - 20.07.2026 02:00`.
pub(super) fn range(text: &str) -> Option<(&str, &str)> {
    [" - ", " – ", " to ", "\u{a0}to "].iter().find_map(|dash| text.split_once(dash))
}

fn since_midnight(time: Time) -> SignedDuration {
    time.duration_since(Time::midnight())
}

/// Seconds or milliseconds from 2001 to 2030. Larger numbers could be a year, month, day and hour.
fn unix_time(text: &str) -> Option<jiff::Timestamp> {
    let number = text.parse::<i64>().ok()?;
    let millis = if text.len() == 10 { number * 1000 } else { number };
    let is_likely = (1_000_000_000_000..1_900_000_000_000).contains(&millis);
    jiff::Timestamp::from_millisecond(millis).ok().filter(|_| is_likely)
}

/// The text that is yet to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn skip(&mut self, marks: &[char]) {
        self.0 = self.0.trim_start_matches(marks);
    }

    fn eat(&mut self, mark: &[char]) -> bool {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let length = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let digits;
        (digits, self.0) = self.0.split_at(length);
        digits
    }

    /// The position, from 1, of the one of `names` that comes next, whole or cut short.
    fn name(&mut self, names: &[&str]) -> Option<i8> {
        let length = self.0.bytes().take_while(u8::is_ascii_alphabetic).count();
        let word = (length >= 3).then(|| self.0[..length].to_ascii_lowercase())?;
        let position = names.iter().position(|name| name.starts_with(&word))?;
        self.0 = &self.0[length..];
        Some(position as i8 + 1)
    }

    fn day(&mut self) -> Option<Day> {
        const BETWEEN: &[char] = &['-', '/', '.', ' ', ','];
        let known = |year, month, day| Date::new(year, month, day).ok().map(Day::Known);
        let year = |digits: &str| match (digits.len(), digits.parse::<i16>().ok()?) {
            (4, year) => Some(year),
            (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
            _ => None,
        };
        self.name(&WEEKDAYS).inspect(|_| self.skip(BETWEEN));
        if let Some(month) = self.name(&MONTHS) {
            self.skip(BETWEEN);
            let day = self.digits(2).parse().ok()?;
            self.skip(BETWEEN);
            return known(year(self.digits(4))?, month, day);
        }
        let first = self.digits(8);
        if first.len() == 8 {
            return known(year(&first[..4])?, first[4..6].parse().ok()?, first[6..].parse().ok()?);
        }
        let mark = self.0.chars().next().filter(|mark| BETWEEN.contains(mark))?;
        self.skip(BETWEEN);
        let named = self.name(&MONTHS);
        let second = named.or_else(|| self.digits(2).parse().ok())?;
        if named.is_none() && (matches!(mark, ' ' | ',') || !self.0.starts_with(mark)) {
            return None;
        }
        self.skip(BETWEEN);
        match (first.len(), named) {
            (4, _) => known(year(first)?, second, self.digits(2).parse().ok()?),
            (_, Some(month)) => known(year(self.digits(4))?, month, first.parse().ok()?),
            _ => Some(Day::Unordered(first.parse().ok()?, second, year(self.digits(4))?)),
        }
    }

    /// The time since midnight, and whether it is a bare number of hours.
    fn time(&mut self) -> Option<(SignedDuration, bool)> {
        let (mut hour, mut parts) = (self.digits(2).parse::<i64>().ok()?, [None; 2]);
        for part in &mut parts {
            if self.eat(&[':']) || self.0.starts_with(|it: char| it.is_ascii_digit()) {
                let digits = Some(self.digits(2)).filter(|digits| digits.len() == 2)?;
                *part = Some(digits.parse::<i64>().ok().filter(|&part| part < 60)?);
            }
        }
        let has_fraction = parts[1].is_some() && self.eat(&['.', ',']);
        let nanos = if has_fraction { format!("{:0<9}", self.digits(9)).parse().ok()? } else { 0 };
        self.0 = self.0.trim_start();
        let word = self.0.split(' ').next().unwrap_or_default();
        let is_half = |half: [&str; 2]| half.iter().any(|it| word.eq_ignore_ascii_case(it));
        let half = [["am", "a.m."], ["pm", "p.m."]].into_iter().position(is_half);
        if let Some(half) = half {
            hour = (hour <= 12).then_some(hour % 12 + 12 * half as i64)?;
            self.0 = &self.0[word.len()..];
        }
        let [minute, second] = parts.map(Option::unwrap_or_default);
        let time = SignedDuration::new(3600 * hour + 60 * minute + second, nanos);
        let is_bare = parts[0].is_none() && half.is_none();
        let is_a_word = !self.0.starts_with(['.', ',', ':']);
        (is_a_word && time <= SignedDuration::from_hours(24)).then_some((time, is_bare))
    }
}
