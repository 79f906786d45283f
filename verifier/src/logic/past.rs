//! The part of a formula that the steps so far decide, as a circuit that is run once a step.

use std::collections::VecDeque;
use std::ops::Not;

use gridwitness_sim_core::{Duration, SimTime};

use super::Window;
use crate::expr::{Number, Numeric};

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
    /// This one of the circuit's conditions, which reads these values, holds.
    Condition(usize, u64),
    And(Wire, Wire),
    Pre(Wire),
    Since {
        left: Wire,
        right: Wire,
        /// High if `right` holds from this step until the next.
        stays: Wire,
        window: Window,
    },
}

/// One step of one slice.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) at: SimTime,
    /// The bit of its event, or none for a step of samples.
    pub(super) event: u64,
    pub(super) values: &'a [Option<Number>],
    pub(super) unsampled: u64,
}

/// The output of every gate at one step.
#[derive(Debug)]
pub(super) struct Levels {
    high: [bool; 256],
    /// The outputs that hang on a value before its first sample. It is stale if `is_sure`.
    unknown: [bool; 256],
    is_sure: bool,
}

impl Levels {
    pub(super) const LOW: Self = Self { high: [false; 256], unknown: [false; 256], is_sure: true };

    /// The level of `wire`, unless it is unknown.
    #[inline]
    pub(super) fn of(&self, wire: Wire) -> Option<bool> {
        (self.is_sure || !self.unknown[usize::from(wire.gate)]).then(|| self.is_high(wire))
    }

    #[inline]
    fn is_high(&self, wire: Wire) -> bool {
        self.high[usize::from(wire.gate)] != wire.negated
    }
}

/// Gates, each after its operands.
#[derive(Clone, Debug, Default)]
pub(super) struct Circuit {
    gates: Vec<Gate>,
    pub(super) conditions: Vec<Numeric>,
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
    pub(super) fn blank_past(&self) -> Past {
        let remembers = |gate: &&Gate| matches!(gate, Gate::Pre(_) | Gate::Since { .. });
        let sure: Box<[_]> =
            self.gates.iter().filter(remembers).map(|_| Memory::default()).collect();
        Past { possible: Some(sure.clone()), sure }
    }

    /// Kept out of [`Self::run`], so that the loop has the registers to itself.
    #[inline(never)]
    fn holds(&self, condition: usize, values: &[Option<Number>]) -> bool {
        self.conditions[condition].holds(values)
    }

    #[inline(always)]
    pub(super) fn run(&self, step: Step<'_>, past: &mut Past, levels: &mut Levels) {
        levels.is_sure = past.possible.is_none();
        if !levels.is_sure {
            return self.run_in_doubt(step, past, levels);
        }
        let mut cell = 0;
        for (gate, output) in self.gates.iter().zip(0..u8::MAX) {
            levels.high[usize::from(output)] = match *gate {
                Gate::Event(events) => step.event & events != 0,
                Gate::Flag(value) => step.values[value].is_some_and(Number::is_set),
                Gate::Condition(condition, _) => self.holds(condition, step.values),
                Gate::And(left, right) => levels.is_high(left) & levels.is_high(right),
                Gate::Pre(operand) => {
                    cell += 1;
                    std::mem::replace(&mut past.sure[cell - 1].held, levels.is_high(operand))
                }
                Gate::Since { left, right, stays, window } => {
                    cell += 1;
                    let inputs =
                        [levels.is_high(left), levels.is_high(right), levels.is_high(stays)];
                    past.sure[cell - 1].since(step.at, inputs, window)
                }
            };
        }
    }

    /// As [`Self::run`], in Kleene's three-valued logic. Each gate is worked out twice, with its
    /// unknown inputs all low and all high, and is known if the two agree.
    #[inline(never)]
    fn run_in_doubt(&self, step: Step<'_>, past: &mut Past, levels: &mut Levels) {
        let Some(possible) = &mut past.possible else { return };
        let mut cell = 0;
        for (output, gate) in self.gates.iter().enumerate() {
            let [low, high] =
                [(false, &mut past.sure), (true, &mut *possible)].map(|(guess, memory)| {
                    let level = |wire| levels.of(wire).unwrap_or(guess);
                    // A sample of one value is no occasion to ask for another that has had none.
                    let input = |wire, idle| {
                        levels.of(wire).unwrap_or(if step.event == 0 { idle } else { guess })
                    };
                    match *gate {
                        Gate::Event(events) => step.event & events != 0,
                        Gate::Flag(value) if step.unsampled >> value & 1 == 1 => guess,
                        Gate::Flag(value) => step.values[value].is_some_and(Number::is_set),
                        Gate::Condition(_, reads) if step.unsampled & reads != 0 => guess,
                        Gate::Condition(condition, _) => self.holds(condition, step.values),
                        Gate::And(left, right) => level(left) & level(right),
                        Gate::Pre(operand) => {
                            std::mem::replace(&mut memory[cell].held, input(operand, false))
                        }
                        Gate::Since { left, right, stays, window } => {
                            let inputs =
                                [input(left, true), input(right, false), input(stays, false)];
                            memory[cell].since(step.at, inputs, window)
                        }
                    }
                });
            cell += usize::from(matches!(gate, Gate::Pre(_) | Gate::Since { .. }));
            (levels.high[output], levels.unknown[output]) = (low, low != high);
        }
        if step.unsampled == 0 && past.sure == *possible {
            past.possible = None;
        }
    }
}

/// What the temporal gates remember of one slice.
#[derive(Clone, Debug)]
pub(super) struct Past {
    /// What held for certain.
    sure: Box<[Memory]>,
    /// What may have held, for as long as that can differ.
    possible: Option<Box<[Memory]>>,
}

/// What one temporal gate remembers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Memory {
    /// With a window, whether the right side has held ever since the latest step.
    held: bool,
    /// The times at which a `since` will hold if its left side lasts. Spans that overlap are
    /// joined, so the cost of a step does not grow with the window.
    spans: VecDeque<(SimTime, SimTime)>,
}

impl Memory {
    #[inline(always)]
    fn since(&mut self, now: SimTime, [lasts, begins, stays]: [bool; 3], window: Window) -> bool {
        if window == Window::ALL {
            self.held = begins | (self.held & lasts);
            return self.held;
        }
        if !lasts {
            self.spans.clear();
        } else if self.held
            && let Some(last) = self.spans.back_mut()
        {
            let end = window.after(now).1.as_nanos().saturating_sub(1);
            last.1 = last.1.max(SimTime::from_nanos(end));
        }
        self.held = stays;
        if begins | stays {
            self.begin(now, begins, window);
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
    fn begin(&mut self, now: SimTime, at_once: bool, window: Window) {
        let (from, to) = window.after(now);
        let from = from + Duration::from_nanos((!at_once).into());
        match self.spans.back_mut() {
            Some(last) if from <= last.1 => *last = (last.0.min(from), to),
            _ => self.spans.push_back((from, to)),
        }
    }
}
