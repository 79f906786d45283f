//! The models that are embedded in the program, and finding a model by its name or its path.

use std::path::Path;

use gridwitness_model_check::{Design, Format, Model};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};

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

/// The text of the file `name` or, if there is none, of the built-in model of that name.
pub fn open(name: &str) -> Result<Source, Diagnostic> {
    let path = Path::new(name);
    match Builtin::find(name).map(|builtin| builtin.files[0]) {
        Some((file, text)) if !path.is_file() => Ok(Source::new(file, text)),
        _ if path.exists() || name.contains(['.', '/', '\\']) => Source::read(path),
        _ => Err(Diagnostic::new(format!("there is no file or built-in model `{name}`"))
            .help(suggest(name, Builtin::names()))),
    }
}

/// Reads a model of any kind from a file or a built-in, and changes its constants.
pub fn read(name: &str, overrides: &[String]) -> Result<Model, Diagnostic> {
    let source = open(name)?;
    if Path::new(name).exists() {
        return Model::read(&source, overrides);
    }
    let missing = |file: &str| Diagnostic::new(format!("`{file}` is not built in"));
    Model::read_with(&source, overrides, &|file| companion(file).ok_or_else(|| missing(file)))
}

/// Whether [`load`] can read it. A pipe can be read only once, so it is taken for a net unseen.
pub(crate) fn holds_net(name: &str) -> Result<bool, Diagnostic> {
    let is_pipe = Path::new(name).metadata().is_ok_and(|found| !found.is_file());
    Ok(is_pipe || Format::of(&open(name)?).is_none_or(Format::is_net))
}

/// Reads a net or an architecture from a file or a built-in, and changes its constants.
pub fn load(name: &str, overrides: &[String]) -> Result<Design, Diagnostic> {
    Design::read(&open(name)?, overrides)
}
