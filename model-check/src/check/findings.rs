//! What a search has shown.

use std::fmt;

use serde::Serialize;

use crate::{Claim, Counterexample, Limit, Requirement, Tested};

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

/// The result of [`check`](crate::check). If there is a `limit`, it is of the part that was searched.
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
    pub(super) fn held(requirement: &Requirement) -> Self {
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
