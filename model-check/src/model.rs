//! A design as it was read: what it can do, and what is asked of it.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::logic::Formula;

use crate::System;

/// A system with its requirements.
pub struct Model {
    /// What it is called.
    pub name: String,
    /// Its behaviour.
    pub system: Box<dyn System>,
    /// What must be true of it.
    pub requirements: Vec<Requirement>,
    /// What its reader found worth a warning.
    pub notices: Vec<Diagnostic>,
}

/// A named claim about a model.
#[derive(Clone, Debug)]
pub struct Requirement {
    /// Its name, or its id in a formula file.
    pub name: String,
    /// What is claimed of the formula.
    pub claim: Claim,
    /// The parts that `for each` names. The claim is made for each value in their domains.
    pub parts: Vec<String>,
    /// The formula.
    pub formula: Formula,
}

/// What a [`Requirement`] says of its formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// Every run satisfies it.
    EveryRun,
    /// Every weakly fair run satisfies it.
    EveryFairRun,
    /// Some reachable state satisfies it.
    Reachable,
}
