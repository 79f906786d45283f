//! The record of what readers have opened, from which every later run gets the same answers.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, fs};

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::{Diagnostic, Source};

/// Input files as they were when they were first asked for. Clones share the record.
///
/// A file is read once, however its path is spelt, and a failure to read it is kept too. The record
/// can be serialised. The copy then answers from the record alone, and never looks at the disk.
///
/// ```
/// use gridwitness_sim_core::InputFiles;
///
/// let (folder, files) = (tempfile::tempdir()?, InputFiles::default());
/// let path = folder.path().join("prices.csv");
/// std::fs::write(&path, "0.1")?;
/// files.read(&path)?;
/// std::fs::write(&path, "0.2")?;
/// assert_eq!(files.read(&path)?.text(), "0.1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct InputFiles {
    pub(crate) open: fn(&Path) -> Result<Source, Diagnostic>,
    record: Arc<Mutex<Record>>,
    /// Texts that stand for the files of their names. They are not recorded.
    unwritten: Arc<[Source]>,
    parsed: Arc<Mutex<Parsed>>,
}

/// What has been made of each text, by its address and the question. The text is kept beside the
/// answer, so that no other takes its address.
type Parsed = HashMap<(usize, TypeId, String), (Source, Arc<dyn Any + Send + Sync>)>;

impl InputFiles {
    /// An empty record. `open` reads a file: [`Source::read`], unless some files are embedded.
    pub fn new(open: fn(&Path) -> Result<Source, Diagnostic>) -> Self {
        let record = Record { uses_disk: true, ..Record::default() };
        let (unwritten, parsed) = Default::default();
        Self { open, record: Arc::new(Mutex::new(record)), unwritten, parsed }
    }

    /// The same record, with each of `sources` in the place of the file that has its name as path.
    #[must_use]
    pub fn with_unwritten(&self, sources: impl IntoIterator<Item = Source>) -> Self {
        Self { unwritten: sources.into_iter().collect(), ..self.clone() }
    }

    /// A copy that shares no later reading with this one, and whose [digest](Self::digest) is of
    /// only what it is asked from now on.
    #[must_use]
    pub fn detached(&self) -> Self {
        let record = Record { answers: IndexMap::new(), ..self.record().clone() };
        Self { record: Arc::new(Mutex::new(record)), ..self.clone() }
    }

    /// The text of the file at `path`.
    pub fn read(&self, path: &Path) -> Result<Source, Diagnostic> {
        if let Some(source) = self.unwritten.iter().find(|source| Path::new(source.name()) == path)
        {
            return Ok(source.clone());
        }
        let record = &mut *self.record();
        let file = record.identity(path);
        let reading = record.readings.entry(Key(file.clone())).or_insert_with(|| {
            let unsaved = || format!("`{}` is not among the saved inputs", path.display());
            let result =
                if record.uses_disk { (self.open)(path) } else { Err(Diagnostic::new(unsaved())) };
            Reading { path: path.to_owned(), result }
        });
        record.answers.entry(Question::Text(file)).or_insert_with(|| {
            reading.result.as_ref().map_or(0, |source| xxh3_128(source.text().as_bytes()))
        });
        let source = reading.result.clone()?;
        Ok(if reading.path == path { source } else { source.renamed(path.display().to_string()) })
    }

    pub(super) fn once<T: Clone + Send + Sync + 'static>(
        &self,
        source: &Source,
        question: String,
        parse: impl FnOnce() -> T,
    ) -> T {
        // A hunt makes these by the thousand, and uses each once.
        if self.unwritten.iter().any(|own| own.name() == source.name()) {
            return parse();
        }
        let key = (source.text().as_ptr().addr(), TypeId::of::<T>(), question + source.name());
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        let empty = || (source.clone(), Arc::new(OnceLock::<T>::new()) as _);
        let answer = Arc::clone(&parsed.entry(key).or_insert_with(empty).1);
        drop(parsed);
        let answer = answer.downcast_ref::<OnceLock<T>>().expect("the key has the type");
        answer.get_or_init(parse).clone()
    }

    /// Whether there is anything at `path`.
    pub fn exists(&self, path: &Path) -> bool {
        self.look_for(path).is_some()
    }

    /// Whether there is a file at `path`, rather than a folder, a pipe or nothing.
    pub fn is_file(&self, path: &Path) -> bool {
        self.look_for(path).is_some_and(|entry| entry.is_file)
    }

    /// The names in `folder`, sorted.
    pub fn names_in(&self, folder: &Path) -> Vec<PathBuf> {
        let record = &mut *self.record();
        let folder = record.identity(folder);
        let names = record.listings.entry(Key(folder)).or_insert_with_key(|Key(folder)| {
            let entries = record.uses_disk.then(|| folder.read_dir().ok()).flatten();
            let names = entries.into_iter().flatten().flatten();
            let mut names = Vec::from_iter(names.map(|entry| Key(entry.file_name().into())));
            names.sort();
            names
        });
        names.iter().map(|Key(name)| name.clone()).collect()
    }

    /// The canonical path of what is at `path`, which is the same for all paths to it.
    pub fn canonical(&self, path: &Path) -> Option<PathBuf> {
        self.record().find(path).map(|entry| entry.canonical.0)
    }

    /// A hash of the text at `path`, if a reader has asked for it. It is 0 if there was none.
    pub fn digest_of(&self, path: &Path) -> Option<u128> {
        let mut record = self.record();
        let file = record.identity(path);
        record.answers.get(&Question::Text(file)).copied()
    }

    /// A hash of all that readers were told, in the order in which they first asked. Paths do not
    /// enter it, so it stays the same when files are moved together.
    pub fn digest(&self) -> u128 {
        let mut hasher = Xxh3::new();
        self.record().answers.values().for_each(|answer| hasher.update(&answer.to_le_bytes()));
        hasher.digest128()
    }

    fn look_for(&self, path: &Path) -> Option<Entry> {
        let mut record = self.record();
        let entry = record.find(path).filter(|_| !path.as_os_str().is_empty());
        record.answers.insert(Question::Exists(path.to_owned()), entry.is_some().into());
        entry
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for InputFiles {
    /// For files that are all on disk.
    fn default() -> Self {
        Self::new(Source::read)
    }
}

impl fmt::Debug for InputFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InputFiles").finish_non_exhaustive()
    }
}

impl Serialize for InputFiles {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.record().serialize(to)
    }
}

impl<'de> Deserialize<'de> for InputFiles {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Self { record: Arc::new(Mutex::new(Record::deserialize(from)?)), ..Self::default() })
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Record {
    /// What is at each name in a canonical folder.
    entries: BTreeMap<Key, Option<Entry>>,
    listings: BTreeMap<Key, Vec<Key>>,
    readings: BTreeMap<Key, Reading>,
    #[serde(skip)]
    answers: IndexMap<Question, u128>,
    #[serde(skip)]
    uses_disk: bool,
}

impl Record {
    /// Follows `path` one name at a time. The folders on the way are recorded too, so another
    /// spelling of the path leads to the same file even after they have been moved or removed.
    fn find(&mut self, path: &Path) -> Option<Entry> {
        let mut found = match path.has_root() {
            true => Entry { canonical: Key(PathBuf::new()), is_file: false },
            false => self.entry(".".into())?,
        };
        for name in path {
            found = self.entry(found.canonical.0.join(name))?;
        }
        Some(found)
    }

    fn entry(&mut self, path: PathBuf) -> Option<Entry> {
        let key = Key(path);
        if let Some(known) = self.entries.get(&key) {
            return known.clone();
        }
        let about = self.uses_disk.then(|| fs::metadata(&key.0).ok()).flatten();
        let entry = about.map(|about| Entry {
            // A pipe has no canonical path.
            canonical: key.0.canonicalize().map_or_else(|_| key.clone(), Key),
            is_file: about.is_file(),
        });
        self.entries.insert(key, entry.clone());
        entry.inspect(|entry| _ = self.find(&entry.canonical.0))
    }

    /// What `path` is recorded under.
    fn identity(&mut self, path: &Path) -> PathBuf {
        self.find(path).map_or_else(|| path.to_owned(), |entry| entry.canonical.0)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Text(PathBuf),
    Exists(PathBuf),
}

/// A path that is saved with forward slashes, which every system reads.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(transparent)]
struct Key(PathBuf);

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.0.to_string_lossy().replace(MAIN_SEPARATOR, "/"))
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    canonical: Key,
    is_file: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "SavedReading", into = "SavedReading")]
struct Reading {
    /// As the first reader spelt it.
    path: PathBuf,
    result: Result<Source, Diagnostic>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SavedReading {
    Read { path: Key, name: String, text: String },
    Failed { message: String, place: Option<(String, usize)> },
}

impl From<Reading> for SavedReading {
    fn from(Reading { path, result }: Reading) -> Self {
        match result {
            Ok(source) => Self::Read {
                path: Key(path),
                name: source.name().to_owned(),
                text: source.text().to_owned(),
            },
            Err(error) => Self::Failed {
                message: error.message().to_owned(),
                place: error.place().map(|(file, line)| (file.to_owned(), line)),
            },
        }
    }
}

impl From<SavedReading> for Reading {
    fn from(saved: SavedReading) -> Self {
        match saved {
            SavedReading::Read { path: Key(path), name, text } => {
                Self { path, result: Ok(Source::new(name, text)) }
            }
            SavedReading::Failed { message, place } => {
                let mut error = Diagnostic::new(message);
                if let Some((file, line)) = place {
                    error = error.at_line(&file, line, "", 0..0);
                }
                Self { path: PathBuf::new(), result: Err(error) }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_leads_to_the_first_reading_after_the_folder_is_gone() {
        let (root, files) = (tempfile::tempdir().unwrap(), InputFiles::default());
        let [file, detour, missing] =
            ["a/b.csv", "a/../a/b.csv", "a/c.csv"].map(|name| root.path().join(name));
        fs::create_dir(root.path().join("a")).unwrap();
        fs::write(&file, "first").unwrap();
        assert!(files.read(&detour).is_ok() && files.read(&missing).is_err());
        fs::write(&missing, "late").unwrap();
        assert!(files.read(&missing).is_err() && !files.exists(&missing));

        fs::remove_dir_all(root.path().join("a")).unwrap();
        let source = files.read(&file).unwrap();
        assert_eq!((source.text(), Path::new(source.name())), ("first", &*file));
    }

    #[test]
    fn a_saved_record_answers_without_the_disk() {
        let (root, files) = (tempfile::tempdir().unwrap(), InputFiles::default());
        let [text, binary, other] = ["a", "b", "c"].map(|name| root.path().join(name));
        for (path, bytes) in
            [(&text, &b"ok"[..]), (&binary, b"\xef\xbb\xbf\n\xff"), (&other, b"no")]
        {
            fs::write(path, bytes).unwrap();
        }
        let (source, error) = (files.read(&text).unwrap(), files.read(&binary).unwrap_err());
        let names = files.names_in(root.path());
        let saved = serde_json::to_string(&files).unwrap();
        fs::remove_file(&text).unwrap();

        let copy: InputFiles = serde_json::from_str(&saved).unwrap();
        assert_eq!((copy.read(&text).unwrap(), copy.names_in(root.path())), (source, names));
        assert_eq!(copy.read(&binary).unwrap_err().in_one_line(), error.in_one_line());
        assert!(!copy.exists(&other) && copy.read(&other).is_err());
    }
}
