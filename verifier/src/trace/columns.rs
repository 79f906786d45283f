//! Which columns of a CSV log are the fields that a check reads, and how they mark decimals.
//!
//! Headings match in any letter case, with spaces or hyphens for underscores, and with a unit in
//! brackets. One that is spelt exactly like the field wins, and otherwise two columns for a field
//! that is read are refused. So is a time whose heading has a unit or zone that `time` contradicts,
//! unless `time.field` gives that whole heading.
//!
//! A bracket may name the time's format, as in `Time (ISO 8601)`, and a zone in it matters only for
//! times that have no offset of their own.

use std::borrow::Cow;

use gridwitness_sim_core::table::{Heading, is_grouped};
use gridwitness_sim_core::{Diagnostic, composed};

use super::checker::READY_MADE_FIELDS;
use super::layout::{Clock, Layout, length_of};
use super::row::Arrays;

/// The fields to look for among a file's headings.
#[derive(Debug)]
pub(super) struct ColumnQuery {
    clock: Clock,
    /// Each once, and the time's among them.
    pub(super) fields: Vec<String>,
    pub(super) is_ready_made: bool,
    pub(super) arrays: Arrays,
}

impl ColumnQuery {
    /// For the fields that are `mapped`, or else those of a ready-made trace, and for those that
    /// messages have `carried`.
    pub(super) fn new(
        Layout { clock, json, .. }: &Layout,
        mapped: Option<Vec<String>>,
        carried: Vec<String>,
    ) -> Self {
        let is_ready_made = mapped.is_none();
        let mut fields = mapped.unwrap_or_else(|| READY_MADE_FIELDS.map(str::to_owned).into());
        fields.extend(carried);
        fields.push(clock.field.clone());
        fields.extend_from_slice(json);
        fields.sort_unstable();
        fields.dedup();
        let is_index = |part: &str| part.parse::<usize>().is_ok();
        let arrays = if clock.field.split('.').next().is_some_and(is_index) {
            Arrays::AsLines
        } else if fields.iter().any(|field| field.split('.').any(is_index)) {
            Arrays::ByIndex
        } else {
            Arrays::AsText
        };
        Self { clock: clock.clone(), fields, is_ready_made, arrays }
    }

    pub(super) fn time(&self) -> &str {
        &self.clock.field
    }

    /// Whether `cells` are a header: that is, one of them heads the time's column.
    pub(super) fn is_header(&self, cells: &[String]) -> bool {
        !matches!(Header::new(cells).find_time(self.time()), Ok(None))
    }

    /// For each of the header's `cells`, the fields that its column gives.
    pub(super) fn by_column(&self, cells: &[String]) -> Result<Vec<Vec<String>>, Diagnostic> {
        let (header, mut fields) = (Header::new(cells), vec![Vec::new(); cells.len()]);
        for field in &self.fields {
            let found =
                if field == self.time() { header.find_time(field) } else { header.find(field) };
            if let Some(column) = found? {
                fields[column].push(field.clone());
            }
        }
        Ok(fields)
    }

    /// The time's heading among `cells`, if it has a unit or zone in which the time is not read.
    pub(super) fn contrary_heading(&self, cells: &[String]) -> Option<String> {
        let heading = &cells[Header::new(cells).find_time(self.time()).ok()??];
        let is_asked = !Heading::new(self.time()).unit.is_empty();
        (!is_asked && !self.clock.agrees_with(&Heading::new(heading).unit)).then(|| heading.clone())
    }
}

/// The error for a time that has no offset of its own, under a contrary `heading`.
#[cold]
pub(super) fn against_heading(heading: &str) -> Diagnostic {
    let unit = Heading::new(heading).unit;
    Diagnostic::new(format!("the time is not read in `{unit}`, as `{heading}` says it is")).help(
        format!(
            "give `time` in a mapping's [log] that unit or offset, or else field = \"{heading}\""
        ),
    )
}

/// A field that an entry reads, and for which some log has no column.
#[derive(Debug)]
pub(super) struct MissingColumn {
    pub(super) field: String,
    /// What [`no_column`] says of the first such log.
    pub(super) note: String,
    pub(super) is_in_all: bool,
}

/// Says that `file` has no column for `field`, and which it has.
pub(super) fn no_column(file: &str, field: &str, headings: &[String]) -> String {
    const LISTED: usize = 30;
    let mut names = headings.iter().filter(|it| !it.is_empty()).map(|it| format!("`{it:.60}`"));
    let listed = Vec::from_iter(names.by_ref().take(LISTED)).join(", ");
    let more = if names.next().is_some() { " and more" } else { "" };
    format!("{file} has no column `{field}`; it has {listed}{more}")
}

/// Each heading as it is spelt, in lower case, and as it is read.
struct Header(Vec<(String, Heading)>);

impl Header {
    fn new(cells: &[String]) -> Self {
        Self(cells.iter().map(|cell| (composed(cell).to_lowercase(), Heading::new(cell))).collect())
    }

    /// A heading that is spelt like `field` wins, since a program may log both `id` and `_id`.
    fn find(&self, field: &str) -> Result<Option<usize>, Diagnostic> {
        let (spelling, wanted) = (field.to_lowercase(), Heading::new(field));
        let is_spelt = self.0.iter().any(|(own, _)| *own == spelling);
        self.only(&wanted, |own, heading| {
            if is_spelt { own == spelling } else { heading.heads(&wanted, |_| false) }
        })
    }

    /// A unit of time has several spellings: `Time (seconds)` heads `time_s` too.
    fn find_time(&self, field: &str) -> Result<Option<usize>, Diagnostic> {
        let ending = field.rsplit_once('_').and_then(|(name, unit)| Some((name, length_of(unit)?)));
        match (self.find(field)?, ending) {
            (None, Some((name, unit))) => {
                let wanted = Heading::new(name);
                self.only(&wanted, |_, heading| {
                    heading.heads(&wanted, |_| false) && length_of(&heading.unit) == Some(unit)
                })
            }
            (found, _) => Ok(found),
        }
    }

    /// The column for `wanted`, which no second one may fit.
    fn only(
        &self,
        wanted: &Heading,
        fits: impl Fn(&str, &Heading) -> bool,
    ) -> Result<Option<usize>, Diagnostic> {
        let mut found = self.0.iter().enumerate().filter(|(_, (own, heading))| fits(own, heading));
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(wanted.found_twice()),
            (first, None) => Ok(first.map(|(column, _)| column)),
        }
    }
}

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
        if !parts.is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction)) {
            return Ok(cell.into());
        }
        let has_comma = cell.contains(',');
        let mark = &mut self.0[usize::from(has_comma)];
        if !is_grouped(cell, if has_comma { "," } else { "." }) {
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
