//! The network, cut into districts in any way, against a plain heap.
//!
//! The workloads take a few nanoseconds a hop and have short queues, so most events tie with
//! others, and the order of ties decides which packets are dropped.

mod heap;

use gridwitness_net_sim::{Access, Delivery, LinkSettings, Network, NodeId, Packet, Topology};
use gridwitness_sim_core::quantity::DataRate;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, Hosts, Partition, SimTime, Workers};
use heap::{Fates, Frame, Heap, Ties};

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
fn random_graph(nodes: u32, scale: u32, dice: &mut Dice) -> (Network<u64>, Heap) {
    let (mut hosts, seed) = (Hosts::default(), dice.0);
    hosts.add_group("node", nodes);
    let (mut topology, mut model) = (Topology::new(&hosts, seed), Heap::default());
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
            (dice.below(a) / dice.pick(&[1, 4]), link.to_string(), dice.pick(&profiles));
        topology.add_link(&name, NodeId(a), NodeId(b), profile);
        model.add_link([a, b], settings, seed.named("link").named(&name));
    }
    (Network::new(topology).unwrap(), model)
}

/// Sends bursts on a clock, and if it `answers` does so to some deliveries, as a co-simulation does.
/// Without answers, each window reaches from one burst to the next.
fn drive(
    network: &mut Network<u64>,
    nodes: u32,
    scale: u32,
    dice: &mut Dice,
) -> (Vec<Frame>, Fates) {
    let first = dice.below(nodes);
    let homes = HostRange::new(HostId(first), dice.below(nodes - first + 1));
    let partition = Partition::new(homes, 1 + dice.below(4));
    let (answers, workers) = (dice.below(2) == 0, Workers::new(3, nodes as usize).unwrap());
    network.divide(partition);
    network.record_drops();
    if dice.below(2) == 0 {
        network.record_links();
    }

    let (mut sends, mut fates, lookahead) = (Vec::new(), Fates::new(), network.lookahead());
    let mut bursts = (0..10).map(|burst| SimTime::from_nanos(12 * burst)).peekable();
    loop {
        let mut limit = bursts.peek().copied().unwrap_or(SimTime::NEVER);
        if answers {
            let next = |it: Access<'_, u64>| it.next_delivery().min(it.next_event() + lookahead);
            limit = limit.min(next(network.hub()));
            limit = network.districts().map(next).fold(limit, SimTime::min);
        }
        network.run_until(limit, &workers);
        let mut deliveries = Vec::from_iter(network.hub().receive(limit + lookahead));
        assert!(deliveries.is_sorted_by_key(|delivery| delivery.at));
        deliveries.extend(network.districts().flat_map(|mut it| it.receive(limit + lookahead)));
        let mut senders = Vec::new();
        for Delivery { at, from, to, payload, .. } in deliveries {
            assert_eq!(fates.insert((payload, to.0), (at.as_nanos(), None)), None);
            senders.extend((answers && from != to && dice.below(4) == 0).then_some((at, to)));
        }
        if limit == SimTime::NEVER {
            break;
        }
        if bursts.next_if_eq(&limit).is_some() {
            senders.extend((0..dice.below(30 * scale)).map(|_| (limit, HostId(dice.below(nodes)))));
        }
        for (at, from) in senders {
            let (id, bytes) = (sends.len() as u64, dice.pick(&[70, 70, 70, 170]));
            let to = HostId(dice.below(nodes) * dice.below(2));
            let packet = Packet::new(from, to, bytes, Key::new(id), id);
            let count = if dice.below(8) == 0 { 1 + dice.below(nodes - to.0) } else { 1 };
            let mut access = match partition.district_of(from) {
                Some(district) => network.districts().nth(district).unwrap(),
                None => network.hub(),
            };
            match count {
                1 => access.send(at, packet),
                _ => access.multicast(at, packet, HostRange::new(to, count)),
            }
            let recipients = (to.0..to.0 + count).collect();
            sends.push(Frame { from: from.0, sent: at.as_nanos(), id, bytes, recipients });
        }
        if limit.as_nanos().is_multiple_of(scale.into()) {
            let counts = network.counts();
            assert_eq!(counts.sent, counts.delivered + counts.dropped + counts.in_flight);
        }
    }
    for drop in network.drain_drops() {
        let fate = (drop.packet.at.as_nanos(), Some((drop.node.0, drop.cause)));
        fates.insert((drop.packet.payload, drop.packet.to.0), fate);
    }
    (sends, fates)
}

#[test]
fn lockstep_workloads_meet_the_same_fates() {
    let (mut delivered, mut overflowed, mut tied) = (0, 0, 0);
    for seed in 0..400 {
        let mut dice = Dice(Key::new(seed));
        let nodes = 2 + dice.below(24);
        let (mut network, heap) = random_graph(nodes, 1, &mut dice);
        let (sends, fates) = drive(&mut network, nodes, 1, &mut dice);
        assert_eq!(fates, heap.clone().run(&sends, Ties::RULE), "seed {seed}");
        tied += u32::from(fates != heap.run(&sends, Ties { ends_first: false, ..Ties::RULE }));

        let counts = network.counts();
        let dropped = fates.values().filter(|(_, drop)| drop.is_some()).count();
        assert_eq!((counts.dropped, counts.in_flight), (dropped as u64, 0));
        delivered += counts.delivered;
        overflowed += counts.dropped_by.queue_full;
    }
    assert!(delivered > 10_000 && overflowed > 10_000, "{delivered} and {overflowed}");
    assert!(tied > 200, "{tied}");
}

/// So many are in flight that the network sorts thousands of frames at once.
#[test]
fn floods_meet_the_same_fates() {
    const SCALE: u32 = 200;
    for seed in 0..8 {
        let mut dice = Dice(Key::new(seed));
        let nodes = 2 + dice.below(10);
        let (mut network, heap) = random_graph(nodes, SCALE, &mut dice);
        let (sends, fates) = drive(&mut network, nodes, SCALE, &mut dice);
        assert!(fates == heap.run(&sends, Ties::RULE), "seed {seed}");
    }
}
