//! Hands what a watcher sees to the checks and to the saved trace, an instant at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};

use gridwitness_sim_core::SimTime;
use gridwitness_verifier::trace::{Checker, Outcome};

use super::instant::Instant;
use super::record::{FederationRecord, Lane};
use super::{Counts, HelicsError};

/// Holds records until their instant is over.
pub(super) struct Feed<'a> {
    checker: Option<&'a mut Checker>,
    trace: &'a mut dyn Write,
    pub(super) counts: Counts,
    waiting: BTreeMap<SimTime, Vec<FederationRecord>>,
    /// The latest instant that was handed over.
    pub(super) end: SimTime,
    lines: usize,
}

impl<'a> Feed<'a> {
    pub(super) fn new(
        checker: Option<&'a mut Checker>,
        trace: &'a mut dyn Write,
        counts: Counts,
    ) -> Self {
        Self { checker, trace, counts, waiting: BTreeMap::new(), end: SimTime::ZERO, lines: 0 }
    }

    pub(super) fn add(&mut self, mut record: FederationRecord) {
        record.at = record.at.max(self.end);
        self.waiting.entry(record.at).or_default().push(record);
    }

    /// Checks and saves every instant up to and including `last`.
    pub(super) fn flush(&mut self, last: SimTime) -> Result<(), HelicsError> {
        let unsaved = |error| io::Error::other(format!("cannot save the trace: {error}"));
        while let Some(entry) = self.waiting.first_entry().filter(|entry| *entry.key() <= last) {
            self.end = *entry.key();
            let mut instant = Instant::new(entry.remove());
            while let Some((record, fields)) = instant.next(self.checker.as_deref_mut()) {
                let line = record.line();
                writeln!(self.trace, "{line}").map_err(unsaved)?;
                self.lines += 1;
                *match record.lane {
                    Lane::Send { .. } => &mut self.counts.sent,
                    Lane::Receive { .. } => &mut self.counts.received,
                    Lane::Publish { .. } => &mut self.counts.values,
                } += 1;
                let Some(checker) = &mut self.checker else { continue };
                let outcome = checker.push(record.at, &fields).map_err(|error| {
                    let shown = &line[..line.floor_char_boundary(300)];
                    error.at_line("the federation's trace", self.lines, shown, 0..shown.len())
                })?;
                self.counts.unmatched += u64::from(outcome == Outcome::Unmatched);
            }
        }
        Ok(self.trace.flush().map_err(unsaved)?)
    }
}
