//! What an instance has done that does not fit in its slot: earlier steps, and further threads.

use std::hint::cold_path;

use gridwitness_sim_core::SimTime;

/// How many steps of an instance are kept.
pub(super) const DEPTH: u32 = 10;

/// Packed, because for a long diagram these are most of a monitor's memory.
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
/// How many logical threads are bound in the slot itself.
const NEAR: usize = 3;

/// The real thread of each of an instance's first logical ones.
#[derive(Clone, Copy, Debug)]
pub(super) struct Threads([u32; NEAR]);

impl Threads {
    pub(super) const UNBOUND: Self = Self([UNBOUND; NEAR]);
}

/// For each slot, the real thread of each logical one after its own [`Threads`].
#[derive(Debug)]
pub(super) struct Bindings {
    far: Vec<u32>,
    per_slot: usize,
}

impl Bindings {
    pub(super) fn new(logical_threads: usize) -> Self {
        Self { far: Vec::new(), per_slot: logical_threads.saturating_sub(NEAR) }
    }

    /// Unbinds the threads of `slot`.
    #[inline]
    pub(super) fn reset(&mut self, slot: usize, near: &mut Threads) {
        *near = Threads::UNBOUND;
        if self.per_slot > 0 {
            self.far_of(slot).fill(UNBOUND);
        }
    }

    /// Unbinds those threads of `slot` that are `freed`.
    #[inline]
    pub(super) fn free(&mut self, slot: usize, near: &mut Threads, freed: impl Fn(u8) -> bool) {
        for (logical, real) in near.0.iter_mut().chain(self.far_of(slot)).enumerate() {
            if freed(logical as u8) {
                *real = UNBOUND;
            }
        }
    }

    /// The real thread of `logical`, which becomes `real` if this is its first use.
    #[inline(always)]
    pub(super) fn bind(&mut self, slot: usize, near: &mut Threads, logical: u8, real: u32) -> u32 {
        let logical = usize::from(logical);
        match near.0.get_mut(logical) {
            Some(bound) if *bound == real => real,
            Some(bound) => bind(bound, real),
            None => {
                cold_path();
                bind(&mut self.far[slot * self.per_slot + logical - NEAR], real)
            }
        }
    }

    fn far_of(&mut self, slot: usize) -> &mut [u32] {
        let end = (slot + 1) * self.per_slot;
        if self.far.len() < end {
            self.far.resize(end, UNBOUND);
        }
        &mut self.far[end - self.per_slot..end]
    }

    #[cfg(test)]
    pub(super) fn capacity(&self) -> usize {
        self.far.capacity()
    }
}

#[inline(always)]
fn bind(bound: &mut u32, real: u32) -> u32 {
    if *bound == UNBOUND {
        *bound = real;
    }
    *bound
}
