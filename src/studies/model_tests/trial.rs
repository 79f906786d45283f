//! Runs a script, and compares what the implementation does with what the model predicts.

use std::{fmt, fs, io};

use gridwitness_sim_core::{Duration, Source};
use serde::{Deserialize, Serialize};

use super::{ExpectedEvent, Script};
use crate::output::Folder;
use crate::scenario::Scenario;
use crate::simulation::StudyError;
use crate::simulation::{Application, RunOptions, Simulation, trace_name};

/// The first place at which a run leaves its prediction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// How many events agreed before it.
    pub after: usize,
    /// What the model does next, if anything.
    pub expected: Option<ExpectedEvent>,
    /// What the implementation does next, if anything.
    pub observed: Option<ExpectedEvent>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [expected, observed] = [&self.expected, &self.observed]
            .map(|side| side.as_ref().map_or("nothing more".to_owned(), ExpectedEvent::to_string));
        write!(f, "expected {expected}, observed {observed}")
    }
}

/// A line of a check's trace. Only events have a component.
#[derive(Deserialize)]
struct Line {
    time_s: f64,
    event: String,
    component: Option<String>,
    #[serde(default)]
    interaction: String,
    instance: Option<String>,
}

impl Script {
    /// Runs the scenario under `A`. There is no difference if it shows the predicted events and no
    /// others, in order and on time. The verdicts of its checks do not matter: a model may well
    /// predict a violation.
    pub fn run<A: Application>(&self, name: &str) -> Result<Option<Difference>, StudyError> {
        let observed = self.observe::<A>(name)?;
        let agrees = |(expected, observed): &(&ExpectedEvent, &ExpectedEvent)| {
            expected.event == observed.event
                && (expected.instance.is_none() || expected.instance == observed.instance)
                && (expected.at..expected.at + self.slack).contains(&observed.at)
        };
        let after = self.expected.iter().zip(&observed).take_while(agrees).count();
        let [expected, observed] = [&self.expected, &observed].map(|side| side.get(after).cloned());
        let differs = expected.is_some() || observed.is_some();
        Ok(differs.then_some(Difference { after, expected, observed }))
    }

    fn observe<A: Application>(&self, name: &str) -> Result<Vec<ExpectedEvent>, StudyError> {
        let mut scenario = Scenario::parse(Source::new(name, self.text.as_str()), "", &[])?
            .with_files(&self.inputs);
        scenario.common.record.events = true;
        let simulation = Simulation::<A>::new(&scenario, &RunOptions::default())?;

        let scratch = tempfile::tempdir()?;
        let mut folder = Folder::create(scratch.path())?;
        simulation.run(Some(&mut folder), |_| {})?;
        let trace = folder.staged_file(&trace_name::<A>(&self.check));
        let trace = trace.expect("the bridge found this check in the scenario");

        let mut events = Vec::new();
        for line in fs::read_to_string(trace)?.lines() {
            let line: Line = serde_json::from_str(line).map_err(io::Error::from)?;
            let Some(component) = line.component else { continue };
            let event = format!("{component} {} {}", line.event, line.interaction);
            let at = Duration::from_secs_f64(line.time_s);
            if at < self.end && self.observed.contains(&event) {
                events.push(ExpectedEvent { at, event, instance: line.instance });
            }
        }
        Ok(events)
    }
}
