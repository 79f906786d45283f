//! `gridwitness model simulate`

use std::path::PathBuf;

use clap::{Args, value_parser};
use gridwitness_model_check::{
    Claim, Evidence, Limit, Model, Observation, Walks, Witness, simulate,
};
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_verifier::Verdict;
use gridwitness_verifier::tester::Kind;
use serde_json::json;

use super::evidence::{self, EvidenceFolder, paragraph};
use super::tester::{self, TesterFile};
use super::{ModelFile, Questions, SearchProgress};
use crate::cli::report::{Failure, Report};
use crate::cli::terminal::columns;

#[derive(Args)]
pub(in crate::cli) struct Simulate {
    #[command(flatten)]
    model: ModelFile,
    #[command(flatten)]
    questions: Questions,
    #[command(flatten)]
    tester: TesterFile,
    /// How many runs to make
    #[arg(long, value_name = "N", default_value_t = Walks::default().runs)]
    #[arg(value_parser = value_parser!(u64).range(1..), allow_negative_numbers = true)]
    runs: u64,
    /// The most steps of each
    #[arg(long, value_name = "N", default_value_t = Walks::default().steps)]
    #[arg(value_parser = value_parser!(u64).range(1..), allow_negative_numbers = true)]
    steps: u64,
    /// The root of their random choices
    #[arg(long, value_name = "N", default_value_t = Walks::default().seed)]
    #[arg(allow_negative_numbers = true)]
    seed: u64,
    /// Store each counterexample and witness here, as JSON, as PlantUML and as a page
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Simulate {
    pub(super) fn execute(self) -> Result<Report, Failure> {
        let mut model = self.model.read(&self.questions)?;
        self.tester.attach_to(&mut model)?;
        let walks =
            Walks::default().with_runs(self.runs).with_steps(self.steps).with_seed(self.seed);
        let mut meter = SearchProgress::new();
        let folder = EvidenceFolder::open(self.out.as_deref())?;
        let seen = simulate(&mut model, &walks, move |now| meter.show(now))?;

        let json = json!({
            "model": model.name,
            "verdict": seen.verdict(),
            "proof": false,
            "seed": walks.seed,
            "runs": seen.runs,
            "steps": seen.steps,
            "interrupted": seen.is_interrupted,
            "limit": seen.is_too_wide.then_some(Limit::Branching),
            "deadlocks": seen.deadlocks,
            "partial_deadlocks": seen.partial_deadlocks,
            "soonest_deadlock": seen.deadlock,
            "unfired": seen.unfired,
            "properties": seen.properties,
            "tester": seen.tester,
        });
        let mut text = describe(&model, &walks, &seen);
        text.extend(folder.as_ref().map(EvidenceFolder::describe));
        let report = Report::new(seen.verdict().into(), text, json);
        if let Some(folder) = folder {
            let runs = witnesses(&seen)
                .filter_map(|(_, it, verdict)| Some((it.run.as_ref()?, verdict.to_string())));
            folder.store(&report, runs)?;
        }
        Ok(report)
    }
}

/// Each with the name and the verdict of what it is about.
fn witnesses(seen: &Evidence) -> impl Iterator<Item = (&str, &Witness, Verdict)> {
    let deadlock = seen.deadlock.iter().map(|it| ("deadlock", it, Verdict::Violated));
    let others = seen.properties.iter();
    let others = others.filter_map(|it| Some((&*it.name, it.soonest.as_ref()?, it.verdict)));
    let kinds = [(Kind::Bad, Verdict::Violated), (Kind::Good, Verdict::Held)];
    let arrivals = kinds.into_iter().flat_map(|(kind, verdict)| {
        tester::soonest(&seen.tester, kind).map(move |(name, it)| (name, it, verdict))
    });
    deadlock.chain(others).chain(arrivals)
}

fn describe(model: &Model, walks: &Walks, seen: &Evidence) -> String {
    let mut text = String::new();
    for (name, witness, _) in witnesses(seen).filter(|it| it.2 == Verdict::Violated) {
        let Witness { number, step, instance, run, .. } = witness;
        let instance = instance.as_ref().map(|it| format!(", for {it}")).unwrap_or_default();
        let heading = format!("{name}: after {} of run {number}{instance}", counted(step, "step"));
        text += &paragraph(&heading, run.as_ref());
    }
    let row = |it: &Observation| vec![it.name.clone(), it.verdict.to_string(), tally(it)];
    if !seen.properties.is_empty() {
        text += &(columns(&Vec::from_iter(seen.properties.iter().map(row)), 3) + "\n");
    }
    text +=
        &tester::describe(&seen.tester, |count, _| format!("reached {}", counted(count, "time")));

    let (runs, steps) = (counted(seen.runs, "random run"), counted(seen.steps, "step"));
    let cut = if seen.is_interrupted { ", then interrupted" } else { "" };
    text += &format!(
        "model    {}\nmade     {runs}, {steps} in all, seed {}{cut}\n",
        model.name, walks.seed
    );
    if seen.is_too_wide {
        text += &format!("stopped  {}\n", Limit::Branching);
    }
    text += &match seen.deadlocks {
        0 => "deadlock none seen\n".to_owned(),
        runs => {
            let nature = evidence::nature(seen.deadlock.as_ref().and_then(|it| it.run.as_ref()));
            format!("deadlock {}{nature}\n", counted(runs, "run"))
        }
    };
    text += &evidence::unfired(&seen.unfired, " in these runs");
    text += &evidence::notices(model);
    text + &match seen.verdict() {
        Verdict::Violated => "verdict  violated\n".to_owned(),
        verdict => format!("verdict  {verdict} in these runs, which is evidence, not proof\n"),
    }
}

fn tally(seen: &Observation) -> String {
    if seen.claim == Claim::Reachable {
        return format!("reached in {}", counted(seen.held, "run"));
    }
    let counts = [
        (seen.violated, Verdict::Violated),
        (seen.held, Verdict::Held),
        (seen.pending, Verdict::Pending),
        (seen.unexercised, Verdict::Unexercised),
    ];
    let counts = counts.iter().filter(|(runs, _)| *runs > 0);
    Vec::from_iter(counts.map(|(runs, verdict)| format!("{} {verdict}", counted(runs, "run"))))
        .join(", ")
}
