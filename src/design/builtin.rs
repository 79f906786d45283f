//! The models that are embedded in the program, and finding a model by its name or its path.

use std::path::Path;

use gridwitness_model_check::Design;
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
        "market-controller",
        "coffee-machine",
        "online-shopping",
        "online-shopping-printed",
        "publish-subscribe",
        "philosophers",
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
pub fn companion(name: &str) -> Option<Source> {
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

/// Reads a net or an architecture from a file or a built-in, and changes its constants.
pub fn load(name: &str, overrides: &[String]) -> Result<Design, Diagnostic> {
    Design::read(&open(name)?, overrides)
}
