//! Models against the real market: their tests, their counterexamples, and a net as the controller.

use std::collections::BTreeSet;
use std::fs;

use gridwitness::scenario::Origin;
use gridwitness::studies::model_tests::{Bridge, TestMapping, TestRequest, TestSuite};
use gridwitness::{MarketBid, RunOptions, Scenario, Simulation, studies::models};
use gridwitness_model_check::generate::Coverage;
use gridwitness_model_check::{Limits, Model, Outcome, check, unwatched};
use gridwitness_sim_core::{Diagnostic, Source};
use tempfile::TempDir;

use crate::{Summary, run, scenario, violations};

const PROTOCOL: &str = include_str!("../../models/market-protocol.toml");
const MAPPING: &str = include_str!("../../models/market-protocol.tests.toml");
const CONTROLLER: &str = include_str!("../../models/market-controller.toml");
const NET: &str =
    concat!("controller.model=", env!("CARGO_MANIFEST_DIR"), "/models/market-controller.toml");
const CHART: &str =
    concat!("controller.model=", env!("CARGO_MANIFEST_DIR"), "/models/market-controller.scxml");
const POLICIES: [&str; 4] = ["wait", "rebid", "resend", "retry"];

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

fn mapping(text: &str) -> Result<TestMapping, Diagnostic> {
    TestMapping::parse(&Origin { source: Source::new("m.tests.toml", text), folder: "".into() })
}

fn generate(mapped: &str, coverage: Coverage, overrides: &[&str]) -> Result<TestSuite, Diagnostic> {
    let (overrides, limits) = (owned(overrides), Limits::default());
    let request = TestRequest { coverage, goals: Vec::new(), overrides, limits, most: 10_000 };
    let source = models::open("market-protocol")?;
    TestSuite::new::<MarketBid>(&source, Some(&mapping(mapped)?), &request, unwatched)
}

/// Runs the tests, and says how each that failed did.
fn failures(coverage: Coverage, overrides: &[&str]) -> Vec<String> {
    let mut suite = generate(MAPPING, coverage, overrides).unwrap();
    suite.run::<MarketBid>(|| {}).unwrap();
    assert!(suite.shortfall().is_none() && suite.tests().count() > 0);
    let trials = suite.tests().map(|test| test.trial.clone().expect("every test has a timing"));
    trials.filter_map(|trial| Some(trial.err()?.to_string())).collect()
}

/// The name of each property that fails, with the run of its counterexample.
fn counterexamples(protocol: &str, on_timeout: &str) -> Vec<(String, Summary)> {
    let overrides = [format!("constants.on_timeout={on_timeout}")];
    let mut model = Model::read(&Source::new("protocol.toml", protocol), &overrides).unwrap();
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert_eq!((findings.limit, findings.deadlocks), (None, 0));
    let bridge = Bridge::new::<MarketBid>(&mapping(MAPPING).unwrap(), &model, &[]).unwrap();
    let failed = findings.properties.into_iter().filter(|one| one.outcome != Outcome::Held);
    let reproduce = failed.map(|finding| {
        let script = bridge.reproducer(&mut model, &overrides, &finding.run.unwrap());
        let script = script.unwrap().unwrap();
        assert_eq!(script.run::<MarketBid>("bug").unwrap(), None, "{}", script.text);
        let scenario = Scenario::parse(Source::new("bug", script.text), "", &[]).unwrap();
        let simulation = Simulation::<MarketBid>::new(&scenario, &RunOptions::default()).unwrap();
        (finding.name, simulation.run(None, |_| {}).unwrap())
    });
    reproduce.collect()
}

#[test]
fn a_counterexample_is_the_same_violation_in_a_run() {
    let found = POLICIES.map(|policy| {
        let runs = counterexamples(PROTOCOL, policy).into_iter();
        Vec::from_iter(runs.map(|(name, run)| format!("{name}: {}", violations(&run).join("; "))))
    });
    let impatient = vec!["awaits_the_reply: 1 × receive BidRsp ← send Bid"];
    let forgetful = vec!["acts_on_the_price: 1 × send adjustThermostat ← send Bid"];
    assert_eq!(found, [vec![], forgetful, impatient.clone(), impatient]);
}

#[test]
fn a_counterexample_without_end_is_a_missed_deadline() {
    let property = "settles = \"always (send Bid -> eventually send adjustThermostat)\"";
    let [(name, run)] = &counterexamples(&format!("{PROTOCOL}{property}"), "wait")[..] else {
        panic!()
    };
    assert_eq!(name, "settles");
    assert!(
        violations(run).iter().any(|text| text.ends_with("← nothing")),
        "{:?}",
        violations(run)
    );
}

#[test]
fn the_tests_fire_every_transition_and_pass() {
    let suite = generate(MAPPING, Coverage::Transition, &[]).unwrap();
    let firings = suite.tests().flat_map(|test| &test.sequence.firings);
    let fired = BTreeSet::from_iter(firings.map(|firing| &firing.name));
    let model = Model::read(&Source::new("protocol.toml", PROTOCOL), &[]).unwrap();
    assert_eq!(fired, BTreeSet::from_iter(model.system.transitions()));
    assert_eq!((suite.variants.len(), suite.uncovered()), (4, vec![]));
    assert_eq!(failures(Coverage::Transition, &[]), [""; 0]);
}

#[test]
fn one_variant_names_what_it_cannot_cover() {
    let suite = generate(MAPPING, Coverage::Transition, &["constants.on_timeout=wait"]).unwrap();
    assert_eq!(suite.uncovered(), ["start_round_waiting", "rebid", "resend", "give_up"]);
}

#[test]
fn the_implementation_follows_the_model_through_every_state_of_a_round() {
    assert_eq!(failures(Coverage::State, &["constants.rounds=1"]), [""; 0]);
}

#[test]
fn the_implementation_follows_every_short_run_of_the_model() {
    assert_eq!(failures(Coverage::Depth(5), &[]), [""; 0]);
}

#[test]
fn the_tests_of_each_policy_fail_on_every_other() {
    for (model, real) in POLICIES.into_iter().flat_map(|model| POLICIES.map(|real| (model, real))) {
        let set =
            [format!("constants.on_timeout={model}"), format!("controller.on_timeout={real}")];
        let failures = failures(Coverage::Transition, &[&set[0], &set[1]]);
        assert_eq!(failures.is_empty(), model == real, "{model} on {real}: {failures:?}");
        if (model, real) == ("wait", "rebid") {
            let bug = ["expected Controller send adjustThermostat", "observed Controller send Bid"];
            assert!(bug.iter().all(|part| failures[0].contains(part)), "{failures:?}");
        }
    }
}

#[test]
fn an_event_at_the_wrong_time_fails_a_test() {
    let mapped = MAPPING.replace("after = \"market.bid_window\"", "after = \"12s\"");
    let mut suite = generate(&mapped, Coverage::Goal, &["constants.on_timeout=wait"]).unwrap();
    suite.run::<MarketBid>(|| {}).unwrap();
    let difference = suite.tests().next().unwrap().trial.clone().unwrap().unwrap_err();
    let (expected, observed) = (difference.expected.unwrap(), difference.observed.unwrap());
    assert!(expected.event == observed.event && observed.at < expected.at, "{observed}");
}

#[test]
fn timers_follow_the_settings_and_an_impossible_order_is_named() {
    let slower = ["controller.response_timeout=35s", "market.bid_window=20s"];
    assert_eq!(failures(Coverage::Transition, &slower), [""; 0]);

    let set = ["constants.on_timeout=wait", "controller.response_timeout=5s"];
    let suite = generate(MAPPING, Coverage::Transition, &set).unwrap();
    let untimable = suite.tests().find_map(|test| test.script.as_ref()?.as_ref().err());
    assert!(untimable.unwrap().transition.starts_with("clear"), "{untimable:?}");
}

#[test]
fn a_fault_in_the_mapping_has_its_line() {
    for (good, bad, problem) in [
        ("step = \"0.5s\"", "step = \"0s\"", "above zero"),
        ("step = \"0.5s\"", "step = \"soon\"", "not a duration"),
        ("run_on =", "runon =", "did you mean `run_on`?"),
        ("check = \"round\"", "check = \"rounds\"", "did you mean `round`?"),
        ("sink = \"Network\"", "sink = \"Netwrk\"", "did you mean `Network`?"),
        ("\"Bid\", \"BidRsp\"", "\"Bid\", \"BidResp\"", "no message `BidResp`"),
        ("\"time_out\", ", "\"timeout\", ", "did you mean `time_out`?"),
        ("\"time_out\", ", "\"clear\", \"time_out\", ", "already fired by the timer `bid_window`"),
        ("Controller send Bid", "Controller sends Bid", "no transition or event"),
        ("\"market.period\"", "\"market.reply\"", "neither a duration nor"),
        ("attempts = {", "tries = {", "no constant `tries`"),
        ("\"controller.attempts\"", "\"controller.attempt\"", "unknown key"),
        ("homes.suburb.count", "homes.suburb.cuont", "did you mean `count`?"),
    ] {
        let line = Source::new("", MAPPING).line(MAPPING.find(good).unwrap());
        let error = generate(&MAPPING.replace(good, bad), Coverage::Goal, &[]).unwrap_err();
        assert_eq!(error.place(), Some(("m.tests.toml", line)), "{error}");
        assert!(error.to_string().contains(problem), "{error}");
    }
}

/// Replies that are late, later than their round, lost and repeated, for homes that heat and cool.
const ROUGH: [&str; 6] = [
    "duration=6h",
    "start=2026-07-21T11:00:00",
    "homes.suburb.count=12",
    "network.access.loss=0.2",
    "faults.late={ kind = 'reorder', by = '6min', probability = 0.4 }",
    "faults.twice={ kind = 'duplicate', by = '7s', probability = 0.2 }",
];

#[test]
fn the_net_and_the_chart_give_the_results_of_the_built_in_controller() {
    let mut digests = BTreeSet::new();
    for policy in POLICIES {
        for fallback in ["keep", "base"] {
            let set =
                format!("controller={{ on_timeout = '{policy}', without_reply = '{fallback}' }}");
            let own = run("market-bid", &[&ROUGH[..], &[&set]].concat());
            for model in [NET, CHART] {
                let modelled = run("market-bid", &[&ROUGH[..], &[&set, model]].concat());
                assert_eq!(modelled, own, "{set} {model}");
            }
            digests.insert(own.digest);
        }
    }
    assert_eq!(digests.len(), 8);
}

#[test]
fn the_net_controller_has_the_bug_only_if_asked() {
    let shown =
        |policy| violations(&run("delayed-bid-response", &["homes.suburb.count=2", NET, policy]));
    assert_eq!(shown("controller.on_timeout=rebid"), ["24 × send adjustThermostat ← send Bid"]);
    assert_eq!(shown("controller.on_timeout=wait"), [""; 0]);
}

#[test]
fn the_chart_controller_has_the_bug_only_if_asked() {
    let shown =
        |policy| violations(&run("delayed-bid-response", &["homes.suburb.count=2", CHART, policy]));
    assert_eq!(shown("controller.on_timeout=rebid"), ["24 × send adjustThermostat ← send Bid"]);
    assert_eq!(shown("controller.on_timeout=wait"), [""; 0]);
}

#[test]
fn a_chart_is_refused_if_a_home_could_not_do_as_it_says() {
    let chart = include_str!("../../models/market-controller.scxml");
    let timer = r##"<send event="startTimer" target="#_parent"/>"##;
    let line = Source::new("", chart).line(chart.find(timer).unwrap());
    for (send, problem) in [
        (r#"<send event="Timeout" delay="30s"/>"#, "cannot delay a send"),
        (r##"<send target="#_parent" event="startTimre"/>"##, "is no action of a home"),
    ] {
        let error = failure(&chart.replace(timer, send), "seed=1").unwrap_err();
        assert!(error.message().contains(problem), "{error}");
        assert_eq!(error.place().unwrap().1, line);
    }
}

#[test]
fn the_net_controller_passes_the_tests_of_the_protocol() {
    assert_eq!(failures(Coverage::Transition, &[NET]), [""; 0]);
}

#[test]
fn each_home_of_a_table_gives_the_net_its_own_settings() {
    let folder = TempDir::new().unwrap();
    let table = folder.path().join("homes.csv");
    fs::write(&table, "on_timeout,attempts\nwait,3\nrebid,3\nretry,2\nretry,4\n").unwrap();
    let group = format!("homes.suburb={{ table = '{}' }}", table.display());
    let own = run("market-bid", &[&ROUGH[..], &[&group]].concat());
    assert_eq!(run("market-bid", &[&ROUGH[..], &[&group, NET]].concat()), own);
}

/// How an hour under this net goes wrong: before time zero, or later.
fn failure(net: &str, set: &str) -> Result<String, Diagnostic> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("net.toml");
    fs::write(&path, net).unwrap();
    let model = format!("controller.model={}", path.display());
    let scenario = scenario("market-bid", &["duration=1h", &model, set]);
    let simulation = Simulation::<MarketBid>::new(&scenario, &RunOptions::default())?;
    Ok(simulation.run(None, |_| {}).unwrap_err().to_string())
}

#[test]
fn a_net_that_never_comes_to_rest_is_an_error() {
    let restless = |input| {
        format!(
            "initial = 'idle'\nplaces = {{ idle = [], busy = 'Int' }}\n[transitions]\n\
             wake = {{ receives = '{input}', take = 'idle', give = 'busy(0)' }}\n\
             spin = {{ take = 'busy(n)', give = 'busy(n + 1)' }}\n\
             bid = {{ receives = 'RoundStart', read = 'idle', sends = 'Bid' }}"
        )
    };
    let early = failure(&restless("RoundStart"), "seed=1").unwrap_err();
    assert!(early.message().contains("never comes to rest after `RoundStart`"), "{early}");
    let late = failure(&restless("BidRsp"), "seed=1").unwrap();
    assert!(late.contains("at 00:00:10") && late.contains("still takes `spin`"), "{late}");
}

#[test]
fn a_net_is_refused_if_a_message_or_a_setting_would_be_ignored() {
    let misspelt = CONTROLLER.replace("\"Bid + startTimer\"", "\"Bid + startTimre\"");
    let error = failure(&misspelt, "seed=1").unwrap_err();
    let line = Source::new("", CONTROLLER).line(CONTROLLER.find("startTimer").unwrap());
    assert_eq!(
        (error.place().unwrap().1, error.remedy()),
        (line, Some("did you mean `startTimer`?"))
    );

    let renamed = CONTROLLER.replace("on_timeout", "policy");
    let error = failure(&renamed, "controller.on_timeout=rebid").unwrap_err();
    assert!(error.message().contains("`controller.on_timeout` is \"rebid\", which"), "{error}");
}

#[test]
fn a_chart_controller_may_have_a_wildcard_but_not_overflow() {
    let flood = "<send event='again'/>".repeat(17);
    let chart = format!(
        "<scxml><state><transition event='BidRsp'>{flood}</transition>
         <transition event='RoundStart'><send event='Bid' target='#_parent'/></transition>
         <transition event='*'/></state></scxml>"
    );
    let late = failure(&chart, "seed=1").unwrap();
    assert!(late.contains("overflows a queue of its own"), "{late}");
}
