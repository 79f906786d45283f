//! Numbers, names and commands as the page spells them.

use gridwitness_sim_core::SimTime;

/// The most characters of a name or a sentence that are shown.
pub(super) const LONGEST: usize = 300;

/// `words` as one line that a POSIX shell splits into the same words.
pub(crate) fn command_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted = words.into_iter().map(|word| {
        let word = word.as_ref();
        let is_plain = |c: char| c.is_alphanumeric() || "-_./=:,+@%".contains(c);
        // zsh expands a word that begins with `=`.
        match !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
            true => word.to_owned(),
            false => format!("'{}'", word.replace('\'', r"'\''")),
        }
    });
    Vec::from_iter(quoted).join(" ")
}

/// `text`, cut to `most` characters with an ellipsis.
pub(super) fn clip(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// A whole number with its thousands set apart.
pub(super) fn count(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", self::count(count / 1000), count % 1000),
    }
}

/// As in "1 home" or "1,000 homes".
pub(super) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// To four significant digits, or to the unit if that is finer.
pub(super) fn number(value: f64) -> String {
    significant(value, 4)
}

pub(super) fn significant(value: f64, digits: u8) -> String {
    let (sign, size) = (if value < 0.0 { "−" } else { "" }, value.abs());
    let digits = match size {
        _ if !size.is_finite() => return "–".to_owned(),
        0.0 => "0".to_owned(),
        ..1e-4 | 1e15.. => format!("{size:.2e}"),
        999.95.. => count(size.round() as u64),
        _ => decimals(size, (f64::from(digits) - 1.0 - size.log10().floor()) as usize),
    };
    format!("{sign}{digits}")
}

/// With at most so many decimal places.
pub(super) fn decimals(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

/// A span of time, in a unit that suits it.
pub(super) fn seconds(seconds: f64) -> String {
    match seconds {
        1e-9..1e-3 => format!("{} µs", number(seconds * 1e6)),
        1e-3..1.0 => format!("{} ms", number(seconds * 1e3)),
        _ => format!("{} s", number(seconds)),
    }
}

/// An offset from the start, to the millisecond. The sign keeps it from passing for a time of day.
pub(super) fn offset(nanos: u64) -> String {
    format!("+{}", SimTime::from_nanos(nanos - nanos % 1_000_000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let numbers = [0.093_565, -1548.1, 999.96, 100.0, -0.0, 2e-9, f64::NAN, 1_000_050.0];
        let spelt = ["0.09357", "−1,548", "1,000", "100", "0", "2.00e-9", "–", "1,000,050"];
        assert_eq!(numbers.map(|value| number(value * (1.0 + 1e-12))), spelt);
    }

    #[test]
    fn only_plain_words_go_unquoted() {
        let line = command_line(["a.b=1", "", "=1+1", "<b>", "it's", "$HOME", "a b", "*"]);
        assert_eq!(line, r"a.b=1 '' '=1+1' '<b>' 'it'\''s' '$HOME' 'a b' '*'");
    }
}
