//! Passes, and the place of each module in them.

use std::ops::BitOrAssign;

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
    /// The name of the pass's handler.
    pub(crate) fn name(self) -> &'static str {
        ["presync", "sync", "postsync", "commit"][self as usize]
    }
}

/// One module in one pass. Stages run in the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage(u8);

impl Stage {
    pub(super) const RANKS: usize = 16;
    pub(super) const COUNT: usize = 4 * Self::RANKS;

    pub(super) fn new(pass: Pass, rank: usize) -> Self {
        Self((pass as usize * Self::RANKS + rank) as u8)
    }

    #[inline]
    pub(super) fn index(self) -> usize {
        usize::from(self.0) % Self::COUNT
    }

    #[inline]
    pub(super) fn rank(self) -> usize {
        self.index() % Self::RANKS
    }

    #[inline]
    pub(super) fn pass(self) -> Pass {
        [Pass::Presync, Pass::Sync, Pass::Postsync, Pass::Commit][self.index() / Self::RANKS]
    }
}

/// A set of stages, a bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stages(u64);

impl Stages {
    pub(super) const NONE: Self = Self(0);
    pub(super) const ALL: Self = Self(u64::MAX);

    #[inline]
    pub(super) fn after(stage: Stage) -> Self {
        Self(u64::MAX << 1 << stage.index())
    }

    #[inline]
    pub(super) fn iter(mut self) -> impl Iterator<Item = Stage> {
        std::iter::from_fn(move || {
            let first = (self.0 != 0).then(|| Stage(self.0.trailing_zeros() as u8));
            self.0 &= self.0.wrapping_sub(1);
            first
        })
    }

    #[inline]
    pub(super) fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    #[inline]
    pub(super) fn among(self, others: Self) -> Self {
        Self(self.0 & others.0)
    }

    #[inline]
    pub(super) fn contains(self, stage: Stage) -> bool {
        self.among(stage.into()) != Self::NONE
    }
}

impl From<Stage> for Stages {
    #[inline]
    fn from(stage: Stage) -> Self {
        Self(1 << stage.index())
    }
}

impl BitOrAssign for Stages {
    #[inline]
    fn bitor_assign(&mut self, others: Self) {
        self.0 |= others.0;
    }
}
