//! `gridwitness check --mapping`

use serde_json::json;

use crate::{Desk, assert_has};

const CHECK: &str = "check t.csv --diagram d.puml --mapping m.toml";

/// One with a diagram of one message, and a mapping whose two entries end as given.
fn desk(send: &str, receive: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("d.puml", "@startuml\nA ->> B : M\n@enduml\n");
    let mapping = format!(
        "instance = ['home']\n[[event]]\nsend = 'M'\ncomponent = 'A'\n{send}\n\
         [[event]]\nreceive = 'M'\ncomponent = 'B'\n{receive}"
    );
    desk.write("m.toml", mapping);
    desk
}

const SENT: &str = "match = { what = 'sent' }";
const GOT: &str = "match = { what = 'got' }";

#[test]
fn an_unreadable_field_is_refused_where_it_matters() {
    let desk = desk("when = \"kw > 0 and what == 'sent'\"", GOT);
    let log = |sent, got| format!("time_s,what,home,kw\n1,sent,a,{sent}\n2,got,a,{got}\n");
    desk.write("t.csv", log("2.5", "n/a"));
    desk.expect(0, CHECK);
    desk.write("t.csv", log("\"2,5\"", ""));
    assert_has(&desk.expect(2, CHECK).stderr, &["t.csv:2", "`kw` is `2,5`", "needs a number"]);

    let patterns =
        r"log = { patterns = ['^(?<time_s>\S+) (?<what>\w+) (?<home>\w+)', 'kw=(?<kw>\S+)'] }";
    desk.write("m.toml", format!("{patterns}\n{}", desk.read("m.toml")));
    desk.write("t.log", "1 sent a kw=2.5\n2 got a\n3 sent b kw=2,5\n");
    let refusal = desk.expect(2, &CHECK.replace("t.csv", "t.log"));
    assert_has(&refusal.stderr, &["t.log:3", "`kw` is `2,5`"]);
}

#[test]
fn a_hidden_event_is_not_awaited_and_the_report_says_so() {
    let desk = desk(SENT, "hidden = true");
    desk.write("t.csv", "time_s,what,home\n1,sent,a\n900,sent,b\n");
    let check = &desk.json(0, CHECK)["checks"][0];
    assert_eq!(json!([check["held"], check["hidden"]]), json!([2, ["receive M at B"]]));
    desk.write("m.toml", format!("{}\n{GOT}", desk.read("m.toml")));
    assert_has(&desk.expect(2, CHECK).stderr, &["m.toml:", "a hidden event cannot have a query"]);
}

#[test]
fn otherwise_decides_what_becomes_of_a_line_with_no_part() {
    let log = "time_s,what,home,ip\n1,sent,a\n1,sent,b\n2,got,,1\n3,got,,255\n";
    let desk = |otherwise| {
        let home = format!("{{ field = 'ip', lookup = {{ 1 = 'a' }}{otherwise} }}");
        let desk = desk(SENT, &format!("{GOT}\nfields.home = {home}"));
        desk.write("t.csv", log);
        desk
    };
    assert_has(&desk("").expect(2, CHECK).stderr, &["t.csv:5", "255"]);
    for (otherwise, counts) in
        [(", otherwise = '*'", [2, 0, 0]), (", otherwise = 'skip'", [1, 1, 1])]
    {
        let report = desk(otherwise).json(0, CHECK);
        let check = &report["checks"][0];
        assert_eq!([&check["held"], &check["pending"], &report["lines"]["unmatched"]], counts);
    }
}

#[test]
fn an_id_is_remembered_for_as_long_as_its_instance_has() {
    let desk = desk(&format!("{SENT}\nid = 'uid'"), &format!("{GOT}\nfields.home.link = 'uid'"));
    let log = |late| {
        let others = (1..late).map(|at| format!("{at},sent,b,{at}\n{at},got,,{at}\n"));
        format!("time_s,what,home,uid\n0,sent,a,0\n{}{late},got,,0\n", String::from_iter(others))
    };
    let line = format!("{CHECK} --within 10s");
    desk.write("t.csv", log(10));
    assert_eq!(desk.json(0, &line)["checks"][0]["held"], 10);
    desk.write("t.csv", log(30));
    assert_has(&desk.expect(1, &line).stdout, &["1 violated", "ids of no known send: 1"]);
    desk.expect(0, &format!("{CHECK} --within none"));
}

#[test]
fn a_linked_receive_waits_for_the_send_of_its_instant() {
    let desk = desk(&format!("{SENT}\nid = 'uid'"), &format!("{GOT}\nfields.home.link = 'uid'"));
    desk.write("a.csv", "time_s,what,uid\n1,got,7\n");
    desk.write("t.csv", "time_s,what,home,uid\n1,sent,a,7\n");
    desk.expect(0, &format!("{CHECK} a.csv"));
}
