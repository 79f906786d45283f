//! A folder whose files appear together when a run ends, or not at all.
//!
//! On Unix, Ctrl-C and SIGTERM wait for the final renaming, or else remove the hidden files. After
//! any other end, the next command removes them. A power cut, any other signal, or Ctrl-C on
//! Windows can cut the renaming short.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::earlier::{self, Protected};
use super::ledger::{self, Entry, Ledger};
use super::{Destination, Kind, Stream, Table, naming, open_folders, refuse};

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
    /// The inner folders that are staged.
    inner: Vec<String>,
    /// What replaces the earlier result. With none, that result is added to.
    kind: Option<Kind>,
    protected: Protected,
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
        Self::create_at(kind, &Destination::named(path))
    }

    /// The same. An earlier result that the user has not agreed to lose will be moved aside.
    pub(crate) fn create_at(kind: Kind, out: &Destination) -> io::Result<Self> {
        let mut folder = Self::amend(&out.path)?;
        kind.check_among(folder.ledger.entries(), &out.path)?;
        folder.kind = Some(kind);
        folder.protected = match kind {
            _ if out.is_default => Protected::Everything,
            Kind::Hunt => Protected::Reproducers,
            _ => Protected::Nothing,
        };
        folder.check_free(Self::SUMMARY)?;
        Ok(folder)
    }

    /// As [`Folder::create`], but the commit adds to the earlier result instead of replacing it.
    pub(crate) fn amend(path: &Path) -> io::Result<Self> {
        let mut open = open_folders();
        Self::make(path)?;
        let ledger = Ledger::lock(path)?;
        discard_staged(path).map_err(naming(path))?;
        open.push(path.to_owned());
        let (path, staged, inner) = (path.to_owned(), Vec::new(), Vec::new());
        Ok(Self { path, ledger, staged, inner, kind: None, protected: Protected::Nothing })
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

    /// Stages the folder `name`, for the run of a hunt's reproducer. Commit that one first: it
    /// appears together with the files of this one.
    pub(crate) fn inner(&mut self, name: &str) -> io::Result<Self> {
        if !earlier::finding_runs(&self.path)?.iter().any(|run| run == name) {
            self.check_free(name)?;
        }
        self.inner.push(name.to_owned());
        Self::create(&self.staged_path(name))
    }

    /// Replaces the earlier run's files with the staged ones.
    pub fn commit(self) -> io::Result<()> {
        self.replace().map(drop)
    }

    /// As [`Folder::commit`], and gives the folder that the earlier result was moved to, if any.
    pub(crate) fn replace(mut self) -> io::Result<Option<PathBuf>> {
        self.staged.sort_by_key(|name| Kind::is_mark(name));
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
        let is_hunt = self.kind == Some(Kind::Hunt);
        let runs = if is_hunt { earlier::finding_runs(&self.path)? } else { Vec::new() };
        let moved_folders = self.to_move_aside(&runs, &new)?;

        let _uninterrupted = open_folders();
        let aside = moved_folders.map(|more| earlier::move_aside(&self.path, &self.ledger, &more));
        let aside = aside.transpose()?;
        let mut old = if aside.is_some() { Vec::new() } else { self.ledger.entries().to_vec() };
        // Until the end the ledger lists both, so that a run killed here can be followed by another.
        self.ledger.save([old.as_slice(), &new].concat())?;
        old.retain(|entry| !self.staged.contains(&entry.name));
        if self.kind.is_some() {
            Kind::ALL.iter().try_for_each(|kind| self.ledger.remove(kind.mark()))?;
            old.drain(..).try_for_each(|stale| self.ledger.remove(&stale.name))?;
        }
        for run in runs.iter().filter(|_| aside.is_none()).map(|run| self.path.join(run)) {
            fs::remove_dir_all(&run).map_err(naming(&run))?;
        }
        for name in self.inner.iter().chain(&self.staged) {
            let path = self.path.join(name);
            fs::rename(self.staged_path(name), &path).map_err(naming(&path))?;
        }
        self.ledger.save([old, new].concat())?;
        match (self.kind, &aside) {
            (Some(Kind::Hunt), Some(aside)) => earlier::correct_paths(aside)?,
            // What stays behind is still marked as partial.
            (Some(Kind::Run), _) => _ = self.clear_partial(),
            _ => {}
        }
        Ok(aside)
    }

    /// If the `new` files would cost anything that is protected, the inner folders that go aside
    /// with the earlier files. `runs` are those of an earlier hunt.
    fn to_move_aside(&self, runs: &[String], new: &[Entry]) -> io::Result<Option<Vec<PathBuf>>> {
        let partial = ledger::read(&self.path.join(Self::PARTIAL));
        let is_other = |entry: &Entry| entry.name == Self::SCENARIO && !new.contains(entry);
        if self.kind == Some(Kind::Run)
            && self.protected == Protected::Everything
            && partial.iter().any(is_other)
        {
            return Ok(Some(vec![Self::PARTIAL.into()]));
        }
        let mut files = self.ledger.files().into_iter().filter(|name| self.protected.covers(name));
        let mut loses =
            files.any(|name| earlier::would_be_lost(&self.path, name, self.ledger.entries(), new));
        for run in runs {
            loses = loses || earlier::has_more(&self.path.join(run), &self.staged_path(run))?;
        }
        Ok(loses.then(|| runs.iter().map(PathBuf::from).collect()))
    }

    /// Moves the earlier result aside now, with the files at the paths `more`, and says where.
    /// Nothing is done if there is no file to move.
    pub(crate) fn move_aside(&mut self, more: &[PathBuf]) -> io::Result<Option<PathBuf>> {
        if more.is_empty() && self.ledger.files().is_empty() {
            return Ok(None);
        }
        let _uninterrupted = open_folders();
        let aside = earlier::move_aside(&self.path, &self.ledger, more)?;
        self.ledger.save(Vec::new()).map(|()| Some(aside))
    }

    /// Puts the staged files into [`Self::PARTIAL`], and leaves the earlier run's alone. It gives
    /// the folder that the partial result of another scenario was moved to, if any.
    pub(crate) fn commit_partial(self) -> io::Result<Option<PathBuf>> {
        let mut inner = Self::create(&self.path.join(Self::PARTIAL))?;
        if self.protected == Protected::Everything {
            inner.protected = Protected::Scenario;
        }
        for name in &self.staged {
            let staged = self.staged_path(name);
            // An empty one is of those that are written only at the end.
            if staged.metadata().map_err(naming(&staged))?.len() > 0 {
                inner.check_free(name)?;
                let _uninterrupted = open_folders();
                fs::rename(&staged, inner.staged_path(name)).map_err(naming(&inner.path))?;
                inner.staged.push(name.clone());
            }
        }
        inner.replace()
    }

    /// Removes a partial result, but nothing that anybody else put beside it.
    fn clear_partial(&self) -> io::Result<()> {
        let inner = self.path.join(Self::PARTIAL);
        let entries = ledger::read(&inner);
        if !earlier::is_folder(&inner) || entries.is_empty() {
            return Ok(());
        }
        Kind::Run.check_among(&entries, &inner)?;
        let mut ledger = Ledger::lock(&inner)?;
        entries.iter().try_for_each(|entry| ledger.remove(&entry.name))?;
        ledger.save(Vec::new())?;
        drop(ledger);
        fs::remove_dir(&inner)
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
        self.path.join(staged_name(name))
    }

    /// Refuses now if `name` could not be staged later.
    pub(crate) fn check_free(&self, name: &str) -> io::Result<()> {
        let path = self.path.join(name);
        let would_go_aside = self.protected.covers(name) && self.ledger.has(name);
        if path.symlink_metadata().is_err() || would_go_aside || self.ledger.owns(name) {
            return Ok(());
        }
        let problem = "is in the way: gridwitness did not write it, or it has been changed since";
        Err(refuse(&path, problem, "move it, or choose another folder with --out"))
    }
}

pub(super) fn staged_name(name: &str) -> String {
    format!(".{name}{STAGED}")
}

/// Removes this run's staged files, and any that a killed run left.
pub(super) fn discard_staged(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(|n| n.starts_with('.') && n.ends_with(STAGED)) {
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
    }
    Ok(())
}

impl Drop for Folder {
    fn drop(&mut self) {
        let mut open = open_folders();
        // What cannot be removed now is removed by the next run.
        _ = discard_staged(&self.path);
        open.retain(|open| *open != self.path);
    }
}
