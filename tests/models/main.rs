//! Model files: their form, their structure, the papers' cases, and their translation to Maude.

mod architectures;
mod assembly_deps;
mod assembly_form;
mod cases;
mod form;
mod maude;
mod modal_sp;

use gridwitness::studies::models;
use gridwitness_model_check::{Design, Findings, Limits, Model, check, unwatched};
use gridwitness_sim_core::{Diagnostic, Source};

/// A built-in model or a file, with each of the blank-separated `constants` set.
fn load(name: &str, constants: &str) -> Design {
    let overrides = constants.split_whitespace().map(|constant| format!("constants.{constant}"));
    models::load(name, &Vec::from_iter(overrides)).unwrap_or_else(|error| panic!("{error}"))
}

fn parse(text: &str) -> Design {
    Design::read(&Source::new("test.toml", text), &[]).unwrap_or_else(|error| panic!("{error}"))
}

/// Searches all of it.
fn search(design: Design) -> Findings {
    let mut model = design.into_model().unwrap_or_else(|error| panic!("{error}"));
    let findings = check(&mut model, &Limits::default(), unwatched).unwrap();
    assert!(findings.limit.is_none());
    findings
}

/// The names of the properties that are false.
fn failures(findings: &Findings) -> Vec<&str> {
    let failed = findings.properties.iter().filter(|finding| !finding.truth().unwrap());
    failed.map(|finding| &*finding.name).collect()
}

#[track_caller]
fn refusal(text: &str) -> Diagnostic {
    Model::read(&Source::new("test.toml", text), &[]).err().expect("it was accepted")
}

/// `good` with one change must be refused at the line of that change, in these words.
#[track_caller]
fn assert_refused(good: &str, (old, new): (&str, &str), words: &[&str]) {
    let line = Source::new("", good).line(good.find(old).expect("the text to change"));
    let error = refusal(&good.replacen(old, new, 1));
    let mut faults = [&error].into_iter().chain(error.others());
    let is_it = |fault: &Diagnostic| {
        let text = format!("{} {}", fault.message(), fault.remedy().unwrap_or_default());
        fault.place() == Some(("test.toml", line)) && words.iter().all(|word| text.contains(word))
    };
    assert!(faults.any(is_it), "{new}: no {words:?} at line {line} in\n{error}");
}
