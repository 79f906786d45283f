//! What all classes of element share: names, positional properties, `like` and refusals.

use std::ops::{Index, IndexMut};

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::{nearest, suggest};
use indexmap::IndexMap;

use super::circuit::{CLASSES, Circuit};
use super::value::{Value, Word};
use super::{Read, expand, is_among};
use crate::feeder::{BranchKind, Inlet, Place, Terminal};

/// A class of element that a circuit has a table of.
pub(super) trait InCircuit: Sized {
    fn table(circuit: &Circuit) -> &Table<Self>;
    fn table_mut(circuit: &mut Circuit) -> &mut Table<Self>;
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
    /// The kind of branch that it becomes, if any.
    const KIND: Option<BranchKind> = None;

    /// One with OpenDSS's defaults.
    fn new(circuit: &Circuit) -> Self;

    /// Sets a property, or gives `false` if it is not one that is modelled.
    fn set(&mut self, property: &str, value: &Value, circuit: &mut Circuit) -> Read<bool>;

    /// Takes what `like` copies.
    fn copy_from(&mut self, other: Self, _name: &Value) -> Read {
        *self = other;
        Ok(())
    }

    /// Works out what follows from its properties, at the end of each line that edits it.
    fn finish_edit(&mut self, _circuit: &mut Circuit) {}

    /// The phases of one of its terminals, from 0, for a control to watch.
    fn phases_at(&self, _terminal: usize, _circuit: &Circuit) -> Option<Terminal> {
        None
    }
}

/// The names that the OpenDSS reader knows in one class, from which the manual lists them.
#[derive(Clone, Copy, Debug)]
pub struct OpenDssClass {
    /// The class, in lower case.
    pub name: &'static str,
    /// All of its properties, with blanks between them.
    pub properties: &'static str,
    /// Those that are accepted and not used.
    pub harmless: &'static str,
    /// Those that are supported at one value only, with that value.
    pub only: &'static [(&'static str, &'static str)],
}

impl OpenDssClass {
    pub(super) const fn of<T: Element>() -> Self {
        Self { name: T::CLASS, properties: T::PROPERTIES, harmless: T::HARMLESS, only: T::ONLY }
    }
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
    /// For its first two terminals, a bit for each conductor that is open.
    pub(super) open: [u32; 2],
    pub(super) element: T,
}

pub(super) const ALL_CONDUCTORS: u32 = u32::MAX;

impl<T: Element> Entry<T> {
    pub(super) fn error(&self, problem: &str) -> Diagnostic {
        self.place.error(format!("{} `{}` {problem}", T::CLASS, self.name))
    }

    /// Whether no terminal of its so many `phases` is open. One that is open in part is refused.
    pub(super) fn is_closed(&self, phases: usize) -> Read<bool> {
        let all = ALL_CONDUCTORS >> (32 - phases);
        match self.open.map(|open| open & all) {
            [0, 0] => Ok(true),
            open if open.contains(&all) => Ok(false),
            _ => Err(self.error("has only some phases open").help("only a line can be opened so")),
        }
    }
}

/// The elements of one class, by name in lower case.
pub(super) struct Table<T>(IndexMap<String, Entry<T>>);

impl<T: Element> Table<T> {
    pub(super) fn new() -> Self {
        Self(IndexMap::new())
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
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

    pub(super) fn named(&self, name: &Value) -> Read<&T> {
        Ok(&self[self.find(name)?].element)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry<T>> {
        self.0.values()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry<T>> {
        self.0.values_mut()
    }

    pub(super) fn enabled(&self) -> impl Iterator<Item = &Entry<T>> {
        self.iter().filter(|entry| entry.is_enabled)
    }

    /// The one whose `name` a model has.
    pub(super) fn modelled_as(&mut self, name: &str) -> &mut T {
        &mut self.0[&name.to_lowercase()].element
    }
}

impl<T> IndexMut<usize> for Table<T> {
    fn index_mut(&mut self, index: usize) -> &mut Entry<T> {
        &mut self.0[index]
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
    kind: Option<BranchKind>,
    pub(super) add: fn(&mut Circuit, &str, &Value) -> Read<usize>,
    pub(super) find: fn(&Circuit, &Value) -> Read<usize>,
    pub(super) name_of: fn(&Circuit, usize) -> Option<&str>,
    pub(super) enable: fn(&mut Circuit, usize, bool),
    pub(super) edit: fn(&mut Circuit, usize, &[Word]) -> Read,
    open: fn(&mut Circuit, usize) -> &mut [u32; 2],
    phases_at: fn(&Circuit, usize, usize) -> Option<Terminal>,
}

/// A terminal of an element of any class.
#[derive(Clone, Copy)]
pub(super) struct Port {
    pub(super) class: Class,
    pub(super) index: usize,
    /// From 0.
    pub(super) terminal: usize,
}

impl Port {
    /// The first terminal of the element that is `written` as `class.name`.
    pub(super) fn find(written: &Value, circuit: &Circuit) -> Read<Self> {
        let target = Target::parse(written)?;
        let class = Class::of(&target)?;
        Ok(Self { class, index: (class.find)(circuit, &target.name)?, terminal: 0 })
    }

    pub(super) fn at(self, terminal: usize) -> Self {
        Self { terminal, ..self }
    }

    /// Opens or closes the conductors whose bits are in `mask`. A third terminal counts as the
    /// second, since only a transformer has one, and that cannot be open.
    pub(super) fn operate(self, circuit: &mut Circuit, mask: u32, is_open: bool) {
        let open = &mut (self.class.open)(circuit, self.index)[self.terminal.min(1)];
        *open = if is_open { *open | mask } else { *open & !mask };
    }

    pub(super) fn phases(self, circuit: &Circuit) -> Option<Terminal> {
        (self.class.phases_at)(circuit, self.index, self.terminal)
    }

    /// None unless it is a terminal of a branch.
    pub(super) fn inlet(self, circuit: &Circuit) -> Option<Inlet> {
        let branches = vec![(self.class.name_of)(circuit, self.index)?.to_owned()];
        Some(Inlet { kind: self.class.kind?, branches, terminal: self.phases(circuit)? })
    }
}

impl Class {
    pub(super) const fn new<T: Element + 'static>() -> Self {
        Self {
            name: T::CLASS,
            kind: T::KIND,
            add: add::<T>,
            find: |circuit, name| T::table(circuit).find(name),
            name_of: |circuit, index| Some(&T::table(circuit).0.get_index(index)?.1.name),
            enable: |circuit, index, is_on| T::table_mut(circuit)[index].is_enabled = is_on,
            edit: edit::<T>,
            open: |circuit, index| &mut T::table_mut(circuit)[index].open,
            phases_at: |circuit, index, at| T::table(circuit)[index].element.phases_at(at, circuit),
        }
    }

    pub(super) fn of(target: &Target) -> Read<Self> {
        let Target { whole, class, .. } = target;
        CLASSES.iter().copied().find(|known| known.name == class).ok_or_else(|| {
            let error = whole.error(format!("`{whole}` is of the unsupported class `{class}`"));
            error.help(match nearest(class, CLASSES.iter().map(|class| class.name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "it could change the answer: remove it, or put a load in its place".into(),
            })
        })
    }
}

fn add<T: Element>(circuit: &mut Circuit, name: &str, at: &Value) -> Read<usize> {
    if !T::IS_DATA && T::CLASS != "vsource" && circuit.sources.is_empty() {
        let error = at.error(format!("`{at}` comes before any circuit"));
        return Err(error.help("start from the master file, which has `new circuit.NAME`"));
    }
    let element = T::new(circuit);
    let (place, is_enabled, open) = (at.place(), true, [0; 2]);
    let entry = Entry { name: name.to_owned(), place, is_enabled, open, element };
    let table = &mut T::table_mut(circuit).0;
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
                entry.element.copy_from(T::table(circuit).named(value)?.clone(), value)?;
                entry.is_enabled = true;
            }
            "enabled" => entry.is_enabled = value.flag()?,
            "basefreq" | "frequency" => circuit.same_frequency(value)?,
            _ if entry.element.set(property, value, circuit)? => {}
            _ if is_among(property, T::HARMLESS) => {}
            _ => refuse_unless_default::<T>(&entry.name, property, word)?,
        }
    }
    entry.element.finish_edit(circuit);
    T::table_mut(circuit)[index] = entry;
    Ok(())
}

/// The property that a word names, or else the one at the position `next`.
fn property<T: Element>(word: &Word, next: usize) -> Read<(usize, &'static str)> {
    let all = || T::PROPERTIES.split_ascii_whitespace();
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
