//! Logs on which a wrong verdict is easy to give.

use serde_json::{Value, json};

use crate::{Desk, assert_has};

const EXCHANGE: &str = "Hub ->] : Read; [-> Hub : Reading";
const CHECK: &str = "check t.csv --diagram d.puml --mapping m.toml";

/// One with a `diagram` and a `log` whose lines end in `;`, and a mapping by meter.
fn desk(diagram: &str, log: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("d.puml", format!("@startuml\n{}\n@enduml\n", diagram.replace("; ", "\n")));
    desk.write("t.csv", format!("time_s,meter,what\n{}\n", log.replace("; ", "\n")));
    let entries = [("send", "Read"), ("receive", "Reading"), ("receive", "Error")];
    let entries = entries.iter().filter(|(_, name)| diagram.contains(name)).map(|(way, name)| {
        format!("[[event]]\n{way} = '{name}'\ncomponent = 'Hub'\nmatch.what = '{name}'\n")
    });
    desk.write("m.toml", format!("instance = ['meter']\n{}", String::from_iter(entries)));
    desk
}

/// The instances that held, were violated, are pending and were skipped.
#[track_caller]
fn counts(desk: &Desk, status: i32, options: &str) -> Value {
    let check = &desk.json(status, &format!("{CHECK} {options}"))["checks"][0];
    json!(["held", "violated", "pending", "skipped"].map(|key| &check[key]))
}

#[test]
fn an_unfinished_instance_is_pending_violated_or_skipped() {
    let desk = desk(EXCHANGE, "0,a,Read; 1,a,Reading; 2,b,Read; 2,c,Read");
    assert_eq!(counts(&desk, 4, ""), json!([1, 0, 2, 0]));
    assert_eq!(counts(&desk, 1, "--complete"), json!([1, 2, 0, 0]));
    assert_eq!(counts(&desk, 0, "--skip-partial"), json!([1, 0, 0, 2]));
}

#[test]
fn skipping_partial_instances_hides_no_other_fault() {
    let whole = "5,z,Read; 5,z,Reading";
    for (log, status) in [
        (format!("0,a,Reading; {whole}"), 0),
        (format!("0,a,Reading; 1,a,Reading; {whole}"), 1),
        (format!("0,a,Read; 1,a,Reading; 2,a,Reading; {whole}"), 1),
        (format!("{whole}; 400,a,Reading"), 1),
        (format!("0,a,Read; {whole}; 400,y,Read"), 1),
        (format!("{whole}; 6,a,Read; 7,a,Read"), 1),
    ] {
        desk(EXCHANGE, &log).expect(status, &format!("{CHECK} --skip-partial"));
    }
}

#[test]
fn an_expected_instance_must_begin() {
    let desk = desk(EXCHANGE, "0,a,Read; 1,a,Reading");
    desk.expect(0, &format!("{CHECK} --expect a"));
    let check = &desk.json(1, &format!("{CHECK} --expect a --expect b"))["checks"][0];
    let group = &check["violations"][0];
    assert_eq!([&group["cause"], &group["first"]["instance"]], ["missing", "b"]);
}

#[test]
fn a_healthy_log_need_not_take_the_error_branch() {
    let diagram = "Hub ->] : Read; alt; [-> Hub : Reading; else; [-> Hub : Error; end";
    let stdout = desk(diagram, "0,a,Read; 1,a,Reading").expect(0, CHECK).stdout;
    assert_has(&stdout, &["not covered", "`Hub receive Error`"]);
    let misspelt = desk(diagram, "0,a,Read; 1,a,Reading; 2,a,error").expect(4, CHECK).stdout;
    assert_has(&misspelt, &["matched nothing, though `what` was `error`"]);
}

#[test]
fn an_instance_that_may_end_gives_way_to_the_next() {
    let diagram = format!("{EXCHANGE}; opt; [-> Hub : Error; end");
    let desk = desk(&diagram, "0,a,Read; 1,a,Reading; 60,a,Read; 61,a,Reading");
    assert_eq!(counts(&desk, 0, ""), json!([2, 0, 0, 0]));
}

#[test]
fn each_pass_of_a_trailing_loop_has_its_own_deadline() {
    let diagram = format!("[-> Hub : Error; loop; {EXCHANGE}; end");
    let log = "0,a,Error; 299,a,Read; 301,a,Reading; 9000,a,Read; 9001,a,Reading";
    assert_eq!(counts(&desk(&diagram, log), 0, ""), json!([1, 0, 0, 0]));
    desk(&diagram, &log.replace("9001", "9301")).expect(1, CHECK);
}

#[test]
fn a_reply_to_a_request_that_is_not_mapped_is_ignored() {
    let desk = desk(EXCHANGE, "");
    let mapping = desk.read("m.toml").replace("what = 'Read'", "what = 'Read'\nid = 'uid'");
    desk.write("m.toml", mapping + "fields.meter = { link = 'uid', of = 'Read' }");
    let log = "time_s,meter,what,uid\n0,a,Ping,1\n0,a,Read,2\n1,,Reading,1\n1,,Reading,2\n";
    desk.write("t.csv", log);
    assert_eq!(counts(&desk, 0, ""), json!([1, 0, 0, 0]));
    desk.write("t.csv", format!("{log}2,a,Ping,2\n3,,Reading,2\n"));
    assert_eq!(counts(&desk, 0, ""), json!([1, 0, 0, 0]));
    desk.write("t.csv", format!("{log}2,,Reading,3\n"));
    desk.expect(4, CHECK);
}

#[test]
fn a_short_row_is_refused_unless_its_cells_cannot_have_moved() {
    let desk = desk(EXCHANGE, "0,a,Read; 1,Reading");
    assert_has(&desk.expect(2, CHECK).stderr, &["t.csv:3", "fewer cells"]);
    let trace = "time_s,event,component,interaction,instance,thread\n0,send,Hub,Read,a\n";
    for (last, status) in [("1,receive,Hub,Reading,a\n2,end", 0), ("1,receive,Reading,a", 2)] {
        desk.write("t.csv", format!("{trace}{last}"));
        desk.expect(status, "check t.csv --diagram d.puml");
    }
}

#[test]
fn an_exported_trace_gives_the_verdict_of_its_run() {
    let desk = Desk::empty();
    desk.expect(0, "init");
    let settings = "--set duration=7min --set network.access.loss=0.3 --set record.events=true";
    let run = desk.json(1, &format!("run market-bid.toml {settings} --out o"));
    let check = desk.json(1, "check o/events.jsonl --diagram market-bid.puml");
    let counts =
        |it: &Value| json!(["held", "violated", "pending"].map(|key| &it["checks"][0][key]));
    assert_eq!(counts(&check), counts(&run));
    assert_eq!(counts(&run)[2], 0);
}

#[test]
fn a_hunt_whose_faults_leave_instances_pending_is_no_pass() {
    let desk = Desk::new();
    let check = "checks = { round = false, p.property = 'send Bid leads to receive BidRsp' }\n";
    let check = check.replace("'send", "'for each home, round: send");
    desk.write("open.toml", check + &desk.read("small.toml"));
    desk.expect(0, "run open.toml");
    assert_has(&desk.expect(4, "hunt open.toml --runs 4 --kinds drop").stdout, &["p: pending"]);
}

#[test]
fn a_misspelt_field_or_value_is_no_pass_in_any_format() {
    let desk = Desk::empty();
    desk.write("t.jsonl", "{\"time_s\":0,\"what\":\"ok\"}\n{\"time_s\":1,\"what\":\"Trip\"}\n");
    desk.write("t.log", "0 ok\n1 Trip\n");
    let text = r"log.patterns = ['(?<time_s>\d+) (?<what>\w+)']";
    for (entry, status) in [
        ("match.what = 'Trip'", 1),
        ("match.waht = 'Trip'", 4),
        ("match.what = 'trip'", 4),
        ("when = \"what == 'TRIP'\"", 4),
        ("when = \"What == 'Trip'\"", 4),
        ("match.what = 'Alarm'", 0),
    ] {
        for (log, layout) in [("t.jsonl", ""), ("t.log", text)] {
            let event = format!("[[event]]\nsend = 'T'\ncomponent = 'R'\n{entry}");
            desk.write("m.toml", format!("instance = []\n{layout}\n{event}"));
            let mut check = desk.command(&format!("check {log} --mapping m.toml --property"));
            let output = check.arg("never send T").output().unwrap();
            assert_eq!(output.status.code(), Some(status), "{log}: {entry}");
        }
    }
    let late = self::desk(EXCHANGE, "0,a,Read; 1,a,Reading; 2,b,read").expect(4, CHECK).stdout;
    assert_has(&late, &["missed a line in which `what` was `read`"]);
}

#[test]
fn a_repeat_within_a_pass_does_not_restart_its_deadline() {
    let diagram = "loop; Hub ->] : Read; loop; Hub ->] : Read; end; [-> Hub : Reading; end";
    desk(diagram, "0,a,Read; 200,a,Read; 290,a,Reading").expect(0, CHECK);
    desk(diagram, "0,a,Read; 200,a,Read; 400,a,Reading").expect(1, CHECK);
}

#[test]
fn a_partial_instance_keeps_its_time_limits() {
    let diagram = "[-> Hub : Error; {a} Hub ->] : Read; {b} [-> Hub : Reading; {a} <-> {b} : <= 1s";
    for (reply, status) in [(1, 0), (50, 1)] {
        let log = format!("0,a,Read; {reply},a,Reading; 60,a,Error; 61,a,Read; 61,a,Reading");
        desk(diagram, &log).expect(status, &format!("{CHECK} --skip-partial"));
    }
}

#[test]
fn a_log_forgets_no_round_and_no_expected_instance() {
    let desk = Desk::empty();
    let rows = "0,send,U,Read,a/1\n400,send,U,Read,a/1\n";
    desk.write("t.csv", format!("time_s,event,component,interaction,instance\n{rows}"));
    desk.write("d.puml", "@startuml\nloop\nU ->] : Read\nend\n@enduml");
    assert_eq!(desk.json(0, "check t.csv --diagram d.puml")["checks"][0]["held"], 1);
    for (options, property, status) in [
        ("", "for each home, round: send Read at most once", 1),
        ("--expect a", "never send Trip", 0),
        ("--expect b", "never send Trip", 4),
    ] {
        let output =
            desk.command(&format!("check t.csv {options} --property")).arg(property).output();
        assert_eq!(output.unwrap().status.code(), Some(status), "{options} {property}");
    }
}
