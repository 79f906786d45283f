//! Streams several files into a [`Checker`], in order of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::Read;
use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Duration, SimTime};
use serde::Serialize;

use super::clock::Clock;
use super::lines::{Lines, ReadError, place};
use super::row::{InFile, Row};
use super::rows::Rows;
use super::{Checker, Layout, Outcome};

/// The most lines that wait for earlier ones.
const MAX_WAITING: usize = 1_000_000;
const DAY: u64 = Duration::from_secs(24 * 60 * 60).as_nanos();

/// What was read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LineCounts {
    /// Records: blank lines and a CSV file's headings are not counted.
    pub read: u64,
    /// Those that gave no event and no sample.
    pub unmatched: u64,
    /// For a log with dates, the instant from which times are counted: its first midnight, in UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_zero: Option<String>,
}

impl Checker {
    /// Pushes every line of the named `logs`, merged by time. Lines of one instant come in the
    /// order of their logs, and within a log as they are written.
    pub fn read<'a>(
        &mut self,
        logs: impl IntoIterator<Item = (String, impl Read + 'a)>,
        layout: &Layout,
    ) -> Result<LineCounts, ReadError> {
        let logs = logs.into_iter().map(|(name, bytes)| Log {
            short_name: Path::new(&name).file_name().unwrap_or_default().display().to_string(),
            rows: Rows::new(Lines::new(name, bytes), layout),
            latest: 0,
            has_ended: false,
        });
        let logs = Vec::from_iter(logs);
        self.panel.name_files(&Vec::from_iter(logs.iter().map(|log| log.rows.lines.name.clone())));
        let merge = Merge {
            checker: self,
            logs,
            clock: layout.clock.clone(),
            reorder: layout.reorder.as_nanos(),
            zero: (!layout.clock.is_calendar()).then_some(0),
            counts: LineCounts::default(),
        };
        merge.run()
    }
}

struct Log<'a> {
    rows: Rows<'a>,
    short_name: String,
    /// The latest time that it has given.
    latest: u64,
    has_ended: bool,
}

struct Merge<'a, 'c> {
    checker: &'c mut Checker,
    logs: Vec<Log<'a>>,
    clock: Clock,
    reorder: u64,
    zero: Option<u64>,
    counts: LineCounts,
}

impl Merge<'_, '_> {
    fn run(mut self) -> Result<LineCounts, ReadError> {
        // For each open log, the earliest time that it can still give.
        let mut floors = BinaryHeap::from_iter((0..self.logs.len()).map(|log| Reverse((0, log))));
        // Time, log, line and position in `rows`.
        let mut waiting = BinaryHeap::new();
        let (mut rows, mut vacant) = (Vec::new(), Vec::new());
        while let Some(Reverse((_, log))) = floors.pop() {
            let slot = vacant.pop().unwrap_or_else(|| {
                rows.push(Row::default());
                rows.len() - 1
            });
            if let Some(time) = self.next(log, &mut rows[slot])? {
                waiting.push(Reverse((time, log, rows[slot].number, slot)));
                floors.push(Reverse((self.logs[log].latest.saturating_sub(self.reorder), log)));
            }
            if waiting.len() > MAX_WAITING {
                let error = Diagnostic::new("over a million lines are waiting to be put in order");
                return Err(self.place(error.help("shorten `reorder`"), log, &rows[slot]));
            }
            while let Some(&Reverse((time, log, _, slot))) = waiting.peek()
                && floors.peek().is_none_or(|&Reverse(floor)| (time, log) <= floor)
            {
                waiting.pop();
                self.push(time, log, &rows[slot]).map_err(|e| self.place(e, log, &rows[slot]))?;
                vacant.push(slot);
            }
        }
        Ok(self.counts)
    }

    /// Reads the next row of `log` that has a time, and gives that.
    fn next(&mut self, log: usize, row: &mut Row) -> Result<Option<u64>, ReadError> {
        while self.logs[log].rows.next(row)? {
            self.counts.read += 1;
            match self.time(log, row).map_err(|error| self.place(error, log, row))? {
                None => self.counts.unmatched += 1,
                time => return Ok(time),
            }
        }
        Ok(None)
    }

    /// A row may lack a time only if it is of no interest.
    fn time(&mut self, log: usize, row: &Row) -> Result<Option<u64>, Diagnostic> {
        let Log { short_name, latest, .. } = &mut self.logs[log];
        let Some(text) = row.fields.get(&self.clock.field) else {
            let record = InFile { fields: &row.fields, file: short_name };
            if !self.checker.selects(&record) {
                return Ok(None);
            }
            return Err(Diagnostic::new(format!("the time, `{}`, is missing", self.clock.field))
                .help("add it, or name the log's own field with `time` in a mapping's [log]"));
        };
        let time = self.clock.nanos(text)?;
        if time < latest.saturating_sub(self.reorder) {
            let step = Duration::from_nanos(*latest - time);
            let help = format!("sort the log, or allow for it with --reorder {step} or more");
            return Err(Diagnostic::new(format!("time runs backwards, by {step}")).help(help));
        }
        *latest = time.max(*latest);
        Ok(Some(time))
    }

    fn push(&mut self, time: u64, log: usize, row: &Row) -> Result<(), Diagnostic> {
        let zero = *self.zero.get_or_insert_with(|| {
            let midnight = time - time % DAY;
            let instant = jiff::Timestamp::from_nanosecond(midnight.into());
            self.counts.time_zero = instant.ok().map(|instant| instant.to_string());
            midnight
        });
        let Log { short_name, has_ended, .. } = &mut self.logs[log];
        if *has_ended {
            let error = Diagnostic::new("this line comes after the trace's `end`");
            return Err(error.help("put the `end` last, or remove it"));
        }
        let (at, record) =
            (SimTime::from_nanos(time - zero), InFile { fields: &row.fields, file: short_name });
        match self.checker.push_from(at, &record, Some((log, row.number)))? {
            Outcome::Matched => {}
            Outcome::Unmatched => self.counts.unmatched += 1,
            Outcome::End => *has_ended = true,
        }
        Ok(())
    }

    fn place(&self, error: Diagnostic, log: usize, row: &Row) -> ReadError {
        place(error, &self.logs[log].rows.lines.name, row.number, &row.line).into()
    }
}
