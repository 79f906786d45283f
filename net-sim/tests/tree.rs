//! The generated tree and its faults, set up from TOML as a scenario does.

use std::collections::BTreeMap;

use gridwitness_net_sim::{
    FaultSettings, LinkSettings, Network, NetworkSettings, NodeId, Packet, Topology, TopologyError,
};
use gridwitness_sim_core::quantity::DataRate;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, Hosts, Invalid, SimTime, Workers};

const MESSAGES: [&str; 2] = ["Bid", "BidRsp"];
const STEADY: &str = "access = { jitter = '0s' }";
/// Three delays, and 94 bytes at 1 Mb/s, 100 Mb/s and 1 Gb/s.
const ONE_WAY: u64 = 8_000_000 + 752_000 + 7_520 + 752;
const SECOND: u64 = 1_000_000_000;

struct Town {
    hosts: Hosts,
    homes: HostRange,
    auction: HostId,
    network: Network<u8>,
}

impl Town {
    fn new(settings: &str, north: u32, south: u32) -> Result<Self, Invalid> {
        let mut hosts = Hosts::default();
        hosts.add_group("north", north);
        hosts.add_group("south", south);
        let (homes, auction) = (hosts.all(), hosts.add("auction"));
        let network =
            Network::tree(&toml::from_str(settings).unwrap(), &hosts, homes, Key::new(1))?;
        Ok(Self { hosts, homes, auction, network })
    }

    fn fault(mut self, table: &str) -> Result<Self, Invalid> {
        self.network.add_fault(table, &toml::from_str(table).unwrap(), &self.hosts, &MESSAGES)?;
        Ok(self)
    }

    fn packet(&self, from: HostId, to: HostId, kind: u8) -> Packet<u8> {
        let identity = Key::default().named(&self.hosts.name(from).to_string());
        Packet::new(from, to, 64, identity, kind).with_kind(kind)
    }

    /// Every home bids at `at`. Gives the latencies by home.
    fn bids(&mut self, at: u64) -> BTreeMap<String, Vec<u64>> {
        for home in self.homes.iter() {
            let packet = self.packet(home, self.auction, 0);
            self.network.hub().send(SimTime::from_nanos(at), packet);
        }
        self.latencies(at)
    }

    fn broadcast(&mut self, at: u64) -> BTreeMap<String, Vec<u64>> {
        let reply = self.packet(self.auction, self.auction, 1);
        self.network.hub().multicast(SimTime::from_nanos(at), reply, self.homes);
        self.latencies(at)
    }

    fn latencies(&mut self, sent: u64) -> BTreeMap<String, Vec<u64>> {
        let mut latencies = BTreeMap::<_, Vec<_>>::new();
        // Only as far as it must, so that the next send is not in its past.
        while let next = self.network.hub().next_event()
            && next != SimTime::NEVER
        {
            self.network.run_until(next + Duration::from_nanos(1), &Workers::default());
        }
        for delivery in self.network.hub().receive(SimTime::NEVER) {
            let home = self.hosts.name(delivery.from.min(delivery.to)).to_string();
            latencies.entry(home).or_default().push(delivery.at.as_nanos() - sent);
        }
        let counts = self.network.counts();
        assert_eq!(counts.sent, counts.delivered + counts.dropped + counts.in_flight);
        latencies
    }
}

fn homes_in(latencies: BTreeMap<String, Vec<u64>>) -> String {
    Vec::from_iter(latencies.into_keys()).join(" ")
}

#[test]
fn a_partly_given_link_keeps_its_own_defaults() {
    let text = "access = { loss = 0.2 }\nbackhaul = { queue = 9 }\ncore = {}";
    let settings: NetworkSettings = toml::from_str(text).unwrap();
    let mut expected = NetworkSettings::default();
    (expected.access.loss, expected.backhaul.queue) = (0.2, Some(9));
    assert_eq!(settings, expected);
    assert_eq!(toml::from_str(&toml::to_string(&settings).unwrap()), Ok(settings));

    let text = "kind = 'delay'\nhomes = ['north']\nprobability = 0.1\nby = '45s'";
    let fault: FaultSettings = toml::from_str(text).unwrap();
    assert_eq!(toml::from_str(&toml::to_string(&fault).unwrap()), Ok(fault));
}

#[test]
fn bids_of_one_instant_queue_on_the_backhaul() {
    let mut town = Town::new(STEADY, 3, 0).unwrap();
    let latencies = town.bids(0).into_values().flatten();
    assert_eq!(Vec::from_iter(latencies), [ONE_WAY, ONE_WAY + 7_520, ONE_WAY + 15_040]);
    let latency = town.network.latency(0);
    assert_eq!((latency.delivered(), town.network.latency(1).delivered()), (3, 0));
    assert_eq!(latency.mean().as_nanos(), ONE_WAY + 7_520);
    assert_eq!(latency.max().as_nanos(), ONE_WAY + 15_040);
}

#[test]
fn a_broadcast_is_one_frame_on_each_link() {
    let settings = format!("{STEADY}\nbackhaul = {{ queue = 0 }}\ncore = {{ queue = 0 }}");
    let latencies = Town::new(&settings, 70, 31).unwrap().broadcast(0);
    assert_eq!(Vec::from_iter(latencies.into_values()), [[ONE_WAY]; 101]);
}

#[test]
fn jitter_and_loss_follow_their_settings() {
    let mut town = Town::new("access = { loss = 0.2 }", 1_000, 0).unwrap();
    let jitters = Vec::from_iter(town.broadcast(0).into_values().map(|one| one[0] - ONE_WAY));
    assert!(town.network.counts().dropped_by.loss.abs_diff(200) < 40);
    assert!(jitters.iter().all(|&jitter| jitter < 50_000_000));
    assert!((jitters.iter().sum::<u64>() / jitters.len() as u64).abs_diff(25_000_000) < 1_500_000);
}

#[test]
fn new_homes_and_faults_change_nobody_elses_draws() {
    let settings = "access = { loss = 0.2 }";
    let drops = "kind = 'drop'\nprobability = 0.3";
    let before = Town::new(settings, 0, 100).unwrap().fault(drops).unwrap().broadcast(0);
    let larger = Town::new(settings, 7, 100).unwrap();
    let larger = larger.fault("kind = 'delay'\nhomes = ['north']\nby = '1s'").unwrap();
    let mut after = larger.fault(drops).unwrap().broadcast(0);
    after.retain(|home, _| home.starts_with("south"));
    assert_eq!(before, after);
    assert!(before.len().abs_diff(56) < 15, "{}", before.len());
}

#[test]
fn a_delay_is_judged_by_message_and_send_time() {
    let fault = "kind = 'delay'\nmessage = 'BidRsp'\nfrom = '100s'\nuntil = '200s'\nby = '45s'";
    for (sent, late) in
        [(100 * SECOND - 1, 0), (100 * SECOND, 45), (200 * SECOND - 1, 45), (200 * SECOND, 0)]
    {
        let town = || Town::new(STEADY, 1, 0).unwrap().fault(fault).unwrap();
        assert_eq!(town().broadcast(sent)["north-0"], [ONE_WAY + late * SECOND]);
        assert_eq!(town().bids(sent)["north-0"], [ONE_WAY]);
    }
}

#[test]
fn a_delay_around_the_round_is_delivered_exactly() {
    let round = SimTime::from_nanos(300 * SECOND);
    for due in [300 * SECOND - 1, 300 * SECOND, 300 * SECOND + 1] {
        let fault = format!("kind = 'delay'\nby = '{}ns'", due - ONE_WAY);
        let mut town = Town::new(STEADY, 1, 0).unwrap().fault(&fault).unwrap();
        let packet = town.packet(HostId(0), town.auction, 0);
        town.network.hub().send(SimTime::ZERO, packet);
        let due = SimTime::from_nanos(due);
        town.network.run_until(round, &Workers::default());
        let arrived = town.network.hub().receive(round + Duration::from_nanos(1)).next();
        assert_eq!(arrived.map(|delivery| delivery.at), (due <= round).then_some(due));
    }
}

#[test]
fn a_drop_takes_its_homes_both_ways_and_leaves_the_others_timing() {
    let fault = "kind = 'drop'\nhomes = ['south-1', 'north-1', 'south']";
    let mut town = Town::new(STEADY, 3, 3).unwrap().fault(fault).unwrap();
    assert_eq!(town.bids(0)["north-2"], Town::new(STEADY, 3, 3).unwrap().bids(0)["north-2"]);
    assert_eq!(homes_in(town.broadcast(SECOND)), "north-0 north-2");
    assert_eq!(town.network.counts().dropped_by.fault, 8);
}

#[test]
fn delays_add_up_and_duplicates_follow() {
    let faults =
        ["'duplicate'", "'delay'\nby = '1s'", "'duplicate'\nby = '5s'", "'delay'\nby = '2s'"];
    let mut town = Town::new(STEADY, 1, 0).unwrap();
    for fault in faults {
        town = town.fault(&format!("kind = {fault}")).unwrap();
    }
    assert_eq!(town.bids(0)["north-0"], [3, 3, 8].map(|late| ONE_WAY + late * SECOND));
    assert_eq!(town.network.counts().sent, 3);
}

#[test]
fn an_outage_finds_its_links_by_name() {
    for (link, reached) in [
        ("north-1", "north-0 south-0 south-1"),
        ("south", "north-0 north-1"),
        ("backhaul-0", "south-1"),
        ("backhaul", ""),
        ("core", ""),
        ("core-auction", ""),
    ] {
        let fault = format!("kind = 'outage'\nlink = '{link}'\nuntil = '2s'");
        let mut town = Town::new("homes_per_router = 3", 2, 2).unwrap().fault(&fault).unwrap();
        assert_eq!(homes_in(town.bids(0)), reached);
        assert_eq!(homes_in(town.broadcast(SECOND)), reached);
        assert_eq!(town.bids(2 * SECOND).len(), 4);
        let counts = town.network.counts();
        assert_eq!(counts.dropped_by.outage, 12 - counts.delivered);
    }
}

#[test]
fn bad_settings_name_their_key_and_a_remedy() {
    for (settings, fault, key, help) in [
        ("homes_per_router = 0", "", "homes_per_router", "such as 50"),
        ("core = { rate = '0 b/s' }", "", "core.rate", "1 Mb/s"),
        ("access = { loss = 20 }", "", "access.loss", "fraction"),
        ("backhaul = { loss = nan }", "", "backhaul.loss", "fraction"),
        ("", "by = '1s'", "kind", "\"outage\""),
        ("", "kind = 'delay'", "by", "45s"),
        ("", "kind = 'outage'", "link", "backhaul-0"),
        ("", "kind = 'drop'\nby = '1s'", "by", "remove it"),
        ("", "kind = 'outage'\nlink = 'core'\nmessage = 'Bid'", "message", "takes `link`"),
        ("", "kind = 'drop'\nprobability = -0.1", "probability", "fraction"),
        ("", "kind = 'drop'\nfrom = '2h'\nuntil = '2h'", "until", "start of the run"),
        ("", "kind = 'drop'\nmessage = 'BidResp'", "message", "did you mean `BidRsp`"),
        ("", "kind = 'drop'\nhomes = []", "homes", "remove the key"),
        ("", "kind = 'drop'\nhomes = ['north', 'suoth']", "homes.1", "did you mean `south`"),
        ("", "kind = 'drop'\nhomes = ['north-30']", "homes.0", "did you mean `north-"),
        ("", "kind = 'outage'\nlink = 'backhaul-1'", "link", "did you mean `backhaul-0`"),
    ] {
        let error = Town::new(settings, 30, 2).and_then(|town| town.fault(fault)).err().unwrap();
        assert_eq!(error.key.join("."), key);
        assert!(error.help.contains(help), "{error}: {}", error.help);
    }
}

#[test]
fn extreme_settings_neither_overflow_nor_take_no_time() {
    let instant = "{ rate = '1e30 b/s', delay = '0s', jitter = '0s' }";
    let settings = format!("access = {instant}\nbackhaul = {instant}\ncore = {instant}");
    assert_eq!(Town::new(&settings, 1, 0).unwrap().bids(0)["north-0"], [3]);

    let settings = "access = { rate = '1 b/s', delay = '213503d', jitter = '213503d' }";
    let mut town = Town::new(settings, 2, 0).unwrap();
    assert_eq!((town.bids(0).len(), town.network.counts().in_flight), (0, 2));
    assert!(Town::new("", 0, 0).unwrap().broadcast(0).is_empty());
}

#[test]
fn only_loops_count_towards_the_routing_limit() {
    let build = |nodes: u32, links: u32| {
        let mut hosts = Hosts::default();
        hosts.add_group("node", nodes);
        let mut topology = Topology::new(&hosts, Key::new(1));
        let profile = topology.add_profile(&LinkSettings::new(DataRate(1e6), Duration::ZERO));
        for host in 0..links {
            topology.add_access_link(
                HostId(host),
                NodeId((host + 1) % nodes),
                profile.clone().unwrap(),
            );
        }
        Network::<()>::new(topology).err()
    };
    assert_eq!(build(5_000, 4_999), None);
    assert_eq!(
        build(5_000, 5_000),
        Some(TopologyError::MeshTooLarge { nodes: 5_000, limit: 4_096 })
    );
    assert_eq!(build(3, 1), Some(TopologyError::Disconnected(NodeId(1), NodeId(2))));
}

#[test]
fn two_bids_of_one_instant_each_take_their_own_path() {
    let mut hosts = Hosts::default();
    let (far, near, auction) = (hosts.add("far"), hosts.add("near"), hosts.add("auction"));
    let mut topology = Topology::new(&hosts, Key::new(1));
    for (home, millis) in [(far, 30), (near, 2)] {
        let settings = LinkSettings::new(DataRate(1e6), Duration::from_millis(millis));
        let profile = topology.add_profile(&settings).unwrap();
        topology.add_access_link(home, auction.into(), profile);
    }
    let network = Network::new(topology).unwrap();
    let latencies = Town { hosts, homes: HostRange::new(far, 2), auction, network }.bids(0);
    assert_eq!((latencies["far"][0], latencies["near"][0]), (30_752_000, 2_752_000));
}
