//! Schedules: a value for each minute of the year, in the manner of a crontab.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;

use super::{Read, Span, Text, is_among};

/// The fields of a rule. Weekday 0 is Sunday, and 7 a holiday, of which GridLAB-D has none.
const FIELDS: [(&str, RangeInclusive<u32>); 5] =
    [("minute", 0..=59), ("hour", 0..=23), ("day", 1..=31), ("month", 1..=12), ("weekday", 0..=7)];
/// Options that only check the values.
const CHECKS: &str = "nonzero positive boolean";
const RESHAPINGS: &str = "normal absolute weighted interpolated";

/// A `schedule` block.
#[derive(Clone, Debug, Default)]
pub struct Schedule {
    rules: Vec<Rule>,
    reshaping: Option<String>,
}

#[derive(Clone, Debug)]
struct Rule {
    /// A bit for each value of each field that the rule covers.
    fields: [u64; 5],
    value: f64,
}

impl Schedule {
    /// The value in each minute of the day of `time`, on the model's clock; 0 where no rule holds.
    pub fn day(&self, time: DateTime) -> Vec<f64> {
        let date = [time.day(), time.month(), time.weekday().to_sunday_zero_offset()];
        let today = |rule: &&Rule| rule.fields[2..].iter().zip(date).all(|(f, n)| f >> n & 1 == 1);
        let mut values = vec![0.0; 24 * 60];
        for Rule { fields: [minutes, hours, ..], value } in self.rules.iter().filter(today) {
            for hour in (0..24).filter(|hour| hours >> hour & 1 == 1) {
                for minute in (0..60).filter(|minute| minutes >> minute & 1 == 1) {
                    values[hour * 60 + minute] = *value;
                }
            }
        }
        values
    }

    /// An option, such as `normal`, by which GridLAB-D changes the values and [`Self::day`] does not.
    pub fn reshaping(&self) -> Option<&str> {
        self.reshaping.as_deref()
    }

    pub(super) fn parse(text: &Text, body: &Span) -> Read<Self> {
        let mut schedule = Self::default();
        let lines = text[body].lines().map(|line| line.split('#').next().unwrap_or(line));
        for part in lines.flat_map(|line| line.split_inclusive([';', '{', '}'])) {
            let entry = part.trim_end_matches([';', '{', '}']).trim();
            if is_among(entry, RESHAPINGS) {
                schedule.reshaping = Some(entry.to_owned());
            } else if entry.starts_with(|c: char| c == '*' || c.is_ascii_digit()) {
                schedule.rules.push(Rule::parse(text, entry)?);
            } else if !is_among(entry, CHECKS) && entry.contains(char::is_whitespace) {
                // A single word names a group of rules.
                return Err(text.error(&text.span_of(entry), MALFORMED));
            }
        }
        Ok(schedule)
    }
}

const MALFORMED: &str =
    "this is not a rule of a schedule\nwrite `minutes hours days months weekdays value`";

impl Rule {
    fn parse(text: &Text, entry: &str) -> Read<Self> {
        let words: Vec<_> = entry.split_whitespace().collect();
        let value = match words[..] {
            [_, _, _, _, _] => Some(1.0),
            [_, _, _, _, _, value] => value.parse().ok().filter(|value: &f64| value.is_finite()),
            _ => None,
        };
        let value = value.ok_or_else(|| text.error(&text.span_of(entry), MALFORMED))?;
        let mut fields = [0; 5];
        for ((field, word), (name, range)) in fields.iter_mut().zip(words).zip(FIELDS) {
            *field = covered(word, &range).ok_or_else(|| {
                let help = format!("write `*`, or numbers and ranges within {range:?}, as `1,3-5`");
                text.error(&text.span_of(word), format!("`{word}` is no {name}")).help(help)
            })?;
        }
        Ok(Self { fields, value })
    }
}

/// A range that runs backwards, as the hours `22-5` do, wraps around.
fn covered(word: &str, all: &RangeInclusive<u32>) -> Option<u64> {
    let bits = |first: u32, last: u32| (first..=last).fold(0, |bits, n| bits | 1 << n);
    let number = |text: &str| text.parse().ok().filter(|number| all.contains(number));
    word.split(',').try_fold(0, |covered, item| {
        let (first, last) = match item.split_once('-') {
            None if item == "*" => (*all.start(), *all.end()),
            None => (number(item)?, number(item)?),
            Some((first, last)) => (number(first)?, number(last)?),
        };
        let wrapped = || bits(first, *all.end()) | bits(*all.start(), last);
        Some(covered | if first <= last { bits(first, last) } else { wrapped() })
    })
}
