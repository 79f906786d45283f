//! Textbook algorithms that several kinds of model need. None recurses over a graph.

use std::collections::{BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

/// `starts`, and every node that `next` leads to from them.
pub(crate) fn reachable<I: IntoIterator<Item = usize>>(
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> I,
) -> BTreeSet<usize> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if reached.insert(node) {
            pending.extend(next(node));
        }
    }
    reached
}

/// A shortest cycle through `start`, which it begins with, by breadth-first search.
pub(crate) fn shortest_cycle<I: Iterator<Item = usize>>(
    start: usize,
    next: impl Fn(usize) -> I,
) -> Option<Vec<usize>> {
    let (mut parents, mut queue) = (FxHashMap::default(), VecDeque::from([start]));
    while let Some(node) = queue.pop_front() {
        for successor in next(node) {
            if successor == start {
                let back = std::iter::successors(Some(node), |it| parents.get(it).copied());
                return Some(Vec::from_iter(back).into_iter().rev().collect());
            }
            parents.entry(successor).or_insert_with(|| {
                queue.push_back(successor);
                node
            });
        }
    }
    None
}

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
