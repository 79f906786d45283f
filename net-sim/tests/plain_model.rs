//! The network against a plain model: one heap, one counter, and every event scheduled.
//!
//! The workloads take a few nanoseconds a hop and have short queues, so most events tie with
//! others, and the order of ties decides which packets are dropped.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

use gridwitness_net_sim::{DropCause, LinkSettings, Network, NodeId, Packet, Topology};
use gridwitness_sim_core::quantity::DataRate;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, Hosts, SimTime};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Frame {
    id: u64,
    bytes: u32,
    recipients: Vec<u32>,
}

/// When it is sent, and from where.
type Send = (u64, u32, Frame);

#[derive(Debug, Default, PartialEq)]
struct Fates {
    /// Time, packet and recipient, in order of delivery.
    delivered: Vec<(u64, u64, u32)>,
    /// The time, node and cause for each packet and recipient.
    dropped: BTreeMap<(u64, u32), (u64, u32, DropCause)>,
}

/// One direction of a link. Ports `2n` and `2n + 1` are link `n`.
struct Port {
    from: u32,
    to: u32,
    settings: LinkSettings,
    draws: Key,
    busy: bool,
    waiting: VecDeque<Frame>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Send { node: u32, frame: Frame },
    Arrive { node: u32, frame: Frame, lost: bool },
    End { port: usize },
}

#[derive(Default)]
struct Model {
    ports: Vec<Port>,
    events: BinaryHeap<Reverse<(u64, u64, Event)>>,
    scheduled: u64,
    now: u64,
    fates: Fates,
}

impl Model {
    fn schedule(&mut self, at: u64, event: Event) {
        self.scheduled += 1;
        self.events.push(Reverse((at, self.scheduled, event)));
    }

    fn run(mut self, sends: Vec<Send>) -> Fates {
        for (at, node, frame) in sends {
            self.schedule(at, Event::Send { node, frame });
        }
        while let Some(Reverse((now, _, event))) = self.events.pop() {
            self.now = now;
            match event {
                Event::Send { node, frame } => {
                    if frame.recipients.contains(&node) {
                        let frame = Frame { recipients: vec![node], ..frame };
                        self.schedule(now + 1, Event::Arrive { node, frame, lost: false });
                    }
                    self.forward(node, &frame);
                }
                Event::Arrive { node, frame, lost: true } => {
                    self.lose(&frame, node, DropCause::Loss)
                }
                Event::Arrive { node, frame, lost: false } => {
                    if frame.recipients.contains(&node) {
                        self.fates.delivered.push((now, frame.id, node));
                    }
                    self.forward(node, &frame);
                }
                Event::End { port } => match self.ports[port].waiting.pop_front() {
                    Some(frame) => self.start(port, frame),
                    None => self.ports[port].busy = false,
                },
            }
        }
        self.fates
    }

    /// The first of the ports from `node` that lead nearest to `to`.
    fn route(&self, node: u32, to: u32) -> usize {
        let mut within_reach = vec![to];
        loop {
            let inward =
                || self.ports.iter().enumerate().filter(|(_, p)| within_reach.contains(&p.to));
            if let Some((index, _)) = inward().find(|(_, port)| port.from == node) {
                return index;
            }
            within_reach = inward().map(|(_, port)| port.from).collect();
        }
    }

    fn forward(&mut self, node: u32, frame: &Frame) {
        let mut copies = BTreeMap::<_, Vec<_>>::new();
        for &to in frame.recipients.iter().filter(|&&to| to != node) {
            copies.entry(self.route(node, to)).or_default().push(to);
        }
        for (index, recipients) in copies {
            let (frame, port) = (Frame { recipients, ..*frame }, &mut self.ports[index]);
            if !port.busy {
                self.start(index, frame);
            } else if port.settings.queue == Some(port.waiting.len() as u32) {
                self.lose(&frame, node, DropCause::QueueFull);
            } else {
                port.waiting.push_back(frame);
            }
        }
    }

    fn start(&mut self, port: usize, frame: Frame) {
        self.ports[port].busy = true;
        let Port { to: node, settings, draws, .. } = self.ports[port];
        let end = self.now + (f64::from(frame.bytes + 30) * 8e9 / settings.rate.0) as u64;
        let draw = draws.with(Key::new(frame.id).bits());
        let arrival = end + settings.delay.as_nanos() + draw.below(settings.jitter.as_nanos());
        self.schedule(end, Event::End { port });
        self.schedule(
            arrival,
            Event::Arrive { node, frame, lost: draw.with(0).unit() < settings.loss },
        );
    }

    fn lose(&mut self, frame: &Frame, node: u32, cause: DropCause) {
        let fates = frame.recipients.iter().map(|&to| ((frame.id, to), (self.now, node, cause)));
        self.fates.dropped.extend(fates);
    }
}

struct Dice(Key);

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.with(1);
        self.0.below(bound.into()) as u32
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}

/// The same random graph twice: a tree, and now and then some links that close loops.
/// Jitter and queues grow with `scale`.
fn random_graph(nodes: u32, scale: u32, dice: &mut Dice) -> (Network<u64>, Model) {
    let (mut hosts, seed) = (Hosts::default(), dice.0);
    hosts.add_group("node", nodes);
    let (mut topology, mut model) = (Topology::new(&hosts, seed), Model::default());
    let profiles = Vec::from_iter((0..=dice.below(5)).map(|_| {
        let mut settings = LinkSettings::new(DataRate(1.0), Duration::ZERO);
        // 100 bytes take 1, 2 or 4 ns.
        settings.rate = DataRate(dice.pick(&[8e11, 4e11, 2e11]));
        settings.delay = Duration::from_nanos(dice.pick(&[0, 1, 2, 4, 8]));
        settings.jitter = Duration::from_nanos(dice.pick(&[0, 0, 0, 4 * u64::from(scale)]));
        settings.loss = dice.pick(&[0.0, 0.0, 0.0, 0.1]);
        settings.queue = dice.pick(&[None, Some(0), Some(1), Some(2), Some(6)]).map(|n| n * scale);
        (settings, topology.add_profile(&settings).unwrap())
    }));
    for link in 1..nodes + dice.pick(&[0, 0, 1, 4]) {
        let a = if link < nodes { link } else { 1 + dice.below(nodes - 1) };
        let (b, name, (settings, profile)) =
            (dice.below(a), link.to_string(), dice.pick(&profiles));
        topology.add_link(&name, NodeId(a), NodeId(b), profile);
        let draws = seed.named("link").named(&name);
        for (from, to) in [(a, b), (b, a)] {
            model.ports.push(Port {
                from,
                to,
                settings,
                draws,
                busy: false,
                waiting: VecDeque::new(),
            });
        }
    }
    (Network::new(topology).unwrap(), model)
}

/// Sends bursts on a clock and answers to some deliveries, as a co-simulation does.
fn drive(
    network: &mut Network<u64>,
    nodes: u32,
    scale: u32,
    dice: &mut Dice,
) -> (Vec<Send>, Fates) {
    let (mut sends, mut fates) = (Vec::new(), Fates::default());
    let mut bursts = (0..10).map(|burst| SimTime::from_nanos(12 * burst)).peekable();
    network.record_drops();
    loop {
        let horizon = bursts.peek().copied().unwrap_or(SimTime::NEVER);
        let now = network.next_delivery(horizon).min(horizon);
        if now == SimTime::NEVER {
            break;
        }
        let mut senders = Vec::new();
        while let Some(delivery) = network.take(now) {
            fates.delivered.push((now.as_nanos(), delivery.payload, delivery.to.0));
            senders.extend((dice.below(4) == 0).then_some(delivery.to));
        }
        if bursts.next_if_eq(&now).is_some() {
            senders.extend((0..dice.below(30 * scale)).map(|_| HostId(dice.below(nodes))));
        }
        for from in senders {
            let (id, bytes) = (sends.len() as u64, dice.pick(&[70, 70, 70, 170]));
            let to = HostId(dice.below(nodes) * dice.below(2));
            let packet = Packet::new(from, to, bytes, Key::new(id), id);
            let count = if dice.below(8) == 0 { 1 + dice.below(nodes - to.0) } else { 1 };
            match count {
                1 => network.send(now, packet),
                _ => network.multicast(now, packet, HostRange::new(to, count)),
            }
            let recipients = (to.0..to.0 + count).collect();
            sends.push((now.as_nanos(), from.0, Frame { id, bytes, recipients }));
        }
        if now.as_nanos().is_multiple_of(scale.into()) {
            let counts = network.counts();
            assert_eq!(counts.sent, counts.delivered + counts.dropped + counts.in_flight);
        }
    }
    for drop in network.drain_drops() {
        let fate = (drop.at.as_nanos(), drop.node.0, drop.cause);
        fates.dropped.insert((drop.packet.payload, drop.packet.to.0), fate);
    }
    (sends, fates)
}

#[test]
fn lockstep_workloads_meet_the_same_fates() {
    let (mut delivered, mut overflowed) = (0, 0);
    for seed in 0..300 {
        let mut dice = Dice(Key::new(seed));
        let nodes = 2 + dice.below(10);
        let (mut network, model) = random_graph(nodes, 1, &mut dice);
        let mut counted = network.clone();
        counted.record_links();
        let (_, counted_fates) = drive(&mut counted, nodes, 1, &mut Dice(dice.0));
        let (sends, fates) = drive(&mut network, nodes, 1, &mut dice);
        assert_eq!(counted_fates, fates, "seed {seed}, with link counters");
        assert_eq!(fates, model.run(sends), "seed {seed}");

        let counts = network.counts();
        assert_eq!((counts.dropped, counts.in_flight), (fates.dropped.len() as u64, 0));
        delivered += counts.delivered;
        overflowed += counts.dropped_by.queue_full;
    }
    assert!(delivered > 10_000 && overflowed > 10_000, "{delivered} and {overflowed}");
}

/// So many are in flight that the network reads ahead, and sorts thousands of events at once.
#[test]
fn floods_meet_the_same_fates() {
    const SCALE: u32 = 200;
    for seed in 0..8 {
        let mut dice = Dice(Key::new(seed));
        let nodes = 2 + dice.below(10);
        let (mut network, model) = random_graph(nodes, SCALE, &mut dice);
        let (sends, fates) = drive(&mut network, nodes, SCALE, &mut dice);
        assert!(fates == model.run(sends), "seed {seed}");
    }
}
