//! Hands what a watcher sees to the checks and to the saved trace, an instant at a time.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::io::{self, Write};

use gridwitness_sim_core::SimTime;
use gridwitness_verifier::trace::{Checker, Outcome};

use super::record::{FederationRecord, Fields, Lane};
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

/// Puts the records of one instant in order.
///
/// HELICS tells only that an endpoint's messages leave in the order of their numbers, and arrive
/// after they leave. The rest is chosen as between several logs: what the checks allow comes first.
struct Instant {
    /// None is empty. The first is the next to be tried.
    lanes: VecDeque<VecDeque<(FederationRecord, Fields)>>,
    unsent: HashSet<(String, i32)>,
}

impl Instant {
    pub(super) fn new(mut records: Vec<FederationRecord>) -> Self {
        records.sort_by_key(|record| record.id.as_ref().map(|&(_, number)| number));
        let (mut lanes, mut unsent) = (BTreeMap::<_, VecDeque<_>>::new(), HashSet::new());
        for record in records {
            if let Lane::Send { .. } = record.lane {
                unsent.extend(record.id.clone());
            }
            let fields = record.fields();
            lanes.entry(record.lane.clone()).or_default().push_back((record, fields));
        }
        Self { lanes: lanes.into_values().collect(), unsent }
    }

    /// Takes the record that `checker` should get next.
    pub(super) fn next(
        &mut self,
        checker: Option<&mut Checker>,
    ) -> Option<(FederationRecord, Fields)> {
        let at = self.lanes.front()?.front()?.0.at;
        let mut heads = self.lanes.iter().enumerate().filter_map(|(position, lane)| {
            let (record, fields) = lane.front()?;
            let is_early = matches!(record.lane, Lane::Receive { .. })
                && record.id.as_ref().is_some_and(|id| self.unsent.contains(id));
            (!is_early).then_some((position, fields))
        });
        let position = match checker {
            Some(checker) => checker.best_next(at, heads)?,
            None => heads.next()?.0,
        };
        // The lanes that were passed over go last, so that a crowd is not searched again each time.
        self.lanes.rotate_left(position);
        let next = self.lanes[0].pop_front()?;
        if self.lanes[0].is_empty() {
            self.lanes.pop_front();
        }
        next.0.id.iter().for_each(|id| _ = self.unsent.remove(id));
        Some(next)
    }
}
