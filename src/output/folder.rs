//! A folder whose files appear together when a run ends, or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::interrupt::open_folders;
use super::ledger::{self, Entry, Ledger};
use super::{Kind, Stream, Table, naming, refuse};

/// The end of a staged file's hidden name.
const STAGED: &str = ".gridwitness-partial";

/// Where one run's results go.
///
/// Files are staged under hidden names until [`commit`](Self::commit); dropping the folder discards
/// them. Only files that an earlier run wrote, and that nobody has changed since, are ever replaced
/// or removed. Asking for any other existing name is an error, so open every file
/// before the run starts.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    ledger: Ledger,
    staged: Vec<String>,
    /// Whether the earlier result stays.
    amends: bool,
}

impl Folder {
    /// The file that is removed first and put in place last, so it marks a complete result.
    pub(crate) const SUMMARY: &str = "summary.json";

    /// The same for a search or a simulation of a model.
    pub(crate) const FINDINGS: &str = "findings.json";

    /// A run's scenario, with every default written out.
    pub(crate) const SCENARIO: &str = "scenario.toml";

    /// The inner folder for what a run had written when it was cut short.
    pub(crate) const PARTIAL: &str = "partial";

    /// Makes the folder if need be, and keeps other runs out of it.
    pub fn create(path: &Path) -> io::Result<Self> {
        Self::create_for(Kind::Run, path)
    }

    /// As [`Folder::create`], for any `kind` of result. A folder that holds another is refused.
    pub(crate) fn create_for(kind: Kind, path: &Path) -> io::Result<Self> {
        let mut folder = Self::amend(path)?;
        kind.check_among(folder.ledger.entries(), path)?;
        folder.amends = false;
        folder.check_free(Self::SUMMARY)?;
        Ok(folder)
    }

    /// As [`Folder::create`], but the commit adds to the earlier result instead of replacing it.
    pub(crate) fn amend(path: &Path) -> io::Result<Self> {
        Self::make(path)?;
        let folder = Self {
            path: path.to_owned(),
            ledger: Ledger::lock(path)?,
            staged: Vec::new(),
            amends: true,
        };
        open_folders().push(path.to_owned());
        discard_staged(path).map_err(naming(path))?;
        Ok(folder)
    }

    /// Makes a folder and those above it.
    pub(crate) fn make(path: &Path) -> io::Result<()> {
        fs::create_dir_all(path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
                refuse(path, "cannot be a folder: a file is in the way", "choose another folder")
            }
            _ => naming(path)(error),
        })
    }

    /// Starts the CSV file `name`, with a header of `columns`.
    pub fn table(&mut self, name: &str, columns: &[&str]) -> io::Result<Table> {
        Table::new(self.stage(name)?, columns)
    }

    /// Starts any other stream. Flush it before the commit.
    pub(crate) fn file(&mut self, name: &str) -> io::Result<BufWriter<Stream>> {
        self.stage(name).map(BufWriter::new)
    }

    /// Stages a whole file.
    pub(crate) fn write(&mut self, name: &str, text: &str) -> io::Result<()> {
        io::Write::write_all(&mut self.stage(name)?, text.as_bytes())
    }

    /// Stages `document` as JSON.
    pub(crate) fn write_json(&mut self, name: &str, document: &impl Serialize) -> io::Result<()> {
        self.write(name, &(serde_json::to_string_pretty(document)? + "\n"))
    }

    /// Replaces the earlier run's files with the staged ones.
    pub fn commit(mut self) -> io::Result<()> {
        let marks = Kind::ALL.map(Kind::mark);
        self.staged.sort_by_key(|name| marks.contains(&name.as_str()));
        // All that is likely to fail comes before the earlier result is touched.
        let mut new = Vec::new();
        for name in &self.staged {
            self.check_free(name)?;
            let staged = self.staged_path(name);
            let synced =
                File::options().write(true).open(&staged).and_then(|file| file.sync_data());
            let entry = synced.and_then(|()| Entry::of(name, &staged));
            new.push(entry.map_err(naming(&self.path.join(name)))?);
        }
        let _uninterrupted = open_folders();
        let old = self.ledger.entries().to_vec();
        // Until the end the ledger lists both, so that a run killed here can be followed by another.
        self.ledger.save([old.as_slice(), &new].concat())?;
        let stale = old.iter().map(|entry| &entry.name).filter(|name| !self.staged.contains(name));
        for name in marks.into_iter().chain(stale.map(String::as_str)).filter(|_| !self.amends) {
            if self.ledger.owns(name) {
                let path = self.path.join(name);
                fs::remove_file(&path).map_err(naming(&path))?;
            }
        }
        for name in &self.staged {
            let path = self.path.join(name);
            fs::rename(self.staged_path(name), &path).map_err(naming(&path))?;
        }
        let kept = old.iter().filter(|entry| self.amends && !self.staged.contains(&entry.name));
        self.ledger.save(kept.cloned().chain(new).collect())
    }

    /// Puts the staged files into [`Self::PARTIAL`], and leaves the earlier run's alone.
    pub(crate) fn commit_partial(self) -> io::Result<()> {
        let mut inner = Self::create(&self.path.join(Self::PARTIAL))?;
        for name in &self.staged {
            let staged = self.staged_path(name);
            // An empty one is of those that are written only at the end.
            if staged.metadata().map_err(naming(&staged))?.len() > 0 {
                inner.check_free(name)?;
                fs::rename(&staged, inner.staged_path(name)).map_err(naming(&inner.path))?;
                inner.staged.push(name.clone());
            }
        }
        inner.commit()
    }

    /// Removes a partial result from the folder at `path`, but nothing that anybody else put there.
    pub(crate) fn clear_partial(path: &Path) {
        let inner = path.join(Self::PARTIAL);
        if inner.symlink_metadata().is_ok_and(|found| found.is_dir())
            && inner.join(ledger::NAME).is_file()
        {
            // What stays behind is still marked as partial.
            _ = Self::create(&inner).and_then(Self::commit).and_then(|()| fs::remove_dir(&inner));
        }
    }

    fn stage(&mut self, name: &str) -> io::Result<Stream> {
        let path = self.path.join(name);
        if !ledger::is_plain(name) {
            return Err(refuse(&path, "is not a plain file name", "use no slash or leading dot"));
        }
        self.check_free(name)?;
        let _uninterrupted = open_folders();
        let file = File::create_new(self.staged_path(name)).map_err(naming(&path))?;
        self.staged.push(name.to_owned());
        Ok(Stream { file, path })
    }

    /// Where the file `name` can be read back until the commit, if it has been staged.
    pub(crate) fn staged_file(&self, name: &str) -> Option<PathBuf> {
        self.staged.iter().any(|staged| staged == name).then(|| self.staged_path(name))
    }

    fn staged_path(&self, name: &str) -> PathBuf {
        self.path.join(format!(".{name}{STAGED}"))
    }

    /// Refuses now if `name` could not be staged later.
    pub(crate) fn check_free(&self, name: &str) -> io::Result<()> {
        let path = self.path.join(name);
        if path.symlink_metadata().is_err() || self.ledger.owns(name) {
            return Ok(());
        }
        let problem = "is in the way: gridwitness did not write it, or it has been changed since";
        Err(refuse(&path, problem, "move it, or choose another folder with --out"))
    }
}

/// Removes this run's staged files, and any that a killed run left.
pub(super) fn discard_staged(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(|n| n.starts_with('.') && n.ends_with(STAGED)) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

impl Drop for Folder {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next run.
        _ = discard_staged(&self.path);
        open_folders().retain(|open| *open != self.path);
    }
}
