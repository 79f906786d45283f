//! A design as it was read: what it can do, and what is asked of it.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::tester::Tester;
use indexmap::IndexMap;

use crate::{Requirement, System};

/// A system with its requirements.
pub struct Model {
    /// What it is called.
    pub name: String,
    /// What `--set` can change, each with its value as `--set` would give it.
    pub constants: IndexMap<String, String>,
    /// Its behaviour.
    pub system: Box<dyn System>,
    /// What must be true of it.
    pub requirements: Vec<Requirement>,
    /// The good and bad states that its runs are to reach and avoid.
    pub tester: Option<Tester>,
    /// What its reader found worth a warning.
    pub notices: Vec<Diagnostic>,
}
