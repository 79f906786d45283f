//! What each instance has done: its latest steps, and the threads that it has bound.

use gridwitness_sim_core::SimTime;

/// How many steps of an instance are kept.
const DEPTH: u32 = 10;

/// Packed, because at a million homes these are most of a monitor's memory.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(super) struct Step {
    pub(super) at: SimTime,
    /// The transition's position in the automaton.
    pub(super) transition: u32,
}

/// A ring of steps for each slot. It is stored by step and then by slot, because instances tend
/// to take the same step together, and a step that nobody takes then costs no memory.
#[derive(Debug, Default)]
pub(super) struct History([Vec<Step>; DEPTH as usize]);

impl History {
    /// Notes the step that the instance in `slot` takes after `steps` others.
    #[inline]
    pub(super) fn record(&mut self, slot: usize, steps: u32, step: Step) {
        let column = &mut self.0[(steps % DEPTH) as usize];
        match column.get_mut(slot) {
            Some(kept) => *kept = step,
            None => extend(column, slot, step),
        }
    }

    /// The latest of the `steps` that the instance in `slot` has taken, oldest first.
    pub(super) fn recall(&self, slot: usize, steps: u32) -> impl Iterator<Item = Step> {
        (steps.saturating_sub(DEPTH)..steps).map(move |step| self.0[(step % DEPTH) as usize][slot])
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.0.iter().map(Vec::capacity).sum()
    }
}

#[cold]
fn extend(column: &mut Vec<Step>, slot: usize, step: Step) {
    column.resize(slot + 1, step);
}

const UNBOUND: u32 = u32::MAX;

/// For each slot, the real thread of each logical one.
#[derive(Debug)]
pub(super) struct Bindings {
    real: Vec<u32>,
    per_slot: usize,
}

impl Bindings {
    pub(super) fn new(logical_threads: usize) -> Self {
        Self { real: Vec::new(), per_slot: logical_threads }
    }

    /// Unbinds the threads of `slot`, one of `slot_count`.
    #[inline]
    pub(super) fn reset(&mut self, slot: usize, slot_count: usize) {
        match self.real.get_mut(slot * self.per_slot..(slot + 1) * self.per_slot) {
            Some(threads) => threads.fill(UNBOUND),
            None => self.real.resize(slot_count * self.per_slot, UNBOUND),
        }
    }

    /// Unbinds those threads of `slot` that are `freed`.
    #[inline]
    pub(super) fn free(&mut self, slot: usize, freed: impl Fn(u8) -> bool) {
        let threads = &mut self.real[slot * self.per_slot..][..self.per_slot];
        for (logical, real) in threads.iter_mut().enumerate() {
            if freed(logical as u8) {
                *real = UNBOUND;
            }
        }
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.real.capacity()
    }

    /// The real thread of `logical`, which becomes `real` if this is its first use.
    #[inline]
    pub(super) fn bind(&mut self, slot: usize, logical: u8, real: u32) -> u32 {
        let bound = &mut self.real[slot * self.per_slot + usize::from(logical)];
        if *bound == UNBOUND {
            *bound = real;
        }
        *bound
    }
}
