//! A design as it was read: what kind of file holds it, what it can do, and what is asked of it.

use std::path::Path;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::tester::Tester;
use indexmap::IndexMap;

use crate::assembly::Assembly;
use crate::check::validate;
use crate::composition::Composition;
use crate::form::Constants;
use crate::net::{Net, NetSystem};
use crate::xml::Document;
use crate::{Bom, Requirement, System, pnml, sam};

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

/// The kinds of file that hold a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A net or an architecture, in TOML.
    Toml,
    /// A place/transition or symmetric net, in PNML.
    Pnml,
    /// A Base Object Model, in XML.
    Bom,
    /// An assembly of components, in TOML.
    Assembly,
    /// One statechart, in SCXML.
    Chart,
    /// Statecharts that send each other events, named in a TOML file.
    Composition,
}

impl Format {
    /// The endings of XML files, which are also the names of their root elements.
    const ROOTS: &[(&str, Self)] =
        &[("pnml", Self::Pnml), ("bom", Self::Bom), ("scxml", Self::Chart)];
    /// Keys that no other kind of TOML file has at its top. The first that a file has decides.
    const KEYS: &[(&str, Self)] = &[
        ("component_types", Self::Assembly),
        ("instances", Self::Assembly),
        ("charts", Self::Composition),
        ("places", Self::Toml),
        ("transitions", Self::Toml),
        ("components", Self::Toml),
        ("connectors", Self::Toml),
    ];

    /// What `source` is, by its ending or else by its text, if it looks like a model at all.
    pub fn of(source: &Source) -> Option<Self> {
        let text = source.text().trim_start();
        let ending = Path::new(source.name()).extension().unwrap_or_default();
        let named = |name: &str| {
            let found = Self::ROOTS.iter().find(|(root, _)| root.eq_ignore_ascii_case(name));
            found.map(|&(_, format)| format)
        };
        let by_ending = ending.to_str().and_then(named);
        if by_ending.is_some() || text.starts_with('<') {
            let by_root = || named(Document::parse(source).ok()?.root().name());
            return by_ending.or_else(by_root).or(Some(Self::Pnml));
        }
        // What can be made of a malformed file is enough to tell.
        let keys = gridwitness_sim_core::document::top_keys(text);
        let found = Self::KEYS.iter().find(|(key, _)| keys.iter().any(|own| own == key));
        found.map(|&(_, format)| format)
    }

    /// Whether it holds a net, which [`Design::read`](crate::Design::read) can give.
    pub fn is_net(self) -> bool {
        matches!(self, Self::Toml | Self::Pnml)
    }
}

/// What the model in `source` is called, unless it says otherwise.
pub(crate) fn default_name(source: &Source) -> String {
    Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
