//! Windows, batches, districts and threads change no byte of a result.

use std::collections::BTreeMap;

use gridwitness::market_bid::{
    Action, Auctioneer, Bid, Clearing, Conditions, Controller, Delivery, DistrictController,
    DoubleAuction, Entry, Input, Outcome, Reply, Settings, Steps,
};
use gridwitness::output::Folder;
use gridwitness::sim_core::random::Key;
use gridwitness::sim_core::{Failure, HostId, HostRange, SimTime};
use gridwitness::{MarketBid, Participants, RunError, RunOptions, Simulation};
use tempfile::TempDir;

use crate::scenario;

/// Hides that a controller's homes are independent, and that an auctioneer promises anything. All
/// homes then run in one engine, instant by instant, on an undivided network and under one log.
struct Plain<T: ?Sized>(Box<T>);

impl Controller for Plain<dyn Controller> {
    fn react(
        &mut self,
        now: SimTime,
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        self.0.react(now, inputs, actions)
    }
}

impl Auctioneer for Plain<dyn Auctioneer> {
    fn receive(&mut self, bid: Bid, replies: &mut Vec<Reply>) -> Result<(), Failure> {
        self.0.receive(bid, replies)
    }

    fn clear(
        &mut self,
        round: u32,
        on: Conditions,
        to: &mut Vec<Reply>,
    ) -> Result<Outcome, Failure> {
        self.0.clear(round, on, to)
    }

    fn takes_steps(&self) -> bool {
        self.0.takes_steps()
    }

    fn receive_steps(&mut self, home: HostId, steps: &Steps) {
        self.0.receive_steps(home, steps);
    }

    fn book(&self) -> &[Entry] {
        self.0.book()
    }

    fn settle(&self, clearing: Clearing, delivery: Delivery<'_>) -> Clearing {
        self.0.settle(clearing, delivery)
    }
}

fn plainly(own: &mut Participants) {
    own.controller = own.controller.take().map(|it| Box::new(Plain(it)) as _);
    let stand_in = Box::new(DoubleAuction::new(&Settings::default(), HostRange::default()));
    let built_in = std::mem::replace(&mut own.auctioneer, stand_in);
    own.auctioneer = Box::new(Plain(built_in));
}

/// The summary and every file of a run whose participants are those that `change` leaves.
fn files(
    (name, settings): &(&str, Vec<String>),
    threads: usize,
    change: fn(&mut Participants),
) -> Result<BTreeMap<String, String>, RunError> {
    let scenario = scenario(name, &Vec::from_iter(settings.iter().map(String::as_str)));
    let options = RunOptions::default().with_threads(threads);
    let simulation = Simulation::wired_by(&scenario, &options, |settings, homes, setup| {
        let mut participants = Participants::built_in(settings, &homes, &setup)?;
        change(&mut participants);
        MarketBid::new(settings, homes, participants, setup)
    });
    let directory = TempDir::new()?;
    let mut folder = Folder::create(directory.path())?;
    let summary = simulation.unwrap().run(Some(&mut folder), |_| {})?;
    folder.commit()?;
    let mut files = BTreeMap::from([("summary".into(), serde_json::to_string(&summary).unwrap())]);
    for entry in directory.path().read_dir()? {
        let name = entry?.file_name().into_string().unwrap();
        if !name.starts_with('.') {
            files.insert(name.clone(), std::fs::read_to_string(directory.path().join(name))?);
        }
    }
    Ok(files)
}

/// A scenario of so many `homes` with some of every feature.
fn random(seed: u64, homes: u64) -> (&'static str, Vec<String>) {
    let mut draws = (0..).map(|nth| Key::new(seed).with(nth));
    let mut below = |bound: usize| draws.next().unwrap().below(bound as u64) as usize;
    let has_feeder = homes < 1000 && below(3) == 0;
    let (name, group) = if has_feeder { ("small-town", "town") } else { ("scale", "city") };
    let mut settings = vec![
        format!("seed={seed}"),
        format!("homes.{group}.count={}", if has_feeder { 30 } else { homes }),
        format!("start=2026-07-21T{}:50:00", 10 + below(8)),
        format!("duration={}s", 700 + below(900)),
    ];
    let choices: &[&[&str]] = &[
        &[
            "",
            "controller.on_timeout=rebid",
            "controller.on_timeout=retry",
            "controller.on_timeout=resend",
        ],
        &["", "controller.response_timeout=10040ms", "controller.response_timeout=4s"],
        &["", "", "controller.dispatch=setpoint", "controller.without_reply=base"],
        &["", "", "market.reply=broadcast", "market.bid_window=30ms", "market.bid_window=500us"],
        &["", "", "network.transport=reliable"],
        &[
            "",
            "network.access.loss=0.05",
            "network.access.jitter=0s",
            "network.access.background.load=0.6",
        ],
        &["", "network.backhaul.queue=3", "network.homes_per_router=7", "network.core.jitter=3ms"],
        &[
            "",
            "",
            "network.attach.GROUP.preset=lte",
            "network.attach.GROUP-3.node=core",
            "network.links.ring.between=['router-0','auction']",
        ],
        &[
            "",
            "faults.a={kind='delay',message='Bid',probability=0.02,by='14s'}",
            "faults.a={kind='reorder',probability=0.05,by='400s'}",
            "faults.a={kind='duplicate',probability=0.1,by='1s'}",
        ],
        &[
            "",
            "faults.b={kind='drop',message='BidRsp',homes=['GROUP-1','GROUP-20']}",
            "faults.b={kind='outage',link='backhaul-0',from='305s',until='620s'}",
        ],
        &["", "record.links=true", "record.bids=true", "record.homes=true"],
        &["", "", "record.interval=47s", "warmup=5min", "record.coverage=true"],
        &["", "", "", "record.events=true"],
        &["", "homes.GROUP.pv={share=0.5,volt_var=true}", "homes.GROUP.water_heater={}"],
        &["", "homes.GROUP.battery.share=0.5", "homes.GROUP.ev.arrival='14:00'"],
        &[
            "",
            "homes.GROUP.base_load_shape=residential",
            "faults.c={kind='blackout',from='100s',until='650s'}",
        ],
        &["", "homes.GROUP.poll_interval=7s", "homes.GROUP.heating=heat_pump"],
        &[
            "",
            "checks.warm.property='for each home: always {air_degc < 25}'",
            "checks.soon.property='for each home, round: send Bid leads to receive BidRsp within 10030ms'",
        ],
    ];
    let chosen = choices.iter().map(|choices| choices[below(choices.len())]);
    settings.extend(chosen.filter(|it| !it.is_empty()).map(|it| it.replace("GROUP", group)));
    (name, settings)
}

/// Within an instant, homes that are in step pass each site together, and others go one by one.
fn by_instance(trace: &str) -> Vec<serde_json::Value> {
    let mut lines: Vec<serde_json::Value> =
        trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for instant in lines.chunk_by_mut(|a, b| a["time_s"] == b["time_s"]) {
        instant.sort_by_cached_key(|line| line["instance"].to_string());
    }
    lines
}

#[test]
fn random_scenarios_give_the_same_bytes_as_a_plain_run_of_instants() {
    let mut violated = 0;
    for seed in 0..40 {
        let case = random(seed, [40, 1100][seed as usize % 2]);
        let [ours, plain] = [|_: &mut _| {}, plainly].map(|it| files(&case, 1, it).unwrap());
        assert!(ours.keys().eq(plain.keys()) && ours.len() > 6, "{case:?}");
        for (name, text) in &ours {
            let is_same = match name.starts_with("events") {
                true => by_instance(text) == by_instance(&plain[name]),
                false => *text == plain[name],
            };
            assert!(is_same, "{name} differs in {case:?}");
        }
        let times =
            ours["violations.csv"].lines().filter_map(|row| row.split(',').next()?.parse().ok());
        assert!(times.is_sorted_by(|a: &f64, b| a <= b), "{case:?}");
        violated += u32::from(ours["violations.csv"].lines().count() > 10);
    }
    assert!((10..38).contains(&violated), "{violated}");
}

#[test]
fn a_property_and_a_diagram_write_their_missed_deadlines_in_order() {
    let settings = [
        "duration=10min",
        "faults.a={kind='drop',message='BidRsp'}",
        "checks.round.within=60s",
        "checks.soon.property='for each home, round: send Bid leads to receive BidRsp within 30s'",
    ];
    let files = files(&("market-bid", settings.map(String::from).into()), 1, |_| {}).unwrap();
    let rows = files["violations.csv"].lines().skip(1);
    let mut times = Vec::from_iter(rows.filter_map(|row| row.split(',').next()));
    times.dedup();
    assert_eq!(times, ["30", "60", "330", "360"]);
}

#[test]
fn routers_with_no_homes_are_refused() {
    let scenario = scenario("scale", &["network.homes_per_router=0"]);
    let error = Simulation::<MarketBid>::new(&scenario, &RunOptions::default()).err().unwrap();
    assert!(error.message().contains("homes_per_router"), "{error}");
}

#[test]
fn random_scenarios_give_the_same_bytes_on_any_number_of_threads() {
    for seed in 100..110 {
        let case = random(seed, 4300);
        let [one, two, five] = [1, 2, 5].map(|threads| files(&case, threads, |_| {}).unwrap());
        assert!(one == two && one == five, "{case:?}");
    }
}

#[test]
fn the_order_of_tables_changes_nothing() {
    let tables = [
        ("homes", ["north={count=60}", "east={count=45,floor_area='90 m2'}"]),
        ("faults", ["a={kind='drop',probability=0.1}", "b={kind='delay',by='3s',probability=0.5}"]),
        ("network.attach", ["north={preset='lte'}", "east={jitter='0s'}"]),
        (
            "network.links",
            ["x={between=['router-0','auction']}", "y={between=['router-0','auction'],delay='1s'}"],
        ),
    ];
    let [forwards, backwards] = [[0, 1], [1, 0]].map(|order| {
        let table =
            |(key, own): &(_, [_; 2])| format!("{key}={{{}}}", order.map(|it| own[it]).join(","));
        let settings = tables.iter().map(table).chain(["duration=1h".to_owned()]).collect();
        let mut files = files(&("market-bid", settings), 1, |_| {}).unwrap();
        files.retain(|name, _| name.ends_with(".csv") || name == "summary");
        files
    });
    assert_eq!(forwards, backwards);
}

/// Promises to answer no reply, though it may bid again.
struct Boastful<T: ?Sized>(Box<T>);

impl Controller for Boastful<dyn Controller> {
    fn react(
        &mut self,
        _: SimTime,
        _: &[(HostId, Input)],
        _: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        Err("it runs in districts".into())
    }

    fn district(&self, homes: HostRange) -> Option<Box<dyn DistrictController>> {
        Some(Box::new(Boastful(self.0.district(homes)?)))
    }
}

impl DistrictController for Boastful<dyn DistrictController> {
    fn react(
        &mut self,
        times: &[SimTime],
        inputs: &[(HostId, Input)],
        actions: &mut Vec<(HostId, Action)>,
    ) -> Result<(), Failure> {
        self.0.react(times, inputs, actions)
    }

    fn answers_from(&self) -> SimTime {
        SimTime::NEVER
    }
}

#[test]
fn a_broken_promise_fails_the_run() {
    let boast: fn(&mut Participants) =
        |own| own.controller = own.controller.take().map(|it| Box::new(Boastful(it)) as _);
    let case = |policy: &str| {
        let settings = ["duration=10min", "controller.response_timeout=1s", policy];
        ("market-bid", settings.map(String::from).into())
    };
    assert!(files(&case("controller.on_timeout=wait"), 1, boast).is_ok());
    let error = files(&case("controller.on_timeout=rebid"), 1, boast).unwrap_err().to_string();
    assert!(
        error.starts_with("`homes` broke its promise: it sent a message at 00:00:10.0"),
        "{error}"
    );
}
