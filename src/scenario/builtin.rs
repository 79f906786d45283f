//! The scenarios that are embedded in the program.

use std::path::Path;

use gridwitness_sim_core::Source;
use indexmap::IndexMap;

/// The folder in which a built-in scenario finds the files that it names.
pub(super) const FOLDER: &str = "builtin:";

/// A scenario that can be run by its name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// What the command line calls it.
    pub name: &'static str,
    /// Its TOML.
    pub text: &'static str,
    /// The name and text of each file that it names.
    companions: &'static [(&'static str, &'static str)],
}

macro_rules! embed {
    ($($name:literal $(+ $companion:literal)*,)*) => {
        &[$(Builtin {
            name: $name,
            text: include_str!(concat!("../../scenarios/", $name, ".toml")),
            companions: &[$(($companion, include_str!(concat!("../../scenarios/", $companion)))),*],
        }),*]
    };
}

impl Builtin {
    /// The name of the one that is meant where none is named.
    pub(crate) const DEFAULT: &str = "market-bid";

    /// All of them.
    pub const ALL: &[Self] = embed!(
        "market-bid",
        "delayed-bid-response",
        "price-spike",
        "dropped-reply",
        "congested-backhaul",
        "lossy-market" + "lossy-market.puml",
        "small-town" + "small-town.feeder.toml",
        "overloaded-substation" + "small-town.feeder.toml",
        "rf-mesh",
        "scale",
    );

    /// The one called `name`.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.name == name)
    }

    /// The name of each.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|builtin| builtin.name)
    }

    /// The embedded file at `path`, if that is in [`FOLDER`]. A resolved scenario on disk puts its
    /// own folder in front.
    pub(super) fn companion(path: &Path) -> Option<Source> {
        let wanted =
            path.file_name().filter(|_| path.parent().is_some_and(|p| p.ends_with(FOLDER)))?;
        let mut companions = Self::ALL.iter().flat_map(|builtin| builtin.companions);
        companions.find(|(name, _)| wanted == *name).map(|&(name, text)| Source::new(name, text))
    }

    /// The names and texts of the files for a user to edit: the scenario, its diagram and its
    /// mapping, and apart from those any others that it names. Changes to any of them take effect.
    pub(crate) fn files(self) -> [Vec<(String, String)>; 2] {
        let [scenario, diagram, mapping] =
            ["toml", "puml", "map.toml"].map(|ending| format!("{}.{ending}", self.name));
        let text = self.text.replace("\r\n", "\n");
        let paragraphs: Vec<_> =
            text.trim_end().split("\n\n").filter(|part| !part.contains("[checks.round]")).collect();
        let text = format!(
            "{}\n\n# The run is checked against these two files.\n\
             [checks.round]\ndiagram = \"{diagram}\"\nmapping = \"{mapping}\"\nexpect = \"every_round\"\n",
            paragraphs.join("\n\n")
        );
        let mut files = IndexMap::from([
            (scenario, text),
            (diagram, include_str!("../../scenarios/market-bid.puml").to_owned()),
            (mapping, include_str!("../../scenarios/market-bid.map.toml").to_owned()),
        ]);
        let own = files.len();
        files
            .extend(self.companions.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())));
        let others = files.split_off(own);
        [files, others].map(Vec::from_iter)
    }
}
