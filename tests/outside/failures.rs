//! Participants that fail, and scenarios that cannot have them.

use serde_json::{Value, json};

use crate::ramp::{self, Ramp};
use crate::{Client, Desk, Running, SECOND, integer, sets};

const MINE: &str = "participants.mine.role=controller";

/// Plays until the replies of the third round come, and leaves those unanswered.
fn into_third_round(run: &Running) -> (Client, u64) {
    let mut client = run.join("mine");
    let mut ramp = Ramp::new(client.read("welcome"));
    loop {
        let frame = client.read("inputs");
        match integer(&frame["time_ns"]) {
            now if now > 600 * SECOND => return (client, now),
            _ => client.send(&ramp.answer(&frame)),
        }
    }
}

#[test]
fn one_that_exits_in_mid_round_leaves_a_partial_result_beside_the_earlier_one() {
    let desk = Desk::new("");
    desk.spawn("run town.toml --out out").finish(0);
    let earlier = || ["out/summary.json", "out/clearings.csv"].map(|name| desk.read(name));
    let before = earlier();

    let run = desk.start(MINE);
    drop(into_third_round(&run));
    let partial = run.loses("mine", "closed", "closed its connection");
    assert_eq!([&partial["partial"], &partial["rounds_completed"]], [&json!(true), &json!(2)]);
    assert_eq!([&partial["verdict"], &partial["checks"][0]["verdict"]], ["pending"; 2]);
    assert_eq!(partial["checks"][0]["held"], 2 * 7);
    assert_eq!(
        serde_json::from_str::<Value>(&desk.read("out/partial/partial.json")).unwrap(),
        partial
    );
    let clearings = desk.read("out/partial/clearings.csv");
    assert!(clearings.lines().count() == 3 && before[1].starts_with(&clearings));
    assert!(!desk.has("out/partial/summary.json"));
    assert_eq!(earlier(), before);

    desk.spawn("run town.toml --out out").finish(0);
    assert!(!desk.has("out/partial"));
}

#[test]
fn a_violation_found_before_the_loss_stands() {
    let desk = Desk::new("[faults.slow]\nkind = \"delay\"\nmessage = \"BidRsp\"\nby = \"45s\"\n");
    let run = desk.start(&format!("{MINE} controller.on_timeout=rebid"));
    drop(into_third_round(&run));
    assert_eq!(run.loses("mine", "closed", "")["verdict"], "violated");
}

#[test]
fn one_that_stalls_is_given_up_even_in_mid_frame() {
    let desk = Desk::new("");
    let run = desk.start("participants.mine.timeout=200ms");
    let mut client = run.join("mine");
    client.write(b"{\"type\":");
    run.loses("mine", "stalled", "200ms");
}

#[test]
fn one_that_never_joins_is_named_to_the_others() {
    let desk = Desk::new("[participants.house]\nrole = \"auction\"\njoin_timeout = \"2s\"\n");
    let run = desk.start(MINE);
    let mut mine = run.join("mine");
    run.join("hose").read("error");
    assert!(mine.read("error")["message"].as_str().unwrap().contains("`house` did not join"));
    run.loses("house", "absent", "did you mean `house`?");
}

#[test]
fn strangers_hold_up_nobody() {
    let desk = Desk::new("");
    let run = desk.start(MINE);
    let (_silent, mut rude) = (run.connect(), run.connect());
    rude.write(b"GET / HTTP/1.1\r\n");
    rude.read("error");
    let mut client = run.connect();
    client.write(b"\xef\xbb\xbf {\"type\": \"hello\", \"protocol\": 1, \"name\": \"mine\"}\r\n");
    ramp::play(client);
    run.finish(0);
}

#[test]
fn a_hello_on_other_terms_ends_the_run() {
    let cases = [
        ("protocol", json!(2), "speaks protocol 2"),
        ("role", json!("auction"), "joined as `auction`"),
        ("step", json!(1), "unknown field `step`"),
        ("step_ns", json!(u64::MAX), "longer than a round"),
    ];
    for (key, value, words) in cases {
        let desk = Desk::new("");
        let run = desk.start(MINE);
        let mut hello = json!({ "type": "hello", "protocol": 1, "name": "mine" });
        hello[key] = value;
        run.connect().ask(hello, "error");
        run.loses("mine", "invalid", words);
    }
}

#[test]
fn a_bad_answer_ends_the_run_with_its_cause() {
    let actions = |rest: &str| format!(r#"{{"type":"actions","time_ns":NOW,{rest}}}"#);
    let bids = |home: &str, round: u32, price: &str| {
        actions(&format!(
            r#""bids":{{"home":{home},"round":{round},"price":{price},"quantity_w":1}}"#
        ))
    };
    let cases = [
        ("\u{1b}[2Jrubbish".to_owned(), "invalid", "` [2Jrubbish`"),
        (String::new(), "invalid", "EOF"),
        ("[".repeat(100_000), "invalid", "[[["),
        (" ".repeat(2 << 20), "oversized", "more than 1050368 bytes"),
        (r#"{"type":"finish"}"#.to_owned(), "invalid", "expected `actions`"),
        (r#"{"type":"error","message":"no solver"}"#.to_owned(), "gave_up", "no solver"),
        (r#"{"type":"actions","time_ns":600}"#.to_owned(), "past", "`time_ns` is 600"),
        (r#"{"type":"actions","time_ns":1NOW}"#.to_owned(), "invalid", "but the run is at"),
        (actions(r#""timers":{"home":[0],"at_ns":NOW}"#), "past", "a timer"),
        (actions(r#""bid":{}"#), "invalid", "unknown field `bid`"),
        (actions(r#""setpoints":{"home":[0],"round":2,"setpoint_degc":1e9}"#), "invalid", "100.0"),
        (bids("[7]", 2, "1"), "invalid", "no home 7"),
        (bids("[0]", 3, "1"), "invalid", "round 3 has not begun"),
        (bids("[0,1]", 2, "[1]"), "invalid", "`bids.price` has a length of 1, not 2"),
        (bids("[0]", 2, "\"AAAAAAAA+H8=\""), "invalid", "`bids.price` is NaN"),
        (bids(&format!("{:?}", [0; 101]), 2, "1"), "stalled", "100 bids at once"),
    ];
    for (line, cause, words) in cases {
        let desk = Desk::new("");
        let run = desk.start(MINE);
        let (mut client, now) = into_third_round(&run);
        client.write(format!("{}\n", line.replace("NOW", &now.to_string())).as_bytes());
        assert_eq!(run.loses("mine", cause, words)["rounds_completed"], 2);
    }
}

#[test]
fn a_study_does_not_wait_again_for_one_that_is_lost() {
    let desk = Desk::new("[participants.mine]\njoin_timeout = \"1h\"\n");
    for command in
        ["hunt town.toml", "sweep town.toml --seeds 3", "compare town.toml --set-b nudge=1K"]
    {
        let study = desk.listen(command);
        ramp::play(study.join("mine"));
        study.join("mine").read("welcome");
        study.finish(3);
    }
}

#[test]
fn a_bad_declaration_is_refused_before_anything_listens() {
    let cases = [
        ("participants.a.groups=[\"wets\"]", "did you mean `west`?"),
        ("participants.a.groups=[]", "is empty"),
        ("participants.a.role=controller participants.b.groups=[\"west\"]", "and so does `a`"),
        ("participants.a.role=auction participants.b.role=auction", "one auction"),
        ("participants.a.role=stepper participants.a.step=1s", "only for a controller"),
        ("participants.a.step=1h", "at most one round"),
        ("participants.a.timeout=0s", "above zero"),
        ("participants.a.command=python", "command"),
        ("", "has no participant"),
    ];
    for (settings, words) in cases {
        let line = format!("run town.toml --listen 0 {}", sets(settings));
        let desk = Desk::new("");
        let error = desk.spawn(&line).finish(2)["error"].to_string();
        assert!(error.contains(words), "{error}");
    }
}
