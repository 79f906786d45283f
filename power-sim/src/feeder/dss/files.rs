//! Finds the files that a script names. Most scripts are written on Windows, where a backslash
//! separates folders and case does not count.

use std::path::{Path, PathBuf};

use gridwitness_sim_core::{InputFiles, Source};

use super::Read;
use super::value::Value;
use crate::includes::{Includes, MOST_ADDED_BYTES};

pub(super) struct Files {
    includes: Includes,
    /// The bytes of the files that were opened again, for each time.
    repeated: usize,
}

impl Files {
    pub(super) fn new(first: &Path, files: &InputFiles) -> Self {
        Self { includes: Includes::new(first, files, "redirects"), repeated: 0 }
    }

    /// Opens the file that is `written` in a script in `folder`, until [`Self::leave`].
    pub(super) fn enter(&mut self, folder: &Path, written: &Value) -> Read<(PathBuf, Source)> {
        let name = written.text().trim().replace('\\', "/");
        let files = &self.includes.files;
        let mut path = find(folder, &name, written, files)?;
        if !files.is_file(&path) && path.extension().is_none() {
            path = find(folder, &format!("{name}.dss"), written, files)?;
        }
        let (source, is_repeat) =
            self.includes.enter(&path, written.text(), |problem| written.error(problem))?;
        if is_repeat {
            self.repeated += source.text().len();
        }
        if self.repeated > MOST_ADDED_BYTES {
            let most = MOST_ADDED_BYTES >> 20;
            let error = written.error(format!("repeated redirects add more than {most} MiB"));
            return Err(error.help("redirect to each file once"));
        }
        Ok((path, source))
    }

    pub(super) fn leave(&mut self) {
        self.includes.leave();
    }
}

/// Follows `name` from `folder`, taking another case for each part that does not exist as written.
fn find(folder: &Path, name: &str, written: &Value, files: &InputFiles) -> Read<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(name) {
        let exact = path.join(part);
        let alike = if files.exists(&exact) { Vec::new() } else { in_any_case(&exact, files) };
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

fn in_any_case(path: &Path, files: &InputFiles) -> Vec<PathBuf> {
    let folded = |path: &Path| path.file_name().map(|name| name.to_string_lossy().to_lowercase());
    let folder = path.parent().unwrap_or(path);
    let siblings = files.names_in(folder).into_iter().map(|name| folder.join(name));
    siblings.filter(|sibling| folded(sibling) == folded(path)).collect()
}
