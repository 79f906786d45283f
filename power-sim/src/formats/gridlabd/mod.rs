//! GridLAB-D's `.glm` files: their syntax, which knows no class, and their [feeder](GlmFeeder).
//!
//! A [`Document`] keeps account of what its readers use. They [take](Object::take) the objects that
//! they model, and a property counts as used once they have [asked](Object::get) for it. Whatever is
//! left is [passed over](Document::passed_over), and changes results unless it is known not to.
//!
//! ```
//! use gridwitness_power_sim::glm::{Document, Effect};
//! use gridwitness_sim_core::Source;
//!
//! let text = "object house { floor_area 100 m^2; object waterheater { tank_volume 50; }; }";
//! let document = Document::parse(&Source::new("home.glm", text))?;
//! let house = document.objects().find(|object| object.is("house")).unwrap();
//! house.take();
//! assert_eq!(house.number("floor_area", "sf")?.map(f64::round), Some(1076.0));
//!
//! let [left] = &document.passed_over()[..] else { panic!() };
//! assert_eq!((left.subject.as_str(), left.effect), ("waterheater", Effect::ChangesResults));
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod feeder;
mod number;
mod object;
mod parse;
mod preprocess;
mod schedule;
mod units;
mod value;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use gridwitness_sim_core::{InputFiles, Source};

use super::Read;
pub use crate::feeder::model::{Effect, Omission};
pub(super) use feeder::read as read_feeder;
pub use feeder::{GlmFeeder, GlmInput, GlmInputKind, GlmLoadPart, GlmValues};
pub use object::Object;
pub use preprocess::Definition;
use preprocess::Text;
pub use schedule::Schedule;
pub use value::Value;

/// Bytes of the document's [`Text`].
type Span = Range<usize>;
type Positions = HashMap<String, Vec<usize>>;

/// A model file with all that it includes.
#[derive(Debug)]
pub struct Document {
    text: Text,
    /// In the order in which they open, after those of the globals and the clock.
    blocks: Vec<Block>,
    /// The block of each name, and of each `class:id`.
    names: HashMap<String, usize>,
    schedules: HashMap<String, Schedule>,
    /// What is passed over for a reason that someone gave.
    remarks: RefCell<Vec<(usize, Omission)>>,
}

/// Anything with properties.
#[derive(Debug)]
struct Block {
    kind: Kind,
    /// The class or the module's name.
    head: Span,
    id: Option<u64>,
    /// The object that this one is written inside, unless it is the value of a property.
    within: Option<usize>,
    properties: Vec<Property>,
    /// The positions of the properties by their names in lower case, if they are many.
    positions: OnceCell<Box<Positions>>,
    claim: Cell<Claim>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Globals,
    Clock,
    Module,
    Object,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Claim {
    Open,
    /// It is modelled, so its properties are accounted for one by one.
    Taken,
    /// It is passed over whole, with a remark.
    Remarked,
}

#[derive(Debug)]
struct Property {
    name: Span,
    /// Without its quotes.
    value: Span,
    /// The block of an object that is written in place of a reference.
    inline: Option<usize>,
    used: Cell<bool>,
}

const GLOBALS: usize = 0;
const CLOCK: usize = 1;

impl Document {
    /// Reads the model at `path`, and all that it includes.
    pub fn read(path: &Path, files: &InputFiles) -> Read<Self> {
        Self::read_defining(path, files, &[])
    }

    /// As [`Self::read`], with some macros defined beforehand.
    pub fn read_defining(
        path: &Path,
        files: &InputFiles,
        definitions: &[Definition],
    ) -> Read<Self> {
        parse::parse(preprocess::expand(path, &files.read(path)?, files, definitions)?)
    }

    /// Reads a model that is already in memory. It includes files from beside its name.
    pub fn parse(source: &Source) -> Read<Self> {
        let path = Path::new(source.name());
        parse::parse(preprocess::expand(path, source, &InputFiles::default(), &[])?)
    }

    /// The model's own file, which includes any others.
    pub fn path(&self) -> &Path {
        &self.text.files()[0]
    }

    /// Every object, nested ones too, in the order in which they are written.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        self.blocks_of(Kind::Object)
    }

    /// The object that has this name, or this `class:id`.
    pub fn find(&self, name: &str) -> Option<Object<'_>> {
        self.names.get(name).map(|&index| self.object(index))
    }

    /// The settings of a module, if it is loaded. Those of all its `module` blocks are together.
    pub fn module(&self, name: &str) -> Option<Object<'_>> {
        self.blocks_of(Kind::Module).find(|module| module.is(name))
    }

    /// The properties of the clock, of which there are none if the model has no clock.
    pub fn clock(&self) -> Object<'_> {
        self.object(CLOCK)
    }

    /// What `#set` gives, as properties.
    pub fn globals(&self) -> Object<'_> {
        self.object(GLOBALS)
    }

    /// The schedule of this name.
    pub fn schedule(&self, name: &str) -> Option<&Schedule> {
        self.schedules.get(name)
    }

    fn object(&self, index: usize) -> Object<'_> {
        Object { document: self, index }
    }

    fn blocks_of(&self, kind: Kind) -> impl Iterator<Item = Object<'_>> {
        let indices = (0..self.blocks.len()).filter(move |&index| self.blocks[index].kind == kind);
        indices.map(|index| self.object(index))
    }
}

/// Whether `name` is one of the blank-separated `names`, in any case.
pub fn is_among(name: &str, names: &str) -> bool {
    names.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(name))
}

/// Classes whose objects only watch a run.
const OBSERVERS: &str = "recorder multi_recorder group_recorder collector histogram \
    violation_recorder metrics_collector metrics_collector_writer voltdump currdump billdump \
    impedance_dump jsondump assert double_assert complex_assert enum_assert int_assert";
/// Properties that any object has, and that only describe it.
const LABELS: &str = "groupid rank latitude longitude";
/// Globals that steer GridLAB-D's solver, messages and output.
const HOUSEKEEPING: &str = "profiler verbose debug quiet warn show_progress \
    suppress_repeat_messages double_format complex_format dateformat complex_output_format \
    relax_naming_rules strictnames iteration_limit threadcount savefile dumpfile dumpall \
    stylesheet pauseatexit";

impl Document {
    /// All that the readers so far have left, in the order in which it is written.
    pub fn passed_over(&self) -> Vec<Omission> {
        // It fixes our draws too, whether or not this model has any.
        self.globals().get("randomseed");
        let remarked = self.remarks.borrow().len();
        (0..self.blocks.len()).for_each(|index| remark_on_the_rest(self.object(index)));
        let mut all = self.remarks.borrow().clone();
        // A later reader may yet claim these.
        self.remarks.borrow_mut().truncate(remarked);
        all.sort_by_key(|&(at, _)| at);
        // Objects of a range share their lines.
        all.dedup();
        all.into_iter().map(|(_, omission)| omission).collect()
    }

    fn remark(&self, at: usize, subject: String, name: Option<String>, effect: Effect, why: &str) {
        let (file, line) = self.text.place(at);
        let (file, why) = (file.display().to_string(), why.to_owned());
        self.remarks.borrow_mut().push((at, Omission { file, line, effect, subject, name, why }));
    }
}

fn is_under_an_observer(object: Object) -> bool {
    object.parent().is_ok_and(|parent| parent.is_some_and(|parent| parent.is(OBSERVERS)))
}

fn remark_on_the_rest(object: Object) {
    let block = object.block();
    match block.claim.get() {
        Claim::Remarked => {}
        Claim::Open if object.is(OBSERVERS) => {
            object.remark(block.head.start, None, Effect::Harmless, "it only watches the run");
        }
        Claim::Open if object.is("player") && is_under_an_observer(object) => {
            object.remark(block.head.start, None, Effect::Harmless, "it only feeds an assert");
        }
        Claim::Open => {
            object.remark(block.head.start, None, Effect::ChangesResults, "it is not modelled");
        }
        Claim::Taken => {
            for value in object.properties().filter(|value| !value.property.used.get()) {
                let (effect, why) = match block.kind {
                    Kind::Object if is_among(value.name(), LABELS) => {
                        (Effect::Harmless, "it only describes the object")
                    }
                    Kind::Globals if is_among(value.name(), HOUSEKEEPING) => {
                        (Effect::Harmless, "it only steers GridLAB-D itself")
                    }
                    Kind::Module if object.is("tape assert") => {
                        (Effect::Harmless, "it only shapes GridLAB-D's output")
                    }
                    _ => (Effect::ChangesResults, "it is not modelled"),
                };
                object.remark(value.property.name.start, Some(value.name()), effect, why);
            }
        }
    }
}
