//! Other programs' records: JSON arrays, JSON inside text, and what OpenTelemetry's SDKs wrote when
//! they ran the programs in `otlp/`.

use gridwitness_sim_core::{SimTime, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::trace::{Checker, LogMapping, Options};
use gridwitness_verifier::{CheckReport, Verdict};
use serde_json::{Value, json};

const CHARGER: &str = include_str!("../otlp/python-charger.jsonl");
const HUB: &str = include_str!("../otlp/python-hub.jsonl");
const LOGS: &str = include_str!("../otlp/python-logs.jsonl");
const PROTOBUF: &str = include_str!("../otlp/python-protobuf.json");
const NODE: &str = include_str!("../otlp/node.jsonl");

/// Checks that each instance has the `steps`: an event's query, or a line of a fragment.
fn check(head: &str, steps: &[&str], logs: &[&str]) -> Result<CheckReport, String> {
    let (mut diagram, mut mapping) = ("@startuml\n".to_owned(), head.to_owned());
    for (number, step) in steps.iter().enumerate() {
        if step.contains('=') {
            diagram += &format!("[-> P : m{number}\n");
            mapping += &format!("\n[[event]]\nreceive = 'm{number}'\ncomponent = 'P'\n{step}");
        } else {
            diagram += &format!("{step}\n");
        }
    }
    let diagram = Diagram::parse(&Source::new("d.puml", diagram + "@enduml")).unwrap();
    let checks = vec![("d".to_owned(), Automaton::compile(&diagram).unwrap().into())];
    let mapping =
        LogMapping::parse(&Source::new("m.toml", mapping)).map_err(|it| it.to_string())?;
    let mut checker =
        Checker::new(&mapping, checks, &Options::default().with_complete(true)).unwrap();
    let logs =
        logs.iter().enumerate().map(|(number, log)| (format!("log{number}"), log.as_bytes()));
    checker.read(logs, mapping.layout()).map_err(|it| it.to_string())?;
    Ok(checker.finish(SimTime::ZERO).remove(0))
}

#[track_caller]
fn assert_held(report: Result<CheckReport, String>, instances: u64) {
    let report = report.unwrap();
    assert_eq!((report.verdict, report.held), (Verdict::Held, instances), "{report}");
}

#[track_caller]
fn assert_refused(report: Result<CheckReport, String>, parts: &[&str]) {
    let error = report.unwrap_err();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn arrays_are_read_by_index_and_still_as_text() {
    let log = r#"{"time_s": 1, "frame": [2, "a", {"kw": [null, 3.5]}], "tags": ["x"]}"#;
    let query = "match = { 'frame.1' = 'a', tags = '[\"x\"]' }\nwhen = 'frame.2.kw.1 > 3'";
    assert_held(check("instance = []", &[query], &[log]), 1);
    let head = "instance = []\nlog.time = { field = '0', unit = 'ms' }";
    assert_held(check(head, &["match = { '1.id' = 'a' }"], &[r#"[5, {"id": "a"}]"#]), 1);
}

#[test]
fn json_inside_a_field_is_read_in_every_format() {
    let (plain, query) = ("instance = []\nlog.json = ['body']", ["when = 'body.1.kw == 2'"]);
    let text = format!("{plain}\nlog.patterns = ['^(?<time_s>\\S+) (?<body>.*)']");
    let lines = "1 [3, {\"kw\": 2}] took 3 ms\n2 [main] started\n3 prose";
    assert_held(check(&text, &query, &[lines]), 1);
    for first in ["true", "false", "null "] {
        assert_held(check(&text, &query, &[&lines.replace("[3", &format!("[{first}"))]), 1);
    }
    assert_held(check(plain, &query, &["time_s,Body\n1,\"[3, {\"\"kw\"\": 2}]\""]), 1);
    assert_held(check(plain, &query, &[r#"{"time_s": 1, "body": "[3, {\"kw\": 2}]"}"#]), 1);
    assert_refused(check(&text, &query, &["1 x\n2 [3, {\"kw\""]), &["JSON in `body`", "log0:2"]);
    assert_refused(check(&text.replace("['body']", "['bdoy']"), &query, &[]), &["mean `body`"]);
}

const BY_CHARGER: &str = "instance = ['charger']";
const SESSION: [&str; 10] = [
    "match = { kind = 'execution', method = 'session', 'service.name' = 'charger' }",
    "match = { kind = 'execution', method = 'authorize', caller = 'session', span_kind = 'server' }",
    "match = { kind = 'return', method = 'authorize', caller_service = 'charger' }",
    "loop 1..*",
    "match = { kind = 'execution', method = 'meter', target = 'charging' }",
    "match = { kind = 'return', method = 'meter', 'service.name' = 'hub' }",
    "end",
    "match = { kind = 'execution', method = 'stop' }",
    "match = { kind = 'return', method = 'stop' }",
    "match = { kind = 'return', method = 'session' }",
];

#[test]
fn each_sdk_s_spans_come_in_the_order_of_the_program_however_they_were_exported() {
    let backwards = Vec::from_iter(HUB.lines().rev()).join("\n");
    let (twice, array) = (HUB.repeat(2), format!("[{}]", Vec::from_iter(NODE.lines()).join(",")));
    let exports: [&[&str]; 6] = [
        &[CHARGER, HUB],
        &[&backwards, CHARGER, LOGS],
        &[CHARGER, &twice],
        &[PROTOBUF],
        &[NODE],
        &[&array],
    ];
    let mut swapped = SESSION;
    swapped.swap(1, 7);
    for logs in exports {
        assert_held(check(BY_CHARGER, &SESSION, logs), 3);
        assert_eq!(check(BY_CHARGER, &swapped, logs).unwrap().violated, 3);
    }
}

#[test]
fn a_coarse_clock_keeps_its_order_across_files() {
    let only = |service: &str| {
        String::from_iter(NODE.lines().map(|line| {
            let mut request: Value = serde_json::from_str(line).unwrap();
            let batches = request["resourceSpans"].as_array_mut().unwrap();
            batches.retain(|batch| batch["resource"].to_string().contains(service));
            format!("{request}\n")
        }))
    };
    let steps = [SESSION[0], "loop", SESSION[4], SESSION[5], "end", SESSION[9]];
    assert_held(check(BY_CHARGER, &steps, &[&only("charger"), &only("hub")]), 3);
}

#[test]
fn attributes_events_and_log_records_are_fields_and_ids_agree_in_hex_and_base64() {
    let steps = [
        "match = { kind = 'execution', phases = '[1,3]', span_status = 'ok' }\n\
         when = 'tx == 9007199254740993 and kw == 7.5 and paid and phases.1 == 3'",
        "match = { kind = 'event', method = 'authorize', level = 'WARN', 'message.tag.owner' = 'Zoë' }",
        "match = { kind = 'event', method = 'session', message = 'plugged in', connector = '2' }\n\
         thread = 'thread'",
    ];
    assert_held(check("instance = ['trace_id']", &steps, &[CHARGER, HUB, LOGS]), 3);
    assert_held(check("instance = ['trace_id']", &steps, &[PROTOBUF, LOGS]), 3);
}

fn span(id: u64, parent: u64, name: &str, [start, end]: [u64; 2]) -> Value {
    json!({
        "traceId": format!("{:032x}", 1),
        "spanId": format!("{id:016X}"),
        "parentSpanId": format!("{parent:016x}"),
        "name": name,
        "startTimeUnixNano": start,
        "endTimeUnixNano": end.to_string(),
    })
}

fn request(service: &str, spans: &[Value]) -> String {
    let attributes = json!([{ "key": "service.name", "value": { "stringValue": service } }]);
    let batch =
        json!({ "resource": { "attributes": attributes }, "scopeSpans": [{ "spans": spans }] });
    json!({ "resourceSpans": [batch] }).to_string()
}

#[test]
fn a_server_whose_clock_is_behind_starts_no_earlier_than_its_caller() {
    let client = request("client", &[span(1, 0, "call", [100, 200])]);
    let server = request("server", &[span(3, 2, "save", [15, 18]), span(2, 1, "serve", [10, 20])]);
    let starts = ["call", "serve", "save"]
        .map(|name| format!("match = {{ kind = 'execution', method = '{name}' }}"));
    assert_held(
        check("instance = []", &starts.each_ref().map(String::as_str), &[&server, &client]),
        1,
    );
}

#[test]
fn spans_of_one_late_clock_keep_their_distance() {
    let client = request("client", &[span(1, 0, "call", [300, 400])]);
    let server = request("server", &[span(3, 1, "start", [40, 50]), span(2, 1, "auth", [10, 30])]);
    let steps = [
        "match = { kind = 'return', method = 'auth' }",
        "match = { kind = 'execution', method = 'start' }",
    ];
    assert_held(check("instance = []", &steps, &[&server, &client]), 1);
}

#[test]
fn no_attribute_hides_a_fact() {
    let mut spans = [span(1, 0, "GET /x", [1, 9]), span(2, 1, "Stop", [2, 3])];
    for (span, key) in spans.iter_mut().zip(["method", "kind"]) {
        span["attributes"] = json!([{ "key": key, "value": { "stringValue": "own" } }]);
    }
    let stop = "match = { kind = 'return', method = 'Stop', 'attributes.method' = 'own' }";
    assert_held(check("instance = []", &[stop], &[&request("a", &spans)]), 1);
}

#[test]
fn an_empty_file_beside_otlp_has_no_records() {
    assert_held(check(BY_CHARGER, &SESSION, &["", NODE, "\n"]), 3);
}

#[test]
fn a_request_may_be_longer_than_a_line_of_another_log() {
    let long = request("a", &Vec::from_iter((1..=7000).map(|id| span(id, 0, "x", [id, id]))));
    assert!(long.len() > 1 << 20);
    assert_held(check("instance = []", &["match = { kind = 'return' }"], &[&long]), 7000);
}

#[test]
fn faults_are_refused_with_their_place() {
    let read = |log: &str| check("instance = []", &[SESSION[0]], &[log]);
    let line = PROTOBUF.lines().position(|line| line.contains("endTimeUnixNano")).unwrap() + 1;
    let bad_time = PROTOBUF.replacen("\"endTimeUnixNano\": \"", "\"endTimeUnixNano\": \"x", 1);
    assert_refused(read(&bad_time), &["no time in nanoseconds", &format!("log0:{line}")]);
    assert_refused(read(&HUB[..HUB.len() - 9]), &["middle of a request", "log0:4"]);
    assert_refused(
        read(&HUB.replacen("\"spanId\":\"", "\"spanId\":\"0", 1)),
        &["no id of 8 bytes"],
    );
    assert_refused(read(&format!("{HUB}{{\"name\": 1}}")), &["no export request", "log0:5"]);
    assert_refused(read(&request("a", &[span(1, 0, "x", [2, 1])])), &["ends before it starts"]);
    let cycle = [span(1, 2, "x", [1, 2]), span(2, 1, "y", [1, 2])];
    assert_refused(read(&request("a", &cycle)), &["inside itself"]);
    let deep = Vec::from_iter((1..600).map(|id| span(id, id - 1, "x", [1, 2])));
    assert_refused(read(&request("a", &deep)), &["over 500 spans"]);
    let mixed = check("instance = []", &[SESSION[0]], &[HUB, r#"{"time_s": 1}"#]);
    assert_refused(mixed, &["`log1` have no date"]);
}
