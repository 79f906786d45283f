//! A participant that holds the clock.

use serde_json::{Value, json};

use crate::{Client, Desk, Running, SECOND, number, rows};

fn start(desk: &Desk, settings: &str) -> (Running, Client) {
    let run = desk.start(&format!("participants.world.role=stepper {settings}"));
    let mut world = run.join("world");
    world.read("welcome");
    (run, world)
}

fn advance(world: &mut Client, until_ns: u64) -> Value {
    world.ask(json!({ "type": "advance", "until_ns": until_ns }), "time")["time_ns"].take()
}

fn get(world: &mut Client, name: &str) -> Value {
    world.ask(json!({ "type": "get", "names": [name] }), "values")["values"][name].take()
}

#[test]
fn stepping_and_reading_change_nothing() {
    let desk = Desk::new("");
    let (run, mut world) = start(&desk, "");
    for until in (0..3600 * SECOND).step_by(37_500_000_000) {
        assert_eq!(advance(&mut world, until), until);
        let parts: f64 = rows(&get(&mut world, "load_w")).iter().map(number).sum();
        assert!((parts - number(&get(&mut world, "total_load_w"))).abs() < 0.01);
    }
    assert_eq!(advance(&mut world, u64::MAX), 3600 * SECOND);
    let used = get(&mut world, "total_kwh");
    world.ask(json!({ "type": "finish" }), "end");
    let summary = run.finish(0);
    assert_eq!(summary["energy"]["total_kwh"], used);
    assert_eq!(summary, desk.alone(0, ""));
}

#[test]
fn a_setpoint_acts_at_once_on_the_homes_that_are_named() {
    let desk = Desk::new("");
    let (run, mut world) = start(&desk, "controller.enabled=false");
    for (second, name) in [(600, "setpoint_degc"), (1800, "cooling_base_degc")] {
        advance(&mut world, second * SECOND);
        let degrees = if second == 600 { [5, 60] } else { [90, -30] };
        world.ask(json!({ "type": "set", "values": { name: degrees }, "home": [1, 4] }), "time");
        advance(&mut world, (second + 200) * SECOND);
        let running = get(&mut world, "running");
        let expected = if second == 600 { [1.0, 0.0] } else { [0.0, 1.0] };
        assert_eq!([number(&running[1]), number(&running[4])], expected);
    }
    world.ask(json!({ "type": "finish" }), "end");
    run.finish(0);
}

#[test]
fn a_wholesale_price_holds_until_it_is_lifted() {
    let desk = Desk::new("");
    let (run, mut world) = start(&desk, "");
    for (price, until, range) in [(json!(0.5), 900, 0.5..1.0), (Value::Null, 1800, 0.0..0.3)] {
        world.ask(json!({ "type": "set", "values": { "wholesale_price": price } }), "time");
        advance(&mut world, until * SECOND);
        assert!(range.contains(&number(&get(&mut world, "price"))));
    }
    world.ask(json!({ "type": "finish" }), "end");
    run.finish(0);
}

#[test]
fn a_bad_request_ends_the_run() {
    let requests = [
        (json!({ "type": "advance", "until_ns": 5 }), "past", "`until_ns` is 5"),
        (json!({ "type": "get", "names": ["load_w"], "home": [7] }), "invalid", "no home 7"),
        (json!({ "type": "set", "values": { "air_degc": 1 } }), "invalid", "cannot be set"),
        (json!({ "type": "set", "values": { "setpoint_degc": [1] } }), "invalid", "length of 1"),
    ];
    for (request, cause, words) in requests {
        let desk = Desk::new("");
        let (run, mut world) = start(&desk, "");
        advance(&mut world, 700 * SECOND);
        world.ask(request, "error");
        assert_eq!(run.loses("world", cause, words)["rounds_completed"], 2);
    }
}

#[test]
fn a_wrong_name_is_refused_and_the_run_goes_on() {
    let desk = Desk::new("");
    let (run, mut world) = start(&desk, "");
    for (name, words) in [("laod_w", "did you mean `load_w`?"), ("voltage_pu", "needs a feeder")] {
        let refusal = world.ask(json!({ "type": "get", "names": [name] }), "refused");
        assert!(refusal["message"].as_str().unwrap().contains(words), "{refusal}");
    }
    advance(&mut world, 3600 * SECOND);
    let bills = get(&mut world, "bill");
    assert_eq!(
        number(&get(&mut world, "total_load_kw")),
        number(&get(&mut world, "total_load_w")) / 1e3
    );
    world.ask(json!({ "type": "finish" }), "end");
    let mean = rows(&bills).iter().map(number).sum::<f64>() / 7.0;
    assert!((mean - number(&run.finish(0)["market"]["mean_bill"])).abs() < 1e-12 && mean > 0.0);
}
