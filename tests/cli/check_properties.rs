//! `gridwitness check --property`

use serde_json::{Value, json};

use crate::{Desk, assert_has};

/// The report on `rows`, a ready-made trace whose lines end in `;`, which must give `status`.
#[track_caller]
fn check(status: i32, property: &str, rows: &str) -> Value {
    let desk = Desk::empty();
    let headings = "time_s,event,instance,component,interaction,name,value";
    desk.write("t.csv", format!("{headings}\n{}", rows.replace("; ", "\n")));
    report(&desk, status, "t.csv", property)
}

#[track_caller]
fn report(desk: &Desk, status: i32, line: &str, property: &str) -> Value {
    let mut command = desk.command(&format!("check {line} --json --property"));
    let output = command.arg(property).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(status), "{property}: {report}");
    report["checks"][0].clone()
}

/// The time and slice of the first violation.
fn first(check: &Value) -> Value {
    json!(["time_s", "instance"].map(|key| &check["violations"][0]["first"][key]))
}

#[test]
fn a_home_is_judged_however_it_appears() {
    let property = "for each home: eventually receive r within 10s";
    for appearance in ["send,b,A,m", "sample,b,,,x,1", "instance,b"] {
        for rows in [format!("2,{appearance}; 20,end"), format!("15,{appearance}")] {
            let check = check(1, property, &format!("1,receive,a,B,r; {rows}"));
            assert_eq!((first(&check), &check["held"]), (json!([10.0, "b/*"]), &json!(1)));
        }
    }
}

#[test]
fn an_exported_trace_has_the_homes_that_did_nothing() {
    let desk = Desk::new();
    let property = "for each home: eventually receive BidRsp within 10min";
    let silent = format!(
        "{}\n[network.access]\nloss = 1\n[record]\nevents = true\n[checks.mine]\nproperty = \"{property}\"",
        desk.read("small.toml")
    );
    desk.write("silent.toml", silent);
    let run = desk.json(1, "run silent.toml --out o");
    let run = run["checks"].as_array().unwrap().iter().find(|check| check["name"] == "mine");
    let check = report(&desk, 1, "o/events-mine.jsonl", property);
    assert_eq!([&run.unwrap()["violated"], &check["violated"]], [3, 3]);
}

#[test]
fn an_event_before_the_first_sample_counts() {
    let answered = "send m leads to (receive r or {x > 1}) within 10s";
    let late = "1,send,a,A,m; 15,sample,,,,x,0; 20,send,a,A,m; 21,receive,a,B,r; 40,end";
    assert_has(&check(4, answered, late)["notes"].to_string(), &["before its first sample"]);
    let in_time = late.replace("15,sample", "2,receive,a,B,r; 15,sample");
    assert_eq!(check(0, answered, &in_time)["held"], 2);

    let allowed = "(send go or {x > 1}) precedes send m";
    check(0, allowed, "1,send,a,A,go; 2,sample,,,,x,0; 3,send,a,A,m");
    check(4, allowed, "1,send,a,A,m; 2,sample,,,,x,0; 3,send,a,A,go; 4,send,a,A,m");
}

#[test]
fn an_outermost_window_counts_from_zero_or_the_first_dated_record() {
    for start in [0, 1_719_828_000] {
        let rows = |cools| {
            format!("{start},sample,,,,x,5; {},sample,,,,x,1; {},end", start + cools, start + 40)
        };
        let hot = check(1, "always[20:30] {x < 3}", &rows(25));
        assert_eq!(first(&hot), json!([f64::from(start + 20), "the run"]));
        check(0, "always[20:30] {x < 3}", &rows(15));
        check(0, "eventually {x < 3} within 20s", &rows(15));
        check(1, "eventually {x < 3} within 20s", &rows(25));
    }
    let desk = Desk::empty();
    let log = r#"log = { time = { field = "t", format = "iso8601" } }"#;
    desk.write("m.toml", format!("instance = [\"id\"]\n{log}\nsample = [{{ name = \"x\" }}]"));
    desk.write("t.csv", "t,x\n2024-07-01T10:00:00Z,5\n2024-07-01T10:00:15Z,1\n");
    report(&desk, 0, "t.csv --mapping m.toml", "eventually {x < 3} within 20s");
    report(&desk, 1, "t.csv --mapping m.toml", "eventually {x < 3} within 10s");
}

#[test]
fn a_misspelt_event_is_no_pass() {
    let rows = "1,send,a,A,Start; 2,send,a,A,Trip";
    for misspelt in ["send Tirp", "send trip", "receive Trip", "a send Trip", "B send Trip"] {
        let notes = check(4, &format!("never {misspelt} after send Start"), rows)["notes"].clone();
        assert_has(&notes.to_string(), &["nearly matches the trace's `A send Trip`"]);
    }
    let notes = check(0, "never send Alarm", rows)["notes"].to_string();
    assert_has(&notes, &["not covered: `send Alarm`"]);
    check(1, "never send Trip after send Start", rows);
}

#[test]
fn a_mapping_takes_samples_from_a_log() {
    let desk = Desk::empty();
    let mapping = r#"
        instance = ["home"]
        [[sample]]
        name = "air"
        value = "air_c"
        match = { kind = "indoor" }
        fields = { home = "who" }
        [[sample]]
        name = "limit""#;
    desk.write("m.toml", mapping);
    let log = "time_s,kind,who,air_c,limit\n0,,,,30\n1,indoor,a,20,\n1,indoor,b,28,\n\
               2,outdoor,a,45,\n3,,,,25\n";
    desk.write("t.csv", log);
    let (line, property) = ("t.csv --mapping m.toml", "for each home: always {air < limit}");
    let check = report(&desk, 1, line, property);
    assert_eq!((first(&check), &check["violated"]), (json!([3.0, "b"]), &json!(1)));
    report(&desk, 2, line, "always {wind < 3}");
    desk.write("t.csv", log.replace("28", "warm"));
    let refusal = desk.expect(2, "check t.csv --mapping m.toml --property {air<limit}");
    assert_has(&refusal.stderr, &["t.csv:4", "`warm` is neither"]);
}
