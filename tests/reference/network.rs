//! Every packet's fate, to the nanosecond, against recordings from ns-3.

use gridwitness_net_sim::{
    DropCause, Dropped, FaultKind, FaultSettings, LinkSettings, Network, NodeId, Packet, Topology,
};
use gridwitness_sim_core::quantity::DataRate;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, Hosts, SimTime};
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

#[derive(Debug, PartialEq, Deserialize)]
#[serde(untagged)]
enum Fate {
    Arrived { id: u64, arrival_ns: u64 },
    Dropped { id: u64, drop: String, drop_ns: u64, drop_node: u32 },
}

impl Fate {
    fn id(&self) -> u64 {
        let (Self::Arrived { id, .. } | Self::Dropped { id, .. }) = self;
        *id
    }
}

fn build(case: &Case) -> Network<u64> {
    let mut hosts = Hosts::default();
    hosts.add_group("node", case.nodes);
    let mut topology = Topology::new(&hosts, Key::new(1));
    topology.set_header_bytes(case.header_bytes);
    for (index, link) in case.links.iter().enumerate() {
        let mut settings =
            LinkSettings::new(DataRate(link.rate_bps), Duration::from_nanos(link.delay_ns));
        settings.queue = Some(link.queue_limit_packets);
        let profile = topology.add_profile(&settings).unwrap();
        topology.add_link(&format!("link-{index}"), NodeId(link.a), NodeId(link.b), profile);
    }
    let mut network = Network::new(topology).unwrap();
    for outage in &case.outages {
        let mut settings = FaultSettings::default();
        settings.kind = Some(FaultKind::Outage);
        settings.link = Some(format!("link-{}", outage.link));
        settings.from = Duration::from_nanos(outage.from_ns);
        settings.until = Some(Duration::from_nanos(outage.until_ns));
        network.add_fault("outage", &settings, &hosts, &[]).unwrap();
    }
    network
}

fn fates(case: &Case) -> Vec<Fate> {
    let mut network = build(case);
    network.record_drops();
    for &Send { id, time_ns, src, dst, payload_bytes: bytes } in &case.sends {
        let (from, to, identity) = (HostId(src), HostId(dst), Key::new(id));
        let packet = Packet::new(from, to, bytes, identity, id);
        network.send(SimTime::from_nanos(time_ns), packet);
    }
    let mut fates = Vec::new();
    loop {
        let now = network.next_delivery(SimTime::NEVER);
        let Some(delivery) = network.take(now) else { break };
        fates.push(Fate::Arrived { id: delivery.payload, arrival_ns: now.as_nanos() });
    }
    fates.extend(network.drain_drops().map(|Dropped { packet, cause, at, node, .. }| {
        let drop = match cause {
            DropCause::QueueFull => "queue_full",
            DropCause::Outage => "outage",
            DropCause::Loss => "loss",
            DropCause::Fault => "fault",
            other => panic!("ns-3 has no drop like {other:?}"),
        };
        let (id, drop_ns) = (packet.payload, at.as_nanos());
        Fate::Dropped { id, drop: drop.to_owned(), drop_ns, drop_node: node.0 }
    }));
    fates.sort_by_key(Fate::id);
    fates
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn network() {
    for file in crate::files("ns3", "json") {
        let mut case: Case = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        case.sends.sort_by_key(|send| (send.time_ns, send.id));
        case.expected.sort_by_key(Fate::id);
        let fates = fates(&case);
        assert_eq!(fates.len(), case.expected.len(), "{}", file.display());
        for (fate, expected) in fates.iter().zip(&case.expected) {
            assert_eq!(fate, expected, "{}", file.display());
        }
        println!("{}: {} packets agree", file.display(), fates.len());
    }
}
