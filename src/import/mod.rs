//! From a GridLAB-D model to an ordinary scenario, with its tables and data.
//!
//! Each part of the model is read by the module of its name, which claims what it carries over and
//! writes its share of a `Draft`. Whatever nobody claims is [passed over](Import::passed_over).

mod climate;
mod clock;
mod devices;
mod draft;
mod end_uses;
mod envelope;
mod equipment;
mod faults;
mod feeder;
mod group;
mod house;
mod inputs;
mod inverters;
mod loads;
mod model;
mod player;
mod profiles;
mod signal;
mod sizing;
mod voltage;

use std::io;
use std::path::Path;

use gridwitness_power_sim::glm::{Document, Effect, GlmFeeder, Omission};
use gridwitness_sim_core::Diagnostic;
use indexmap::IndexMap;
use serde::Serialize;

use crate::output::{Folder, Kind};
use crate::simulation::Application;
use clock::Clock;
pub(crate) use clock::DAY;
pub(crate) use draft::{Draft, duration, quantity, rounded};
pub(crate) use house::{Cell, Home};
use inputs::Inputs;
pub(crate) use inputs::feeder_at_start;
pub(crate) use model::{Model, difference, expect, positive};
pub(crate) use signal::Signal;

pub(crate) type Read<T = ()> = Result<T, Diagnostic>;

/// An application that has objects of its own in a GridLAB-D model.
pub(crate) trait Importable: Application {
    /// What it has read of them.
    type Objects<'a>;

    /// The classes that it looks for under a house, with blanks between them.
    const CHILDREN: &str;
    /// The keys that it may put in a home's row, and that a group of homes does not have.
    const ROW_KEYS: &[&str];

    /// Claims its objects before the homes are written, so that it can change their setpoints.
    fn read<'a>(
        model: &mut Model<'a>,
        homes: &mut [Home<'a>],
        draft: &mut Draft,
    ) -> Read<Self::Objects<'a>>;

    /// Writes its tables, once the homes are final.
    fn write(
        objects: Self::Objects<'_>,
        model: &Model,
        homes: &[Home],
        draft: &mut Draft,
    ) -> Outcome;
}

/// What there is to say of an application's part of an import.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Outcome {
    /// Its fields of the JSON.
    #[serde(flatten)]
    pub(crate) fields: serde_json::Value,
    /// What follows "Wrote 3 homes with".
    #[serde(skip)]
    pub(crate) phrase: &'static str,
    /// Any lines to print after that.
    #[serde(skip)]
    pub(crate) caveats: &'static str,
}

/// A scenario that is known to load, and is not yet written.
#[derive(Clone, Debug, Serialize)]
pub struct Import {
    /// How many houses became homes.
    pub homes: usize,
    #[serde(flatten)]
    pub(crate) application: Outcome,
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

    /// Imports a model that no other reader has claimed anything of, as a scenario of `A`.
    pub(crate) fn new<A: Importable>(document: &Document) -> Read<Self> {
        let mut model = Model::new(document, A::CHILDREN, Clock::read(document.clock())?)?;
        // A scenario stops loading at its first kind of fault, so it is tried again without those houses.
        loop {
            let known = model.faults.count();
            let import = Self::of_sound_houses::<A>(&mut model);
            if model.faults.count() == known {
                return model.faults.report().and(import);
            }
        }
    }

    /// Imports the houses that have no known fault, and adds the faults that it finds.
    fn of_sound_houses<A: Importable>(model: &mut Model) -> Read<Self> {
        let document = model.document;
        let mut draft = Draft::new(&model.clock);
        let climate = climate::read(model, &mut draft)?;
        let inputs = Inputs::read(model)?;
        let feeder = GlmFeeder::read_with(document, &inputs.at_start())?;
        let houses = feeder::houses(model, feeder.as_ref())?;
        let mut homes = house::read_all(model, &houses, &climate, A::SERVERS)?;
        for home in &mut homes {
            let read = voltage::read(home, feeder.is_some())
                .and_then(|()| devices::read(model, home, feeder.is_some()));
            model.faults.check(home.house, read);
        }
        inverters::read(model, &mut homes, &climate)?;
        devices::list_the_rest(model);
        let objects = A::read(model, &mut homes, &mut draft)?;
        group::write(model, &mut homes, A::ROW_KEYS, &mut draft);
        feeder.iter().try_for_each(|feeder| inputs.write(feeder, &model.clock, &mut draft))?;
        let feeder = feeder::write(feeder, &homes, &mut draft)?;
        let application = A::write(objects, model, &homes, &mut draft);

        let mut files = draft.finish::<A>(document.path(), &mut model.faults)?;
        let passed_over = document.passed_over();
        files.insert(Self::PASSED_OVER.to_owned(), omissions_table(&passed_over));
        Ok(Self { homes: homes.len(), application, feeder, passed_over, files })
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
