//! `run`: what it prints, how it ends, and that it can be repeated.

use crate::{Desk, SMALL, assert_has};

#[test]
fn with_no_scenario_it_runs_market_bid_and_says_where_the_results_are() {
    let desk = Desk::empty();
    let printed = desk.expect(0, "run --set duration=1h");
    assert_has(&printed.stdout, &["market-bid: 30 homes, 12 rounds", "verdict  held"]);
    assert_has(printed.stdout.lines().last().unwrap(), &["results", "market-bid"]);
    assert_eq!(printed.stderr, "");
    let names = ["clearings.csv", "load.csv", "scenario.toml", "summary.json", "violations.csv"];
    let files = desk.files("results/market-bid");
    assert!(names.iter().all(|name| files.contains_key(*name)), "{:?}", files.keys());
}

#[test]
fn json_is_the_summary_file() {
    let desk = Desk::new();
    let printed = desk.expect(0, "run small.toml --json --seed 7 --set seed=3");
    assert_eq!(printed.stdout, desk.read("results/small/summary.json"));
    assert_has(&printed.stdout, &["\"format\": 1", "\"seed\": 7", "\"homes\": 3"]);
    assert_has(&desk.read("results/small/scenario.toml"), &["seed = 7\n"]);
}

#[test]
fn the_status_follows_the_verdict() {
    let desk = Desk::new();
    let bug = "run delayed-bid-response --set homes.suburb.count=2";
    assert_has(&desk.expect(1, bug).stdout, &["send adjustThermostat", "send Bid"]);
    for (status, line, verdict) in [
        (1, bug, "violated"),
        (0, &format!("{bug} --set faults.slow_replies=false"), "held"),
        (0, &format!("{bug} --no-verify"), "unchecked"),
        (0, &format!("{bug} --set checks.round=false"), "unchecked"),
        (0, "run small.toml --set duration=5s", "held"),
        (0, "run small.toml --set controller.enabled=false", "unchecked"),
        (4, "run small.toml --set controller.enabled=false --set checks.round=true", "unexercised"),
    ] {
        assert_eq!(desk.json(status, line)["verdict"], verdict, "{line}");
    }
}

#[test]
fn a_check_of_a_protocol_that_is_off_says_so() {
    let desk = Desk::empty();
    desk.expect(0, "init");
    let found =
        desk.json(4, "run market-bid.toml --set duration=5min --set controller.enabled=false");
    assert_has(&found["warnings"].to_string(), &["turned off", "`checks.round = false`"]);
}

#[test]
fn the_same_seed_gives_the_same_bytes() {
    let desk = Desk::new();
    let line = "run small.toml --set record.homes=true --set record.events=true";
    desk.expect(0, &format!("{line} --out a --threads 1"));
    desk.expect(0, &format!("{line} --out b --threads 2"));
    desk.expect(0, &format!("{line} --out c --seed 2"));
    assert_eq!(desk.files("a"), desk.files("b"));
    assert_ne!(desk.read("a/homes.csv"), desk.read("c/homes.csv"));
}

#[test]
fn the_resolved_scenario_reruns_from_any_folder() {
    let (desk, elsewhere) = (Desk::empty(), Desk::empty());
    desk.expect(0, "init delayed-bid-response");
    let changes = "--seed 5 --set homes.suburb.count=2 --set homes.farm.count=1";
    let first = desk.json(1, &format!("run delayed-bid-response.toml {changes} --out out"));
    elsewhere.write("copy.toml", desk.read("out/scenario.toml"));
    assert_eq!(elsewhere.json(1, "run copy.toml --out out")["digest"], first["digest"]);
    // The summary differs, as it gives the diagram's path the way the scenario did.
    for name in ["out/scenario.toml", "out/clearings.csv", "out/load.csv", "out/violations.csv"] {
        assert_eq!(desk.read(name), elsewhere.read(name));
    }
    assert_has(
        &desk.read("out/scenario.toml"),
        &["[homes.farm]", "floor_area", "ramp", "price_cap"],
    );
}

#[test]
fn the_shipped_market_bid_has_the_defaults() {
    let desk = Desk::empty();
    desk.write("bare.toml", "[homes.suburb]");
    desk.expect(0, "run bare.toml --set duration=1h --out bare");
    desk.expect(0, "run market-bid --set duration=1h --out full");
    // A group's count has no written default, since a table may give it.
    let full = desk.read("full/scenario.toml").replace("count = 30\n", "");
    assert_eq!(desk.read("bare/scenario.toml"), full);
    assert_eq!(desk.read("bare/summary.json"), desk.read("full/summary.json"));
}

#[test]
fn a_file_saved_on_windows_gives_the_same_run() {
    let desk = Desk::new();
    let text = format!("\u{feff}{}", SMALL.replace('\n', "\r\n"));
    desk.write("utf8.toml", &text);
    desk.write("utf16.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let clean = desk.json(0, "run small.toml");
    assert_eq!(desk.json(0, "run utf8.toml"), clean);
    assert_eq!(desk.json(0, "run utf16.toml"), clean);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = desk.command("run small.toml").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    assert!(desk.path("results/small/summary.json").exists());
}

/// The shell limits the size of a file, and has a write past that fail as on a full disk.
#[cfg(unix)]
#[test]
fn a_check_that_cannot_write_fails_the_run_on_either_thread() {
    const REBID: &str = "--set controller.on_timeout=rebid --set controller.response_timeout=1s";
    for (file, settings) in
        [("violations.csv", REBID), ("events.jsonl", "--set record.events=true")]
    {
        for threads in [1, 2] {
            let desk = Desk::empty();
            let script = format!(
                "trap '' XFSZ; ulimit -f 200; exec \"$0\" run scale --out out --threads {threads} {settings}"
            );
            let mut shell = std::process::Command::new("sh");
            shell.current_dir(desk.path(".")).args([
                "-c",
                &script,
                env!("CARGO_BIN_EXE_gridwitness"),
            ]);
            let output = shell.output().unwrap();
            assert_has(&String::from_utf8_lossy(&output.stderr), &["cannot write", file]);
            assert_eq!(output.status.code(), Some(3));
            assert!(desk.files("out").keys().all(|name| !name.contains(file)));
        }
    }
}

#[test]
fn the_summary_gives_latencies_and_under_the_reliable_transport_its_retransmissions() {
    let desk = Desk::new();
    let plain = desk.expect(0, "run small.toml --set network.access.jitter=0s").stdout;
    assert_has(&plain, &["latency  p50/p95/p99: Bid 8.", " ms, BidRsp 8."]);
    assert!(!plain.contains("retransmission"), "{plain}");
    let line = "run small.toml --no-verify --set network.transport=reliable \
                --set network.access.loss=0.2";
    let resent = &desk.json(0, line)["network"]["reliable"]["retransmissions"];
    assert_has(&desk.expect(0, line).stdout, &[&format!("reliable {resent} retransmissions, ")]);
}

#[test]
fn any_check_can_be_turned_off_but_not_by_a_misspelt_name() {
    let (desk, line) = (Desk::empty(), "run small-town --set duration=1h --set checks");
    let checks = desk.json(0, &format!("{line}.voltage=false --set checks.loading=false"));
    assert_eq!(checks["checks"].as_array().unwrap().len(), 1);
    assert_has(
        &desk.expect(2, &format!("{line}.voltag=false")).stderr,
        &["did you mean `voltage`"],
    );
}
