//! A design as it was read: what it can do, and what is asked of it.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::tester::Tester;
use indexmap::IndexMap;

use crate::{Requirement, System};

/// A system with its requirements.
#[non_exhaustive]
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
    #[doc(hidden)]
    pub tester: Option<Tester>,
    /// What its reader found worth a warning.
    pub notices: Vec<Diagnostic>,
}

impl Model {
    /// A system of one's own, with what must be true of it.
    pub fn new(name: &str, system: impl System + 'static, requirements: Vec<Requirement>) -> Self {
        Self {
            name: name.to_owned(),
            constants: IndexMap::new(),
            system: Box::new(system),
            requirements,
            tester: None,
            notices: Vec::new(),
        }
    }
}
