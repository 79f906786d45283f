//! A sheet of an Excel workbook, as the CSV text that the readers of tables take.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};

/// The most bytes that a workbook's parts may inflate to, and that a sheet may have as text.
const LIMIT: u64 = 128 << 20;

/// The first visible sheet that has anything in it. Each line has the number of its row.
pub(super) fn first_sheet(bytes: &[u8]) -> io::Result<String> {
    check_size(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(|error| {
        io::Error::other(format!("it is an archive, but no .xlsx workbook ({error}); unpack it"))
    })?;
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.visible != SheetVisible::Visible || sheet.typ != SheetType::WorkSheet {
            continue;
        }
        let mut cells = book.worksheet_cells_reader(&sheet.name).map_err(io::Error::other)?;
        let (mut text, mut row, mut column) = (String::new(), 0, 0);
        while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(io::Error::other)? {
            let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
            let is_percent = format.is_some_and(|format| {
                format.format_code.ends_with('%') && !format.format_code.ends_with("\\%")
            });
            let Some(shown) = shown(cell.get_value(), is_percent) else { continue };
            let (own_row, own_column) = cell.get_position();
            if own_row > row {
                column = 0;
            }
            let (down, across) = (own_row.saturating_sub(row), own_column.saturating_sub(column));
            if (text.len() + shown.len()) as u64 + u64::from(down) + u64::from(across) > LIMIT {
                return Err(too_large());
            }
            text.extend(["\n".repeat(down as usize), ",".repeat(across as usize), shown]);
            (row, column) = (own_row, own_column);
        }
        if !text.is_empty() {
            return Ok(text);
        }
    }
    Ok(String::new())
}

/// calamine holds some parts whole, and an archive may understate their sizes.
fn check_size(bytes: &[u8]) -> io::Result<()> {
    let (mut archive, mut room) = (zip::ZipArchive::new(Cursor::new(bytes))?, LIMIT);
    for index in 0..archive.len() {
        let part = archive.by_index(index)?;
        if part.size() > room {
            return Err(too_large());
        }
        let size = io::copy(&mut part.take(room + 1), &mut io::sink())?;
        room = room.checked_sub(size).ok_or_else(too_large)?;
    }
    Ok(())
}

fn too_large() -> io::Error {
    let problem = format!("it inflates past the limit of {} MiB for a workbook", LIMIT >> 20);
    io::Error::new(io::ErrorKind::FileTooLarge, problem)
}

fn shown(value: &DataRef<'_>, is_percent: bool) -> Option<String> {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\"").replace('\n', " "));
    Some(match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(share) if is_percent => format!("{}%", share * 100.0),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::DateTime(stamp) => date_and_time(stamp),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            quoted(text)
        }
    })
}

/// To the nearest second, since a column that was filled by adding 1/24 drifts.
fn date_and_time(stamp: &ExcelDateTime) -> String {
    let seconds = (stamp.as_f64() * 86_400.0).round().clamp(0.0, 1e12) as u64;
    let clock =
        |seconds| format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    if stamp.is_duration() || seconds <= 86_400 {
        return clock(seconds);
    }
    let (year, month, day, hour, ..) = stamp.to_ymd_hms_milli();
    let date = jiff::civil::Date::new(year as i16, month as i8, day as i8);
    let is_rounded_up = hour == 23 && seconds.is_multiple_of(86_400);
    match date.and_then(|date| if is_rounded_up { date.tomorrow() } else { Ok(date) }) {
        Ok(date) => format!("{date} {}", clock(seconds % 86_400)),
        Err(_) => stamp.as_f64().to_string(),
    }
}
