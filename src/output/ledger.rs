//! The hidden file in an output folder that lists what the program wrote there. A run holds a lock
//! on it, which the system releases however the run ends.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::Xxh3;

use super::folder::staged_name;
use super::{naming, refuse};

pub(super) const NAME: &str = ".gridwitness";
const HEADING: &str = "# gridwitness wrote these files, and replaces them only if unchanged.\n";

/// A file, known by its name and the hash of its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) name: String,
    hash: u64,
}

impl Entry {
    /// The entry for `name`, if it holds what is now at `path`.
    pub(super) fn of(name: &str, path: &Path) -> io::Result<Self> {
        let mut hasher = Xxh3::new();
        let (mut file, mut buffer) = (File::open(path)?, vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(Self { name: name.to_owned(), hash: hasher.digest() }),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    /// The same, without a byte order mark and with LF for CRLF.
    fn of_text(name: &str, path: &Path) -> io::Result<Self> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let (mut hasher, mut line) = (Xxh3::new(), Vec::new());
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.starts_with(BOM) {
            file.consume(BOM.len());
        }
        while file.read_until(b'\n', &mut line)? > 0 {
            if line.ends_with(b"\r\n") {
                line.remove(line.len() - 2);
            }
            hasher.update(&line);
            line.clear();
        }
        Ok(Self { name: name.to_owned(), hash: hasher.digest() })
    }

    fn parse(line: &str) -> Option<Self> {
        let (hash, name) = line.split_once(' ')?;
        let hash = u64::from_str_radix(hash, 16).ok()?;
        is_plain(name).then(|| Self { name: name.to_owned(), hash })
    }
}

/// Whether `name` is that of a visible file in the folder itself.
pub(super) fn is_plain(name: &str) -> bool {
    !name.starts_with('.') && Path::new(name).file_name().is_some_and(|last| last == name)
}

/// What the ledger of `folder` lists, if it has one. It takes no lock.
pub(super) fn read(folder: &Path) -> Vec<Entry> {
    let path = folder.join(NAME);
    let bytes = path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).lines().filter_map(Entry::parse).collect()
}

/// The first of `names` that the program wrote into `folder`, and that is now gone or different.
/// A byte order mark and CRLF, which a copy can gain on its way, are no difference.
pub(crate) fn first_changed(
    folder: &Path,
    names: impl IntoIterator<Item = String>,
) -> Option<String> {
    let entries = read(folder);
    names.into_iter().find(|name| {
        let path = folder.join(name);
        let is_listed = |found: io::Result<Entry>| found.is_ok_and(|it| entries.contains(&it));
        entries.iter().any(|entry| entry.name == *name)
            && !is_listed(Entry::of(name, &path))
            && !is_listed(Entry::of_text(name, &path))
    })
}

#[derive(Debug)]
pub(super) struct Ledger {
    path: PathBuf,
    file: File,
    entries: Vec<Entry>,
}

impl Ledger {
    /// Takes `folder` for this run alone.
    pub(super) fn lock(folder: &Path) -> io::Result<Self> {
        let path = folder.join(NAME);
        let foreign = || refuse(&path, "was not written by gridwitness", "choose another folder");
        let busy = || refuse(folder, "is in use by another run", "wait, or choose another folder");
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return Err(foreign());
        }
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).truncate(false).open(&path);
        let mut file = file.map_err(naming(&path))?;
        match file.try_lock() {
            // A run that gave up may have removed the file since it was opened.
            Ok(()) if path.exists() => {}
            Ok(()) | Err(TryLockError::WouldBlock) => return Err(busy()),
            Err(TryLockError::Error(error)) => return Err(naming(&path)(error)),
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(naming(&path))?;
        let text = String::from_utf8_lossy(&bytes);
        if !text.is_empty() && !text.starts_with(HEADING.trim_end()) {
            return Err(foreign());
        }
        Ok(Self { entries: text.lines().filter_map(Entry::parse).collect(), path, file })
    }

    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The files that it lists and that are still there, changed or not.
    pub(super) fn files(&self) -> BTreeSet<&str> {
        self.entries.iter().map(|entry| &*entry.name).filter(|name| self.is_file(name)).collect()
    }

    /// Whether `name` is one of its [files](Self::files).
    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|entry| entry.name == name) && self.is_file(name)
    }

    fn is_file(&self, name: &str) -> bool {
        self.path.with_file_name(name).symlink_metadata().is_ok_and(|found| found.is_file())
    }

    /// Whether the file `name` is there, just as the program wrote it.
    pub(super) fn owns(&self, name: &str) -> bool {
        let path = self.path.with_file_name(name);
        self.has(name) && Entry::of(name, &path).is_ok_and(|found| self.entries.contains(&found))
    }

    /// Removes the file `name`, if it [owns](Self::owns) it.
    pub(super) fn remove(&self, name: &str) -> io::Result<()> {
        let path = self.path.with_file_name(name);
        if self.owns(name) { fs::remove_file(&path).map_err(naming(&path)) } else { Ok(()) }
    }

    /// Changes the text of the file `name`, if it [owns](Self::owns) it.
    pub(super) fn rewrite(
        &mut self,
        name: &str,
        change: impl Fn(String) -> String,
    ) -> io::Result<()> {
        if !self.owns(name) {
            return Ok(());
        }
        let [path, staged] = [name, &staged_name(name)].map(|it| self.path.with_file_name(it));
        let entry = fs::read_to_string(&path)
            .and_then(|text| fs::write(&staged, change(text)))
            .and_then(|()| fs::rename(&staged, &path))
            .and_then(|()| Entry::of(name, &path))
            .map_err(naming(&path))?;
        let updated = |old: &Entry| if old.name == name { &entry } else { old }.clone();
        self.save(self.entries.iter().map(updated).collect())
    }

    /// Replaces the list. It is written in place, because the lock belongs to this very file.
    pub(super) fn save(&mut self, entries: Vec<Entry>) -> io::Result<()> {
        let lines = entries.iter().map(|Entry { name, hash }| format!("{hash:016x} {name}\n"));
        let heading = if entries.is_empty() { "" } else { HEADING };
        let text = heading.to_owned() + &lines.collect::<String>();
        (self.file.rewind())
            .and_then(|()| self.file.write_all(text.as_bytes()))
            .and_then(|()| self.file.set_len(text.len() as u64))
            .map_err(naming(&self.path))?;
        self.entries = entries;
        Ok(())
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if self.entries.is_empty() {
            // An empty list that stays behind does no harm.
            _ = fs::remove_file(&self.path);
        }
    }
}
