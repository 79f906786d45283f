//! Compositions: BOMs, the structural rules, deadlock cycles, and the tester on a model.

use gridwitness::studies::models;
use gridwitness_model_check::{Counterexample, Limits, Walks, check, simulate, unwatched};
use gridwitness_verifier::tester::Kind;
use serde_json::{Value, json};

use crate::{Desk, assert_has};

const RESTAURANT: &str = include_str!("../../models/restaurant.xml");
const TESTER: &str = include_str!("../../models/restaurant.tester.toml");

fn counts(report: &Value) -> Vec<u64> {
    let states = report["tester"]["states"].as_array().unwrap();
    states.iter().map(|state| state["count"].as_u64().unwrap()).collect()
}

fn with_bom(text: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("r.xml", text);
    desk.write("tester.toml", TESTER);
    desk
}

#[test]
fn restaurant_a_verifies_with_its_good_states_counted() {
    let desk = Desk::empty();
    let found = desk.json(0, "model check restaurant-a");
    assert_eq!(found["deadlock"], false);
    // Dining is reached by cash alone, and Sales by cash or by card.
    assert_eq!(counts(&found), [1, 2, 0]);

    // Half the customers balk at the menu, and half of the rest pay cash.
    let seen = counts(&desk.json(0, "model simulate restaurant-a --runs 1000"));
    assert!(
        (200..300).contains(&seen[0]) && (440..560).contains(&seen[1]) && seen[2] == 0,
        "{seen:?}"
    );
}

#[test]
fn leaving_without_payment_reaches_the_bad_state_by_a_shortest_run() {
    let desk = Desk::empty();
    let found = desk.json(1, "model check restaurant-unpaid --out found");
    let steps = found["tester"]["states"][2]["soonest"]["steps"].as_array().unwrap();
    // Six messages are sent and received, and then the customer sends two more.
    assert_eq!((steps.len(), &steps[13]["transition"]), (14, &json!("Customer.do.Balk")));
    assert_eq!(found["deadlock"], false);
    assert_has(&desk.read("found/LeaveWithoutPayment.puml"), &["Balk"]);
    let text = desk.expect(1, "model simulate restaurant-unpaid").stdout;
    assert_has(&text, &["LeaveWithoutPayment: after 14 steps"]);
}

#[test]
fn restaurant_b_passes_the_rules_and_deadlocks_in_a_cycle() {
    let desk = Desk::empty();
    desk.expect(0, "validate restaurant-b");
    for command in ["check", "simulate"] {
        let text = desk.expect(1, &format!("model {command} restaurant-b")).stdout;
        let lines = [
            "total, in the cycle Customer, Waiter\n",
            "Customer waits for ServeFood from Waiter",
            "Waiter waits for PayByCash or PayByCard from Customer",
        ];
        assert_has(&text, &lines);
    }
}

#[test]
fn a_partial_deadlock_is_found_though_something_can_always_happen() {
    let desk = Desk::empty();
    let found = desk.json(1, "model check restaurant-partial");
    let seen = desk.json(1, "model simulate restaurant-partial");
    for (report, run) in
        [(&found, &found["deadlock_run"]), (&seen, &seen["soonest_deadlock"]["run"])]
    {
        assert_eq!(report["deadlocks"], report["partial_deadlocks"]);
        assert_eq!(run["ending"]["kind"], "partial_deadlock");
        assert_eq!(run["knot"]["cycle"], json!(["Customer", "Waiter"]));
        assert_eq!(run["knot"]["running"], json!(["Jukebox"]));
    }
}

#[test]
fn an_auction_that_waits_for_every_bid_deadlocks_once_one_is_lost() {
    let desk = Desk::empty();
    let waiting = "model check market-charts --set constants.window=false";
    assert_has(&desk.expect(1, waiting).stdout, &["lost", "total, in the cycle Auction, Home"]);
    desk.expect(0, &format!("{waiting} --set constants.lost_bids=0"));
    let found = desk.json(0, "model check market-charts --set constants.lost_bids=3");
    assert!(counts(&found)[0] > 0 && found["deadlock"] == false);
}

#[test]
fn every_run_that_is_shown_replays() {
    for name in ["restaurant-b", "restaurant-partial", "restaurant-unpaid"] {
        let mut model = models::read(name, &[]).unwrap();
        let found = check(&mut model, &Limits::default(), unwatched).unwrap();
        let seen = simulate(&mut model, &Walks::default(), unwatched).unwrap();
        let mut runs = Vec::<&Counterexample>::from_iter(&found.deadlock);
        runs.extend(found.tester.as_ref().unwrap().soonest(Kind::Bad).map(|(_, run)| run));
        runs.extend(seen.deadlock.iter().flat_map(|sighting| &sighting.run));
        assert!(!runs.is_empty());
        runs.iter().for_each(|run| _ = run.replay(&mut *model.system).unwrap());
    }
}

#[test]
fn a_good_state_that_no_run_reaches_fails_a_search_and_leaves_a_simulation_pending() {
    let desk = with_bom(RESTAURANT);
    desk.write("t.toml", "good.Backwards.sequence = [\"send GiveBill\", \"send GiveMenu\"]");
    assert_has(&desk.expect(1, "model check r.xml --tester t.toml").stdout, &["no good state"]);
    desk.expect(4, "model simulate r.xml --tester t.toml");
    desk.expect(4, "model check r.xml --tester t.toml --max-states 5");
    desk.write("t.toml", "bad.Typo.sequence = \"Waiter!GiveBil\"");
    let error = desk.expect(2, "model check r.xml --tester t.toml").stderr;
    assert_has(&error, &["t.toml:1:", "did you mean `Waiter send GiveBill`?"]);
}

#[test]
fn a_bom_and_its_export_are_the_same_model() {
    let desk = with_bom(RESTAURANT);
    desk.expect(0, "model export r.xml --out charts");
    let direct = desk.json(0, "model check r.xml --tester tester.toml");
    assert_eq!(desk.json(0, "model check charts/composition.toml --tester tester.toml"), direct);
    assert_eq!(direct["states"], desk.json(0, "model check restaurant-a")["states"]);

    desk.expect(0, "model export r.xml --out charts");
    desk.write("charts/Waiter.scxml", "<scxml/>");
    assert_has(&desk.expect(2, "model export r.xml --out charts").stderr, &["Waiter.scxml"]);
}

#[test]
fn entities_without_state_machines_follow_the_pattern() {
    let (start, end) = (RESTAURANT.find("<stateMachine>"), RESTAURANT.find("</conceptualModel>"));
    let text = RESTAURANT.replace(&RESTAURANT[start.unwrap()..end.unwrap()], "");
    let without_balking = text.replace("<exception><name>Balk</name></exception>", "");
    let desk = with_bom(&without_balking);
    let found = desk.json(0, "model check r.xml");
    // Each of ten messages is unsent, in flight or taken, and one comes in two forms.
    assert_eq!((&found["states"], &found["deadlock"]), (&json!(22), &json!(false)));
    // The pattern does not tell the kitchen that a customer has balked.
    with_bom(&text).expect(1, "model check r.xml");
}

/// The restaurant with one change must be refused in these words, at the line that has `culprit`.
#[track_caller]
fn assert_refused((old, new): (&str, &str), culprit: &str, words: &str) {
    let text = RESTAURANT.replacen(old, new, 1);
    let line = text[..text.find(culprit).unwrap()].lines().count();
    let error = with_bom(&text).expect(2, "model check r.xml").stderr;
    assert_has(&error, &[&format!("r.xml:{line}:"), words]);
}

#[test]
fn the_structural_rules_are_placed_in_the_bom() {
    assert_refused((" final=\"true\"", ""), "<name>Leaving", "`Leaving` of `Customer` has no exit");
    let silent = (
        "<exitAction>FoodReady</exitAction><nextState>Idle",
        "<exitAction>ConveyOrder</exitAction><nextState>Idle",
    );
    assert_refused(
        silent,
        "FoodReady</exitAction>",
        "`Waiter` awaits `FoodReady`, but nothing sends",
    );
    let circling = ("<nextState>Seated", "<nextState>Arriving");
    assert_refused(circling, "<name>Leaving", "`Customer` can never reach its final state");
}

#[test]
fn the_structural_rules_hold_for_any_chart() {
    let desk = Desk::empty();
    desk.write(
        "c.toml",
        "terminates = true\ncharts.Lamp = { file = \"l.scxml\", inputs = [\"press\"] }",
    );
    let check = |status, states: &str| {
        desk.write("l.scxml", format!("<scxml>{states}</scxml>"));
        desk.expect(status, "model check c.toml").stderr
    };
    let switch =
        |target| format!("<state id='on'><transition event='press' target='{target}'/></state>");
    assert_has(&check(2, &switch("on")), &["c.toml:1:", "no chart has a final state"]);
    // A region with no transition of its own is left along with its parallel state.
    check(
        0,
        &format!("<parallel id='p'>{}<state id='hum'/></parallel><final id='off'/>", switch("off")),
    );
    let stuck = check(
        2,
        &format!("<parallel id='p'>{}<state id='hum'/></parallel><final id='off'/>", switch("on")),
    );
    assert_has(&stuck, &["`hum` of `Lamp` has no exit", "can never reach its final state `off`"]);

    desk.write("l.scxml", format!("<scxml>{}<state id='broken'/></scxml>", switch("broken")));
    let alone = desk.expect(1, "model check l.scxml").stdout;
    assert_has(&alone, &["note     the state `broken`", "deadlock 1 state"]);
}

#[test]
fn a_faulty_bom_is_refused_with_its_place() {
    assert_refused(("<nextState>Seated", "<nextState>Seeted"), "Seeted", "did you mean `Seated`?");
    assert_refused(("<exitAction>Pay<", "<exitAction>Pai<"), "Pai<", "did you mean `Pay`?");
    let stranger = ("<exitAction>GiveMenu", "<exitAction>FoodReady");
    assert_refused(stranger, "FoodReady</exitAction>", "`Customer` neither sends nor receives");
    assert_refused(("final=\"true\"", "final=\"yes\""), "final=", "`true` or `false`");
}
