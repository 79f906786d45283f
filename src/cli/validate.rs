//! `gridwitness validate`

use std::path::Path;

use clap::Args;
use gridwitness::{MarketBid, RunOptions, Simulation};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;
use serde_json::json;

use super::report::{Failure, Report, Status, counted};
use super::{MarketScenario, Overrides};

/// The endings that PlantUML files go by.
const DIAGRAM_ENDINGS: [&str; 5] = ["puml", "plantuml", "pu", "iuml", "wsd"];

#[derive(Args)]
pub(super) struct Validate {
    /// A scenario file, the name of a built-in, or a PlantUML diagram
    file: String,
    #[command(flatten)]
    overrides: Overrides,
}

impl Validate {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let path = Path::new(&self.file);
        if !is_diagram(path) {
            return scenario(&self.file, &self.overrides.set);
        }
        if !self.overrides.set.is_empty() {
            let problem = format!("--set changes a scenario, but `{}` is a diagram", self.file);
            return Err(Diagnostic::new(problem).help("leave out --set").into());
        }
        diagram(&Source::read(path)?)
    }
}

fn is_diagram(path: &Path) -> bool {
    let ends_in = |ending| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
    let opens_one =
        |source: Source| source.text().lines().any(|l| l.trim().starts_with("@startuml"));
    DIAGRAM_ENDINGS.into_iter().any(ends_in)
        || (path.is_file() && Source::read(path).is_ok_and(opens_one))
}

/// Does all that a run does before time zero.
fn scenario(name: &str, overrides: &[String]) -> Result<Report, Failure> {
    let scenario = MarketScenario::load(name, overrides)?;
    let options = RunOptions { verify: true, threads: 1 };
    let simulation = Simulation::<MarketBid>::new(&scenario, &options)?;
    let (homes, rounds) = (simulation.homes(), simulation.rounds());
    let size = format!("{}, {}", counted(homes, "home"), counted(rounds, "round"));
    let json = json!({ "scenario": scenario.name(), "homes": homes, "rounds": rounds });
    Ok(Report::new(Status::Success, format!("{name} is a valid scenario: {size}\n"), json))
}

fn diagram(source: &Source) -> Result<Report, Failure> {
    let diagram = Diagram::parse(source)?;
    let name = source.name();
    let participants = counted(diagram.participants().len(), "participant");
    let size = format!("{participants}, {}", counted(diagram.messages().len(), "message"));
    Ok(match Automaton::compile(&diagram) {
        Ok(automaton) => {
            let states = counted(automaton.state_count(), "state");
            let text = format!("{name} is a valid diagram: {size}, {states}\n");
            Report::new(Status::Success, text, &diagram)
        }
        Err(error) => {
            let text = format!("{name} has {size}, but cannot be used as a check\n");
            Report::new(Status::BadInput, text, &diagram).failing(error.into())
        }
    })
}
