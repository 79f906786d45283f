//! A stand-in for the market application: its diagram, a mapping and hand-driven sites.

use std::panic::Location;

use gridwitness_sim_core::observe::{Field, FieldKind, Probe, Site, SiteId, SiteKind, Word};
use gridwitness_sim_core::{Diagnostic, Duration, HostId, Hosts, SimTime, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::{Check, Mapping};

const DIAGRAM: &str = "\
@startuml
Controller ->> AuctionHouse : Bid()
AuctionHouse ->> Controller : BidRsp()
Controller -> AirConditioner : adjustThermostat()
@enduml
";

pub(crate) const MAPPING: &str = r#"instance = ["home", "round"]
fields = { home = "host" }

[[event]]
send = "Bid"
component = "Controller"
site = { kind = "tick", type = "ControllerInterface", method = "commit" }
when = "outbox > 0"

[[event]]
receive = "Bid"
component = "AuctionHouse"
site = { method = "poll", caller = "Auction*" }
when = "message == 'Bid'"
fields = { home = "from" }

[[event]]
send = "BidRsp"
component = "AuctionHouse"
site = { type = "AuctionInterface" }
fields = { home = "to" }

[[event]]
receive = "BidRsp"
component = "Controller"
site = { method = "poll", caller = "ControllerInterface" }
when = 'message == "BidRsp"'

[[event]]
send = "adjustThermostat"
component = "Controller"
site = { method = "set_setpoint" }

[[event]]
receive = "adjustThermostat"
component = "AirConditioner"
site = { method = "set_setpoint" }
"#;

/// The sites, in the order in which they are exposed.
#[derive(Clone, Copy)]
pub(crate) enum At {
    Commit,
    AuctionPoll,
    Reply,
    HomePoll,
    Setpoint,
    Unmapped,
}

/// The number of the host `auction`, which follows the homes.
pub(crate) const AUCTION: u64 = 30;

pub(crate) struct Market {
    pub(crate) probe: Probe,
    hosts: Hosts,
}

pub(crate) fn second(count: u64) -> SimTime {
    SimTime::ZERO + Duration::from_secs(count)
}

impl Market {
    pub(crate) fn new() -> Self {
        let mut hosts = Hosts::default();
        hosts.add_group("suburb", AUCTION as u32);
        hosts.add("auction");
        let [host, from, to] = ["host", "from", "to"].map(Field::of::<HostId>);
        let [round, outbox] = ["round", "outbox"].map(Field::of::<u32>);
        let message = Field { name: "message", kind: FieldKind::Label(&["Bid", "BidRsp"]) };
        let poll = vec![host, round, from, message];
        let price = Field::of::<f64>("price");
        let mut probe = Probe::default();
        for (kind, type_name, method, caller, fields) in [
            (SiteKind::Tick, "ControllerInterface", "commit", None, vec![host, round, outbox]),
            (SiteKind::Return, "Port", "poll", Some("AuctionInterface"), poll.clone()),
            (SiteKind::Execution, "AuctionInterface", "reply", None, vec![host, round, to]),
            (SiteKind::Return, "Port", "poll", Some("ControllerInterface"), poll),
            (SiteKind::Call, "Thermostat", "set_setpoint", None, vec![host, round]),
            (SiteKind::Tick, "Auction", "sync", None, vec![host, price]),
        ] {
            let location = Location::caller();
            probe.expose(Site { kind, type_name, method, caller, fields, location });
        }
        Self { probe, hosts }
    }

    pub(crate) fn check(&mut self, mapping: &str) -> Result<Check, Diagnostic> {
        let automaton = Automaton::compile(&Diagram::parse(&Source::new("round.puml", DIAGRAM))?)?;
        let mapping = Mapping::parse(&Source::new("round.toml", mapping))?;
        let within = Duration::from_secs(300);
        Check::new("round", automaton, &mapping, within, &mut self.probe, &self.hosts)
    }

    pub(crate) fn hit<const N: usize>(&mut self, time_s: u64, site: At, words: [u64; N]) {
        self.probe.set_time(second(time_s));
        self.probe.hit(SiteId(site as u32), |record| record.put(words.map(Word)));
    }

    /// A home's round from its bid to the reading of the reply, with idle ticks and polls between.
    pub(crate) fn exchange(&mut self, time_s: u64, home: u64, round: u64) {
        let absent = Word::ABSENT.0;
        self.hit(time_s, At::Commit, [home, round, 1]);
        self.hit(time_s, At::Commit, [home, round, 0]);
        self.hit(time_s + 1, At::AuctionPoll, [AUCTION, round, home, 0]);
        self.hit(time_s + 1, At::AuctionPoll, [AUCTION, absent, absent, absent]);
        self.hit(time_s + 10, At::Unmapped, [AUCTION, 0]);
        self.hit(time_s + 10, At::Reply, [AUCTION, round, home]);
        self.hit(time_s + 55, At::HomePoll, [home, round, AUCTION, 1]);
    }
}
