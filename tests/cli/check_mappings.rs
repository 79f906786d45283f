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
    let log = "time_s,what,home,ip\n1,sent,a,\n1,sent,b,\n2,got,,1\n3,got,,255\n";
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
        let report = desk(otherwise).json(if counts[1] == 0 { 0 } else { 4 }, CHECK);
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

#[test]
fn a_log_s_headings_are_read_as_a_table_s_are() {
    let desk = desk("when = 'power_kw > 0 and größe == rated_size'", "match = { what = 'got' }");
    for header in [
        "time_s,what,home,power_kw,größe,rated_size",
        "Time (s),What,HOME,Power (kW),GRÖßE,Rated size",
        "TIME [S],what,_home,power-kw,Gro\u{308}ße (m),rated_size",
    ] {
        desk.write("t.csv", format!("{header}\n1,sent,a,2,3,3\n2,got,a,0,3,3\n"));
        assert_eq!(desk.json(0, CHECK)["checks"][0]["held"], 1, "{header}");
    }
    desk.write("t.csv", "Time (s),Event,Component,Interaction\n1,send,A,M\n2,receive,B,M\n");
    desk.expect(0, "check t.csv --diagram d.puml");
    desk.write("t.csv", format!("```csv\n{}```\n", desk.read("t.csv")));
    desk.expect(0, "check t.csv --diagram d.puml");
}

#[test]
fn the_heading_that_is_spelt_like_a_field_wins_and_two_others_are_refused() {
    let desk = desk(SENT, GOT);
    let log = |header| format!("time_s,what,{header}\n1,sent,x,a\n2,got,y,a\n");
    desk.write("t.csv", log("_home,home"));
    desk.expect(0, CHECK);
    for header in ["Home,home", "Home (old),Home (new)"] {
        desk.write("t.csv", log(header));
        assert_has(&desk.expect(2, CHECK).stderr, &["t.csv:1", "two columns for `home`"]);
    }
}

#[test]
fn a_time_is_not_read_against_its_heading() {
    let desk = desk(SENT, GOT);
    let entries = desk.read("m.toml");
    for (time, heading, value, status) in [
        ("field = 't', unit = 'ms'", "T (ms)", "1", 0),
        ("field = 't', unit = 's'", "T (ms)", "1", 2),
        ("field = 't', format = 'unix'", "T (ms)", "1", 2),
        ("field = 't', format = '%T'", "T (UTC)", "10:00:00", 0),
        ("field = 't', format = '%T', offset = '+01:00'", "T (UTC)", "10:00:00", 2),
        ("field = 't', format = '%T'", "T (CET)", "10:00:00", 2),
        ("field = 't', format = '%T', offset = '+01:00'", "T (CET)", "10:00:00", 0),
        ("field = 'T (CET)', format = '%T'", "T (CET)", "10:00:00", 0),
        ("field = 't', format = 'iso8601'", "T (local)", "2024-07-01T10:00+02:00", 0),
        ("field = 't', format = 'iso8601'", "T (local)", "2024-07-01T10:00", 2),
        ("field = 't', format = 'iso8601'", "T (ISO 8601)", "2024-07-01T10:00", 0),
        ("field = 't', format = 'iso8601'", "T (ISO 8601 CET)", "2024-07-01T10:00", 2),
        ("field = 't', format = '%T'", "T (hh:mm:ss)", "10:00:00", 0),
        ("field = 't', format = '%T'", "T (hh:mm:ss MST)", "10:00:00", 2),
        ("field = 't', format = 'unix'", "T (Unix time)", "1", 0),
        ("field = 't', format = 'unix'", "T (epoch ms)", "1", 2),
        ("field = 'time_s', unit = 's'", "Time [sec]", "1", 0),
        ("field = 'time_s', unit = 's'", "Time (Seconds)", "1", 0),
    ] {
        desk.write("m.toml", format!("log.time = {{ {time} }}\n{entries}"));
        desk.write("t.csv", format!("{heading},what,home\n{value},sent,a\n{value},got,a\n"));
        let stderr = desk.expect(status, CHECK).stderr;
        assert_eq!(stderr.contains(&format!("as `{heading}` says")), status == 2, "{stderr}");
    }
}

#[test]
fn a_name_that_no_entry_gives_is_shown_beside_the_mapping_s_spelling() {
    let desk = desk(SENT, &format!("{GOT}\n[[sample]]\nname = 'volts'"));
    desk.write("t.csv", "time_s,volts\n1,230\n");
    let refusal = desk.expect(2, "check t.csv --mapping m.toml --property always{volt<250}");
    assert_has(&refusal.stderr, &["no entry gives `volt`", "is for `volts`", "m.toml:10"]);
    desk.write("m.toml", desk.read("m.toml").replace("send = 'M'", "send = 'm'"));
    assert_has(&desk.expect(2, CHECK).stderr, &["no entry gives `A send M`", "is for `A send m`"]);
}

#[test]
fn a_column_that_the_log_lacks_is_named_beside_those_that_it_has() {
    let desk = desk(SENT, GOT);
    let log = |header| format!("time_s,{header}\n1,sent,a\n2,got,a\n");
    desk.write("t.csv", log("msg,home"));
    let stdout = desk.expect(4, CHECK).stdout;
    let note = "t.csv has no column `what`; it has `time_s`, `msg`, `home`";
    assert_eq!(stdout.matches(note).count(), 1, "{stdout}");
    desk.write("t.csv", log("what,Home ID"));
    let cause = "t.csv has no column `home`; it has `time_s`, `what`, `Home ID`";
    assert_has(&desk.expect(2, CHECK).stderr, &[cause]);
    assert_has(&desk.expect(2, "check t.csv --diagram d.puml").stderr, &["no column `event`"]);

    desk.write("t.csv", log("what,home"));
    desk.write("other.csv", "time_s,weather\n1,fine\n");
    assert!(!desk.expect(0, &format!("{CHECK} other.csv")).stdout.contains("no column"));
}

#[test]
fn the_summary_places_the_first_unmatched_line() {
    let desk = desk(SENT, GOT);
    desk.write("t.csv", "time_s,what,home\n1,sent,a\n1,lost,b\n,remark,\n2,got,a\n");
    let stdout = desk.expect(0, &format!("{CHECK} --reorder 5s")).stdout;
    assert_has(&stdout, &["4 lines, 2 unmatched, the first at t.csv:3\n"]);
}

#[test]
fn a_log_may_have_as_many_titles_as_a_table() {
    let desk = desk(SENT, GOT);
    let log = |titles| "A remark,,\n,,\n".repeat(titles) + "time_s,what,home\n1,sent,a\n2,got,a\n";
    desk.write("t.csv", log(49));
    desk.expect(0, CHECK);
    desk.write("t.csv", log(50));
    assert_has(&desk.expect(2, CHECK).stderr, &["t.csv:101", "50 rows above this header"]);
}

#[test]
fn match_and_when_take_accents_however_they_are_stored() {
    let spellings = ["reçu", "rec\u{327}u"];
    for (mapped, logged) in spellings.into_iter().flat_map(|it| spellings.map(|other| (it, other)))
    {
        let send = format!("match = {{ '{mapped}' = 'non {mapped}*' }}");
        let desk = desk(&send, &format!("when = \"{mapped} == '{mapped}' and {mapped} == copy\""));
        let line = |text: &str| json!({ "time_s": 1, "home": "a", logged: text, "copy": mapped });
        desk.write("t.jsonl", format!("{}\n{}", line(&format!("non {logged}")), line(logged)));
        desk.expect(0, &CHECK.replace("t.csv", "t.jsonl"));
    }
}

#[test]
fn a_lookup_file_is_read_as_any_table_is() {
    let home = "fields.home = { field = 'ip', lookup = 'homes.csv' }";
    let desk = desk(&format!("{SENT}\n{home}"), GOT);
    desk.write("t.csv", "time_s,what,home,ip\n1,sent,,10.0.0.1\n2,got,a,\n");
    desk.write("homes.csv", "Our street\r\n\r\nip;home\r\n10.0.0.1; \"a\";mill\r\n;;\r\n");
    desk.expect(0, CHECK);
    desk.write("homes.csv", "10.0.0.1,a\n10.0.0.1,b\n");
    assert_has(&desk.expect(2, CHECK).stderr, &["homes.csv:2", "both `a` and `b`"]);
}
