//! The search, the temporal logic and the simulation, on systems that are plain tables.

mod limits;
mod oracle;
mod properties;
mod runs;
mod table;

use gridwitness_model_check::{
    Claim, Findings, Limits, Model, Requirement, System, check, unwatched,
};
use gridwitness_sim_core::Source;

/// `system`, with the one requirement `it`.
fn model(system: impl System + 'static, claim: Claim, text: &str) -> Model {
    let requirement = Requirement::parse("it", claim, &Source::new("it", text));
    Model::new("table", system, vec![requirement.unwrap()])
}

/// Checks `model`, and replays every run that comes of it.
#[track_caller]
fn checked(model: &mut Model, limits: &Limits) -> Findings {
    let findings = check(model, limits, unwatched).unwrap();
    for run in findings.properties.iter().flat_map(|it| &it.run).chain(&findings.deadlock) {
        run.replay(&mut *model.system).unwrap_or_else(|error| panic!("{error}\n{run}"));
    }
    findings
}
