//! Passes, and the place of each module in them.

/// The four passes of a tick, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pass {
    /// Take in what has changed outside.
    Presync,
    /// Decide.
    Sync,
    /// React to the neighbours' decisions.
    Postsync,
    /// Make the outcome known.
    Commit,
}

impl Pass {
    pub(super) const ALL: [Self; 4] = [Self::Presync, Self::Sync, Self::Postsync, Self::Commit];

    /// The name of the pass's handler.
    pub(super) fn name(self) -> &'static str {
        ["presync", "sync", "postsync", "commit"][self as usize]
    }
}

/// One module in one pass. Stages run in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage(u16);

impl Stage {
    pub(super) fn new(index: usize) -> Self {
        // Two bytes keep an entry of the queue to one word.
        Self(index.try_into().expect("no engine has 16,384 modules"))
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        self.0.into()
    }
}

/// A bit set of stages. The first word is inline, so that up to 16 modules need no indirection.
#[derive(Debug)]
pub(super) struct Stages {
    first: u64,
    rest: Box<[u64]>,
}

impl Stages {
    /// An empty set with room for `count` stages.
    pub(super) fn new(count: usize) -> Self {
        Self { first: 0, rest: vec![0; count.saturating_sub(1) / 64].into() }
    }

    #[inline]
    pub(super) fn set(&mut self, stage: Stage, is_member: bool) {
        let (word, bit) = (stage.index() / 64, 1 << (stage.index() % 64));
        if word == 0 {
            self.first = if is_member { self.first | bit } else { self.first & !bit };
            return;
        }
        std::hint::cold_path();
        let word = &mut self.rest[word - 1];
        *word = if is_member { *word | bit } else { *word & !bit };
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.first == 0 && self.rest.iter().all(|&word| word == 0)
    }

    /// The first member whose index is at least `from`.
    #[inline]
    pub(super) fn first_from(&self, from: usize) -> Option<Stage> {
        let first = first_bit(0, self.first, from);
        if first.is_some() || self.rest.is_empty() {
            return first;
        }
        std::hint::cold_path();
        self.rest.iter().enumerate().find_map(|(at, &bits)| first_bit(at + 1, bits, from))
    }
}

/// The first stage from `from` on among the `bits` of a set's `word`.
#[inline]
fn first_bit(word: usize, bits: u64, from: usize) -> Option<Stage> {
    let bits = bits & u64::MAX.unbounded_shl(from.saturating_sub(64 * word) as u32);
    (bits != 0).then(|| Stage(64 * word as u16 + bits.trailing_zeros() as u16))
}
