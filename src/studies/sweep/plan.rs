//! What a sweep is asked to do, from a sweep file and from the command line.

use std::ops::Range;
use std::path::Path;

use gridwitness_sim_core::diagnostic::nearest;
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use serde::Serialize;

use super::{file, values};
use crate::scenario::{self, ApplicationName, Builtin, Origin};
use crate::simulation::Application;
use crate::studies::Seeds;

/// Where a setting was written.
#[derive(Clone, Debug)]
pub(super) struct Place(pub(super) Source, pub(super) Range<usize>);

impl Place {
    pub(super) fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.0.error(self.1.clone(), message)
    }
}

/// A setting and the values that it takes.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Axis {
    /// Its dotted key.
    pub(crate) key: String,
    /// Its values, as they were written.
    pub(crate) values: Vec<String>,
    /// The `KEY=VALUE` of each, with any path made relative to the working directory.
    #[serde(skip)]
    pub(super) overrides: Vec<String>,
    #[serde(skip)]
    pub(super) place: Place,
}

impl Axis {
    pub(super) fn new(key: &str, values: Vec<String>, place: Place) -> Result<Self, Diagnostic> {
        if key == "seed" {
            return Err(place
                .error("the seed is not an axis")
                .help("give it as `seeds` or --seeds"));
        }
        if key == "application" {
            return Err(place.error("the application is not an axis").help("sweep each by itself"));
        }
        if key.len() > values::TEXT_LIMIT {
            let problem = format!("this key has more than {} bytes", values::TEXT_LIMIT);
            return Err(place.error(problem).help("shorten its names"));
        }
        if values.is_empty() {
            return Err(place.error(format!("`{key}` has no values")).help("give one or more"));
        }
        let mut seen = std::collections::HashSet::new();
        if let Some(value) = values.iter().find(|value| !seen.insert(*value)) {
            return Err(place
                .error(format!("`{value}` is given twice"))
                .help("give each value once"));
        }
        let overrides = values.iter().map(|value| format!("{key}={value}")).collect();
        Ok(Self { key: key.to_owned(), values, overrides, place })
    }
}

/// A scenario, what to change in it, and what to vary.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The sweep file's name, if there is one.
    pub(super) name: Option<String>,
    /// One by default.
    pub(crate) seeds: Seeds,
    /// Whether the command runs the cases under their checks. Rows made with and without never
    /// share a journal.
    pub(crate) verify: bool,
    pub(super) origin: Origin,
    pub(super) files: InputFiles,
    /// A `KEY=VALUE` for every case, with its place if that is in a sweep file.
    pub(super) fixed: Vec<(String, Option<Place>)>,
    pub(super) axes: Vec<Axis>,
}

impl Plan {
    /// Reads a sweep file or a scenario, given by its path or by a built-in's name.
    pub fn read<A: Application>(path_or_builtin: &str) -> Result<Self, Diagnostic> {
        Self::read_from::<A>(path_or_builtin, scenario::input_files())
    }

    /// The same, where it and all that its cases read come from `files`.
    pub(crate) fn read_from<A: Application>(
        path_or_builtin: &str,
        files: InputFiles,
    ) -> Result<Self, Diagnostic> {
        let builtin = Builtin::Sweep.text(path_or_builtin);
        let origin = match builtin.filter(|_| !files.is_file(Path::new(path_or_builtin))) {
            Some(text) => Origin { source: Source::new(path_or_builtin, text), folder: "".into() },
            None => Origin::read(path_or_builtin, &files).map_err(|error| {
                match nearest(path_or_builtin, Builtin::Sweep.names()) {
                    Some(name) if error.place().is_none() => {
                        error.help(format!("did you mean `{name}`?"))
                    }
                    _ => error,
                }
            })?,
        };
        Self::from_origin::<A>(origin, files)
    }

    /// Reads the text of a sweep file or a scenario, whose paths are relative to `folder`.
    pub fn parse<A: Application>(
        source: Source,
        folder: impl AsRef<Path>,
    ) -> Result<Self, Diagnostic> {
        let origin = Origin { source, folder: folder.as_ref().to_owned() };
        Self::from_origin::<A>(origin, scenario::input_files())
    }

    fn from_origin<A: Application>(origin: Origin, files: InputFiles) -> Result<Self, Diagnostic> {
        match file::is_sweep(&origin.source) {
            true => file::read::<A>(&origin, files),
            false => Ok(Self::of(origin, files)),
        }
    }

    /// One case of a scenario.
    pub(super) fn of(origin: Origin, files: InputFiles) -> Self {
        let (fixed, axes) = (Vec::new(), Vec::new());
        Self { name: None, seeds: Seeds::Count(1), verify: true, origin, files, fixed, axes }
    }

    /// The application that its cases name, if any.
    pub(crate) fn application(&self) -> Result<Option<ApplicationName>, Diagnostic> {
        self.origin.application(None, &Vec::from_iter(self.fixed.iter().map(|it| it.0.clone())))
    }

    /// Applies a `KEY=VALUE` to every case. It takes the place of a sweep file's axis of that key.
    pub fn set(&mut self, argument: &str) {
        if let Ok((key, _)) = scenario::split_override(argument) {
            self.axes.retain(|axis| axis.key != key);
        }
        self.fixed.push((argument.to_owned(), None));
    }

    /// Runs each point on these seeds: a count such as `20`, which goes up from the scenario's own,
    /// or a list such as `3,5,8` or `101..120`.
    pub fn set_seeds(&mut self, seeds: &str) -> Result<(), Diagnostic> {
        let place = Place(Source::new("--seeds", seeds), 0..seeds.len());
        let refuse = |help: String| place.error("these seeds are not valid").help(help);
        self.seeds = seeds.parse().map_err(refuse)?;
        Ok(())
    }

    /// Adds the axis `KEY=VALUES`, or replaces a sweep file's axis of that key. The values are a
    /// list such as `1,2,5`, in which any may be a range such as `0s..60s:5s`.
    pub fn vary(&mut self, argument: &str) -> Result<(), Diagnostic> {
        const SOURCE: &str = "--vary";
        let place = Place(Source::new(SOURCE, argument), 0..argument.len());
        let (key, text) = scenario::split_override(argument).map_err(|_| {
            let help = "write it like `--vary duration=1h,2h`";
            place.error("this is not of the form KEY=VALUES").help(help)
        })?;
        let values = values::list(text).map_err(|problem| place.error(problem))?;
        let axis = Axis::new(&key, values, place)?;
        match self.axes.iter_mut().find(|known| known.key == key) {
            Some(known) if known.place.0.name() == SOURCE => {
                let help = "give all its values at once, with commas between them";
                return Err(axis.place.error(format!("`{key}` is varied twice")).help(help));
            }
            Some(known) => *known = axis,
            None => self.axes.push(axis),
        }
        Ok(())
    }
}
