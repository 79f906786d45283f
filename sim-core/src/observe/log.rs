//! What the selected sites saw, as a flat run of words.

use super::{SiteId, Word};
use crate::SimTime;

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

/// Observations in the order of their coming.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// For each observation: its site and number of fields, its time, then its values. The rest
    /// is room, so that writing never has to grow it.
    words: Vec<Word>,
    len: usize,
}

/// The words of an observation before its values.
const HEAD: usize = 2;

impl Log {
    /// The observations, oldest first.
    #[inline]
    pub fn observations(&self) -> Observations<'_> {
        Observations(&self.words[..self.len])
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
        self.words.resize(self.words.len().max(limit + HEAD + fields), Word::ABSENT);
    }

    /// Appends an observation, for which there must be room, and says how many values it has.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        at: SimTime,
        site: SiteId,
        values: impl FnOnce(&mut Record<'_>),
    ) -> usize {
        let start = self.len;
        let mut record = Record { room: &mut self.words[start..], len: HEAD };
        values(&mut record);
        let Record { room, len } = record;
        let count = len - HEAD;
        room[1] = Word(at.as_nanos());
        room[0] = Word(u64::from(site.0) | (count as u64) << 32);
        self.len = start + len;
        count
    }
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
        if head.0 as u32 != previous.site.0 {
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
        (values, self.0) = tail.split_at((head.0 >> 32) as usize);
        Some(Observation { at: SimTime::from_nanos(at.0), site: SiteId(head.0 as u32), values })
    }
}
