//! Values as the words that terms compute with, and types as sets of words.

use std::ops::RangeInclusive;

use gridwitness_verifier::expr::Kind;
use indexmap::IndexSet;

use super::Type;
use crate::value::Strings;

/// A type, with the words of its values.
#[derive(Clone, Debug)]
pub(super) struct Sort {
    pub(super) declared: Type,
    words: Words,
}

#[derive(Clone, Debug)]
enum Words {
    Between(RangeInclusive<i64>),
    Listed(IndexSet<i64>),
}

impl Sort {
    pub(super) fn new(declared: &Type, strings: &mut Strings) -> Self {
        let words = match declared {
            Type::Bool => Words::Between(0..=1),
            Type::Integer | Type::Text => Words::Between(i64::MIN..=i64::MAX),
            Type::Range(range) => Words::Between(range.clone()),
            Type::Ordinal(names) => Words::Between(0..=names.len() as i64 - 1),
            Type::Enumeration(names) => {
                Words::Listed(names.iter().map(|name| strings.number(name)).collect())
            }
        };
        Self { declared: declared.clone(), words }
    }

    pub(super) fn kind(&self) -> Kind {
        self.declared.kind()
    }

    pub(super) fn contains(&self, word: i64) -> bool {
        match &self.words {
            Words::Between(range) => range.contains(&word),
            Words::Listed(words) => words.contains(&word),
        }
    }

    /// Its words in order. Only for a finite type.
    pub(super) fn words(&self) -> impl Iterator<Item = i64> {
        let (between, listed) = match &self.words {
            Words::Between(range) => (Some(range.clone()), None),
            Words::Listed(words) => (None, Some(words.iter().copied())),
        };
        between.into_iter().flatten().chain(listed.into_iter().flatten())
    }

    pub(super) fn show(&self, word: i64, strings: &Strings) -> String {
        match &self.declared {
            Type::Ordinal(names) if self.contains(word) => names[word as usize].clone(),
            _ => strings.value(word, self.kind()).to_string(),
        }
    }
}

/// How many tuples have a value of each sort. `u64::MAX` stands for that many or more.
pub(super) fn combinations<'a>(sorts: impl IntoIterator<Item = &'a Sort>) -> u64 {
    let sizes = sorts.into_iter().map(|sort| sort.declared.size().unwrap_or(u64::MAX));
    sizes.fold(1, u64::saturating_mul)
}

/// Every tuple that takes one word from each of `choices`, in dictionary order.
pub(super) fn tuples(choices: impl IntoIterator<Item = Vec<i64>>) -> Vec<Vec<i64>> {
    choices.into_iter().fold(vec![Vec::new()], |heads, words| {
        let longer = |head| words.iter().map(move |word| [head, &[*word][..]].concat());
        heads.iter().map(Vec::as_slice).flat_map(longer).collect()
    })
}
