//! Small changes to a valid input, which mostly leave enough of it to get past the first check.

use std::ops::Range;

use gridwitness::sim_core::random::Key;

/// Numbers at the edges of the types that hold them.
const NUMBERS: &str = "0 -1 1 2 0.5 -0 255 256 65536 2147483648 4294967295 4294967296 1e-320 1e30 \
    1e308 -1e308 1e999 nan inf 9223372036854775807 -9223372036854775808 18446744073709551615 \
    340282366920938463463374607431768211456 0.0000000000000000000001";
/// Marks that open, close or separate, and letters whose length changes with their case.
const MARKS: &str = "\"'`()[]{}<>,;:.=+-*/\\|&!?#$%@~^_ \t\r\n\0\u{feff}\u{a0}\u{2028}é°İẞ²٣𝄞";

/// One of `samples` after one to three changes, all decided by `key`.
pub(crate) fn mutant(samples: &[String], key: Key) -> Vec<u8> {
    let mut dice = Dice(key);
    let mut input = dice.pick(samples).clone().into_bytes();
    for _ in 0..=dice.below(3) {
        let donor = dice.pick(samples).as_bytes();
        let (place, bytes) = change(&input, donor, &mut dice);
        input.splice(place, bytes);
    }
    input
}

/// What to take out of `input`, and what to put there.
fn change(input: &[u8], donor: &[u8], dice: &mut Dice) -> (Range<usize>, Vec<u8>) {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let in_line = |byte| byte != b'\n';
    let at = dice.below(input.len() + 1);
    let (word, line) = (dice.stretch(input, in_word), dice.stretch(input, in_line));
    let number = dice.pick(&Vec::from_iter(NUMBERS.split_whitespace())).as_bytes().to_vec();
    let mark = dice.pick(&Vec::from_iter(MARKS.chars())).to_string().into_bytes();
    match dice.below(14) {
        0..=2 => (dice.stretch(input, |byte| byte.is_ascii_digit() || byte == b'.'), number),
        3 => (word, number),
        4 => (word, Vec::new()),
        5 | 6 => (word, input[dice.stretch(input, in_word)].to_vec()),
        7 => (line, Vec::new()),
        8 => (line.start..line.start, [&donor[dice.stretch(donor, in_line)], b"\n"].concat()),
        9 => (at..at, mark),
        10 => (dice.stretch(input, |byte| byte.is_ascii_punctuation()), mark),
        11 => (at..input.len().min(at + 1), vec![dice.below(256) as u8]),
        12 => (at..at, input[at..input.len().min(at + 1 + dice.below(8))].repeat(300)),
        _ => (at..input.len(), Vec::new()),
    }
}

struct Dice(Key);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.with(1);
        self.0.below(bound as u64) as usize
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// A whole run of bytes that `belong`; empty if there is none past the place that is drawn.
    fn stretch(&mut self, bytes: &[u8], belongs: impl Fn(u8) -> bool) -> Range<usize> {
        let from = self.below(bytes.len() + 1);
        let inside = (from..bytes.len()).find(|&at| belongs(bytes[at])).unwrap_or(bytes.len());
        let start = (0..inside).rfind(|&at| !belongs(bytes[at])).map_or(0, |at| at + 1);
        start..(inside..bytes.len()).find(|&at| !belongs(bytes[at])).unwrap_or(bytes.len())
    }
}
