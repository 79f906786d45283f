//! The models that are embedded in the program.

use gridwitness_sim_core::Source;

/// A model that can be checked by its name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Builtin {
    /// What the command line calls it.
    pub name: &'static str,
    /// The name and text of its file, and then of each file that goes with it.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! embed {
    ($($name:literal $(+ $companion:literal)*,)*) => {
        &[$(Builtin {
            name: $name,
            files: &[
                (concat!($name, ".toml"), include_str!(concat!("../../models/", $name, ".toml"))),
                $(($companion, include_str!(concat!("../../models/", $companion))),)*
            ],
        }),*]
    };
}

impl Builtin {
    /// All of them.
    pub const ALL: &[Self] = embed!(
        "market-protocol" + "market-protocol.tests.toml",
        "market-controller" + "market-controller.scxml",
        "coffee-machine",
        "online-shopping",
        "online-shopping-printed",
        "publish-subscribe",
        "philosophers",
        "restaurant-a" + "restaurant.xml" + "restaurant.tester.toml",
        "restaurant-b" + "restaurant.xml" + "restaurant-prepaid.xml" + "restaurant.tester.toml",
        "restaurant-unpaid"
            + "restaurant.xml"
            + "restaurant-impatient.xml"
            + "restaurant.tester.toml",
        "restaurant-partial"
            + "restaurant.xml"
            + "restaurant-prepaid.xml"
            + "restaurant-jukebox.scxml"
            + "restaurant.tester.toml",
        "market-charts" + "market-charts.auction.scxml" + "market-charts.controller.scxml",
        "modal-sp",
        "market-assembly",
    );

    /// The one called `name`.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|builtin| builtin.name == name)
    }

    /// The name of each.
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|builtin| builtin.name)
    }
}

/// The embedded file called `name`, such as `market-protocol.tests.toml`.
pub(crate) fn companion(name: &str) -> Option<Source> {
    let mut files = Builtin::ALL.iter().flat_map(|builtin| builtin.files);
    files.find(|(file, _)| *file == name).map(|&(file, text)| Source::new(file, text))
}
