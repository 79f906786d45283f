//! Decides a model's requirements by a search of all its states.

mod query;

use std::fmt;
use std::ops::ControlFlow;

use gridwitness_sim_core::Diagnostic;
use serde::Serialize;

use crate::counterexample::{Counterexample, Ending};
use crate::deadlock::MovingParts;
use crate::form::all;
use crate::ltl::{self, Budget};
use crate::search::{Graph, Stop, Watcher, explore, is_too_wide};
use crate::tester::{self, TesterDriver};
use crate::{Claim, Limit, Limits, Model, Progress, Requirement, System, Tested};
pub(crate) use query::validate;
use query::{Query, StateScan, Target};

/// Searches `model` within `limits`. It fails on a property that has no meaning in the model, or
/// on a fault that shows in some state.
///
/// Deadlocks, invariants and reachable states are found in one pass. If there are other properties,
/// or parts that could be stuck while others move, that pass keeps the edges for them all.
pub fn check(
    model: &mut Model,
    limits: &Limits,
    mut progress: impl FnMut(Progress<'_>) -> ControlFlow<()>,
) -> Result<Findings, Diagnostic> {
    let (name, requirements, system) = (&model.name, &model.requirements, &mut *model.system);
    let mut queries = all(requirements.iter().map(|it| Query::all(it, system)))?;
    let driver =
        model.tester.as_ref().map(|tester| TesterDriver::new(tester, system)).transpose()?;
    let tested = driver.map(|driver| tester::search(name, system, driver, limits, &mut progress));
    let tester = tested.transpose()?;

    let targets = requirements.iter().zip(&mut queries).flat_map(|(requirement, asked)| {
        asked.iter_mut().flat_map(Query::targets).map(move |target| (requirement, target))
    });
    let mut scan = StateScan::new(targets, MovingParts::new(system));
    // A graph that filled the memory would leave none for finding runs in it.
    let spare = if scan.kept.is_some() { limits.memory / 4 } else { 0 };
    let share = Limits { memory: limits.memory - spare, ..*limits };
    let mut space = explore(system, &share, &mut scan, &mut progress)?;
    space.limit = space.limit.or(scan.is_cut_short.then_some(Limit::Model));
    let unfired = crate::system::unfired(system, &scan.enabled);
    let StateScan {
        kept,
        moving_parts,
        edges,
        mut deadlocks,
        mut partial_deadlocks,
        first_deadlock,
        ..
    } = scan;
    let mut graph = Graph { space, edges: kept.unwrap_or_default() };

    let mut first =
        first_deadlock.map(|id| system.knot(graph.state(id)).map(|knot| (id, knot))).transpose()?;
    let judged = moving_parts.map(|moving_parts| {
        moving_parts.find_knots(&graph, system, &mut progress, |system, id, knot| {
            // The scan has counted those that a state shows by itself.
            if system.knot(graph.state(id))?.is_none() {
                (deadlocks, partial_deadlocks) = (deadlocks + 1, partial_deadlocks + 1);
                if first.as_ref().is_none_or(|(soonest, _)| id < *soonest) {
                    first = Some((id, Some(knot)));
                }
            }
            Ok(())
        })
    });
    match judged {
        Some(Err(Stop::Fault(fault))) => return Err(fault),
        Some(Err(Stop::Limit(limit))) => graph.space.limit = Some(limit),
        Some(Ok(())) | None => {}
    }
    let deadlock = first.map(|(id, knot)| {
        let run = graph.space.run_to(system, id, Ending::Deadlock)?;
        run.deadlocked(system, graph.state(id), knot)
    });
    let mut decider = Decider {
        model: name,
        graph: &graph,
        system,
        memory: limits.memory.saturating_sub(graph.memory()),
        watcher: &mut progress,
        is_interrupted: graph.limit() == Some(Limit::Interrupted),
    };
    let properties = requirements.iter().zip(&queries).map(|(it, asked)| decider.decide(it, asked));
    Ok(Findings {
        states: graph.states().len(),
        edges,
        depth: graph.space.depth,
        memory: graph.memory(),
        limit: graph.limit(),
        deadlocks,
        partial_deadlocks,
        deadlock: deadlock.transpose()?.map(|run| run.named(name, Counterexample::DEADLOCK)),
        unfired,
        properties: properties.collect::<Result<_, _>>()?,
        tester,
    })
}

/// Answers queries from a finished search.
struct Decider<'a> {
    model: &'a str,
    graph: &'a Graph,
    system: &'a mut dyn System,
    memory: usize,
    watcher: Watcher<'a>,
    is_interrupted: bool,
}

enum Answer {
    Found(Box<Counterexample>),
    Absent,
    Unknown(Limit),
}

impl Decider<'_> {
    /// A requirement is as good as its worst instance, of which the first is reported.
    fn decide(
        &mut self,
        requirement: &Requirement,
        queries: &[Query],
    ) -> Result<Finding, Diagnostic> {
        let (found, absent) = match requirement.claim {
            Claim::Reachable => (Outcome::Held, Outcome::Violated),
            Claim::EveryRun | Claim::EveryFairRun => (Outcome::Violated, Outcome::Held),
        };
        let mut worst = None::<Finding>;
        for query in queries {
            let (outcome, run, limit) = match self.seek(&query.target, requirement)? {
                Answer::Found(run) => (found, Some(run.named(self.model, &requirement.name)), None),
                Answer::Absent => (absent, None, None),
                Answer::Unknown(limit) => (Outcome::Inconclusive, None, Some(limit)),
            };
            if worst.as_ref().is_none_or(|worst| outcome > worst.outcome) {
                let is_telling = run.is_some() || outcome != Outcome::Held;
                let instance =
                    Some(query.instance.clone()).filter(|it| is_telling && !it.is_empty());
                worst =
                    Some(Finding { outcome, run, limit, instance, ..Finding::held(requirement) });
            }
            if outcome == Outcome::Violated {
                break;
            }
        }
        let mut finding = worst.unwrap_or_else(|| Finding::held(requirement));
        finding.is_vacuous =
            finding.outcome == Outcome::Held && self.is_idle(requirement, queries)?;
        Ok(finding)
    }

    /// Whether each instance has a trigger that is never true.
    fn is_idle(
        &mut self,
        requirement: &Requirement,
        queries: &[Query],
    ) -> Result<bool, Diagnostic> {
        for query in queries {
            let Some(trigger) = &query.trigger else { return Ok(false) };
            if !matches!(self.seek(trigger, requirement)?, Answer::Absent) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn seek(&mut self, target: &Target, requirement: &Requirement) -> Result<Answer, Diagnostic> {
        let run = match target {
            Target::State(_, found) => {
                let run = found.map(|id| self.graph.space.run_to(self.system, id, Ending::Reached));
                run.transpose().map_err(Stop::Fault)
            }
            Target::Run(_) if self.is_interrupted => Err(Limit::Interrupted.into()),
            Target::Run(goal) => {
                let (property, is_fair) =
                    (&*requirement.name, requirement.claim == Claim::EveryFairRun);
                let budget = Budget { property, memory: self.memory, watcher: &mut *self.watcher };
                ltl::find_run(self.graph, self.system, goal, is_fair, budget)
            }
        };
        match run {
            Ok(Some(run)) => Ok(Answer::Found(Box::new(run))),
            Ok(None) => Ok(self.graph.limit().map_or(Answer::Absent, Answer::Unknown)),
            Err(Stop::Limit(limit)) => {
                self.is_interrupted |= limit == Limit::Interrupted;
                Ok(Answer::Unknown(limit))
            }
            Err(Stop::Fault(fault)) if is_too_wide(&fault) => Ok(Answer::Unknown(Limit::Branching)),
            Err(Stop::Fault(fault)) => Err(requirement.locate_fault(fault)),
        }
    }
}

/// What a search showed of a claim. A later outcome outweighs an earlier one.
///
/// A claim is true, false or undecided, so there will be no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It is true of the model.
    Held,
    /// A limit came first. This is not a pass.
    Inconclusive,
    /// It is false of the model.
    Violated,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Held => "held",
            Self::Inconclusive => "inconclusive",
            Self::Violated => "violated",
        })
    }
}

/// The result of [`check()`]. If there is a `limit`, it is of the part that was searched.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Findings {
    /// The reachable states.
    pub states: usize,
    /// The edges between them: one for each state and action that it enables.
    pub edges: u64,
    /// The most steps that any state is from the start.
    pub depth: usize,
    /// The bytes that the states and any stored edges took.
    pub memory: usize,
    /// Why there may be more states, if there may.
    pub limit: Option<Limit>,
    /// The states that enable nothing, and in which the model is not meant to end, or in which some
    /// of its parts wait for ever.
    pub deadlocks: u64,
    /// Those of them in which other parts can still move.
    pub partial_deadlocks: u64,
    /// A shortest run to one.
    pub deadlock: Option<Counterexample>,
    /// The transitions that no state enables.
    pub unfired: Vec<String>,
    /// One for each requirement, in order.
    pub properties: Vec<Finding>,
    /// What the model's tester found, if it has one.
    pub tester: Option<Tested<Outcome, Counterexample>>,
}

impl Findings {
    /// Whether the model can deadlock, if that is known.
    pub fn has_deadlock(&self) -> Option<bool> {
        (self.deadlocks > 0 || self.limit.is_none()).then_some(self.deadlocks > 0)
    }

    /// The finding of the requirement with this name.
    pub fn property(&self, name: &str) -> Option<&Finding> {
        self.properties.iter().find(|finding| finding.name == name)
    }

    /// What the search showed of the claim that there is no deadlock.
    pub fn deadlock_outcome(&self) -> Outcome {
        match self.has_deadlock() {
            Some(true) => Outcome::Violated,
            Some(false) => Outcome::Held,
            None => Outcome::Inconclusive,
        }
    }

    /// The weightiest outcome. A deadlock is a violation.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.properties.iter().map(|finding| finding.outcome);
        outcomes
            .chain(self.tester.as_ref().map(|it| it.verdict))
            .fold(self.deadlock_outcome(), Outcome::max)
    }
}

/// What a search showed of one requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the requirement.
    pub name: String,
    /// What it claims.
    pub claim: Claim,
    /// Whether that is so.
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// For a `for each`, the values that the outcome or the run is about, as in `i = 2`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Why it is inconclusive, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// Whether it holds only because its trigger is never true.
    #[serde(rename = "vacuous")]
    pub is_vacuous: bool,
    /// A counterexample or, of something that is reachable, a witness.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<Counterexample>,
}

impl Finding {
    fn held(requirement: &Requirement) -> Self {
        Self {
            name: requirement.name.clone(),
            claim: requirement.claim,
            outcome: Outcome::Held,
            instance: None,
            limit: None,
            is_vacuous: false,
            run: None,
        }
    }

    /// Whether the claim is true, if that is known.
    pub fn truth(&self) -> Option<bool> {
        (self.outcome != Outcome::Inconclusive).then_some(self.outcome == Outcome::Held)
    }
}
