//! A design as it was read: what it can do, and what is asked of it.

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::tester::Tester;
use indexmap::IndexMap;

use crate::assembly::Assembly;
use crate::check::validate;
use crate::composition::Composition;
use crate::form::Constants;
use crate::{Bom, Design, Format, Requirement, System};

/// Gives the text of a file that a model names.
pub type Opener<'a> = &'a dyn Fn(&str) -> Result<Source, Diagnostic>;

/// A system with its requirements.
#[non_exhaustive]
pub struct Model {
    /// What it is called.
    pub name: String,
    /// What an override can change, each with its value as an override would give it.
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

impl Model {
    /// A system of one's own, with what must be true of it.
    pub fn new(
        name: impl Into<String>,
        system: impl System + 'static,
        requirements: Vec<Requirement>,
    ) -> Self {
        Self {
            name: name.into(),
            constants: IndexMap::new(),
            system: Box::new(system),
            requirements,
            tester: None,
            notices: Vec::new(),
        }
    }

    /// Reads a net, an architecture, a statechart, a composition, a BOM or an assembly.
    ///
    /// Each of `overrides` is `constants.NAME=VALUE`.
    pub fn read(source: &Source, overrides: &[String]) -> Result<Self, Diagnostic> {
        let folder = Path::new(source.name()).parent().unwrap_or(Path::new(""));
        Self::read_with(source, overrides, &|name| Source::read(&folder.join(name)))
    }

    /// The same, where the files that the model names come from `open`, not from its own folder.
    pub fn read_with(
        source: &Source,
        overrides: &[String],
        open: Opener<'_>,
    ) -> Result<Self, Diagnostic> {
        match Format::of(source).unwrap_or(Format::Toml) {
            Format::Toml | Format::Pnml => Design::read(source, overrides)?.into_model(),
            Format::Bom => Bom::read(source)?.into_model(overrides),
            Format::Assembly => Assembly::read_model(source, overrides),
            Format::Chart | Format::Composition => {
                Composition::read(source, overrides, open)?.into_model()
            }
        }
    }

    /// What a reader has made, if `system` gives each requirement a meaning.
    pub(crate) fn validated(
        name: String,
        constants: &Constants,
        mut system: impl System + 'static,
        requirements: Vec<Requirement>,
    ) -> Result<Self, Diagnostic> {
        validate(&requirements, &mut system)?;
        let constants = constants.iter().map(|(name, value)| (name.clone(), value.to_string()));
        Ok(Self { constants: constants.collect(), ..Self::new(name, system, requirements) })
    }
}
