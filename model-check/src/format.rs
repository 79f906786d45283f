//! Telling what kind of model a file holds.

use std::path::Path;

use gridwitness_sim_core::Source;

use crate::xml::Document;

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
        let (table, _) = toml::de::DeTable::parse_recoverable(text);
        let found = Self::KEYS.iter().find(|(key, _)| table.get_ref().contains_key(*key));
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
