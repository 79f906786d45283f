//! One worker's share of the cases.

use std::str::FromStr;

/// The `index`th of `count` shares, from 1. Cases are dealt in turn, so that slow ones are spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shard {
    pub(super) index: usize,
    pub(super) count: usize,
}

impl Shard {
    /// Every case.
    pub(crate) const WHOLE: Self = Self { index: 1, count: 1 };

    /// Whether `case` is this shard's to run.
    pub(crate) fn has(self, case: usize) -> bool {
        case % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').and_then(|(index, count)| {
            Some(Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? })
        });
        let shard = parts.filter(|shard| (1..=shard.count).contains(&shard.index));
        shard.ok_or("write I/N with I from 1 to N, as in 3/8")
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
