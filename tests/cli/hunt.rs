//! `gridwitness hunt`

use crate::{Desk, assert_has};

const REBID: &str = "hunt small.toml --runs 6 --set controller.on_timeout=rebid";

#[test]
fn a_reproducer_is_short_and_runs_from_any_folder() {
    let desk = Desk::new();
    let hunt = desk.json(1, REBID);
    let path = hunt["findings"][0]["scenario"].as_str().unwrap();
    let elsewhere =
        Desk::empty().command("run --json").arg(path).current_dir(desk.path("results")).output();
    let run: serde_json::Value = serde_json::from_slice(&elsewhere.unwrap().stdout).unwrap();
    assert_eq!(run["checks"][0]["violations"][0]["first"], hunt["findings"][0]["example"]);
    assert_eq!(
        desk.read("results/small-hunt/finding-1.toml"),
        "# Shrunk from `small` by `gridwitness hunt`. Every key that is left out has its default.\n\
         # `gridwitness run` on this file violates the check `round` in Controller:\n\
         # expected send adjustThermostat, observed send Bid.\n\
         seed = 1\nstart = 2026-07-21T00:00:00\nduration = \"5min\"\n\n\
         [homes.street]\ncount = 1\n\n\
         [controller]\non_timeout = \"rebid\"\n\n\
         # Every BidRsp arrives 20s late.\n\
         [faults.delay-1]\nkind = \"delay\"\nmessage = \"BidRsp\"\nby = \"20s\"\n"
    );
    assert_has(&desk.read("results/small-hunt/finding-1/report.html"), &["send Bid"]);
    assert_eq!(desk.read("results/small-hunt/hunt.json"), format!("{hunt:#}\n"));
}

#[test]
fn no_finding_says_what_was_tried_and_shows_no_earlier_findings() {
    let desk = Desk::new();
    desk.expect(1, REBID);
    let printed = desk.expect(0, "hunt small.toml --runs 6").stdout;
    let parts = ["6 runs on 3 homes", "delay of BidRsp", "not covered", "no proof", "139.8s"];
    assert_has(&printed, &parts);
    assert_eq!(
        Vec::from_iter(desk.files("results/small-hunt").keys()),
        [".gridwitness", "hunt.json"]
    );
}

#[test]
fn the_one_faulty_row_of_a_table_is_kept_beside_the_reproducer() {
    let desk = Desk::empty();
    let rows = "Our street\r\nName;on_timeout;Base load (kW)\r\nmill;wait;1,5\r\n\
                \"old; inn\";rebid;2,5\r\nforge;;1\r\n";
    desk.write("in/homes.csv", rows);
    let groups = "[homes.town]\ncount = 2\n[homes.street]\ntable = \"homes.csv\"\n";
    let attach =
        "[network.attach.town]\npreset = \"fibre\"\n[network.attach.mill]\ndelay = \"1s\"\n";
    desk.write("in/day.toml", format!("duration = \"20min\"\n{groups}{attach}[hunt]\nruns = 2\n"));
    desk.expect(1, "hunt in/day.toml --out found");
    std::fs::remove_dir_all(desk.path("in")).unwrap();
    let table = "Name;on_timeout;Base load (kW)\n\"old; inn\";rebid;2,5\n";
    assert_eq!(desk.read("found/finding-1.homes-1.csv"), table);
    for scenario in ["found/finding-1.toml", "found/finding-1/scenario.toml"] {
        let run = desk.json(1, &format!("run {scenario}"));
        assert_eq!(run["checks"][0]["violations"][0]["first"]["instance"], "old; inn/0");
    }
    let refusal = desk.expect(2, "hunt found/finding-1.toml --out found").stderr;
    assert_has(&refusal, &["would replace"]);
}

#[test]
fn a_hunt_that_the_clock_ended_is_repeated_by_its_number_of_runs() {
    let desk = Desk::new();
    let timed = desk.json(0, "hunt small.toml --time 1ms --threads 2");
    assert_eq!(
        timed,
        desk.json(0, &format!("hunt small.toml --runs {} --threads 1", timed["runs"]))
    );
}

#[test]
fn a_hunt_that_could_try_nothing_is_inconclusive() {
    let desk = Desk::new();
    let printed = desk.expect(4, "hunt small.toml --set market.bid_window=200s").stdout;
    assert_has(&printed, &["no fault was tried", "--max-delay"]);
    let line = "hunt small.toml --runs 2 --set controller.enabled=false --set checks.round=true";
    let printed = desk.expect(4, line).stdout;
    assert_has(&printed, &["unexercised", "0 of"]);
}

#[test]
fn a_bad_envelope_is_refused_with_its_place() {
    let desk = Desk::new();
    desk.write("late.toml", "duration = \"1h\"\n[homes.a]\n[hunt]\nfrom = \"2h\"\n");
    let cases = [
        ("late.toml", "late.toml:4"),
        ("small.toml --messages BidRps", "did you mean `BidRsp`"),
        ("small.toml --kinds dealy", "delay"),
        ("small.toml --homes street-3", "has no home"),
        ("small.toml --from 10min --until 5min", "later than `from`"),
        ("small.toml --runs 0", "above zero"),
        ("small.toml --set checks.round=false", "nothing to hunt for"),
    ];
    for (arguments, message) in cases {
        assert_has(&desk.expect(2, &format!("hunt {arguments}")).stderr, &[message]);
    }
}

#[test]
fn a_reorder_becomes_a_shorter_delay_if_the_envelope_has_delays() {
    let desk = Desk::new();
    let wide = "--set market.reply=broadcast --max-delay 10min";
    let line = format!("hunt --runs 30 --set duration=2h --set controller.on_timeout=rebid {wide}");
    let hunt = desk.json(1, &line);
    let findings = hunt["findings"].as_array().unwrap();
    let is_rebid = |finding: &&serde_json::Value| {
        finding["description"] == "expected send adjustThermostat, observed send Bid"
    };
    let path = findings.iter().find(is_rebid).unwrap()["scenario"].as_str().unwrap();
    let delay = "[faults.delay-1]\nkind = \"delay\"\nmessage = \"BidRsp\"\nby = \"20s\"\n";
    assert_has(&desk.read(path), &[delay]);

    desk.expect(1, &format!("{REBID} --kinds reorder --out only"));
    assert_has(&desk.read("only/finding-1.toml"), &["[faults.reorder-1]\nkind = \"reorder\""]);
}

/// Three homes for three rounds, whose replies must state less than 1 in the first and 2 after it.
fn desk_with_price_limits() -> Desk {
    let desk = Desk::empty();
    desk.write(
        "limits.puml",
        "@startuml\nalt\n\
         Controller ->> AuctionHouse : Bid() where {round == 0}\n\
         AuctionHouse ->> Controller : BidRsp() where {price < 1}\n\
         else\n\
         Controller ->> AuctionHouse : Bid() where {round > 0}\n\
         AuctionHouse ->> Controller : BidRsp() where {price < 2}\n\
         end\n@enduml\n",
    );
    let check = "[checks.round]\ndiagram = \"limits.puml\"\n";
    desk.write("limits.toml", format!("duration = \"15min\"\n[homes.street]\ncount = 3\n{check}"));
    desk
}

#[test]
fn each_condition_is_one_finding_with_the_least_forgery_that_breaks_it() {
    let desk = desk_with_price_limits();
    let hunt = desk.json(1, "hunt limits.toml --kinds tamper --messages BidRsp --runs 200");
    let findings = hunt["findings"].as_array().unwrap().iter();
    let mut findings = Vec::from_iter(findings.filter(|finding| finding["cause"] == "data"));
    findings.sort_by_key(|finding| finding["condition"].as_str());
    assert_eq!(findings.len(), 2, "{findings:#?}");
    for (finding, limit) in findings.into_iter().zip([1.0, 2.0]) {
        assert_eq!(finding["condition"], format!("where {{price < {limit}}} was false"));
        assert!(finding["runs"].as_u64() > Some(1) && finding["homes"] == 1, "{finding:#}");
        let faults = Vec::from_iter(finding["faults"].as_object().unwrap().values());
        assert!(faults.len() == 1 && faults[0]["field"] == "price", "{faults:?}");
        let forged = finding["example"]["values"][0][1].as_f64().unwrap();
        assert!((limit..limit + 0.001).contains(&forged), "{finding:#}");
        desk.expect(1, &format!("run {}", finding["scenario"].as_str().unwrap()));
    }
}

#[test]
fn a_scenarios_own_forgery_is_shrunk_and_its_values_are_shown() {
    let desk = desk_with_price_limits();
    let forged = "faults.lie={kind='tamper',message='BidRsp',field='price',set=50,until='5min'}";
    let printed = desk.expect(1, &format!("hunt limits.toml --runs 1 --set {forged}")).stdout;
    assert_has(&printed, &["values price = 1", "with price changed by +0.9"]);
}

#[test]
fn a_replay_is_shrunk_to_the_message_before_and_is_not_tried_by_default() {
    let desk = Desk::new();
    let printed = desk.expect(1, "hunt small.toml --kinds replay --runs 20").stdout;
    let fault = "every BidRsp is followed by the one before it, from 5min";
    assert_has(&printed, &["1 home, 2 rounds, 1 fault", fault, "wider than the default"]);
    let kinds = &desk.json(0, "hunt small.toml --runs 1")["envelope"]["kinds"];
    assert_eq!(*kinds, serde_json::json!(["delay", "reorder"]));
}

#[test]
fn tampering_with_no_field_to_change_is_inconclusive() {
    let line = "hunt small.toml --kinds tamper --runs 3 --set controller.enabled=false \
                --set checks.round=true";
    let printed = Desk::new().expect(4, line).stdout;
    assert_has(&printed, &["no BidRsp or Bid arrived with a field that `tamper` can change"]);
    assert!(!printed.contains("--max-delay"), "{printed}");
}
