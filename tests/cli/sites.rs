//! `gridwitness sites`, and the mappings that it helps to write.

use serde_json::json;

use crate::{Desk, assert_has};

const BIDS: &str = "@startuml\nController ->> AuctionHouse : Bid()\n@enduml\n";
const OWN_MAPPING: &str = "--set checks.round.mapping=own.toml";

#[test]
fn it_lists_the_sites_and_what_each_entry_matched() {
    let desk = Desk::empty();
    let text = desk.expect(0, "sites").stdout;
    assert_has(
        &text,
        &["message: Bid|BidRsp", "market-bid/src/home/interface.rs:", "sample price"],
    );
    let bid = text.lines().find(|line| line.contains("send Bid of Controller")).unwrap();
    assert!(bid.ends_with("tick ControllerInterface::commit"), "{bid}");

    let json = desk.json(0, "sites");
    let entries = json["checks"][0]["entries"].as_array().unwrap();
    let price = entries.iter().find(|entry| entry["gives"] == "sample price").unwrap();
    let site = &json["sites"][price["queries"][0]["sites"][0].as_u64().unwrap() as usize];
    assert_eq!([&site["kind"], &site["type"], &site["method"]], ["return", "Auction", "clear"]);
    assert_eq!(price["used"], false);
}

#[test]
fn a_faulty_mapping_does_not_hide_the_list() {
    let desk = Desk::empty();
    desk.expect(0, "init");
    let shipped = desk.read("market-bid.map.toml");
    let line = format!("sites {OWN_MAPPING}");

    desk.write("own.toml", shipped.replace("\"Bidder\"", "\"Biddr\""));
    let printed = desk.expect(2, &line);
    assert_has(&printed.stdout, &["MATCHES NOTHING: no site has type `Biddr`", "send Bid of"]);
    assert_has(&printed.stderr, &["own.toml:", "did you mean `Bidder`?"]);
    assert_eq!(desk.json(2, &line)["checks"][0]["entries"][1]["queries"][0]["sites"], json!([]));

    for broken in ["not a mapping".to_owned(), shipped.replace("result and", "reslt and")] {
        desk.write("own.toml", broken);
        let printed = desk.expect(2, &line);
        assert_has(&printed.stdout, &["Sensors"]);
        assert_has(&printed.stderr, &["own.toml:"]);
    }
}

#[test]
fn a_skeleton_once_filled_in_checks_a_run() {
    let desk = Desk::new();
    desk.write("bids.puml", BIDS);
    let skeleton = desk.expect(0, "sites --skeleton bids.puml").stdout;
    assert_eq!(desk.json(0, "sites --skeleton bids.puml")["skeleton"], skeleton);
    let run = format!("run small.toml --set checks.round.diagram=bids.puml {OWN_MAPPING}");
    desk.write("own.toml", &skeleton);
    assert_has(&desk.expect(2, &run).stderr, &["unknown kind of site `?`", "`tick`"]);

    let blank = r#"site = { kind = "?", type = "?", method = "?" }"#;
    let send = r#"site = { method = "send", caller = "Controller*" }"#;
    desk.write("own.toml", skeleton.replacen(blank, send, 1).replace(blank, "hidden = true"));
    assert_has(&desk.expect(0, &run).stdout, &["36 held", "hidden", "receive Bid"]);
}

#[test]
fn a_second_diagram_can_use_the_shipped_mapping_as_it_is() {
    let desk = Desk::new();
    desk.write("bids.puml", BIDS);
    let summary = desk.json(0, "run small.toml --set checks.bids.diagram=bids.puml");
    let held = summary["checks"].as_array().unwrap().iter().map(|check| &check["held"]);
    assert_eq!(Vec::from_iter(held), [36, 36]);
}

#[test]
fn diagrams_and_properties_check_one_run() {
    let desk = Desk::new();
    let checks = r#"
        [checks]
        mild.property = "for each home: always {air_degf < 110}"
        free.property = "always {price < 0}"
        same.property = "for each home: always (send Bid implies Controller send Bid)"
    "#;
    desk.write("checked.toml", desk.read("small.toml") + checks);
    let summary = desk.json(1, "run checked.toml");
    let verdicts = summary["checks"].as_array().unwrap().iter().map(|check| &check["verdict"]);
    assert_eq!(Vec::from_iter(verdicts), ["held", "violated", "held", "held"]);
    assert_eq!(summary["digest"], desk.json(0, "run small.toml")["digest"]);
    assert_has(&desk.expect(0, "sites checked.toml").stdout, &["check mild", "Sensors::home"]);

    desk.write("checked.toml", desk.read("checked.toml").replace("price", "prise"));
    assert_has(&desk.expect(2, "run checked.toml").stderr, &["`prise`", "did you mean `price`?"]);
}
