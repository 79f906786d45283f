//! Which state each was first reached from, in three bits a state.

use super::StateId;

/// The tree of a breadth-first search, as the story of that search: a one for each state that it
/// found, and a zero each time it moved on to expand the next. So the parent of the `n`th state to
/// be found is the number of zeros before the `n`th one.
#[derive(Debug, Default)]
pub(super) struct Tree {
    words: Vec<u64>,
    /// For each word, the ones in the words before it.
    ones_before: Vec<u32>,
    ones: u32,
}

impl Tree {
    /// Notes that the next state was found from `parent`, which is no earlier than the last one's.
    #[inline]
    pub(super) fn push(&mut self, parent: StateId) {
        let bit = parent.index() + self.ones as usize;
        while self.words.len() <= bit / 64 {
            self.words.push(0);
            self.ones_before.push(self.ones);
        }
        self.words[bit / 64] |= 1 << (bit % 64);
        self.ones += 1;
    }

    pub(super) fn parent(&self, child: StateId) -> Option<StateId> {
        let earlier = child.0.checked_sub(1)?;
        let word = self.ones_before.partition_point(|&ones| ones <= earlier) - 1;
        let rest = (self.ones_before[word]..earlier).fold(self.words[word], |w, _| w & (w - 1));
        let bit = word * 64 + rest.trailing_zeros() as usize;
        Some(StateId((bit - earlier as usize) as u32))
    }

    pub(super) fn memory(&self) -> usize {
        size_of_val(&self.words[..]) + size_of_val(&self.ones_before[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parents_read_back_across_long_runs_of_children_and_of_leaves() {
        let parents = [vec![0; 300], vec![1, 1, 2, 290], (291..600).collect()].concat();
        let mut tree = Tree::default();
        parents.iter().for_each(|&parent| tree.push(StateId(parent)));
        assert_eq!(tree.parent(StateId::INITIAL), None);
        for (child, &parent) in (1..).zip(&parents) {
            assert_eq!(tree.parent(StateId(child)), Some(StateId(parent)));
        }
    }
}
