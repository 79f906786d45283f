//! A plain model of a network: one heap, and an event for every arrival and every end of a
//! transmission.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::ops::Range;

use gridwitness_net_sim::{DropCause, LinkSettings};
use gridwitness_sim_core::random::Key;

/// Frames compare by the rule for ties: by their sender, and then in the order of its sending.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Frame {
    pub(crate) from: u32,
    pub(crate) sent: u64,
    pub(crate) id: u64,
    pub(crate) bytes: u32,
    pub(crate) recipients: Vec<u32>,
}

/// By packet and recipient: when it arrived or was dropped, and for a drop where and why.
pub(crate) type Fates = BTreeMap<(u64, u32), (u64, Option<(u32, DropCause)>)>;

/// What goes first within a nanosecond.
#[derive(Clone, Copy)]
pub(crate) struct Ties {
    pub(crate) ends_first: bool,
    /// Frames go by this, and then by their own order.
    pub(crate) rank: fn(&Frame) -> i128,
}

impl Ties {
    pub(crate) const RULE: Self = Self { ends_first: true, rank: |_| 0 };
}

/// One direction of a link. Ports `2n` and `2n + 1` are link `n`.
#[derive(Clone)]
struct Port {
    from: u32,
    to: u32,
    settings: LinkSettings,
    draws: Key,
    busy: bool,
    waiting: VecDeque<Frame>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Arrive { frame: Frame, node: u32, lost: bool, cut: bool },
    End { port: usize },
}

#[derive(Clone, Default)]
pub(crate) struct Heap {
    /// By link, when it is down.
    pub(crate) outages: Vec<(usize, Range<u64>)>,
    ports: Vec<Port>,
    events: BinaryHeap<Reverse<(u64, i128, Event)>>,
    now: u64,
    fates: Fates,
}

impl Heap {
    pub(crate) fn add_link(&mut self, [a, b]: [u32; 2], settings: LinkSettings, draws: Key) {
        for (from, to) in [(a, b), (b, a)] {
            self.ports.push(Port { from, to, settings, draws, busy: false, waiting: [].into() });
        }
    }

    pub(crate) fn run(mut self, sends: &[Frame], ties: Ties) -> Fates {
        for frame in sends.iter().cloned() {
            let (at, node) = (frame.sent, frame.from);
            self.schedule(at, Event::Arrive { frame, node, lost: false, cut: false }, ties);
        }
        while let Some(Reverse((now, _, event))) = self.events.pop() {
            self.now = now;
            match event {
                Event::Arrive { node, frame, cut: true, .. } => {
                    self.lose(&frame, node, DropCause::Outage);
                }
                Event::Arrive { node, frame, lost: true, .. } => {
                    self.lose(&frame, node, DropCause::Loss);
                }
                Event::Arrive { node, frame, .. } => {
                    if frame.recipients.contains(&node) {
                        let at = now + u64::from(node == frame.from);
                        self.fates.insert((frame.id, node), (at, None));
                    }
                    self.forward(node, &frame, ties);
                }
                Event::End { port } => match self.ports[port].waiting.pop_front() {
                    Some(frame) => self.start(port, frame, ties),
                    None => self.ports[port].busy = false,
                },
            }
        }
        self.fates
    }

    fn schedule(&mut self, at: u64, event: Event, ties: Ties) {
        let rank = match &event {
            Event::Arrive { frame, .. } => (ties.rank)(frame),
            Event::End { .. } if ties.ends_first => i128::MIN,
            Event::End { .. } => i128::MAX,
        };
        self.events.push(Reverse((at, rank, event)));
    }

    /// The first of the ports from `node` that lead nearest to `to`.
    fn route(&self, node: u32, to: u32) -> usize {
        let mut within_reach = std::collections::BTreeSet::from([to]);
        loop {
            let inward =
                || self.ports.iter().enumerate().filter(|(_, p)| within_reach.contains(&p.to));
            if let Some((index, _)) = inward().find(|(_, port)| port.from == node) {
                return index;
            }
            within_reach = inward().map(|(_, port)| port.from).collect();
        }
    }

    fn forward(&mut self, node: u32, frame: &Frame, ties: Ties) {
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for &to in frame.recipients.iter().filter(|&&to| to != node) {
            copies.entry(self.route(node, to)).or_default().push(to);
        }
        for (index, recipients) in copies {
            let (frame, port) = (Frame { recipients, ..*frame }, &mut self.ports[index]);
            if !port.busy {
                self.start(index, frame, ties);
            } else if port.settings.queue == Some(port.waiting.len() as u32) {
                self.lose(&frame, node, DropCause::QueueFull);
            } else {
                port.waiting.push_back(frame);
            }
        }
    }

    fn start(&mut self, port: usize, frame: Frame, ties: Ties) {
        self.ports[port].busy = true;
        let Port { to: node, settings, draws, .. } = self.ports[port];
        let bits = f64::from(frame.bytes + 30) * 8e9 / settings.rate.0;
        let end = self.now + (bits - 0.5).ceil() as u64;
        let draw = draws.with(Key::new(frame.id).bits());
        let at = end + settings.delay.as_nanos() + draw.below(settings.jitter.as_nanos());
        let lost = draw.with(0).unit() < settings.loss;
        let cut = self.outages.iter().any(|(link, down)| *link == port / 2 && down.contains(&at));
        self.schedule(end, Event::End { port }, ties);
        self.schedule(at, Event::Arrive { frame, node, lost, cut }, ties);
    }

    fn lose(&mut self, frame: &Frame, node: u32, cause: DropCause) {
        let fate = (self.now, Some((node, cause)));
        self.fates.extend(frame.recipients.iter().map(|&to| ((frame.id, to), fate)));
    }
}
