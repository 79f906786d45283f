//! A port of the built-in controller must change nothing.

use std::thread;

use serde_json::{Value, json};

use crate::ramp::{self, Ramp};
use crate::{Desk, SECOND, integer, rows};

const MINE: &str = "participants.mine.role=controller";
const JITTER: &str = "[network.access]\njitter = \"5ms\"\n";

fn delay(by: &str) -> String {
    format!("[faults.slow]\nkind = \"delay\"\nmessage = \"BidRsp\"\nby = \"{by}\"\n")
}

fn batches<'a>(frames: &'a [Value], kind: &'a str) -> impl Iterator<Item = (u64, &'a Value)> {
    let inputs = frames.iter().filter(|frame| frame["type"] == "inputs");
    let all = inputs
        .flat_map(|frame| rows(&frame["inputs"]).iter().map(|it| (integer(&frame["time_ns"]), it)));
    all.filter(move |(_, batch)| batch["kind"] == kind)
}

#[test]
fn with_no_step_the_whole_summary_is_the_built_in_one() {
    let desk = Desk::new(&format!("{JITTER}{}", delay("45s")));
    for (policy, status) in [("wait", 0), ("rebid", 1), ("resend", 1)] {
        let policy = format!("controller.on_timeout={policy}");
        let run = desk.start(&format!("{policy} {MINE}"));
        let frames = ramp::play(run.join("mine"));
        let (summary, end) = (run.finish(status), frames.last().unwrap());
        assert_eq!(summary, desk.alone(status, &policy));
        assert_eq!([&end["digest"], &end["more"]], [&summary["digest"], &json!(false)]);
    }
}

/// With so many switches, some fall on the very second after a reply.
#[test]
fn a_step_of_a_second_takes_two_exchanges_a_round_and_changes_no_result() {
    let (desk, large) = (Desk::new(JITTER), "homes.east.count=400 duration=3h");
    let run = desk.start(&format!("{large} {MINE}"));
    let frames = ramp::play(run.join_with("mine", json!({ "step_ns": SECOND })));
    assert_eq!(run.finish(0), desk.alone(0, large));
    assert_eq!(frames.len(), 2 * 36 + 1);
    let (time, replies) = batches(&frames, "reply").next().unwrap();
    let arrivals = Vec::from_iter(rows(&replies["at_ns"]).iter().map(integer));
    assert_eq!((time, arrivals.len()), (11 * SECOND - 1, 404));
    assert!(arrivals.is_sorted() && 10 * SECOND < arrivals[0] && arrivals[0] < arrivals[403]);
}

#[test]
fn timers_ring_between_polls_and_bugs_are_still_caught() {
    let desk = Desk::new(&delay("45s"));
    let policy = "controller.on_timeout=resend controller.response_timeout=20.5s";
    let run = desk.start(&format!("{policy} participants.mine.step=1s"));
    let frames = ramp::play(run.join("mine"));
    let (time, timers) = batches(&frames, "timer").next().unwrap();
    assert_eq!((time, &timers["at_ns"]), (21 * SECOND - 1, &json!(vec![20_500_000_000u64; 7])));
    let violated = |summary: Value| summary["checks"][0]["violated"].clone();
    assert_eq!(violated(run.finish(1)), violated(desk.alone(1, policy)));
    assert_eq!(desk.read("out/clearings.csv"), desk.read("alone/clearings.csv"));
}

#[test]
fn other_groups_keep_the_built_in_controller() {
    let desk = Desk::new("");
    let run = desk.start("participants.mine.groups=[\"west\"]");
    let mut client = run.join("mine");
    let welcome = client.read("welcome");
    assert_eq!(welcome["homes"]["name"], json!(["west-0", "west-1", "west-2", "west-3"]));
    client.serve(|frame| json!({ "type": "actions", "time_ns": frame["time_ns"] }));
    // The three homes of the east still bid and are answered, in each of twelve rounds.
    assert_eq!(run.finish(1)["network"]["sent"], 3 * 2 * 12);
}

#[test]
fn join_order_changes_nothing() {
    let desk = Desk::new(JITTER);
    let alone = desk.alone(0, "");
    for order in [["a", "b"], ["b", "a"]] {
        let run = desk.start("participants.a.groups=[\"east\"] participants.b.groups=[\"west\"]");
        let first = run.join(order[0]);
        // This is refused only once the first has its seat.
        run.join(order[0]).read("error");
        let second = run.join(order[1]);
        thread::scope(|scope| [first, second].map(|it| drop(scope.spawn(|| ramp::play(it)))));
        assert_eq!(run.finish(0), alone);
    }
}

#[test]
fn a_reply_delayed_by_about_a_round_arrives_at_its_exact_time() {
    let arrival = |by: u64| {
        let desk = Desk::new(&delay(&format!("{by}ns")));
        let run = desk.start(&format!("{MINE} duration=20min"));
        let frames = ramp::play(run.join("mine"));
        assert_eq!(frames.last().unwrap()["type"], "end");
        let (time, reply) = batches(&frames, "reply").next().unwrap();
        assert_eq!(reply["at_ns"][0], time);
        time
    };
    let (round, usual) = (300 * SECOND, arrival(SECOND) - SECOND);
    // As long as a round, and such that it lands as the next one starts.
    for by in [round, round - usual].into_iter().flat_map(|by| [by - 1, by, by + 1]) {
        assert_eq!(arrival(by), usual + by);
    }
}

#[test]
fn a_bid_for_an_earlier_round_never_enters_the_book() {
    let desk = Desk::new("");
    let run = desk.start(&format!("{MINE} duration=10min"));
    let mut client = run.join("mine");
    client.read("welcome");
    client.serve(|frame| {
        let bids = json!({ "home": [0], "round": 0, "price": 1, "quantity_w": 1000 });
        let is_start = frame["inputs"][0]["kind"] == "round_start";
        json!({ "type": "actions", "time_ns": frame["time_ns"], "bids": is_start.then_some(bids) })
    });
    run.finish(1);
    let table = desk.read("out/clearings.csv");
    let column = table.lines().next().unwrap().split(',').position(|name| name == "bids").unwrap();
    let bids = Vec::from_iter(table.lines().map(|row| row.split(',').nth(column).unwrap()));
    assert_eq!(bids, ["bids", "1", "0"]);
}

#[test]
fn a_hunt_finds_the_bug_of_a_participant_that_joins_each_run() {
    let desk = Desk::new("[participants.mine]\ngroups = [\"west\"]\n");
    let hunt = desk.listen("hunt town.toml --runs 6 --threads 2");
    while let Some(mut client) = hunt.try_connect() {
        client.greet("mine", json!({}));
        let Some(mut welcome) = client.try_read() else { break };
        let homes = rows(&welcome["homes"]["name"]).len();
        welcome["homes"]["on_timeout"] = json!(vec!["rebid"; homes]);
        let mut ramp = Ramp::new(welcome);
        assert_eq!(client.serve(|frame| ramp.answer(frame)).last().unwrap()["more"], true);
    }
    let found = hunt.finish(1);
    let reproducer = desk.read(found["findings"][0]["scenario"].as_str().unwrap());
    assert!(reproducer.contains("[participants.mine]"), "{reproducer}");
    assert!(!reproducer.contains("east"), "{reproducer}");
}
