//! From a file of any kind to a model.

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};

use crate::net::{Net, NetSystem};
use crate::{Model, Requirement, pnml, sam};

/// The kinds of file that hold a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A net or an architecture, in TOML.
    Toml,
    /// A place/transition or symmetric net, in PNML.
    Pnml,
}

impl Format {
    /// Keys that no other kind of TOML file has at its top.
    const KEYS: [&str; 4] = ["places", "transitions", "components", "connectors"];

    /// What `source` is, by its ending or else by its text, if it looks like a model at all.
    pub fn of(source: &Source) -> Option<Self> {
        let text = source.text().trim_start();
        let ending = Path::new(source.name()).extension().unwrap_or_default();
        if ending.eq_ignore_ascii_case("pnml") || text.starts_with('<') {
            return Some(Self::Pnml);
        }
        // What can be made of a malformed file is enough to tell.
        let (table, _) = toml::de::DeTable::parse_recoverable(text);
        Self::KEYS.iter().any(|&key| table.get_ref().contains_key(key)).then_some(Self::Toml)
    }
}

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
            Format::Toml => {
                let stem = Path::new(source.name()).file_stem().unwrap_or_default();
                sam::read(source, &stem.to_string_lossy(), overrides)
            }
            Format::Pnml if !overrides.is_empty() => {
                let problem = format!("--set changes constants, but `{}` has none", source.name());
                Err(Diagnostic::new(problem).help("leave out --set"))
            }
            Format::Pnml => {
                let (name, net) = pnml::read(source)?;
                Ok(Self { name, net, requirements: Vec::new() })
            }
        }
    }

    /// Checks the types of the net and of its requirements, and makes it ready to search.
    pub fn into_model(self) -> Result<Model, Diagnostic> {
        let Self { name, net, requirements } = self;
        let mut system = NetSystem::new(&net)?;
        Diagnostic::gather(requirements.iter().filter_map(|one| one.validate(&mut system).err()))?;
        let constants = net.constants.iter().map(|(name, value)| (name.clone(), value.to_string()));
        let constants = constants.collect();
        Ok(Model { name, constants, system: Box::new(system), requirements, notices: Vec::new() })
    }
}

impl Model {
    /// Reads a model of any [`Format`]. Each of `overrides` is `constants.NAME=VALUE`.
    pub fn read(source: &Source, overrides: &[String]) -> Result<Self, Diagnostic> {
        Design::read(source, overrides)?.into_model()
    }
}
