//! CSV files, written a row at a time.

use std::fmt::{self, Display, Write};
use std::io;

use gridwitness_sim_core::SimTime;

use super::{Stream, naming};

/// One value of a row.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Cell<'a> {
    /// Seconds since the start, as an exact decimal.
    Time(SimTime),
    /// A count or an index.
    Integer(i64),
    /// The shortest decimal that reads back as this number; empty for NaN.
    Number(f64),
    /// Text. An apostrophe goes before any that a spreadsheet would take for a formula.
    Text(&'a dyn Display),
}

impl Cell<'_> {
    /// Writes the cell into `field`, which is empty.
    fn format(self, field: &mut String) -> fmt::Result {
        match self {
            Self::Time(time) => write!(field, "{}", time.decimal_secs()),
            Self::Integer(number) => write!(field, "{number}"),
            Self::Number(number) if number.is_nan() => Ok(()),
            // Adding zero turns -0 into 0.
            Self::Number(number) => write!(field, "{}", number + 0.0),
            Self::Text(text) => {
                write!(field, "{text}")?;
                if is_formula(field) {
                    field.insert(0, '\'');
                }
                Ok(())
            }
        }
    }
}

/// A CSV file in a [`Folder`](super::Folder). Rows are buffered and allocate nothing.
#[derive(Debug)]
pub struct Table {
    writer: csv::Writer<Stream>,
    field: String,
}

impl Table {
    pub(super) fn new(file: Stream, columns: &[&str]) -> io::Result<Self> {
        let writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(file);
        let mut table = Self { writer, field: String::new() };
        table.row(&columns.iter().map(|name| Cell::Text(name)).collect::<Vec<_>>())?;
        Ok(table)
    }

    /// Adds a row, which must have a cell for each column.
    pub fn row(&mut self, cells: &[Cell<'_>]) -> io::Result<()> {
        for cell in cells {
            self.field.clear();
            cell.format(&mut self.field).map_err(io::Error::other)?;
            self.writer.write_field(&self.field)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(|error| match error.is_io_error() {
            true => error.into(),
            false => naming(&self.writer.get_ref().path)(error.into()),
        })
    }

    /// Writes out the last rows. Dropping the table would too, but could not report a failure.
    pub fn close(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Whether a spreadsheet would take a cell with this `text` for a formula.
#[inline]
pub(crate) fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Appends `text` as a [`Table`] would write it, for a file that is too busy to be one.
#[inline]
pub(crate) fn push_text(row: &mut String, text: &dyn Display) {
    let start = row.len();
    _ = write!(row, "{text}");
    if is_formula(&row[start..]) {
        row.insert(start, '\'');
    }
    if row[start..].bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r')) {
        let cell = row.split_off(start).replace('"', "\"\"");
        _ = write!(row, "\"{cell}\"");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Folder;

    #[test]
    fn text_is_written_as_in_any_table() {
        let directory = tempfile::tempdir().unwrap();
        let mut folder = Folder::create(directory.path()).unwrap();
        let (mut table, mut own) =
            (folder.table("t.csv", &["a", "b"]).unwrap(), "a,b\n".to_owned());
        for text in ["", "é-1/2", "a,b", "say \"so\"", "a\nb", "a\rb", " =1", "-1,", "@", "+", "#"]
        {
            table.row(&[Cell::Integer(0), Cell::Text(&text)]).unwrap();
            own.push_str("0,");
            push_text(&mut own, &text);
            own.push('\n');
        }
        table.close().unwrap();
        folder.commit().unwrap();
        assert_eq!(own, std::fs::read_to_string(directory.path().join("t.csv")).unwrap());
    }
}
