//! A net before it is made ready to search, for what needs its structure.

use gridwitness_sim_core::{Diagnostic, Source};

use crate::net::{Net, NetSystem};
use crate::{Format, Model, Requirement, pnml, sam};

/// A net with its requirements, whichever kind of file it came from.
#[derive(Clone, Debug)]
pub struct Design {
    /// What it is called.
    pub name: String,
    /// Its behaviour. That of an architecture is the nets of all its parts, joined at their ports.
    pub net: Net,
    /// What must be true of it.
    pub requirements: Vec<Requirement>,
}

impl Design {
    /// Reads a net or an architecture. Each of `overrides` is `constants.NAME=VALUE`.
    pub fn read(source: &Source, overrides: &[String]) -> Result<Self, Diagnostic> {
        match Format::of(source).unwrap_or(Format::Toml) {
            Format::Toml => sam::read(source, overrides),
            Format::Pnml if !overrides.is_empty() => {
                let problem = format!("--set changes constants, but `{}` has none", source.name());
                Err(Diagnostic::new(problem).help("leave out --set"))
            }
            Format::Pnml => {
                let (name, net) = pnml::read(source)?;
                Ok(Self { name, net, requirements: Vec::new() })
            }
            _ => {
                let error = Diagnostic::new(format!("`{}` does not hold a net", source.name()));
                Err(error.help("give a net, an architecture or a PNML file"))
            }
        }
    }

    /// Checks the types of the net and of its requirements, and makes it ready to search.
    pub fn into_model(self) -> Result<Model, Diagnostic> {
        let Self { name, net, requirements } = self;
        Model::validated(name, &net.constants, NetSystem::new(&net)?, requirements)
    }
}
