//! Data in diagrams and properties. Each script is checked as a run and as that run's trace.

mod diagrams;
mod logs;
mod oracle;
mod properties;

use std::collections::BTreeSet;
use std::panic::Location;

use gridwitness_sim_core::observe::{
    Field, FieldValue, Probe, Scalar, Site, SiteKind, Symbol, Word,
};
use gridwitness_sim_core::{Diagnostic, Duration, Hosts, SimTime, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use gridwitness_verifier::logic::Property;
use gridwitness_verifier::specification::Specification;
use gridwitness_verifier::trace::{Checker, Layout, Options};
use gridwitness_verifier::{Check, CheckReport, Mapping, OwnedValue};
use serde_json::{Map, Value, json};

const WITHIN: Duration = Duration::from_secs(1000);

fn diagram(body: &str) -> Result<Specification, Diagnostic> {
    let source = Source::new("d.puml", format!("@startuml\n{body}\n@enduml"));
    Ok(Automaton::compile(&Diagram::parse(&source)?)?.into())
}

fn property(text: &str) -> Result<Specification, Diagnostic> {
    Ok(Property::parse(&Source::new("p", text))?.into())
}

/// `A!M x=1 id=2` is `A send M` with a field, in the instance 2, and `B?M` is a receive. `wh=5` alone
/// is a sample. The instance is 1 unless it is given.
struct Step<'a> {
    event: Option<(&'a str, &'static str, &'a str)>,
    fields: Vec<(&'a str, Value)>,
}

fn steps(script: &str) -> Vec<Step<'_>> {
    Vec::from_iter(script.split(';').map(|step| {
        let ends = [('!', "send"), ('?', "receive")].into_iter();
        let head = step.split_whitespace().next().unwrap();
        let mut events =
            ends.filter_map(|(mark, end)| head.split_once(mark).map(|it| (it.0, end, it.1)));
        let fields = step.split_whitespace().filter_map(|word| word.split_once('='));
        let value = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
        let fields = fields.chain([("id", "1")]).map(|(name, text)| (name, value(text)));
        Step { event: events.next(), fields: fields.collect() }
    }))
}

impl Step<'_> {
    fn get(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    fn word(&self, name: &str) -> Word {
        let scalar = self.get(name).filter(|value| *value != "*").map(|value| match value {
            Value::Bool(flag) => Scalar::Bool(*flag),
            Value::String(text) => Scalar::Text(Symbol::new(text)),
            _ => value.as_i64().map_or(Scalar::Number(value.as_f64().unwrap()), Scalar::Integer),
        });
        scalar.word()
    }
}

/// Checks `script` as a run, at one site whose fields are all untyped. Events such as `A!M` may be
/// `hidden`.
fn as_run(specification: &Specification, hidden: &[&str], script: &str) -> CheckReport {
    let steps = steps(script);
    let mut events = BTreeSet::from_iter(steps.iter().filter_map(|step| step.event));
    let mut text = "instance = ['id']\n".to_owned();
    for event in specification.events().iter().filter(|event| !event.component.is_empty()) {
        let end = if event.direction.to_string() == "send" { "send" } else { "receive" };
        events.insert((&event.component, end, &event.interaction));
    }
    for (component, end, name) in events {
        text += &format!("[[event]]\n{end} = '{name}'\ncomponent = '{component}'\n");
        let short = format!("{component}{}{name}", if end == "send" { '!' } else { '?' });
        text += &match hidden.contains(&&*short) {
            true => "hidden = true\n".to_owned(),
            false => format!("site = {{}}\nwhen = \"what == '{component} {end} {name}'\"\n"),
        };
    }
    for name in specification.values() {
        text += &format!("[[sample]]\nname = '{name}'\nsite = {{}}\nwhen = \"what == 'sample'\"\n");
    }
    let mapping = Mapping::parse(&Source::new("m.toml", text)).unwrap();
    let names = Check::fields_read(specification, &mapping);
    let fields = names.iter().map(|name| Field::of::<Scalar>(Symbol::new(name).as_str())).collect();
    let (kind, location, mut probe) = (SiteKind::Call, Location::caller(), Probe::default());
    let site =
        probe.expose(Site { kind, type_name: "T", method: "m", caller: None, fields, location });
    let hosts = Hosts::default();
    let check = Check::new("c", specification.clone(), &mapping, WITHIN, &mut probe, &hosts);
    let mut check = check.unwrap_or_else(|error| panic!("{error}"));
    for (second, step) in (1..).zip(&steps) {
        let what = step.event.map_or("sample".to_owned(), |(a, b, c)| format!("{a} {b} {c}"));
        let word = |name: &String| match name == "what" {
            true => Scalar::Text(Symbol::new(&what)).word(),
            false => step.word(name),
        };
        probe.set_time(SimTime::ZERO + Duration::from_secs(second));
        probe.hit(site, |record| names.iter().for_each(|name| record.put([word(name)])));
    }
    check.observe(probe.log(), &mut ());
    let end = SimTime::ZERO + Duration::from_secs(steps.len() as u64);
    check.cut_off(end, &mut ());
    check.finish(end, &mut ())
}

/// Checks `script` as a ready-made trace.
fn as_trace(specification: &Specification, options: Options, script: &str) -> CheckReport {
    let lines = (1..).zip(steps(script)).map(|(second, step): (u64, _)| {
        let mut line = match step.event {
            Some((component, event, interaction)) => {
                let fields = step.fields.iter().map(|(name, it)| (name.to_string(), it.clone()));
                let fields = Map::from_iter(fields);
                json!({"event": event, "component": component, "interaction": interaction, "fields": fields})
            }
            None => json!({"event": "sample", "name": step.fields[0].0, "value": step.fields[0].1}),
        };
        (line["time_s"], line["instance"]) = (second.into(), step.get("id").unwrap().clone());
        format!("{line}\n")
    });
    let (text, checks) = (String::from_iter(lines), vec![("c".to_owned(), specification.clone())]);
    let mut checker =
        Checker::ready_made(&["id".into()], checks, &options.with_within(WITHIN)).unwrap();
    checker.read([("t.jsonl".to_owned(), text.as_bytes())], &Layout::default()).unwrap();
    checker.finish(SimTime::ZERO).remove(0)
}

/// The verdict or else the first violation, as in `3: tx = 8, Grant.tx = 7`, which came at step 3.
fn outcome(report: &CheckReport) -> String {
    let Some(group) = report.violations.first() else { return report.verdict.to_string() };
    format!("{}: {}", group.first.time_s, OwnedValue::list(&group.first.values)).trim().to_owned()
}

/// The [`outcome`] that a run and its trace must share.
#[track_caller]
fn both(specification: &Specification, hidden: &[&str], script: &str) -> String {
    let hide = hidden.iter().map(|it| it.replace('!', " send ").replace('?', " receive "));
    let trace = as_trace(specification, Options::default().with_hide(hide.collect()), script);
    let run = as_run(specification, hidden, script);
    assert_eq!(outcome(&run), outcome(&trace), "{script}\n{run}\n{trace}");
    outcome(&run)
}

#[track_caller]
fn expect(specification: Result<Specification, Diagnostic>, cases: &[(&str, &str)]) {
    let specification = specification.unwrap_or_else(|error| panic!("{error}"));
    for (script, expected) in cases {
        assert_eq!(both(&specification, &[], script), *expected, "{script}");
    }
}
