//! The part of a formula that the steps so far decide, as a circuit that is run once a step.

use std::collections::VecDeque;
use std::ops::Not;

use gridwitness_sim_core::SimTime;
use gridwitness_sim_core::observe::Word;

use super::Window;
use crate::expr::Condition;

/// The output of a gate, perhaps negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wire {
    gate: u8,
    negated: bool,
}

impl Wire {
    /// The one output that no gate drives.
    pub(super) const FALSE: Self = Self { gate: u8::MAX, negated: false };
}

impl Not for Wire {
    type Output = Self;

    fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

/// Sets of events and of values are bit masks, by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)] // A plain tag is quicker to branch on than a niche.
pub(super) enum Gate {
    /// The step is one of these events.
    Event(u64),
    /// This value is not zero.
    Flag(usize),
    /// This one of the circuit's conditions holds.
    Condition(usize),
    And(Wire, Wire),
    /// Like `Since`, it sees no step until the values that it `reads` have been sampled.
    Pre {
        operand: Wire,
        reads: u64,
    },
    Since {
        left: Wire,
        right: Wire,
        window: Window,
        reads: u64,
    },
}

/// One step of one slice.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) at: SimTime,
    /// The bit of its event, or none for a step of samples.
    pub(super) event: u64,
    pub(super) values: &'a [Word],
    pub(super) unsampled: u64,
}

/// The output of every gate at one step.
#[derive(Debug)]
pub(super) struct Levels([bool; 256]);

impl Levels {
    pub(super) const LOW: Self = Self([false; 256]);

    #[inline]
    pub(super) fn of(&self, wire: Wire) -> bool {
        self.0[usize::from(wire.gate)] != wire.negated
    }
}

/// Gates, each after its operands.
#[derive(Clone, Debug, Default)]
pub(super) struct Circuit {
    gates: Vec<Gate>,
    pub(super) conditions: Vec<Condition>,
}

impl Circuit {
    /// Adds a gate, unless it is there already, or there is no room.
    pub(super) fn add(&mut self, gate: Gate) -> Option<Wire> {
        let position = self.gates.iter().position(|&other| other == gate).unwrap_or_else(|| {
            self.gates.push(gate);
            self.gates.len() - 1
        });
        let gate = u8::try_from(position).ok().filter(|&gate| gate != Wire::FALSE.gate)?;
        Some(Wire { gate, negated: false })
    }

    /// What a slice remembers before its first step.
    pub(super) fn blank_memory(&self) -> Box<[Memory]> {
        let remembers = |gate: &&Gate| matches!(gate, Gate::Pre { .. } | Gate::Since { .. });
        self.gates.iter().filter(remembers).map(|_| Memory::default()).collect()
    }

    /// Kept out of [`Self::run`], so that the loop has the registers to itself.
    #[inline(never)]
    fn holds(&self, condition: usize, values: &[Word]) -> bool {
        self.conditions[condition].holds(values)
    }

    #[inline(always)]
    pub(super) fn run(&self, step: Step<'_>, memory: &mut [Memory], levels: &mut Levels) {
        let mut cell = 0;
        for (gate, output) in self.gates.iter().zip(0..u8::MAX) {
            levels.0[usize::from(output)] = match *gate {
                Gate::Event(events) => step.event & events != 0,
                Gate::Flag(value) => f64::from_bits(step.values[value].0).abs() > 0.0,
                Gate::Condition(condition) => self.holds(condition, step.values),
                Gate::And(left, right) => levels.of(left) & levels.of(right),
                Gate::Pre { operand, reads } => {
                    cell += 1;
                    let holds = levels.of(operand) & (reads & step.unsampled == 0);
                    std::mem::replace(&mut memory[cell - 1].held, holds)
                }
                Gate::Since { left, right, window, reads } => {
                    cell += 1;
                    let begins = levels.of(right) & (reads & step.unsampled == 0);
                    memory[cell - 1].since(step.at, levels.of(left), begins, window)
                }
            };
        }
    }
}

/// What one temporal gate remembers of one slice.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    held: bool,
    /// The times at which a `since` will hold if its left side lasts. Spans that overlap are
    /// joined, so the cost of a step does not grow with the window.
    spans: VecDeque<(SimTime, SimTime)>,
}

impl Memory {
    #[inline(always)]
    fn since(&mut self, now: SimTime, lasts: bool, begins: bool, window: Window) -> bool {
        if window == Window::ALL {
            self.held = begins | (self.held & lasts);
            return self.held;
        }
        if !lasts {
            self.spans.clear();
        }
        if begins {
            self.begin(now, window);
        }
        while let Some(&(from, to)) = self.spans.front() {
            if now <= to {
                return from <= now;
            }
            self.spans.pop_front();
        }
        false
    }

    #[inline(never)]
    fn begin(&mut self, now: SimTime, window: Window) {
        let (from, to) = window.after(now);
        match self.spans.back_mut() {
            Some(last) if from <= last.1 => last.1 = to,
            _ => self.spans.push_back((from, to)),
        }
    }
}
