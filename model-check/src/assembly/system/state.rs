//! The state of a running assembly, and its bytes.

use std::collections::VecDeque;

use crate::varint::{read_number, write_number};

#[derive(Debug, Default)]
pub(super) struct State {
    /// The tick of the next timeouts.
    pub(super) clock: u64,
    /// Each mode and variable, as the position of its value in its domain.
    pub(super) values: Vec<u8>,
    /// For each inlet's correlator, the events that it has heard, as a mask.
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
    pub(super) fn is_idle(&self) -> bool {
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
