//! The values of an axis: a list of items, each a value as `--set` takes it or a range.

use gridwitness_sim_core::{Duration, SimTime};

/// The most values on one axis.
pub(super) const LIMIT: usize = 10_000;
/// The most bytes in a key or a range, which each value has a copy of.
pub(super) const TEXT_LIMIT: usize = 1000;
const RANGE_HELP: &str = "write a range as FROM..TO:STEP, as in 0s..60s:5s or 0.1..0.5:0.1";

/// The values in `text`. An error's second line is its remedy.
pub(super) fn list(text: &str) -> Result<Vec<String>, String> {
    let mut values = Vec::new();
    for item in split(text) {
        extend(&mut values, item)?;
    }
    Ok(values)
}

/// Adds the value `item`, or each of the range that it is.
pub(super) fn extend(values: &mut Vec<String>, item: &str) -> Result<(), String> {
    let item = item.trim();
    let starts_with_number = item.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric);
    match item.split_once("..").filter(|(from, _)| starts_with_number && !from.is_empty()) {
        Some(_) if item.len() > TEXT_LIMIT => {
            Err(format!("a range has more than {TEXT_LIMIT} bytes\n{RANGE_HELP}"))?
        }
        Some((from, rest)) => {
            let found = range(from, rest).map_err(|why| format!("`{item}` {why}\n{RANGE_HELP}"))?;
            values.extend(found);
        }
        None if item.is_empty() => Err("a value is missing\nwrite the values like 10s,20s,1min")?,
        None => values.push(item.to_owned()),
    }
    match values.len() > LIMIT {
        true => Err(format!("there are more than {LIMIT} values\ntake longer steps")),
        false => Ok(()),
    }
}

/// Splits at each comma that is outside quotes and brackets.
fn split(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 0, 0, None);
    let mut marks = text.char_indices();
    while let Some((at, mark)) = marks.next() {
        match (quote, mark) {
            (Some('"'), '\\') => _ = marks.next(),
            (Some(open), _) if open == mark => quote = None,
            // An apostrophe inside a bare word is a letter.
            (None, '"' | '\'') if depth > 0 || text[start..at].trim().is_empty() => {
                quote = Some(mark)
            }
            (None, '[' | '{') => depth += 1,
            (None, ']' | '}') => depth -= 1,
            (None, ',') if depth <= 0 => {
                items.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(&text[start..]);
    items
}

/// A decimal and its unit, held exactly, so that ten steps of 0.1 reach 1.
struct Exact<'a> {
    digits: i128,
    places: u32,
    /// With any space before it.
    unit: &'a str,
}

impl<'a> Exact<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let end = text.find(|mark| !"+-._0123456789".contains(mark)).unwrap_or(text.len());
        let (number, unit) = (text[..end].replace('_', ""), &text[end..]);
        let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
        let digits = format!("{whole}{fraction}").parse::<i64>().ok()?.into();
        // An exponent, or a second part as in `1h 30min`, is not a unit.
        let is_unit = !unit.trim_end_matches('2').contains(char::is_numeric) && unit != "e2";
        (is_unit && fraction.len() <= 18).then_some(Self {
            digits,
            places: fraction.len() as u32,
            unit,
        })
    }
}

fn range(from: &str, rest: &str) -> Result<Vec<String>, String> {
    let (to, step) = match rest.split_once(':') {
        Some(parts) => parts,
        None if [from, rest]
            .iter()
            .all(|end| end.trim().replace('_', "").parse::<i64>().is_ok()) =>
        {
            (rest, "1")
        }
        None => Err("has no step")?,
    };
    let parts = [from, to, step].map(str::trim);
    if let [Some(from), Some(to), Some(step)] = parts.map(Exact::parse)
        && [&to, &step].iter().all(|part| part.unit.trim() == from.unit.trim())
    {
        let places = from.places.max(to.places).max(step.places);
        let scaled = [&from, &to, &step].map(|part| part.digits * 10i128.pow(places - part.places));
        return Ok(steps(scaled)?.map(|value| decimal(value, places) + from.unit).collect());
    }
    let [Ok(from), Ok(to), Ok(step)] = parts.map(str::parse::<Duration>) else {
        return Err(
            "needs three plain decimals, all with the same unit or all durations".to_owned()
        );
    };
    let nanos = steps([from, to, step].map(|part| part.as_nanos().into()))?;
    Ok(nanos
        .map(|nanos| format!("{}s", SimTime::from_nanos(nanos as u64).decimal_secs()))
        .collect())
}

/// From `from` toward `to`, which is included if a step lands on it.
fn steps([from, to, step]: [i128; 3]) -> Result<impl Iterator<Item = i128>, String> {
    if step <= 0 {
        return Err("needs a step above zero".to_owned());
    }
    match (to - from).abs() / step {
        last if last >= LIMIT as i128 => Err(format!("has more than {LIMIT} values")),
        last => Ok((0..=last).map(move |index| from + index * step * (to - from).signum())),
    }
}

fn decimal(digits: i128, places: u32) -> String {
    let (scale, sign) = (10i128.pow(places), if digits < 0 { "-" } else { "" });
    let (whole, fraction, places) = (digits.abs() / scale, digits.abs() % scale, places as usize);
    format!("{sign}{whole}.{fraction:0places$}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges() {
        for (text, values) in [
            ("wait, retry", "wait|retry"),
            ("8..10,100", "8|9|10|100"),
            ("0..0.3:0.1", "0|0.1|0.2|0.3"),
            ("0s..70s:30s", "0s|30s|60s"),
            ("500ms..1min 1s:30s", "0.5s|30.5s|60.5s"),
            ("1 degF .. -1 degF : 0.75 degF", "1 degF|0.25 degF|-0.5 degF"),
            ("1 Mb/s..2 Mb/s:1 Mb/s", "1 Mb/s|2 Mb/s"),
            ("90 m2..100 m2:10 m2", "90 m2|100 m2"),
            ("1_000..2_000:1_000", "1000|2000"),
            ("../a.csv,o'hare.epw,b.csv", "../a.csv|o'hare.epw|b.csv"),
            (r#"[a,b],{ x = "}," },"1..2,\"""#, r#"[a,b]|{ x = "}," }|"1..2,\"""#),
        ] {
            assert_eq!(list(text).unwrap().join("|"), values);
        }
    }

    #[test]
    fn a_bad_range_says_why() {
        for (text, why) in [
            ("1s..5s", "no step"),
            ("1..5:0", "above zero"),
            ("1 kW..1 MW:1 kW", "same unit"),
            ("1e1..5e1:1e1", "plain decimals"),
            ("0..60s:5s", "same unit"),
            ("0..9999999999999999999999:1", "plain decimals"),
            ("0s..1d:1ns", "more than 10000"),
            ("1..9000,1..9000", "more than 10000"),
            ("1,,2", "missing"),
        ] {
            assert!(list(text).unwrap_err().contains(why), "{text}");
        }
    }
}
