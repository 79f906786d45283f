//! Numbers with a decimal point or a decimal comma.

/// What may stand between thousands, and never marks decimals.
const SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [char; 3] = ['$', '€', '£'];

/// What a table shows of how it marks decimals.
#[derive(Clone, Copy, Debug)]
pub struct Marks {
    /// Whether `1.234` is surely a little over one.
    point: bool,
    /// Whether `1,234` is.
    comma: bool,
}

impl Marks {
    /// What `cells` show, which have `separator` between them.
    pub fn of<'a>(separator: u8, cells: impl Iterator<Item = &'a str>) -> Self {
        let (mut point, mut comma) = (false, false);
        for (digits, _) in cells.map(split) {
            let mut marks = digits.matches(['.', ',']);
            if let (Some(mark), None) = (marks.next(), marks.next())
                && !is_grouped(digits, mark)
                && !digits.ends_with(mark)
            {
                *(if mark == "." { &mut point } else { &mut comma }) = true;
            }
        }
        // Semicolons are what a spreadsheet saves where a point marks thousands.
        Self { point: !comma && (point || separator != b';'), comma: comma && !point }
    }

    /// The number that `text` starts with, and the rest; or a problem and its remedy.
    pub fn read(self, text: &str) -> Result<(f64, &str), String> {
        if text.is_empty() {
            return Err("this cell is empty\nput a number in it".to_owned());
        }
        // A spreadsheet shows a negative price as -$5.00 or ($5.00).
        let owed = text.strip_prefix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        if let Some(amount) = owed.filter(|amount| amount.starts_with(CURRENCIES)) {
            return self.read(amount).map(|(number, rest)| (-number, rest));
        }
        let malformed = || format!("`{text}` is not a number\nwrite it like 1234.5");
        let (digits, rest) = split(text);
        let is_clear = self.point || !digits.contains('.');
        if let Some(number) = digits.parse().ok().filter(|it: &f64| is_clear && it.is_finite()) {
            return Ok((number, rest));
        }
        let digits = &*digits.replace(SPACES, "");
        let mut plain = digits.replace('−', "-");
        if let Some(at) = digits.rfind(['.', ',']) {
            let (whole, mark, fraction) = (&digits[..at], &digits[at..=at], &digits[at + 1..]);
            let (other, is_sure) = if mark == "." { (",", self.point) } else { (".", self.comma) };
            plain = if whole.contains(mark) && is_grouped(digits, mark) {
                plain.replace(mark, "")
            } else if is_grouped(digits, mark) && !is_sure {
                let decimal = match digits.ends_with('0') {
                    true => {
                        format!("write {}", digits.trim_end_matches('0').trim_end_matches(mark))
                    }
                    false => format!("add a zero: {digits}0"),
                };
                return Err(format!(
                    "the `{mark}` in `{digits}` could mark decimals or thousands\n\
                     for thousands, write {whole}{fraction}; for decimals, {decimal}"
                ));
            } else if !whole.contains(other) || is_grouped(whole, other) {
                plain.replace(other, "").replace(mark, ".")
            } else {
                return Err(malformed());
            };
        }
        let number = plain.parse().ok().filter(|number: &f64| number.is_finite());
        Ok((number.ok_or_else(malformed)?, rest))
    }
}

fn split(text: &str) -> (&str, &str) {
    // A spreadsheet saves a price as it shows it.
    let text = text.strip_prefix(CURRENCIES).map_or(text, str::trim_start);
    let is_numeric = |c: char| c.is_ascii_digit() || "+-−.,".contains(c);
    let is_exponent =
        |at: usize, c| matches!(c, 'e' | 'E') && text[at + 1..].starts_with(is_numeric);
    let is_between_thousands = |at: usize, c: char| {
        let digits = || text[at + c.len_utf8()..].bytes().take_while(u8::is_ascii_digit).count();
        SPACES.contains(&c) && digits() == 3 && !text[..at].contains(['.', ','])
    };
    let is_part = |at, c| is_numeric(c) || is_exponent(at, c) || is_between_thousands(at, c);
    // No number is this long.
    let end = text.char_indices().find(|&(at, c)| !is_part(at, c) || at > 1000);
    let (digits, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let rest = rest.trim_start();
    (digits, if rest.strip_prefix(CURRENCIES) == Some("") { "" } else { rest })
}

/// Whether `mark` stands in `digits` where it would between thousands, as in `1,200`.
pub fn is_grouped(digits: &str, mark: &str) -> bool {
    let mut groups = digits.trim_start_matches(['+', '-', '−']).split(mark);
    let leads = |first: &str| {
        (1..=3).contains(&first.len()) && !first.starts_with('0') && first.parse::<u16>().is_ok()
    };
    groups.next().is_some_and(leads)
        && groups.all(|group| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit()))
}
