//! `[instances]`, but for their connections.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::mapping::table::{Text, Value};
use indexmap::IndexMap;

use super::connections::Connection;
use super::{Reader, each};
use crate::assembly::{Assembly, Choice, ComponentType, Instance};
use crate::form::entries;

/// Instances multiply their types, so a short file could otherwise ask for a graph of any size.
const MAX_SIZE: usize = 5_000_000;

impl Reader<'_> {
    /// Adds the instances. Their connections are handed back, for they may name later ones.
    pub(super) fn instances<'v>(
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
    pub(super) fn check_location(&self, Text { text, span }: &Text) -> Result<(), Diagnostic> {
        if text.trim().is_empty() || text.starts_with('#') || text.contains(char::is_control) {
            let help = "give it a name on one line, which does not begin with `#`";
            return Err(self.fault(span, format!("{text:?} cannot name a location"), help));
        }
        Ok(())
    }

    /// The open choice that `#name` stands for, if the text is one.
    pub(super) fn shared<T>(&self, name: &Text) -> Result<Option<Choice<T>>, Diagnostic> {
        let Some(text) = name.text.strip_prefix('#') else { return Ok(None) };
        let bare = Text { text: text.to_owned(), span: name.span.clone() };
        self.check_name(&bare, "an open rate or location")?;
        Ok(Some(Choice::Shared(bare.text)))
    }
}

/// A bound on the nodes, edges and variables that one instance adds.
fn size_of_instance(component: &ComponentType) -> usize {
    let ComponentType { ports, modes, declared, undeclared, .. } = component;
    ports.len() * (1 + undeclared.len()) + declared.len() + modes.len()
}
