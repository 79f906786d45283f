//! Byte strings, end to end, found by their number.

/// How many strings share a base, so that an offset fits in four bytes.
const BLOCK: usize = 64;

/// While all its strings are of one length, it stores nothing but their bytes.
#[derive(Debug, Default)]
pub(super) struct Arena {
    bytes: Vec<u8>,
    len: usize,
    /// The length of each of the first `uniform` strings.
    width: usize,
    uniform: usize,
    /// Where each block of the later strings starts, and where each of them ends in its block.
    bases: Vec<usize>,
    ends: Vec<u32>,
}

impl Arena {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, number: usize) -> &[u8] {
        let Some(later) = number.checked_sub(self.uniform) else {
            return &self.bytes[number * self.width..][..self.width];
        };
        let start = if later % BLOCK == 0 { 0 } else { self.ends[later - 1] };
        &self.bytes[self.bases[later / BLOCK]..][start as usize..self.ends[later] as usize]
    }

    #[inline]
    pub(super) fn push(&mut self, string: &[u8]) {
        if self.len == 0 {
            self.width = string.len();
        }
        if self.ends.is_empty() && string.len() == self.width {
            self.uniform += 1;
        } else {
            if self.ends.len().is_multiple_of(BLOCK) {
                self.bases.push(self.bytes.len());
            }
            let end = self.bytes.len() + string.len() - self.bases[self.ends.len() / BLOCK];
            self.ends.push(end.try_into().expect("a state is under 64 MiB"));
        }
        self.bytes.extend_from_slice(string);
        self.len += 1;
    }

    pub(super) fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(&self.bases[..]) + size_of_val(&self.ends[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_read_back_before_and_after_their_lengths_differ() {
        let string = |number: usize| vec![number as u8; if number < 70 { 3 } else { number % 5 }];
        let mut arena = Arena::default();
        (0..70).for_each(|number| arena.push(&string(number)));
        assert_eq!(arena.memory(), 70 * 3);
        (70..300).for_each(|number| arena.push(&string(number)));
        assert!((0..300).all(|number| arena.get(number) == string(number)));
    }
}
