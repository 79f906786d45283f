//! The TOML form of an assembly.
//!
//! It is read in layers: events and interfaces, component types, instances, connections. The faults
//! of one layer are reported together, and keep the next from being read, where they would echo.

mod connections;
mod types;

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Table, Text, Value};
use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::{IndexMap, IndexSet};

use super::Assembly;
use crate::assembly::{Choice, ComponentType, Instance};
use crate::form::{self, Constants, entries, take_keys, texts};
use crate::model::default_name;
use connections::Connection;
use types::Assume;

/// Placing a fault and finding its remedy each take a pass over the file, so there is a limit.
const MAX_FAULTS: usize = 20;

/// The highest rate and the largest size, so that no sum of their products can overflow.
const MAX_NUMBER: u32 = 1_000_000;

/// The parts of the file that say how the assembly behaves, which are not read here.
pub(super) struct Slots<'a> {
    pub(crate) channel: Option<Value<'a>>,
    /// One for each component type.
    pub(crate) variables: Vec<Option<Value<'a>>>,
    /// One for each component type.
    pub(crate) behaviours: Vec<Option<Value<'a>>>,
}

/// Reads an assembly's structure and checks its types, in time linear in the file's length.
pub(super) fn read<'a>(
    source: &'a Source,
    overrides: &[String],
) -> Result<(Assembly, Slots<'a>), Diagnostic> {
    take_keys! {
        Table::parse(source)? => name, constants, rates, rate_unit, locations, default_dependences,
        events, interfaces, component_types, instances, properties, channel
    }

    let constants = form::read_constants(source, constants, overrides)?;
    let mut reader = Reader { source, constants, rates: None };
    reader.rates = rates.map(|rates| reader.allowed_rates(rates)).transpose()?;
    let mut assembly = Assembly {
        name: text_or(name, &default_name(source))?,
        source: source.clone(),
        constants: reader.constants.clone(),
        rate_unit: text_or(rate_unit, "Hz")?,
        may_add_locations: locations.is_none(),
        locations: reader.allowed_locations(locations)?,
        events: reader.events(events)?,
        interfaces: reader.interfaces(interfaces)?,
        types: Vec::new(),
        instances: IndexMap::new(),
        subscriptions: Vec::new(),
        links: Vec::new(),
        requirements: Vec::new(),
        notices: Vec::new(),
    };
    let assume = reader.assumption(default_dependences, Assume::All)?;
    let mut slots = Slots { channel, variables: Vec::new(), behaviours: Vec::new() };
    assembly.types = each(entries(component_types)?, |(name, body)| {
        reader.component(&assembly, name, body, assume, &mut slots)
    })?;
    let connections = reader.instances(&mut assembly, instances)?;
    each(connections, |connection| reader.connect(&mut assembly, connection))?;
    if let Some(properties) = properties {
        assembly.requirements = form::read_requirements(&properties.table()?)?;
    }
    Ok((assembly, slots))
}

/// What every layer needs of the file.
struct Reader<'a> {
    source: &'a Source,
    constants: Constants,
    /// The only rates allowed, if the file lists them.
    rates: Option<IndexSet<u32>>,
}

impl Reader<'_> {
    fn fault(&self, span: &Range<usize>, message: String, help: impl Into<String>) -> Diagnostic {
        self.source.error(span.clone(), message).help(help)
    }

    /// The fault of a `name` that is none of the `known`. `what` follows "there is no".
    fn unknown(
        &self,
        name: &Text,
        what: &str,
        known: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Diagnostic {
        let Text { text, span } = name;
        self.fault(span, format!("there is no {what} `{text}`"), suggest(text, known))
    }

    /// The number of the entry called `name`.
    fn find<T>(
        &self,
        table: &IndexMap<String, T>,
        name: &Text,
        what: &str,
    ) -> Result<usize, Diagnostic> {
        table.get_index_of(&name.text).ok_or_else(|| self.unknown(name, what, table.keys()))
    }

    fn check_name(&self, name: &Text, what: &str) -> Result<(), Diagnostic> {
        form::check_name(self.source, name, what)
    }

    /// Refuses a list that has a name twice.
    fn distinct(&self, names: Vec<Text>) -> Result<IndexSet<String>, Diagnostic> {
        let mut set = IndexSet::new();
        for Text { text, span } in names {
            if let Some(twin) = set.replace(text) {
                return Err(self.fault(&span, format!("`{twin}` is listed twice"), "remove one"));
            }
        }
        Ok(set)
    }

    /// A whole number above zero, or the name of a constant that is one.
    fn positive(&self, value: Value<'_>, what: &str) -> Result<u32, Diagnostic> {
        let (span, constants) = (value.span(), &self.constants);
        let number = match value.is_text() {
            true => match constants[self.find(constants, &value.text()?, "constant")?] {
                crate::Value::Integer(number) => Some(number),
                _ => None,
            },
            false => value.as_integer(),
        };
        let small = number.and_then(|number| u32::try_from(number).ok());
        small.filter(|number| (1..=MAX_NUMBER).contains(number)).ok_or_else(|| {
            let found = number.map_or("this".to_owned(), |number| number.to_string());
            let help = format!("write a whole number from 1 to {MAX_NUMBER}, or a constant's name");
            self.fault(&span, format!("{what} cannot be {found}"), help)
        })
    }

    fn allowed_rates(&self, rates: Value<'_>) -> Result<IndexSet<u32>, Diagnostic> {
        rates.list("[1, 5, 20]", |rate| self.positive(rate, "a rate")).map(IndexSet::from_iter)
    }

    fn allowed_locations(&self, list: Option<Value<'_>>) -> Result<IndexSet<String>, Diagnostic> {
        let span = list.as_ref().map(Value::span);
        let names = texts(list)?;
        if let Some(span) = span.filter(|_| names.is_empty()) {
            let help = "name a location, or leave the key out to allow any";
            return Err(self.fault(&span, "`locations` is empty".into(), help));
        }
        names.iter().try_for_each(|name| self.check_location(name))?;
        self.distinct(names)
    }

    /// Adds the instances. Their connections are handed back, for they may name later ones.
    fn instances<'v>(
        &self,
        assembly: &mut Assembly,
        table: Option<Value<'v>>,
    ) -> Result<Vec<Connection<'v>>, Diagnostic> {
        let types = assembly.types.iter().map(|component| (component.name.clone(), ()));
        let types = IndexMap::from_iter(types);
        let (mut connections, mut size) = (Vec::new(), 0);
        each(entries(table)?, |(name, body)| {
            self.check_name(&name, "an instance")?;
            let body = body.table()?;
            let [of_type, location, modes, connect] =
                body.take(["type", "location", "modes", "connect"])?;
            let of_type = of_type.ok_or_else(|| {
                let help = r#"add a line such as type = "Sensor""#;
                self.fault(&name.span, format!("`{}` has no `type`", name.text), help)
            })?;
            let of_type = self.find(&types, &of_type.text()?, "component type")?;
            size += size_of_instance(&assembly.types[of_type]);
            if size > MAX_SIZE {
                let message = format!("the assembly has over {MAX_SIZE} ports and dependences");
                let help = "declare `triggers` and `feeds` for the types with most ports";
                return Err(self.fault(&name.span, message, help));
            }
            let modes = self.initial_modes(&assembly.types[of_type], modes)?;
            let location = self.location(assembly, location)?;
            let instance = Instance { of_type, location, modes, span: name.span };
            let (instance, _) = assembly.instances.insert_full(name.text, instance);
            let own = entries(connect)?.into_iter();
            connections.extend(own.map(|(port, value)| Connection { instance, port, value }));
            Ok(())
        })?;
        if assembly.instances.is_empty() {
            let help = "add a table such as `[instances.GPS]`, with the `type` of the component";
            return Err(self.fault(&(0..0), "this assembly has no instances".into(), help));
        }
        Ok(connections)
    }

    fn initial_modes(
        &self,
        component: &ComponentType,
        table: Option<Value<'_>>,
    ) -> Result<Vec<usize>, Diagnostic> {
        let mut modes = vec![0; component.modes.len()];
        for (variable, value) in entries(table)? {
            let mode = self.find(&component.modes, &variable, "mode variable")?;
            let (value, known) = (value.text()?, &component.modes[mode]);
            let position = known.iter().position(|known| *known == value.text);
            modes[mode] = position.ok_or_else(|| self.unknown(&value, "mode", known))?;
        }
        Ok(modes)
    }

    fn location(
        &self,
        assembly: &mut Assembly,
        value: Option<Value<'_>>,
    ) -> Result<Choice<usize>, Diagnostic> {
        let Some(name) = value.map(Value::text).transpose()? else { return Ok(Choice::Open) };
        if let Some(shared) = self.shared(&name)? {
            return Ok(shared);
        }
        self.check_location(&name)?;
        let known = &mut assembly.locations;
        match known.get_index_of(&name.text) {
            Some(location) => Ok(Choice::Fixed(location)),
            None if assembly.may_add_locations => Ok(Choice::Fixed(known.insert_full(name.text).0)),
            None => Err(self.unknown(&name, "location", &*known)),
        }
    }

    /// No expression names a location, so nearly any text will do.
    fn check_location(&self, Text { text, span }: &Text) -> Result<(), Diagnostic> {
        if text.trim().is_empty() || text.starts_with('#') || text.contains(char::is_control) {
            let help = "give it a name on one line, which does not begin with `#`";
            return Err(self.fault(span, format!("{text:?} cannot name a location"), help));
        }
        Ok(())
    }

    /// The open choice that `#name` stands for, if the text is one.
    fn shared<T>(&self, name: &Text) -> Result<Option<Choice<T>>, Diagnostic> {
        let Some(text) = name.text.strip_prefix('#') else { return Ok(None) };
        let bare = Text { text: text.to_owned(), span: name.span.clone() };
        self.check_name(&bare, "an open rate or location")?;
        Ok(Some(Choice::Shared(bare.text)))
    }
}

/// A blank string counts as left out.
fn text_or(value: Option<Value<'_>>, default: &str) -> Result<String, Diagnostic> {
    let given = value.map(Value::text).transpose()?.map(|string| string.text);
    Ok(given.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| default.to_owned()))
}

/// Reads every item, or else reports the first [`MAX_FAULTS`] that are at fault.
fn each<I, T>(
    items: impl IntoIterator<Item = I>,
    mut read: impl FnMut(I) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Diagnostic> {
    let (mut all, mut faults) = (Vec::new(), Vec::new());
    for item in items {
        match read(item) {
            Ok(one) => all.push(one),
            Err(fault) if faults.len() < MAX_FAULTS => faults.push(fault),
            Err(_) => {
                let more = format!("there are more faults than these {MAX_FAULTS}");
                faults.push(Diagnostic::new(more).help("mend these first"));
                break;
            }
        }
    }
    Diagnostic::gather(faults).map(|()| all)
}

/// Instances multiply their types, so a short file could otherwise ask for a graph of any size.
const MAX_SIZE: usize = 5_000_000;

/// A bound on the nodes, edges and variables that one instance adds.
fn size_of_instance(component: &ComponentType) -> usize {
    let ComponentType { ports, modes, declared, undeclared, .. } = component;
    ports.len() * (1 + undeclared.len()) + declared.len() + modes.len()
}
