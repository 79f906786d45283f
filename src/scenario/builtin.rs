//! The scenarios that are embedded in the program.

/// A scenario that can be run by its name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// What the command line calls it.
    pub name: &'static str,
    /// Its TOML.
    pub text: &'static str,
}

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(Builtin { name: $name, text: include_str!(concat!("../../scenarios/", $name, ".toml")) }),*]
    };
}

impl Builtin {
    /// All of them.
    pub const ALL: &[Self] = embed!(
        "market-bid",
        "delayed-bid-response",
        "dropped-reply",
        "congested-backhaul",
        "scale"
    );

    /// The one called `name`.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.name == name)
    }

    /// The name of each.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|builtin| builtin.name)
    }

    /// The names and texts of a scenario, a diagram and a mapping for a user to edit.
    /// The scenario names the other two, so that changes to them take effect.
    pub fn files(self) -> [(String, String); 3] {
        let [scenario, diagram, mapping] =
            ["toml", "puml", "map.toml"].map(|ending| format!("{}.{ending}", self.name));
        let text = self.text.replace("\r\n", "\n");
        let paragraphs: Vec<_> = text
            .trim_end()
            .split("\n\n")
            .filter(|part| !part.contains("# [checks.round]"))
            .collect();
        let text = format!(
            "{}\n\n# The run is checked against these two files.\n\
             [checks.round]\ndiagram = \"{diagram}\"\nmapping = \"{mapping}\"\n",
            paragraphs.join("\n\n")
        );
        [
            (scenario, text),
            (diagram, include_str!("../../scenarios/market-bid.puml").to_owned()),
            (mapping, include_str!("../../scenarios/market-bid.map.toml").to_owned()),
        ]
    }
}
