//! From a GridLAB-D model to an ordinary scenario, with its tables and data.
//!
//! Each part of the model is read by the module of its name, which claims what it carries over and
//! writes its share of a `Draft`. Whatever nobody claims is [passed over](Import::passed_over).
//!
//! ```
//! use gridwitness::{import::Import, power_sim::glm::Document, sim_core::Source};
//!
//! let model = "clock { starttime '2021-07-20 00:00:00'; stoptime '2021-07-21 00:00:00'; }
//!     module residential { implicit_enduses NONE; }
//!     object house:..3 { floor_area 1800; object waterheater {}; }";
//! let import = Import::of(&Document::parse(&Source::new("street.glm", model))?)?;
//! assert_eq!(import.homes, 3);
//! assert_eq!(import.unallowed(&[]).next().unwrap().subject, "waterheater");
//!
//! let folder = tempfile::tempdir()?;
//! import.write(folder.path())?;
//! assert!(folder.path().join(Import::SCENARIO).is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod climate;
mod clock;
mod controller;
mod draft;
mod envelope;
mod equipment;
mod feeder;
mod groups;
mod house;
mod lines;
mod loads;
mod market;
mod measure;
mod model;
mod player;
mod property;
mod row;
mod signal;
mod weather_file;

use std::io;
use std::path::Path;

use gridwitness_power_sim::feeder::GlmFeeder;
use gridwitness_power_sim::glm::{Document, Effect, Omission};
use gridwitness_sim_core::{Diagnostic, InputFiles};
use indexmap::IndexMap;
use serde::Serialize;

use crate::output::{Folder, Kind};
use draft::Draft;
use market::Market;
use model::Model;

type Read<T = ()> = Result<T, Diagnostic>;

/// A scenario that is known to load, and is not yet written.
#[derive(Clone, Debug, Serialize)]
pub struct Import {
    /// How many houses became homes.
    pub homes: usize,
    /// Whether they bid in an auction.
    pub market: bool,
    /// Whether they draw from a feeder.
    pub feeder: bool,
    /// All of the model that the scenario lacks.
    pub passed_over: Vec<Omission>,
    #[serde(skip)]
    files: IndexMap<String, String>,
}

impl Import {
    /// The scenario's file in the folder.
    pub const SCENARIO: &str = "scenario.toml";
    /// The table there of what was passed over.
    const PASSED_OVER: &str = "passed-over.csv";

    /// Imports the model at `path`.
    pub fn read(path: &Path) -> Read<Self> {
        Self::of(&Document::read(path, &InputFiles::default())?)
    }

    /// Imports a model that no other reader has claimed anything of.
    pub fn of(document: &Document) -> Read<Self> {
        let mut model = Model::new(document)?;
        let mut draft = Draft::new(&model.clock);
        let sized_by_weather = climate::read(&mut model, &mut draft)?;
        let feeder = GlmFeeder::read(document)?;
        let houses = feeder::houses(&model, feeder.as_ref())?;
        let mut homes = house::read_all(&mut model, &houses, sized_by_weather)?;
        let market = Market::read(&mut model, &mut homes)?;
        controller::write(&mut homes, &mut draft);
        groups::write(&model, &mut homes, &mut draft);
        let feeder = feeder::write(feeder, &homes, &mut draft)?;
        market::write(market.as_ref(), &model, &homes, &mut draft);

        let mut files = draft.finish(document.path())?;
        let passed_over = document.passed_over();
        files.insert(Self::PASSED_OVER.to_owned(), omissions_table(&passed_over));
        Ok(Self { homes: homes.len(), market: market.is_some(), feeder, passed_over, files })
    }

    /// The omissions that change results and are not [allowed](Omission::is_allowed).
    pub fn unallowed<'a>(&'a self, allowed: &'a [String]) -> impl Iterator<Item = &'a Omission> {
        self.passed_over.iter().filter(|omission| !omission.is_allowed(allowed))
    }

    /// The names of the scenario, of the files that it needs, and of the table of omissions.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Writes all files or none. Only those of an earlier import, unchanged since, are replaced.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut folder = Folder::create_for(Kind::Import, path)?;
        self.files.iter().try_for_each(|(name, text)| folder.write(name, text))?;
        folder.write("import.json", &format!("{:#}\n", serde_json::json!(self)))?;
        folder.commit()
    }
}

fn omissions_table(omissions: &[Omission]) -> String {
    let rows = omissions.iter().map(|Omission { file, line, effect, subject, name, why }| {
        let effect = if *effect == Effect::Harmless { "harmless" } else { "changes_results" };
        [file, &line.to_string(), effect, subject, name.as_deref().unwrap_or_default(), why]
            .map(str::to_owned)
    });
    draft::csv(["file", "line", "effect", "subject", "name", "why"], rows)
}
