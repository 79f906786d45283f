//! Packets' fates, to the nanosecond, against recordings from ns-3.
//!
//! ns-3 breaks exact ties in the order in which it happened to schedule events, and we by a rule. So
//! every fate is held to a plain heap under our rule, and to ns-3 unless the rule decides it.

#[path = "../../net-sim/tests/plain/heap.rs"]
mod heap;

use std::collections::BTreeMap;

use gridwitness_net_sim::{
    DropCause, Dropped, FaultKind, FaultSettings, LinkSettings, Network, NodeId, Packet, Topology,
};
use gridwitness_sim_core::quantity::DataRate;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, SimTime, Workers};
use heap::{Fates, Frame, Heap, Ties};
use serde::Deserialize;

#[derive(Deserialize)]
struct Case {
    header_bytes: u32,
    nodes: u32,
    links: Vec<Link>,
    outages: Vec<Outage>,
    sends: Vec<Send>,
    expected: Vec<Fate>,
}

#[derive(Deserialize)]
struct Link {
    a: u32,
    b: u32,
    rate_bps: f64,
    delay_ns: u64,
    queue_limit_packets: u32,
}

#[derive(Deserialize)]
struct Outage {
    link: usize,
    from_ns: u64,
    until_ns: u64,
}

#[derive(Deserialize)]
struct Send {
    id: u64,
    time_ns: u64,
    src: u32,
    dst: u32,
    payload_bytes: u32,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Fate {
    Arrived { id: u64, arrival_ns: u64 },
    Dropped { id: u64, drop: String, drop_ns: u64, drop_node: u32 },
}

impl Fate {
    /// The packet, with its fate as the heap has it.
    fn entry(&self) -> (u64, (u64, Option<(u32, DropCause)>)) {
        match *self {
            Self::Arrived { id, arrival_ns } => (id, (arrival_ns, None)),
            Self::Dropped { id, ref drop, drop_ns, drop_node } => {
                let cause = match drop.as_str() {
                    "queue_full" => DropCause::QueueFull,
                    "outage" => DropCause::Outage,
                    other => panic!("no drop is like `{other}`"),
                };
                (id, (drop_ns, Some((drop_node, cause))))
            }
        }
    }
}

fn build(case: &Case) -> (Network<u64>, Heap) {
    assert_eq!(case.header_bytes, 30, "as in the heap");
    let mut heap = Heap::default();
    let mut hosts = Hosts::default();
    hosts.add_group("node", case.nodes);
    let mut topology = Topology::new(&hosts, Key::new(1));
    for (index, link) in case.links.iter().enumerate() {
        let mut settings =
            LinkSettings::new(DataRate(link.rate_bps), Duration::from_nanos(link.delay_ns));
        settings.queue = Some(link.queue_limit_packets);
        let profile = topology.add_profile(&settings).unwrap();
        topology.add_link(&format!("link-{index}"), NodeId(link.a), NodeId(link.b), profile);
        heap.add_link([link.a, link.b], settings, Key::default());
    }
    let mut network = Network::new(topology).unwrap();
    for outage in &case.outages {
        let mut settings = FaultSettings::default();
        settings.kind = Some(FaultKind::Outage);
        settings.link = Some(format!("link-{}", outage.link));
        settings.from = Duration::from_nanos(outage.from_ns);
        settings.until = Some(Duration::from_nanos(outage.until_ns));
        network.add_fault("outage", &settings, &hosts, &[]).unwrap();
        heap.outages.push((outage.link, outage.from_ns..outage.until_ns));
    }
    (network, heap)
}

fn fates(mut network: Network<u64>, sends: &[Frame]) -> Fates {
    network.record_drops();
    for &Frame { from, sent, id, bytes, ref recipients } in sends {
        let packet = Packet::new(HostId(from), HostId(recipients[0]), bytes, Key::new(id), id);
        network.hub().send(SimTime::from_nanos(sent), packet);
    }
    network.run_until(SimTime::NEVER, &Workers::default());
    let arrived = network.hub().receive(SimTime::NEVER).map(|packet| (packet, None));
    let dropped = |Dropped { packet, cause, node, .. }| (packet, Some((node.0, cause)));
    let all = arrived.chain(network.drain_drops().map(dropped));
    all.map(|(it, drop)| ((it.payload, it.to.0), (it.at.as_nanos(), drop))).collect()
}

/// The rule with either half reversed, or both. In a tie of three the middle frame is the same
/// either way round, so there is also an order that has nothing to do with the rule.
fn other_ties() -> impl Iterator<Item = Ties> {
    let ranks: [fn(&Frame) -> i128; 3] = [
        Ties::RULE.rank,
        |frame| {
            -(i128::from(frame.from) << 96 | i128::from(frame.sent) << 32 | i128::from(frame.id))
        },
        |frame| Key::new(frame.id).bits().into(),
    ];
    ranks.into_iter().flat_map(|rank| [true, false].map(|ends_first| Ties { ends_first, rank }))
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn network() {
    for file in crate::files("ns3", "json") {
        let mut case: Case = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        case.sends.sort_by_key(|send| (send.time_ns, send.id));
        let sends = Vec::from_iter(case.sends.iter().map(|send| {
            let &Send { id, time_ns: sent, src: from, dst, payload_bytes: bytes } = send;
            Frame { from, sent, id, bytes, recipients: vec![dst] }
        }));
        let (network, heap) = build(&case);
        let ours = fates(network, &sends);
        assert!(ours == heap.clone().run(&sends, Ties::RULE), "{}", file.display());

        let others = Vec::from_iter(other_ties().map(|ties| heap.clone().run(&sends, ties)));
        let expected = BTreeMap::from_iter(case.expected.iter().map(Fate::entry));
        assert_eq!(ours.len(), expected.len(), "{}", file.display());
        let (mut tied, mut differing) = (0, 0);
        for (packet, fate) in &ours {
            if others.iter().all(|other| other[packet] == *fate) {
                assert_eq!(*fate, expected[&packet.0], "{}: {packet:?}", file.display());
            } else {
                tied += 1;
                differing += usize::from(*fate != expected[&packet.0]);
            }
        }
        let (name, all) = (file.display(), ours.len());
        println!(
            "{name}: of {all} packets, {tied} depend on a tie, and {differing} of those differ"
        );
    }
}
