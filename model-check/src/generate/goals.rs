//! Every goal, by the witnesses that the checker finds.

use gridwitness_sim_core::Diagnostic;

use super::{Budget, Cover, Shortfall};
use crate::{Action, Claim, Model, check};

pub(super) fn cover(model: &mut Model, budget: Budget<'_>) -> Result<Cover, Diagnostic> {
    let goals = model.requirements.iter().filter(|goal| goal.claim == Claim::Reachable);
    let goals = Vec::from_iter(goals.cloned());
    if goals.is_empty() {
        return Err(Diagnostic::new(format!("`{}` has no goal", model.name))
            .help("give it a `reachable` property, or name one with --goal"));
    }
    let all = std::mem::replace(&mut model.requirements, goals);
    let findings = check(model, &budget.limits, budget.progress);
    model.requirements = all;
    let findings = findings?;

    let (mut cover, mut witnesses) = (Cover::default(), Vec::new());
    for goal in &findings.properties {
        if let Some(run) = goal.run.as_ref().filter(|_| goal.truth() == Some(true)) {
            witnesses.push((&goal.name, run.replay(&mut *model.system)?));
        } else {
            cover.uncovered.push(goal.name.clone());
            cover.shortfall = findings.limit.map(Shortfall::Search);
        }
    }
    // Longest first, so that a goal on the way to another needs no sequence of its own.
    witnesses.sort_by_key(|(_, witness)| std::cmp::Reverse(witness.len()));
    for (name, witness) in witnesses {
        let leads_through = |path: &Vec<Action>| path.starts_with(&witness);
        if cover.paths.iter().any(leads_through) {
            cover.covered += 1;
        } else if cover.paths.len() < budget.sequences {
            cover.covered += 1;
            cover.paths.push(witness);
        } else {
            cover.uncovered.push(name.clone());
            cover.shortfall = Some(Shortfall::Sequences);
        }
    }
    cover.paths.reverse();
    Ok(cover)
}
