//! `sweep`: its grid, its table and its input. Interruptions are in `resume.rs`.

use crate::{Desk, SMALL, assert_has};

#[test]
fn the_shipped_sweep_shows_where_violations_begin() {
    let desk = Desk::new();
    let text = desk.expect(1, "sweep delay-vs-timeout --set homes.suburb.count=1").stdout;
    assert_has(&text, &["60 of 60 finished", "controller.response_timeout across"]);
    let rows = desk.rows("results/delay-vs-timeout/sweep.csv");
    assert_eq!(rows.len(), 60);
    for row in rows {
        let seconds = |key: &str| row[key].trim_end_matches('s').parse::<u32>().unwrap();
        // The reply leaves 10 s into the round, and its journey takes more than no time.
        let is_late =
            10 + seconds("faults.slow_replies.by") >= seconds("controller.response_timeout");
        assert_eq!(row["violated"], if is_late { "12" } else { "0" }, "{row:?}");
    }
}

#[test]
fn rows_are_in_case_order_and_equal_lone_runs() {
    let desk = Desk::new();
    let line = "sweep small.toml --vary homes.street.count=1..2 --vary market.period=10min,20min --seeds 2";
    desk.expect(0, &format!("{line} --out out --threads 3"));
    desk.expect(0, &format!("{line} --out one --threads 1"));
    assert_eq!(desk.files("out"), desk.files("one"));
    let header =
        "case,homes.street.count,market.period,seed,status,error,verdict,held,violated,pending,";
    assert!(desk.read("out/sweep.csv").starts_with(header));
    let rows = desk.rows("out/sweep.csv");
    let cases =
        rows.iter().map(|row| ["case", "homes", "rounds", "seed"].map(|key| &*row[key]).concat());
    assert_eq!(
        Vec::from_iter(cases),
        ["0161", "1162", "2131", "3132", "4261", "5262", "6231", "7232"]
    );

    let listed = desk.json(0, &format!("{line} --list"));
    let set = listed["cases"][5]["set"].as_array().unwrap().iter();
    let set: String =
        set.map(|argument| format!(" --set {}", argument.as_str().unwrap())).collect();
    assert_eq!(
        desk.json(0, &format!("run small.toml{set} --out run"))["digest"],
        rows[5]["digest"]
    );
    let row = desk.json(0, &format!("{line} --case 5"));
    assert_eq!(row["digest"], rows[5]["digest"]);
    assert_eq!(row["energy.peak_kw"], rows[5]["energy.peak_kw"].parse::<f64>().unwrap());
    assert_eq!(row.as_object().unwrap().len(), rows[5].len());
    assert!(!desk.path("results").exists());
}

#[test]
fn a_failed_case_is_recorded_and_the_rest_go_on() {
    let desk = Desk::new();
    let line = "sweep small.toml --vary market.period=0s,20min --out out";
    assert_has(&desk.expect(3, line).stdout, &["1 failed, 1 held", "`market.period`"]);
    let rows = desk.rows("out/sweep.csv");
    assert_eq!([&rows[0]["status"], &rows[0]["digest"], &rows[1]["status"]], ["failed", "", "ok"]);
    assert_has(&rows[0]["error"], &["`market.period`"]);
    assert_eq!(desk.json(3, line)["ran"], 0);
    assert_eq!(desk.json(3, &format!("{line} --retry-failed"))["ran"], 1);
    assert_eq!(desk.rows("out/sweep.csv"), rows);
}

#[test]
fn a_check_that_saw_nothing_is_not_shown_as_a_pass() {
    let line = "sweep small.toml --set checks.round=true --vary controller.enabled=true,false";
    let text = Desk::new().expect(4, line).stdout;
    assert_has(&text, &[" .\nfalse ", " unexercised\n\n"]);
}

#[test]
fn bad_input_is_refused_before_any_case_runs() {
    let desk = Desk::new();
    for (line, says) in [
        ("--vary market.perod=1min,5min", ["did you mean `period`", "--vary"]),
        ("--vary homes.stret.count=1,2", ["did you mean `street`", "--vary"]),
        ("--vary duration=1h,2x", ["unknown unit `x`", "duration=1h,2x"]),
        ("--vary duration=1h..2h", ["no step", "FROM..TO:STEP"]),
        ("--vary duration=1h,1h", ["given twice", "--vary"]),
        ("--vary duration=1h --vary duration=2h", ["varied twice", "--vary"]),
        ("--vary duration", ["KEY=VALUES", "--vary"]),
        ("--vary seed=1..3", ["not an axis", "--seeds"]),
        ("--set duration=1h,2h", ["one value", "use --vary"]),
        ("--set weather.file=no.epw --seeds 9", ["no.epw", "check the path"]),
        ("--vary homes.street.count=1..2000 --seeds 501", ["1000000 cases", "fewer seeds"]),
        ("--shard 0/4", ["I/N", "from 1 to N"]),
        ("--case 1", ["no case 1", "from 0 to 0"]),
    ] {
        assert_has(&desk.expect(2, &format!("sweep small.toml {line}")).stderr, &says);
        assert!(!desk.path("results").exists(), "{line}");
    }
}

const FILE: &str = r#"scenario = "../day.toml"
seeds = [4, 2]
[set]
market.period = "20min"
[vary]
"market.wholesale_price.file" = ["=1+1.csv", "<script>.csv"]
homes.street.setpoint = ["70 degF..71 degF:1 degF", { uniform = ["72 degF", "74 degF"] }]
market.initial_price = -0.5
"#;

#[test]
fn a_sweep_file_is_read_from_its_own_folder() {
    let desk = Desk::empty();
    desk.write("day.toml", SMALL);
    desk.write("study/=1+1.csv", "time_s,price\n0,0.1\n3600,0.1\n");
    desk.write("study/<script>.csv", "time_s,price\n0,0.2\n3600,0.2\n");
    desk.write("study/prices.toml", format!("\u{feff}{}", FILE.replace('\n', "\r\n")));
    assert_eq!(desk.json(0, "sweep study/prices.toml")["cases"], 12);
    let rows = desk.rows("results/prices/sweep.csv");
    let keys =
        ["market.wholesale_price.file", "homes.street.setpoint", "market.initial_price", "seed"];
    assert_eq!(keys.map(|key| &*rows[2][key]), ["'=1+1.csv", "71 degF", "-0.5", "4"]);
    let uniform = r#"{ uniform = ["72 degF", "74 degF"] }"#;
    assert_eq!(keys.map(|key| &*rows[11][key]), ["<script>.csv", uniform, "-0.5", "2"]);

    // The command line has the last word.
    let line = "sweep study/prices.toml --list --seeds 1 --set homes.street.setpoint=24degC \
                --vary market.initial_price=1,0.5";
    assert_eq!(desk.json(0, line)["cases"].as_array().unwrap().len(), 4);

    desk.write("empty.sweep.toml", "");
    assert_has(&desk.expect(2, "sweep empty.sweep.toml").stderr, &["is empty"]);
    for (right, wrong, line) in [
        ("market.period", "market.perod", 4),
        ("\"20min\"", "20", 4),
        ("initial_price", "initial_prise", 8),
        ("[vary]", "[very]", 5),
        ("[4, 2]", "[4, -2]", 2),
        ("day.toml", "night.toml", 1),
        (":1 degF", "", 7),
        ("-0.5", "[]", 8),
        ("-0.5", "0.1, 0.2", 8),
    ] {
        desk.write("study/bad.toml", FILE.replace(right, wrong));
        let error = &desk.json(2, "sweep study/bad.toml")["error"];
        assert!(error["file"] == "study/bad.toml" && error["line"] == line, "{wrong}: {error}");
    }
}

#[test]
fn a_federation_is_refused_before_any_case() {
    let desk = Desk::empty();
    desk.write("joined.toml", [super::SMALL, "[helics]\nbroker = '127.0.0.1'\n"].concat());
    for line in ["sweep joined.toml --seeds 2", "sweep joined.toml --case 0"] {
        assert_has(&desk.expect(2, line).stderr, &["joined.toml:5", "runs only once"]);
    }
    assert!(!desk.path("results").exists());
    desk.expect(0, "sweep joined.toml --set helics={}");
}
