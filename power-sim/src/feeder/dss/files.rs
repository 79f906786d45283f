//! Finds the files that a script names. Most scripts are written on Windows, where a backslash
//! separates folders and case does not count.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gridwitness_sim_core::Source;

use super::value::Value;
use super::{Open, Read};

/// Bounds on scripts that call each other, far above what a real feeder needs.
const DEEPEST: usize = 50;
const MOST_FILES: usize = 10_000;
const MOST_REPEATED_BYTES: usize = 64 << 20;

pub(super) struct Files {
    open: Open,
    /// Those being read, outermost first.
    reading: Vec<PathBuf>,
    opened: usize,
    seen: HashSet<PathBuf>,
    /// The bytes of the files that were opened again, for each time.
    repeated: usize,
}

impl Files {
    pub(super) fn new(first: &Path, open: Open) -> Self {
        Self { open, reading: vec![identity(first)], opened: 1, seen: HashSet::new(), repeated: 0 }
    }

    /// Opens the file that is `written` in a script in `folder`, until [`Self::leave`].
    pub(super) fn enter(&mut self, folder: &Path, written: &Value) -> Read<(PathBuf, Source)> {
        let name = written.text().trim().replace('\\', "/");
        let mut path = find(folder, &name, written)?;
        if !path.is_file() && path.extension().is_none() {
            path = find(folder, &format!("{name}.dss"), written)?;
        }
        if self.reading.contains(&identity(&path)) {
            let error = written.error(format!("`{written}` is already being read"));
            return Err(error.help("the files redirect to each other in a loop: remove this line"));
        }
        if self.reading.len() == DEEPEST || self.opened == MOST_FILES {
            let help = format!("the most are {MOST_FILES} in all, and {DEEPEST} inside each other");
            return Err(written.error("there are too many redirects").help(help));
        }
        let source = (self.open)(&path).map_err(|error| match error.place() {
            Some(_) => error,
            None => written
                .error(error.message())
                .help("give its path from this file's folder, in quotes if there are blanks in it"),
        })?;
        if !self.seen.insert(identity(&path)) {
            self.repeated += source.text().len();
        }
        if self.repeated > MOST_REPEATED_BYTES {
            let most = MOST_REPEATED_BYTES >> 20;
            let error = written.error(format!("repeated redirects add more than {most} MiB"));
            return Err(error.help("redirect to each file once"));
        }
        self.reading.push(identity(&path));
        self.opened += 1;
        Ok((path, source))
    }

    pub(super) fn leave(&mut self) {
        self.reading.pop();
    }
}

/// The same for all paths to one file.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Follows `name` from `folder`, taking another case for each part that does not exist as written.
fn find(folder: &Path, name: &str, written: &Value) -> Read<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(name) {
        let exact = path.join(part);
        let alike = if exact.exists() { Vec::new() } else { in_any_case(&exact) };
        path = match &alike[..] {
            [] => exact,
            [only] => only.clone(),
            [one, other, ..] => {
                let (one, other) = (one.display(), other.display());
                let error = written.error(format!("`{written}` could be `{one}` or `{other}`"));
                return Err(error.help("write its name in the right case"));
            }
        };
    }
    Ok(path)
}

fn in_any_case(path: &Path) -> Vec<PathBuf> {
    let folded = |path: &Path| path.file_name().map(|name| name.to_string_lossy().to_lowercase());
    let folder = path.parent().unwrap_or(path);
    let entries = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten();
    let siblings = entries.map(|entry| folder.join(entry.file_name()));
    let mut alike: Vec<_> = siblings.filter(|sibling| folded(sibling) == folded(path)).collect();
    alike.sort();
    alike
}
