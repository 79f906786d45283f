//! The W3C's conformance charts and the SCION project's structure tests.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;

use gridwitness_model_check::chart::{Chart, Execution};
use gridwitness_sim_core::{Duration, SimTime, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Deserialize)]
struct Case {
    chart: String,
    /// Without one, the chart must come to `pass` by itself.
    script: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Script {
    initial_configuration: BTreeSet<String>,
    events: Vec<Stimulus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stimulus {
    /// In milliseconds.
    #[serde(default)]
    after: u64,
    event: Event,
    next_configuration: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Event {
    name: String,
}

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn json<T: DeserializeOwned>(path: &Path) -> Outcome<T> {
    Ok(serde_json::from_slice(&std::fs::read(path)?)?)
}

fn expect(execution: &Execution, expected: &BTreeSet<String>, when: &str) -> Outcome {
    let found = BTreeSet::from_iter(execution.states().map(str::to_owned));
    if found == *expected {
        Ok(())
    } else {
        Err(format!("{when}: {found:?}, not {expected:?}").into())
    }
}

fn run(case: &Case, folder: &Path) -> Outcome {
    let chart = Chart::read(&Source::read(&folder.join(&case.chart))?)?;
    let mut execution = Execution::start(&chart)?;
    let Some(script) = &case.script else {
        execution.run_until(SimTime::ZERO + Duration::from_secs(3600))?;
        expect(&execution, &["pass".to_owned()].into(), "at the end")?;
        return if execution.has_finished() { Ok(()) } else { Err("it has not stopped".into()) };
    };
    let script: Script = json(&folder.join(script))?;
    expect(&execution, &script.initial_configuration, "at the start")?;
    for Stimulus { after, event, next_configuration } in &script.events {
        execution.run_until(execution.now() + Duration::from_millis(*after))?;
        execution.send(&event.name)?;
        expect(&execution, next_configuration, &format!("after {}", event.name))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn scxml() {
    let folder = crate::folder("scxml");
    let cases: Vec<Case> = json(&folder.join("index.json")).unwrap();
    assert!(!cases.is_empty(), "there is no chart");
    let failure = |case: &Case| Some(format!("{}: {}", case.chart, run(case, &folder).err()?));
    let failures = Vec::from_iter(cases.iter().filter_map(failure));
    println!("{} of {} charts agree", cases.len() - failures.len(), cases.len());
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
