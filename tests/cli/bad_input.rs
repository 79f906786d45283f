//! Bad input ends with status 2 before time zero, and with file, line, text and remedy.

use crate::{Desk, SMALL, assert_has};

/// Adds `lines` to the small scenario; the last of them is at fault.
#[track_caller]
fn refuses(lines: &str, says: &[&str]) {
    let desk = Desk::empty();
    let text = format!("{SMALL}{lines}");
    let (line, offending) = (text.lines().count(), text.lines().last().unwrap());
    desk.write("bad.toml", &text);
    for command in ["run", "validate"] {
        let printed = desk.expect(2, &format!("{command} bad.toml"));
        assert_has(&printed.stderr, &[&format!("bad.toml:{line}:"), offending, "help: "]);
        assert_has(&printed.stderr, says);
        assert_eq!(printed.stdout, "");
    }
    let error = &desk.json(2, "run bad.toml")["error"];
    assert_eq!((&error["file"], &error["line"]), (&"bad.toml".into(), &line.into()));
    assert!(error["message"].is_string() && error["help"].is_string(), "{error}");
    assert!(!desk.path("results").exists());
}

#[test]
fn a_misspelt_key() {
    refuses("set_point = \"75 degF\"", &["did you mean `setpoint`?"]);
    refuses("range_hihg = \"3 degF\"", &["did you mean `range_high`?"]);
    refuses("[network.access]\njiter = \"1ms\"", &["did you mean `jitter`?"]);
    refuses("[market]\non_timeout = \"wait\"", &["did you mean `controller.on_timeout`?"]);
    refuses("setpoint = { unifrom = [\"70 F\", \"75 F\"] }", &["did you mean `uniform`?"]);
}

#[test]
fn a_misspelt_choice() {
    refuses("[controller]\non_timeout = \"resent\"", &["did you mean `resend`?"]);
    refuses("[faults.f]\nkind = \"dely\"", &["did you mean `delay`?"]);
}

#[test]
fn a_quantity_without_a_unit() {
    refuses("floor_area = 2000", &["has no unit", "ft2"]);
    refuses("setpoint = { uniform = [\"72 degF\", 78] }", &["has no unit", "degF"]);
    refuses("[market]\nperiod = 300", &["has no unit", "min"]);
}

#[test]
fn an_impossible_value() {
    refuses("floor_area = \"-5 m2\"", &["homes.street.floor_area"]);
    refuses("[homes.more]\ncount = -1", &["homes.more.count", "whole number"]);
    refuses("[market]\nperiod = \"0s\"", &["market.period"]);
    refuses("[faults.f]\nkind = \"drop\"\nprobability = 1.5", &["faults.f.probability"]);
    refuses("[record]\ninterval = \"0s\"", &["record.interval"]);
}

#[test]
fn a_missing_file() {
    refuses("[weather]\nfile = \"nowhere.epw\"", &["cannot read"]);
    refuses("[checks.round]\ndiagram = \"nowhere.puml\"", &["cannot read"]);
    refuses("[checks.round]\nmapping = \"nowhere.toml\"", &["cannot read"]);
    assert_has(&Desk::empty().expect(2, "run market-bd").stderr, &["did you mean `market-bid`?"]);
    assert_has(&Desk::empty().expect(2, "run day.toml").stderr, &["`day.toml`", "`scale`"]);
}

#[test]
fn a_fault_that_names_an_unknown_message_or_home() {
    refuses("[faults.f]\nkind = \"drop\"\nmessage = \"BidResp\"", &["did you mean `BidRsp`?"]);
    refuses("[faults.f]\nkind = \"drop\"\nhomes = [\"street-9\"]", &["street-9"]);
}

#[test]
fn a_bad_set_is_shown_in_place_of_a_line() {
    let desk = Desk::new();
    for argument in ["market.perod=5min", "market.period=0s", "weather.file=nowhere.epw"] {
        let printed = desk.expect(2, &format!("run small.toml --set {argument}"));
        assert_has(&printed.stderr, &["--set", argument, "help: "]);
    }
}

#[test]
fn bad_usage_is_json_too() {
    let desk = Desk::new();
    for (line, says) in [("run --threads 0", "1 or more"), ("rn", "rn"), ("validate", "FILE")] {
        assert_has(&desk.expect(2, line).stderr, &[says]);
        assert_has(desk.json(2, line)["error"]["message"].as_str().unwrap(), &[says]);
    }
}

#[test]
fn what_is_no_scenario_at_all() {
    let desk = Desk::new();
    desk.write("empty.toml", "");
    desk.write("binary.toml", [0x80, 0, 0xff]);
    desk.write("deep.toml", format!("seed = {}", "[".repeat(100_000)));
    desk.write("dotted.toml", format!("{}a = 1", "a.".repeat(100_000)));
    for name in ["empty.toml", "binary.toml", "deep.toml", "dotted.toml", "."] {
        assert_has(&desk.expect(2, &format!("run {name}")).stderr, &[name, "help: "]);
    }
}
