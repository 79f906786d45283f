//! Which columns of a CSV log are the fields that a check reads.

use gridwitness_sim_core::table::Heading;
use gridwitness_sim_core::{Diagnostic, composed};

use super::clock::Clock;

/// The fields to look for among a file's headings.
#[derive(Debug)]
pub(super) struct Wanted {
    clock: Clock,
    /// Each once, and the time's among them.
    fields: Vec<String>,
}

impl Wanted {
    pub(super) fn new(clock: &Clock, mut fields: Vec<String>) -> Self {
        fields.push(clock.field.clone());
        fields.sort_unstable();
        fields.dedup();
        Self { clock: clock.clone(), fields }
    }

    pub(super) fn time(&self) -> &str {
        &self.clock.field
    }

    /// Whether `cells` are a header: that is, one of them heads the time's column.
    pub(super) fn is_header(&self, cells: &[String]) -> bool {
        !matches!(Header::new(cells).find(self.time()), Ok(None))
    }

    /// For each of the header's `cells`, the fields that its column gives.
    pub(super) fn by_column(&self, cells: &[String]) -> Result<Vec<Vec<String>>, Diagnostic> {
        let (header, mut fields) = (Header::new(cells), vec![Vec::new(); cells.len()]);
        for field in &self.fields {
            let Some(column) = header.find(field)? else { continue };
            let unit = &header.0[column].1.unit;
            let is_unasked = !unit.is_empty() && Heading::new(field).unit.is_empty();
            if field == self.time() && is_unasked && !self.clock.agrees_with(unit) {
                let heading = &cells[column];
                let message =
                    format!("the time is not read in `{unit}`, as `{heading}` says it is");
                return Err(Diagnostic::new(message).help(format!(
                    "give `time` in a mapping's [log] that unit or offset, or else \
                     field = \"{heading}\""
                )));
            }
            fields[column].push(field.clone());
        }
        Ok(fields)
    }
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
        let mut found = self.0.iter().enumerate().filter(|(_, (own, heading))| {
            if is_spelt { *own == spelling } else { heading.heads(&wanted, |_| false) }
        });
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(wanted.found_twice()),
            (first, None) => Ok(first.map(|(column, _)| column)),
        }
    }
}
