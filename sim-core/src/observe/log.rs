//! What the selected sites saw, as a flat run of words.

use super::{SiteId, Word};
use crate::{SimTime, sort_keyed};

/// One pass through a selected site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observation<'a> {
    /// When.
    pub at: SimTime,
    /// Where.
    pub site: SiteId,
    /// One word for each of the site's fields.
    pub values: &'a [Word],
}

/// An observation that is being written.
pub struct Record<'a> {
    room: &'a mut [Word],
    len: usize,
}

impl Record<'_> {
    /// Appends the values of the next fields.
    #[inline]
    pub fn put<const N: usize>(&mut self, words: [Word; N]) {
        self.room[self.len..][..N].copy_from_slice(&words);
        self.len += N;
    }
}

/// Observations in the order of their coming. That is the order of time, unless the log
/// [is staggered](Self::is_staggered).
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// For each observation: its site, number of fields and clock, its time, then its values. The
    /// rest is room, so that writing never has to grow it.
    words: Vec<Word>,
    len: usize,
    /// The most words that it has had.
    expected: usize,
    /// Whether hosts may have been on clocks of their own.
    pub(super) is_staggered: bool,
}

/// When an observation is made, and on whose clock.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stamp {
    pub(super) at: SimTime,
    /// Zero for the clock that all hosts share, and else one more than the host's number.
    pub(super) clock: u32,
}

/// The words of an observation before its values.
const HEAD: usize = 2;
/// How many words of room are made at a time, in a log that no reader empties.
pub(super) const GROWTH: usize = 256;

impl Log {
    /// The observations, oldest first.
    #[inline]
    pub fn observations(&self) -> Observations<'_> {
        Observations(&self.words[..self.len])
    }

    /// Whether it has no observation.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether only each host's own observations are sure to be in the order of time.
    pub fn is_staggered(&self) -> bool {
        self.is_staggered
    }

    /// Appends a copy of `observation`.
    #[inline]
    pub fn append(&mut self, Observation { at, site, values }: Observation<'_>) {
        let end = self.len + HEAD + values.len();
        if end > self.words.len() {
            self.reserve(end + GROWTH, 0);
        }
        let (start, rest) = self.words[self.len..end].split_at_mut(HEAD);
        start.copy_from_slice(&[head(site, values.len(), 0), Word(at.as_nanos())]);
        rest.copy_from_slice(values);
        self.len = end;
    }

    /// Takes all observations, and frees their memory. It will ask for as much again at once.
    pub fn take(&mut self) -> Self {
        let expected = self.expected.max(self.words.len());
        std::mem::replace(self, Self { expected, ..Self::default() })
    }

    /// Those observations of all `parts` whose site is `wanted`, in the order of time. Within an
    /// instant they go by part, and hosts on their own clocks by number.
    pub fn merge<'a>(
        parts: impl IntoIterator<Item = Observations<'a>>,
        wanted: impl Fn(SiteId) -> bool,
    ) -> Self {
        let (mut order, mut words) = (Vec::new(), 0);
        for (part, mut rest) in (0u32..).zip(parts) {
            while let [Word(head), ..] = *rest.0
                && let (record, Some(seen)) = (rest.0, rest.next())
            {
                if wanted(seen.site) {
                    let record = &record[..HEAD + seen.values.len()];
                    order.push((seen.at, ((part, (head >> 32) as u32), record)));
                    words += record.len();
                }
            }
        }
        sort_keyed(&mut order);
        for instant in order.chunk_by_mut(|a, b| a.0 == b.0) {
            instant.sort_by_key(|&(_, (rank, _))| rank);
        }
        let mut merged = Self { words: Vec::with_capacity(words), len: words, ..Self::default() };
        order.iter().for_each(|(_, (_, record))| merged.words.extend_from_slice(record));
        merged
    }

    /// How many words are written.
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    /// Makes room for an observation of `fields` values to begin at any word before `limit`.
    pub(super) fn reserve(&mut self, limit: usize, fields: usize) {
        self.words.reserve(self.expected.saturating_sub(self.words.len()));
        self.words.resize(self.words.len().max(limit + HEAD + fields), Word::ABSENT);
    }

    /// Appends an observation, for which there must be room, and says how many values it has.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        Stamp { at, clock }: Stamp,
        site: SiteId,
        values: impl FnOnce(&mut Record<'_>),
    ) -> usize {
        let start = self.len;
        let mut record = Record { room: &mut self.words[start..], len: HEAD };
        values(&mut record);
        let Record { room, len } = record;
        let count = len - HEAD;
        room[1] = Word(at.as_nanos());
        room[0] = head(site, count, clock);
        self.len = start + len;
        count
    }
}

/// A run has fewer than 65,536 sites, each with fewer fields.
#[inline(always)]
fn head(site: SiteId, fields: usize, clock: u32) -> Word {
    Word(u64::from(site.0) | (fields as u64) << 16 | u64::from(clock) << 32)
}

/// The observations of a [`Log`], oldest first.
#[derive(Clone, Debug)]
pub struct Observations<'a>(&'a [Word]);

impl<'a> Observations<'a> {
    /// The next, if it is of the same site as `previous`. Where it ends is then known without
    /// waiting to read it, so a run of one site goes faster.
    #[inline]
    pub fn next_like(&mut self, previous: Observation<'_>) -> Option<Observation<'a>> {
        let ([head, at], tail) = self.0.split_first_chunk::<HEAD>()?;
        if u32::from(head.0 as u16) != previous.site.0 {
            return None;
        }
        let values;
        (values, self.0) = tail.split_at(previous.values.len());
        Some(Observation { at: SimTime::from_nanos(at.0), site: previous.site, values })
    }
}

impl<'a> Iterator for Observations<'a> {
    type Item = Observation<'a>;

    #[inline]
    fn next(&mut self) -> Option<Observation<'a>> {
        let ([head, at], tail) = self.0.split_first_chunk::<HEAD>()?;
        let values;
        (values, self.0) = tail.split_at(usize::from((head.0 >> 16) as u16));
        let site = SiteId((head.0 as u16).into());
        Some(Observation { at: SimTime::from_nanos(at.0), site, values })
    }
}
