//! The model tester, on a trace and on a live run.

use serde_json::{Value, json};

use crate::{Desk, SMALL, assert_has};

const TESTER: &str = r#"
for_each = "home"

[good.Paid]
sequence = ["Waiter!Serve", "Guest send Cash or Guest send Card"]

[bad.Unpaid]
sequence = ["Waiter!Serve", "send Leave"]
unless = ["Guest!Cash", "Guest!Card"]
"#;

/// A ready-made trace of sends, each written as `instance Component Message`, a second apart.
fn desk(tester: &str, sends: &str) -> Desk {
    let row = |(second, send): (usize, &str)| format!("{second},send,{}\n", send.replace(' ', ","));
    let rows = String::from_iter(sends.split(", ").enumerate().map(row));
    let desk = Desk::empty();
    desk.write("t.csv", format!("time_s,event,instance,component,interaction\n{rows}"));
    desk.write("tester.toml", tester);
    desk
}

/// The counter of each state.
#[track_caller]
fn counts(status: i32, tester: &str, sends: &str) -> Vec<u64> {
    counters(&desk(tester, sends).json(status, "check t.csv --tester tester.toml")["checks"][0])
}

fn counters(check: &Value) -> Vec<u64> {
    check["counters"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).collect()
}

#[test]
fn a_state_is_counted_each_time_and_other_events_may_come_between() {
    let meal = "a Waiter Serve, a Guest Chat, a Guest Cash, a Guest Leave";
    assert_eq!(counts(0, TESTER, &format!("{meal}, a Waiter Serve, a Guest Card")), [2, 0]);
}

#[test]
fn a_bad_state_is_a_violation_with_the_events_that_led_there() {
    let desk = desk(TESTER, "a Waiter Serve, b Waiter Serve, a Guest Cash, b Guest Leave");
    let text = desk.expect(1, "check t.csv --tester tester.toml").stdout;
    assert_has(
        &text,
        &["good Paid: reached 1 time", "bad Unpaid: reached 1 time", "tester.toml:7"],
    );
    let report = desk.json(1, "check t.csv --tester tester.toml");
    let group = &report["checks"][0]["violations"][0];
    let first = &group["first"];
    assert_eq!(
        json!([group["cause"], first["instance"], first["time_s"], first["trace"][0]["time_s"]]),
        json!(["bad_state", "b/*", 3.0, 1.0])
    );
}

#[test]
fn a_state_that_halts_stops_its_own_slice_alone() {
    let sends = "a Waiter Serve, a Guest Leave, a Waiter Serve, a Guest Leave, a Guest Cash, \
                 b Waiter Serve, b Guest Cash";
    assert_eq!(counts(1, TESTER, sends), [2, 2]);
    assert_eq!(counts(1, &format!("{TESTER}then = \"halt\""), sends), [1, 1]);
}

#[test]
fn a_broadcast_reaches_every_slice() {
    let sends = "a Guest Chat, b Guest Chat, * Waiter Serve, a Guest Cash, b Guest Card";
    assert_eq!(counts(0, TESTER, sends), [2, 0]);
}

#[test]
fn a_slice_of_a_round_is_kept_however_long_it_is_idle() {
    let tester = TESTER.replace("\"home\"", "[\"home\", \"round\"]");
    let desk = desk(&tester, "a/1 Waiter Serve, a/2 Waiter Serve, a/2 Guest Cash, a/1 Guest Leave");
    desk.expect(1, "check t.csv --tester tester.toml --within 2s");
}

#[test]
fn a_pass_needs_a_good_state_and_every_required_one() {
    assert_eq!(counts(4, TESTER, "a Waiter Serve"), [0, 0]);
    let tester = format!("{TESTER}[good.Tipped]\nsequence = \"Guest!Tip\"\n");
    let meal = "a Waiter Serve, a Guest Cash";
    assert_eq!(counts(0, &tester, meal), [1, 0, 0]);
    assert_eq!(counts(4, &format!("{tester}required = true"), meal), [1, 0, 0]);
}

#[test]
fn a_faulty_tester_is_refused_with_its_place() {
    for (old, new, place, words) in [
        ("send Leave", "Leave", ":8:", "is not an event"),
        ("send Leave", "send Leave and send Go", ":8:", "is not an event"),
        ("unless", "unles", ":9:", "did you mean `unless`?"),
        ("bad.Unpaid", "bad.Paid", ":7:", "both good and bad"),
        ("unless = [", "then = \"stop\"\nunless = [", ":9:", "cannot `stop`"),
        ("unless = [", "required = true\nunless = [", ":9:", "only a good state"),
        (r#"["Waiter!Serve", "send Leave"]"#, "[]", ":8:", "from 1 to 254 events"),
        ("\"home\"", "\"table\"", ":2:", "no part `table`"),
        (TESTER, "", ":1:", "has no states"),
    ] {
        let desk = desk(&TESTER.replace(old, new), "a Waiter Serve");
        assert_has(&desk.expect(2, "check t.csv --tester tester.toml").stderr, &[place, words]);
    }
}

const MARKET: &str = r#"
for_each = "home"
good.Answered.sequence = ["Controller send Bid", "Controller receive BidRsp"]
bad.BidTwice = { sequence = ["Controller!Bid", "Controller!Bid"], unless = "Controller?BidRsp" }
"#;

#[test]
fn a_live_run_and_its_trace_give_the_same_counters() {
    let desk = Desk::empty();
    desk.write("market.tester.toml", MARKET);
    let scenario = "[record]\nevents = true\n[checks.tester]\ntester = \"market.tester.toml\"\n";
    desk.write("s.toml", format!("{SMALL}{scenario}"));
    for (status, folder, loss) in [(0, "sound", 0.0), (1, "lossy", 0.3)] {
        let run = desk
            .json(status, &format!("run s.toml --out {folder} --set network.access.loss={loss}"));
        let mut checks = run["checks"].as_array().unwrap().iter();
        let live = counters(checks.find(|check| check["name"] == "tester").unwrap());
        assert!(live[0] > 0 && (live[1] > 0) == (status == 1), "{live:?}");
        let line = format!("check {folder}/events-tester.jsonl --tester market.tester.toml");
        assert_eq!(counters(&desk.json(status, &line)["checks"][0]), live);
    }
    let both = desk.expect(2, "run s.toml --set checks.tester.diagram=s.toml");
    assert_has(&both.stderr, &["is beside a diagram or a property"]);
    let valid = desk.expect(0, "validate market.tester.toml").stdout;
    assert_has(&valid, &["for each home: reach Answered, never BidTwice"]);
}

#[test]
fn validate_refuses_a_for_each_that_no_instance_could_have() {
    let desk = Desk::empty();
    for (parts, cause) in [
        ("''", "not the name of a part"),
        ("'home, round'", "not the name of a part"),
        ("['home', 'home']", "twice"),
        ("['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i']", "at most"),
    ] {
        desk.write("t.toml", format!("bad.Asked.sequence = 'A!Ask'\nfor_each = {parts}"));
        assert_has(&desk.expect(2, "validate t.toml").stderr, &["t.toml:2", cause]);
    }
}
