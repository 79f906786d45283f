//! The state of a running assembly, and its moves: a tick of the clock, or one instruction.

use std::collections::VecDeque;

use gridwitness_verifier::expr::{ExprError, Term};

use super::plan::{Awaited, Listener, Outlet, Plan};
use crate::assembly::behaviour::{Call, Instruction, Op};
use crate::varint::{read_number, write_number};

#[derive(Debug, Default)]
pub(super) struct State {
    /// The tick of the next timeouts.
    pub(super) clock: u64,
    /// Each mode and variable, as the position of its value in its domain.
    pub(super) values: Vec<u8>,
    /// For each inlet's correlator, the events that it has received, as a mask.
    pub(super) received: Vec<u64>,
    /// One for each rate group, fastest first.
    pub(super) threads: Vec<Thread>,
    /// Why it cannot go on, if it cannot.
    pub(super) channel_fault: Option<ChannelFault>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Thread {
    pub(super) queue: VecDeque<Delivery>,
    /// The routine that runs is last. A caller stays at its call until that returns.
    pub(super) stack: Vec<Frame>,
}

/// Events that wait to be dispatched together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Delivery {
    pub(super) inlet: usize,
    /// Which of the inlet's sources they come from, as a mask.
    pub(super) received: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub(super) routine: usize,
    /// The position of its next instruction.
    pub(super) at: usize,
}

/// What the channel cannot do for a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChannelFault {
    /// Queue its event: the queue is full.
    Overflow(usize),
    /// Enter it: its thread is already in it.
    Cycle(usize),
}

impl Thread {
    fn is_idle(&self) -> bool {
        self.stack.is_empty() && self.queue.is_empty()
    }
}

impl State {
    /// The values come first, so that a condition reads them without decoding the rest.
    pub(super) fn encode(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&self.values);
        let mut put = |number| write_number(number, bytes);
        put(self.clock);
        self.received.iter().for_each(|&mask| put(mask));
        for Thread { queue, stack } in &self.threads {
            put(queue.len() as u64);
            queue.iter().flat_map(|it| [it.inlet as u64, it.received]).for_each(&mut put);
            put(stack.len() as u64);
            stack.iter().flat_map(|it| [it.routine, it.at]).for_each(|it| put(it as u64));
        }
        let code = match self.channel_fault {
            None => 0,
            Some(ChannelFault::Overflow(routine)) => 2 * routine + 1,
            Some(ChannelFault::Cycle(routine)) => 2 * routine + 2,
        };
        put(code as u64);
    }

    /// Becomes the state in `bytes`, which is one of the same assembly.
    pub(super) fn decode(&mut self, bytes: &[u8]) {
        let (values, mut rest) = bytes.split_at(self.values.len());
        self.values.copy_from_slice(values);
        self.clock = read_number(&mut rest);
        self.received.fill_with(|| read_number(&mut rest));
        let mut take = || read_number(&mut rest);
        for Thread { queue, stack } in &mut self.threads {
            queue.clear();
            queue.resize_with(take() as usize, || Delivery {
                inlet: take() as usize,
                received: take(),
            });
            stack.clear();
            stack.resize_with(take() as usize, || Frame {
                routine: take() as usize,
                at: take() as usize,
            });
        }
        self.channel_fault = (take() as usize).checked_sub(1).map(|code| match code % 2 {
            0 => ChannelFault::Overflow(code / 2),
            _ => ChannelFault::Cycle(code / 2),
        });
    }
}

/// A move, with all that its step shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Move {
    /// These rate groups time out.
    Tick(Vec<usize>),
    /// An instruction is carried out.
    Run(Frame, Effect),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Effect {
    /// It stays within the component, and goes the way of the label with this position.
    Internal(usize),
    /// It sets a variable to the value with this position.
    Picked(u8),
    /// It takes the events of these sources.
    Received(u64),
    /// It publishes, but the correlators of these inlets have received that event already.
    Published {
        merged: Vec<usize>,
    },
    Called {
        callee: usize,
        arguments: Vec<i64>,
    },
    Returned {
        caller: usize,
        answer: Option<i64>,
    },
}

impl Plan {
    /// Whether the clock may tick: a group must finish one frame before its next timeout.
    pub(super) fn may_tick(&self, state: &State) -> bool {
        self.clock.due(state.clock).all(|group| state.threads[group].is_idle())
    }

    pub(super) fn tick(&self, state: &mut State) -> Move {
        let due = Vec::from_iter(self.clock.due(state.clock));
        for &listener in due.iter().flat_map(|&group| &self.groups[group].timeout.listeners) {
            self.notify(state, listener);
        }
        state.clock = self.clock.after(state.clock);
        Move::Tick(due)
    }

    /// The rate groups whose threads the scheduler may run.
    pub(super) fn runnable(&self, state: &State) -> impl Iterator<Item = usize> {
        let busy = (0..self.groups.len()).filter(|&group| !state.threads[group].is_idle());
        busy.take(if self.channel.is_rate_monotonic { 1 } else { usize::MAX })
    }

    /// In how many ways the thread of `group` can take its next step.
    pub(super) fn ways(&self, state: &State, group: usize) -> usize {
        let Some(&frame) = state.threads[group].stack.last() else { return 1 };
        match &self.current(frame).op {
            Op::Any(variable) => {
                self.variables[self.routines[frame.routine].base + variable].values.len()
            }
            Op::Choose(targets) => targets.len(),
            Op::Call(Call { method: None, .. }) => self
                .site(frame)
                .callees
                .iter()
                .map(|&it| self.argument_lists(it))
                .sum::<usize>()
                .max(1),
            _ => 1,
        }
    }

    /// Lets the thread of `group` take its next step, in one of its [`Self::ways`].
    pub(super) fn advance(
        &self,
        state: &mut State,
        group: usize,
        way: usize,
    ) -> Result<Move, ExprError> {
        let thread = &mut state.threads[group];
        let (frame, received) = match thread.stack.pop() {
            // A direct event has one source.
            Some(frame) => (frame, 1),
            None => {
                let Delivery { inlet, received } =
                    thread.queue.pop_front().expect("it is not idle");
                (Frame { routine: inlet, at: 0 }, received)
            }
        };
        let effect = Runner { plan: self, state, group, frame }.execute(way, received)?;
        self.settle(&mut state.threads[group].stack);
        Ok(Move::Run(frame, effect))
    }

    /// Passes over jumps and the ends of event handlers, which are no steps.
    fn settle(&self, stack: &mut Vec<Frame>) {
        while let Some(top) = stack.last_mut() {
            match self.instruction(*top).map(|instruction| &instruction.op) {
                Some(&Op::Jump(target)) => top.at = target,
                Some(_) => return,
                None => drop(stack.pop()),
            }
        }
    }

    /// Tells a correlator of an event, and queues what it delivers. False if it knew already.
    fn notify(&self, state: &mut State, Listener { inlet, source }: Listener) -> bool {
        let before = state.received[inlet];
        let received = before | 1 << source;
        state.received[inlet] = received;
        if self.inlets[inlet].awaits.is_met(received) {
            state.received[inlet] = 0;
            let queue = &mut state.threads[self.routines[inlet].group].queue;
            if queue.len() < self.channel.queue {
                queue.push_back(Delivery { inlet, received });
            } else {
                state.channel_fault.get_or_insert(ChannelFault::Overflow(inlet));
            }
        }
        received != before
    }

    /// The variables that a call of `routine` assigns.
    pub(super) fn parameters(&self, routine: usize) -> impl Iterator<Item = usize> {
        let routine = &self.routines[routine];
        routine.handler.parameters.iter().flatten().map(|parameter| routine.base + parameter)
    }

    fn argument_lists(&self, routine: usize) -> usize {
        self.parameters(routine).map(|it| self.variables[it].values.len()).product()
    }

    /// The method and the arguments with the number `way`, among all those of `callees`.
    fn open_call(&self, callees: &[usize], mut way: usize) -> Option<(usize, Vec<i64>)> {
        let &callee = callees.iter().find(|&&callee| {
            way.checked_sub(self.argument_lists(callee)).map(|rest| way = rest).is_none()
        })?;
        let digit = |parameter: usize| {
            let values = &self.variables[parameter].values;
            let value = values[way % values.len()];
            way /= values.len();
            value
        };
        Some((callee, self.parameters(callee).map(digit).collect()))
    }

    pub(super) fn current(&self, frame: Frame) -> &Instruction {
        self.instruction(frame).expect("a settled frame has an instruction")
    }
}

/// Carries out the instruction of a frame that has been taken off its stack.
struct Runner<'a> {
    plan: &'a Plan,
    state: &'a mut State,
    group: usize,
    frame: Frame,
}

impl Runner<'_> {
    fn execute(&mut self, way: usize, received: u64) -> Result<Effect, ExprError> {
        let Self { plan, frame, .. } = *self;
        let (base, next) = (plan.routines[frame.routine].base, frame.at + 1);
        let (at, effect) = match &plan.current(frame).op {
            Op::Receive => {
                self.check_entry(frame.routine);
                (next, Effect::Received(received))
            }
            Op::Assign(variable, term) => {
                self.assign(base + variable, self.evaluate(term)?, frame)?;
                (next, Effect::Internal(0))
            }
            Op::Any(variable) => {
                self.state.values[base + variable] = way as u8;
                (next, Effect::Picked(way as u8))
            }
            Op::Test(term, _) if self.evaluate(term)? != 0 => (next, Effect::Internal(0)),
            Op::Test(_, otherwise) => (*otherwise, Effect::Internal(1)),
            Op::Choose(targets) => (targets[way], Effect::Internal(way)),
            Op::Publish(_) => return Ok(self.publish()),
            Op::Call(call) => return self.call(call, way),
            Op::Return(answer) => return self.answer(answer.as_ref()),
            Op::Jump(_) => unreachable!("a settled frame is past its jumps"),
        };
        self.stack().push(Frame { at, ..frame });
        Ok(effect)
    }

    fn publish(&mut self) -> Effect {
        let Self { plan, frame, group, .. } = *self;
        let Outlet { listeners, .. } = plan.site(frame).outlet.as_ref().expect("it was linked");
        let is_direct = |&&Listener { inlet, .. }: &&Listener| {
            let is_plain = matches!(plan.inlets[inlet].awaits, Awaited::One(_));
            plan.channel.is_direct && is_plain && plan.routines[inlet].group == group
        };
        self.stack().push(Frame { at: frame.at + 1, ..frame });
        let direct = listeners.iter().rev().filter(is_direct);
        self.stack().extend(direct.map(|listener| Frame { routine: listener.inlet, at: 0 }));
        let merged = listeners
            .iter()
            .filter(|listener| !is_direct(listener) && !plan.notify(self.state, **listener));
        Effect::Published { merged: merged.map(|listener| listener.inlet).collect() }
    }

    fn call(&mut self, call: &Call, way: usize) -> Result<Effect, ExprError> {
        let Self { plan, frame, .. } = *self;
        let callees = &plan.site(frame).callees;
        let chosen = if call.method.is_some() {
            let arguments = call.arguments.iter().map(|argument| self.evaluate(argument));
            Some((callees[0], arguments.collect::<Result<_, _>>()?))
        } else {
            plan.open_call(callees, way)
        };
        let Some((callee, arguments)) = chosen else {
            self.stack().push(Frame { at: frame.at + 1, ..frame });
            return Ok(Effect::Internal(0));
        };
        for (parameter, &argument) in plan.parameters(callee).zip(&arguments) {
            self.assign(parameter, argument, frame)?;
        }
        self.stack().push(frame);
        self.check_entry(callee);
        self.stack().push(Frame { routine: callee, at: 0 });
        Ok(Effect::Called { callee, arguments })
    }

    fn answer(&mut self, answer: Option<&Term>) -> Result<Effect, ExprError> {
        let answer = answer.map(|term| self.evaluate(term)).transpose()?;
        let caller = self.stack().pop().expect("a method has a caller");
        if let Op::Call(Call { result: Some(result), .. }) = self.plan.current(caller).op
            && let Some(value) = answer
        {
            self.assign(self.plan.routines[caller.routine].base + result, value, caller)?;
        }
        self.stack().push(Frame { at: caller.at + 1, ..caller });
        Ok(Effect::Returned { caller: caller.routine, answer })
    }

    /// Refusing to re-enter a routine is what bounds the stack.
    fn check_entry(&mut self, routine: usize) {
        let is_method = self.plan.routines[routine].handler.entry.method.is_some();
        if self.stack().iter().any(|it| it.routine == routine && (is_method || it.at > 0)) {
            self.state.channel_fault = Some(ChannelFault::Cycle(routine));
        }
    }

    fn evaluate(&self, term: &Term) -> Result<i64, ExprError> {
        let base = self.plan.routines[self.frame.routine].base;
        term.evaluate(&|variable| self.plan.value(&self.state.values, base + variable))
    }

    /// A value that does not fit is a fault of the instruction at `blamed`.
    fn assign(&mut self, variable: usize, value: i64, blamed: Frame) -> Result<(), ExprError> {
        let Plan { symbols, variables, .. } = self.plan;
        let span = &self.plan.current(blamed).span;
        self.state.values[variable] = symbols.fit(&variables[variable], value, span)?;
        Ok(())
    }

    fn stack(&mut self) -> &mut Vec<Frame> {
        &mut self.state.threads[self.group].stack
    }
}
