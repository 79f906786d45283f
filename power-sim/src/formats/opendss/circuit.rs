//! All that a script has defined so far, and what all its classes of element share: names,
//! positional properties, `like` and refusals.

use std::ops::Index;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::IndexMap;

use super::line::{Line, LineCode};
use super::load::{Capacitor, Load};
use super::source::Vsource;
use super::transformer::{RegControl, Transformer};
use super::value::{Value, Word};
use super::wires::{LineGeometry, WireData};
use super::{Read, expand, is_among};
use crate::feeder::{EarthModel, Model, Place};

/// A class of element that a circuit has a table of.
pub(super) trait InCircuit: Sized {
    fn table(circuit: &mut Circuit) -> &mut Table<Self>;
}

/// Makes the circuit, with a table for each class that is modelled.
macro_rules! circuit {
    ($($table:ident: $class:ty,)*) => {
        pub(super) struct Circuit {
            name: String,
            pub(super) frequency: f64,
            /// In kilovolts.
            pub(super) voltage_bases: Vec<f64>,
            /// For the lines that are defined from now on.
            pub(super) earth: EarthModel,
            pub(super) load_scale: f64,
            /// Where the controls were turned off, if they are.
            pub(super) controls_off: Option<Place>,
            $(pub(super) $table: Table<$class>,)*
        }

        impl Circuit {
            pub(super) fn new(frequency: f64) -> Self {
                Self {
                    name: String::new(),
                    frequency,
                    voltage_bases: Vec::new(),
                    earth: EarthModel::Deri,
                    load_scale: 1.0,
                    controls_off: None,
                    $($table: Table(IndexMap::new()),)*
                }
            }
        }

        $(impl InCircuit for $class {
            fn table(circuit: &mut Circuit) -> &mut Table<Self> {
                &mut circuit.$table
            }
        })*

        const CLASSES: &[Class] = &[$(Class::new::<$class>()),*];
    };
}

circuit! {
    sources: Vsource,
    lines: Line,
    codes: LineCode,
    geometries: LineGeometry,
    wires: WireData,
    transformers: Transformer,
    regulators: RegControl,
    capacitors: Capacitor,
    loads: Load,
}

impl Circuit {
    /// Makes or finds an element. A circuit's properties are those of its source, `vsource.source`.
    pub(super) fn element(&mut self, target: &Target, is_new: bool) -> Read<(Class, usize)> {
        let Target { whole, class, name } = target;
        if is_new && class == "circuit" && self.sources.is_empty() {
            self.name = name.text().to_owned();
            let class = Class::new::<Vsource>();
            return Ok((class, (class.add)(self, "source", whole)?));
        }
        if is_new && (class == "circuit" || class == Vsource::CLASS) {
            let error =
                whole.error(format!("`{whole}` is a second source, which is not supported"));
            return Err(error.help("start with `clear` and `new circuit`; edit `vsource.source`"));
        }
        if class == "circuit" {
            return Err(whole.is_not("an element", "edit `vsource.source`"));
        }
        let class = Class::of(target)?;
        let index =
            if is_new { (class.add)(self, name.text(), whole) } else { (class.find)(self, name) };
        Ok((class, index?))
    }

    /// Opens or closes one terminal of a switch. `words` are the terminal and the conductor.
    pub(super) fn operate(&mut self, target: &Target, words: &[Word], is_open: bool) -> Read {
        let refusal = || {
            let whole = &target.whole;
            let error = whole.error(format!("opening or closing `{whole}` so is not supported"));
            error.help("operate all phases of a line with `switch=yes`, or use `disable`")
        };
        let conductor = words.get(1).map_or(Ok(0.0), |word| word.value.number())?;
        if target.class != Line::CLASS || conductor != 0.0 {
            return Err(refusal());
        }
        let terminal = words.first().map_or(Ok(1), |word| word.value.count(2))?;
        let line = self.lines.element_mut(self.lines.find(&target.name)?);
        if is_open && !line.is_switch {
            return Err(refusal());
        }
        line.is_open[terminal - 1] = is_open;
        Ok(())
    }

    /// Refuses a frequency other than the circuit's, for which reactances would need correcting.
    pub(super) fn same_frequency(&self, value: &Value) -> Read {
        if value.number()? == self.frequency {
            return Ok(());
        }
        let wanted = format!("the circuit's frequency, {} Hz", self.frequency);
        Err(value.is_not(&wanted, "use one, and `set defaultbasefrequency` before `new circuit`"))
    }

    pub(super) fn model(&self, file: &Source) -> Read<Model> {
        let source = self.sources.enabled().next().ok_or_else(|| {
            let error = Diagnostic::new(format!("`{}` has no circuit with a source", file.name()));
            error.help("give the master file, which has `new circuit.NAME`")
        })?;
        let mut model = Model::new(&self.name, source.model()?);
        model.frequency = self.frequency;
        model.voltage_bases = self.voltage_bases.iter().map(|kv| kv * 1e3).collect();
        for line in self.lines.enabled().filter(|line| line.element.is_open == [false; 2]) {
            model.lines.push(line.model(self)?);
        }
        model.transformers =
            self.transformers.enabled().map(|unit| unit.model()).collect::<Read<_>>()?;
        model.loads = self.loads.enabled().map(|load| load.model(self.load_scale)).collect();
        for capacitor in self.capacitors.enabled() {
            model.capacitors.extend(capacitor.model()?);
        }
        for regulator in self.regulators.enabled() {
            model.regulators.extend(regulator.model(self)?);
        }
        if let Some(place) = self.controls_off.as_ref().filter(|_| !model.regulators.is_empty()) {
            model.regulators.clear();
            let notice = "controls are off: taps stay as written, even after an earlier `solve`";
            model.notices.push(place.error(notice));
        }
        Ok(model)
    }
}

/// An element in the middle of a script, in OpenDSS's units. Names are in lower case, with blanks
/// between them.
pub(super) trait Element: Clone + InCircuit {
    const CLASS: &str;
    /// All of them, in OpenDSS's order, which gives unnamed values and short names their meaning.
    const PROPERTIES: &str;
    /// Those that cannot change a snapshot power flow.
    const HARMLESS: &str;
    /// Those that are supported only at their default.
    const ONLY: &[(&str, &str)] = &[];
    /// Whether it only holds data for others. Defining such a one again edits it.
    const IS_DATA: bool = false;

    /// One with OpenDSS's defaults.
    fn new(circuit: &Circuit) -> Self;

    /// Sets a property, or gives `false` if it is not one that is modelled.
    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool>;

    /// Takes what `like` copies.
    fn copy_from(&mut self, other: Self, _name: &Value) -> Read {
        *self = other;
        Ok(())
    }

    /// Works out what follows from its properties, at the end of each line that edits it.
    fn finish_edit(&mut self, _circuit: &mut Circuit) {}
}

/// The refusal of a `like` that OpenDSS accepts, but then gets wrong without a word.
pub(super) fn cannot_copy(what: &str, original: &Value) -> Diagnostic {
    let error = original.error(format!("`like` is not supported for {what} of `{original}`"));
    error.help("OpenDSS would not make a true copy: write the properties out")
}

/// `class.name`
pub(super) struct Target<'a> {
    pub(super) whole: Value<'a>,
    pub(super) class: String,
    pub(super) name: Value<'a>,
}

impl<'a> Target<'a> {
    pub(super) fn parse(whole: &Value<'a>) -> Read<Self> {
        match whole.text().find('.').map(|dot| whole.split_at(dot)) {
            Some((class, name)) if !name.text().is_empty() => {
                Ok(Self { whole: whole.clone(), class: class.lowercase(), name })
            }
            _ => Err(whole.is_not("an element", "write its class and name, as in `line.l1`")),
        }
    }
}

#[derive(Clone)]
pub(super) struct Entry<T> {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) is_enabled: bool,
    pub(super) element: T,
}

/// The elements of one class, by name in lower case.
pub(super) struct Table<T>(IndexMap<String, Entry<T>>);

impl<T: Element> Table<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn find(&self, name: &Value) -> Read<usize> {
        self.0.get_index_of(&name.lowercase()).ok_or_else(|| {
            let error = name.error(format!("no {} `{name}` is defined before this", T::CLASS));
            error.help(suggest(name.text(), self.0.values().map(|entry| &entry.name)))
        })
    }

    pub(super) fn element_mut(&mut self, index: usize) -> &mut T {
        &mut self.0[index].element
    }

    pub(super) fn enabled(&self) -> impl Iterator<Item = &Entry<T>> {
        self.0.values().filter(|entry| entry.is_enabled)
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = Entry<T>;

    fn index(&self, index: usize) -> &Entry<T> {
        &self.0[index]
    }
}

/// What a script can do to the elements of one class, each known by its index.
#[derive(Clone, Copy)]
pub(super) struct Class {
    name: &'static str,
    pub(super) add: fn(&mut Circuit, &str, &Value) -> Read<usize>,
    pub(super) find: fn(&mut Circuit, &Value) -> Read<usize>,
    pub(super) count: fn(&mut Circuit) -> usize,
    pub(super) enable: fn(&mut Circuit, usize, bool),
    pub(super) edit: fn(&mut Circuit, usize, &[Word]) -> Read,
}

impl Class {
    pub(super) const fn new<T: Element>() -> Self {
        Self {
            name: T::CLASS,
            add: add::<T>,
            find: |circuit, name| T::table(circuit).find(name),
            count: |circuit| T::table(circuit).0.len(),
            enable: |circuit, index, is_on| T::table(circuit).0[index].is_enabled = is_on,
            edit: edit::<T>,
        }
    }

    pub(super) fn of(target: &Target) -> Read<Self> {
        let Target { whole, class, .. } = target;
        CLASSES.iter().copied().find(|known| known.name == class).ok_or_else(|| {
            let known = Vec::from_iter(CLASSES.iter().map(|class| class.name)).join(", ");
            let error = whole.error(format!("`{whole}` is of the unsupported class `{class}`"));
            error.help(format!("it could change the answer: remove it, or model it with {known}"))
        })
    }
}

fn add<T: Element>(circuit: &mut Circuit, name: &str, at: &Value) -> Read<usize> {
    if !T::IS_DATA && T::CLASS != Vsource::CLASS && circuit.sources.is_empty() {
        let error = at.error(format!("`{at}` comes before any circuit"));
        return Err(error.help("start from the master file, which has `new circuit.NAME`"));
    }
    let element = T::new(circuit);
    let entry = Entry { name: name.to_owned(), place: at.place(), is_enabled: true, element };
    let table = &mut T::table(circuit).0;
    match table.get_index_of(&name.to_lowercase()) {
        None => Ok(table.insert_full(name.to_lowercase(), entry).0),
        Some(index) if T::IS_DATA => Ok(index),
        Some(_) => {
            let error = at.error(format!("{} `{name}` is defined twice", T::CLASS));
            Err(error.help("rename one of them, or change the first with `edit`"))
        }
    }
}

fn edit<T: Element>(circuit: &mut Circuit, index: usize, words: &[Word]) -> Read {
    let mut entry = T::table(circuit)[index].clone();
    let mut next = 0;
    for word in words {
        let (position, property) = property::<T>(word, next)?;
        next = position + 1;
        let value = &word.value;
        match property {
            "like" => {
                let table = T::table(circuit);
                entry.element.copy_from(table[table.find(value)?].element.clone(), value)?;
            }
            "enabled" => entry.is_enabled = value.flag()?,
            "basefreq" | "frequency" => circuit.same_frequency(value)?,
            _ if entry.element.set(property, value, circuit)? => {}
            _ if is_among(property, T::HARMLESS) => {}
            _ => refuse_unless_default::<T>(&entry.name, property, word)?,
        }
    }
    entry.element.finish_edit(circuit);
    T::table(circuit).0[index] = entry;
    Ok(())
}

/// The property that a word names, or else the one at the position `next`.
fn property<T: Element>(word: &Word, next: usize) -> Read<(usize, &'static str)> {
    let all = || T::PROPERTIES.split_whitespace();
    match &word.name {
        Some(name) => expand(name.text(), T::PROPERTIES).ok_or_else(|| {
            name.is_not(&format!("a property of a {}", T::CLASS), suggest(name.text(), all()))
        }),
        None => all().enumerate().nth(next).ok_or_else(|| {
            word.value.is_not("the value of any property", "write it as `name=value`")
        }),
    }
}

fn refuse_unless_default<T: Element>(name: &str, property: &str, word: &Word) -> Read {
    let value = &word.value;
    let is_default = |default: &'static str| match default.parse::<f64>() {
        Ok(default) => value.number() == Ok(default),
        Err(_) if default == "no" => value.flag() == Ok(false),
        Err(_) => expand(value.text(), default).is_some(),
    };
    let help = match T::ONLY.iter().find(|(only, _)| *only == property) {
        Some((_, default)) if is_default(default) => return Ok(()),
        Some((_, default)) => format!("only `{property}={default}` is modelled"),
        None => "it could change the answer: remove it, or say the same another way".to_owned(),
    };
    let problem = format!("{} `{name}` has the unsupported `{property}={value}`", T::CLASS);
    Err(word.head().error(problem).help(help))
}
