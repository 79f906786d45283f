//! What all classes of element share: names, positional properties, `like` and refusals.

use std::ops::Index;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use indexmap::IndexMap;

use super::capacitor::Capacitor;
use super::circuit::Circuit;
use super::line::Line;
use super::line_code::LineCode;
use super::load::Load;
use super::regulator::RegControl;
use super::source::Vsource;
use super::transformer::Transformer;
use super::value::Value;
use super::wires::{LineGeometry, WireData};
use super::words::Word;
use super::{Read, expand, is_among};
use crate::feeder::Place;

/// An element in the middle of a script, in OpenDSS's units. Names are in lower case, with blanks
/// between them.
pub(super) trait Element: Clone {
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

    fn table(circuit: &mut Circuit) -> &mut Table<Self>;

    /// Sets a property, or gives `false` if it is not one that is modelled.
    fn set(&mut self, property: &str, value: &Value, circuit: &Circuit) -> Read<bool>;

    /// Takes what `like` copies.
    fn imitate(&mut self, other: Self, _name: &Value) -> Read {
        *self = other;
        Ok(())
    }

    /// Works out what follows from its properties, at the end of each line that edits it.
    fn settle(&mut self, _circuit: &mut Circuit) {}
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
    pub(super) fn new() -> Self {
        Self(IndexMap::new())
    }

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

const CLASSES: [Class; 9] = [
    Class::new::<Vsource>(),
    Class::new::<Line>(),
    Class::new::<LineCode>(),
    Class::new::<LineGeometry>(),
    Class::new::<WireData>(),
    Class::new::<Transformer>(),
    Class::new::<RegControl>(),
    Class::new::<Capacitor>(),
    Class::new::<Load>(),
];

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
        CLASSES.into_iter().find(|known| known.name == class).ok_or_else(|| {
            let known = CLASSES.map(|class| class.name).join(", ");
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
                entry.element.imitate(table[table.find(value)?].element.clone(), value)?;
            }
            "enabled" => entry.is_enabled = value.flag()?,
            "basefreq" | "frequency" => circuit.same_frequency(value)?,
            _ if entry.element.set(property, value, circuit)? => {}
            _ if is_among(property, T::HARMLESS) => {}
            _ => refuse_unless_default::<T>(&entry.name, property, word)?,
        }
    }
    entry.element.settle(circuit);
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
