//! Lines a second from a JSON Lines file, and peak memory over ten million finished instances.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Instant;

use gridwitness_sim_core::{Duration, SimTime, Source};
use gridwitness_verifier::trace::{Checker, Layout, Options, Value};
use gridwitness_verifier::{automaton::Automaton, diagram::Diagram};

const ENDS: [(&str, &str); 2] = [("send", "Controller"), ("receive", "AuctionHouse")];

fn checker() -> Checker {
    let diagram = Source::new("bid.puml", "@startuml\nController ->> AuctionHouse : Bid\n@enduml");
    let automaton = Automaton::compile(&Diagram::parse(&diagram).unwrap()).unwrap();
    let options = Options::default().with_within(Duration::from_secs(300));
    Checker::ready_made(&[], vec![("bid".to_owned(), automaton.into())], &options).unwrap()
}

/// Every instance has a name that was never seen before.
fn memory() {
    let mut checker = checker();
    for id in 1..=10_000_000 {
        let (at, instance) = (SimTime::ZERO + Duration::from_millis(id), format!("request-{id}"));
        for (event, component) in ENDS {
            let record = [
                ("event", Value::Text(event)),
                ("component", Value::Text(component)),
                ("interaction", Value::Text("Bid")),
                ("instance", Value::Text(&instance)),
            ];
            checker.push(at, &record).unwrap();
        }
        if id == 1_000_000 || id == 10_000_000 {
            let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
            let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
            println!("peak memory after {id} instances: {}", peak.unwrap_or("unknown").trim());
        }
    }
    assert_eq!(checker.finish(SimTime::ZERO)[0].held, 10_000_000);
}

/// Lines as a run exports them, with 1,000 instances live at a time. The best of five passes.
fn speed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut out = BufWriter::new(file.as_file());
    for (round, (event, component)) in (0..1000).flat_map(|round| ENDS.map(|end| (round, end))) {
        for home in 0..1000 {
            let line = format_args!(
                r#""event":"{event}","component":"{component}","interaction":"Bid","instance":"city-{home}/{round}","thread":"city-{home}""#
            );
            writeln!(out, r#"{{"time_s":{}.013,{line}}}"#, round * 300).unwrap();
        }
    }
    out.flush().unwrap();
    let rates = (0..5).map(|_| {
        let (mut checker, start) = (checker(), Instant::now());
        let log = ("events.jsonl".to_owned(), File::open(file.path()).unwrap());
        let lines = checker.read([log], &Layout::default()).unwrap();
        assert_eq!(checker.finish(SimTime::ZERO)[0].held, 1_000_000);
        lines.read as f64 / start.elapsed().as_secs_f64()
    });
    println!("JSON Lines: {:.2} million lines a second", rates.fold(0.0, f64::max) / 1e6);
}

fn main() {
    memory();
    speed();
}
