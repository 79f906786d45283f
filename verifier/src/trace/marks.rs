//! Decimal marks in a log with semicolons, judged as a table's are but a cell at a time.

use std::borrow::Cow;

use gridwitness_sim_core::Diagnostic;

/// What the numbers so far have shown of the point and of the comma, in that order.
#[derive(Default)]
pub(super) struct DecimalMarks([Mark; 2]);

#[derive(Default)]
struct Mark {
    /// Whether some number, such as `1.25`, has it where it cannot mark thousands.
    is_decimal: bool,
    /// Whether that number was in a column that is read. Another may be a version, or a list.
    is_sure: bool,
    /// The error for the first number such as `1.200` that was read, should the doubt remain.
    doubt: Option<Diagnostic>,
}

impl DecimalMarks {
    /// For a file whose mapping says which is the `decimal` mark, if it does.
    pub(super) fn new(decimal: Option<char>) -> Self {
        Self(['.', ','].map(|mark| {
            let is_decimal = decimal == Some(mark);
            Mark { is_decimal, is_sure: is_decimal, doubt: None }
        }))
    }

    /// `cell`, with a point for a decimal comma, which is why spreadsheets choose semicolons. One
    /// that nothing reads still shows how the file marks decimals.
    pub(super) fn read<'a>(
        &mut self,
        cell: &'a str,
        is_read: bool,
        place: impl FnOnce(Diagnostic) -> Diagnostic,
    ) -> Result<Cow<'a, str>, Diagnostic> {
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let parts = cell.trim_start_matches(['-', '+']).split_once([',', '.']);
        let Some((whole, fraction)) = parts.filter(|&(a, b)| is_digits(a) && is_digits(b)) else {
            return Ok(cell.into());
        };
        let has_comma = cell.contains(',');
        let mark = &mut self.0[usize::from(has_comma)];
        if whole.len() > 3 || whole.starts_with('0') || fraction.len() != 3 {
            mark.is_decimal = true;
            mark.is_sure |= is_read;
        } else if is_read && mark.doubt.is_none() {
            mark.doubt = Some(place(ambiguous(cell)));
        }
        for (own, other) in [(0, 1), (1, 0)] {
            if self.0[other].is_sure
                && let Some(error) = self.0[own].doubt.take()
            {
                return Err(error);
            }
        }
        Ok(if has_comma && is_read { cell.replace(',', ".").into() } else { cell.into() })
    }

    /// Fails if the file has ended with no number to settle a doubt.
    pub(super) fn finish(&mut self) -> Result<(), Diagnostic> {
        let mut unsettled = self.0.iter_mut().filter(|mark| !mark.is_decimal);
        unsettled.find_map(|mark| mark.doubt.take()).map_or(Ok(()), Err)
    }
}

#[cold]
fn ambiguous(number: &str) -> Diagnostic {
    let mark = if number.contains(',') { ',' } else { '.' };
    Diagnostic::new(format!("the `{mark}` in `{number}` could mark thousands or decimals")).help(
        format!(
            "if it marks thousands, leave it out; if decimals, give `decimal = \"{mark}\"` in a \
             mapping's [log], or save the file with commas between its cells"
        ),
    )
}
