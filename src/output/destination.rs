//! Where a command's results go.

use std::path::{Path, PathBuf};

/// An output folder, and who chose it.
#[derive(Clone, Debug)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    /// The user has not named it, and so has not agreed to lose what it holds.
    pub(crate) is_default: bool,
}

impl Destination {
    /// The folder of `--out`, or else `results/NAME`.
    pub(crate) fn new(out: Option<&Path>, name: &str) -> Self {
        out.map_or_else(
            || Self { path: Path::new("results").join(name), is_default: true },
            Self::named,
        )
    }

    /// A folder that the user has named.
    pub(crate) fn named(path: &Path) -> Self {
        Self { path: path.to_owned(), is_default: false }
    }
}
