//! `gridwitness check --diagram`, on fragments, threads and ready-made traces.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Desk, assert_has};

const HEADINGS: &str = "time_s,event,component,interaction,instance,thread\n";

/// One with `d.puml`, whose lines end in `;`.
fn desk(diagram: &str) -> Desk {
    let desk = Desk::empty();
    desk.write("d.puml", format!("@startuml\n{}\n@enduml\n", diagram.replace("; ", "\n")));
    desk
}

/// A trace in which A sends each of `messages`, and B receives it.
fn delivered(messages: &str) -> String {
    let rows = |(at, name)| format!("{at},send,A,{name},1\n{at},receive,B,{name},1\n");
    let rows = String::from_iter(messages.split_whitespace().enumerate().map(rows));
    format!("{HEADINGS}{rows}900,end\n")
}

#[test]
fn each_fragment_accepts_and_refuses() {
    for (diagram, accepted, refused) in [
        ("A ->> B : m; alt; A ->> B : x; else; A ->> B : y; end", ["m x", "m y"], ["m", "m x y"]),
        (
            "par; A ->> B : x; A ->> B : y; else; A ->> B : z; end",
            ["x z y", "z x y"],
            ["y x z", "x y"],
        ),
        (
            "A ->> B : m; break; A ->> B : stop; end; A ->> B : n",
            ["m stop", "m n"],
            ["m stop n", "m"],
        ),
        (
            "par; critical; A ->> B : x; A ->> B : y; end; else; A ->> B : z; end",
            ["x y z", "z x y"],
            ["x z y", "z x"],
        ),
    ] {
        let desk = desk(diagram);
        for (status, traces) in [(0, accepted), (1, refused)] {
            for messages in traces {
                let name = format!("{}.csv", messages.replace(' ', "-"));
                desk.write(&name, delivered(messages));
                desk.expect(status, &format!("check {name} --diagram d.puml"));
            }
        }
    }
}

#[test]
fn an_event_on_another_thread_is_a_violation() {
    let desk = desk("A ->> B : m; B ->> A : r");
    let trace = |replier| {
        format!(
            "{HEADINGS}1,send,A,m,1,t1\n2,receive,B,m,1,t2\n3,send,B,r,1,{replier}\n4,receive,A,r,1,t3"
        )
    };
    for replier in ["t2", ""] {
        desk.write("t.csv", trace(replier));
        desk.expect(0, "check t.csv --diagram d.puml");
    }
    desk.write("t.csv", trace("t4"));
    let group = &desk.json(1, "check t.csv --diagram d.puml")["checks"][0]["violations"][0];
    assert_eq!(group["cause"], "wrong_thread");
    assert_eq!(group["first"]["threads"], json!({ "expected": "t2", "observed": "t4" }));
}

#[test]
fn events_with_no_instance_share_one() {
    let desk = desk("A ->> B : m");
    desk.write("t.csv", delivered("m m").replace(",1\n", "\n"));
    assert_eq!(desk.json(0, "check t.csv --diagram d.puml")["checks"][0]["held"], 2);
    desk.write("t.jsonl", r#"{"time_s":1,"event":"receive","component":"B","interaction":"m"}"#);
    let check = &desk.json(1, "check t.jsonl --diagram d.puml")["checks"][0];
    assert_eq!(check["violations"][0]["first"]["instance"], "default");
}

#[test]
fn lines_of_one_instant_come_in_an_order_that_the_checks_allow() {
    let desk = desk("A ->> B : m; B ->> A : r");
    let asker = format!("{HEADINGS}1,send,A,m,1\n1,receive,A,r,1\n");
    let answerer = format!("{HEADINGS}1,receive,B,m,1\n1,send,B,r,1\n");
    for (first, second) in [(&asker, &answerer), (&answerer, &asker)] {
        desk.write("1.csv", first);
        desk.write("2.csv", second);
        for files in ["1.csv 2.csv", "2.csv 1.csv"] {
            desk.expect(0, &format!("check {files} --diagram d.puml"));
            let mut command = desk.command(&format!("check {files} --property"));
            let output = command.arg("send r precedes receive r").output().unwrap();
            assert_eq!(output.status.code(), Some(0));
        }
    }
    // The order within a file is the program's own.
    desk.write("1.csv", format!("{HEADINGS}1,send,B,r,1\n1,receive,B,m,1\n"));
    desk.expect(1, "check 1.csv 2.csv --diagram d.puml");
}

#[test]
fn standard_input_is_merged_with_files_and_named_in_errors() {
    let desk = desk("A ->> B : m");
    desk.write("b.csv", format!("{HEADINGS}2,receive,B,m,1\n"));
    let pipe = |text: &str, flags: &str| {
        let mut command = desk.command(&format!("check b.csv - --diagram d.puml {flags}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    };
    let sent = r#"{"time_s":1,"event":"send","component":"A","interaction":"m","instance":1}"#;
    let report: Value = serde_json::from_slice(&pipe(sent, "--json").stdout).unwrap();
    assert_eq!(json!([report["verdict"], report["lines"]["read"]]), json!(["held", 2]));
    let refused = pipe(&format!("{sent}\n{{"), "");
    assert_eq!(refused.status.code(), Some(2));
    assert_has(&String::from_utf8(refused.stderr).unwrap(), &["stdin:2"]);
}
