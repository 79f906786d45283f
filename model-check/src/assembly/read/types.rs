//! `[events]`, `[interfaces]` and `[component_types]`, with their `triggers`, `feeds` and `when`.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::document::{Text, Value};
use indexmap::{IndexMap, IndexSet};

use super::{Reader, Slots, each};
use crate::assembly::{
    Assembly, ComponentType, Dependence, Effect, EventType, Interface, ModeValue, Port, Role,
};
use crate::form::{entries, take_keys, texts};

impl Reader<'_> {
    pub(super) fn events(
        &self,
        table: Option<Value<'_>>,
    ) -> Result<IndexMap<String, EventType>, Diagnostic> {
        let events = each(entries(table)?, |(name, body)| {
            self.check_name(&name, "an event type")?;
            let [size] = body.table()?.take(["size"])?;
            Ok((name.text, EventType { size: self.size(size)? }))
        });
        events.map(IndexMap::from_iter)
    }

    pub(super) fn interfaces(
        &self,
        table: Option<Value<'_>>,
    ) -> Result<IndexMap<String, Interface>, Diagnostic> {
        let interfaces = each(entries(table)?, |(name, body)| {
            self.check_name(&name, "an interface")?;
            let [reads, writes, size] = body.table()?.take(["reads", "writes", "size"])?;
            let (reads, writes) = (texts(reads)?, texts(writes)?);
            let methods = [&*reads, &*writes].concat();
            methods.iter().try_for_each(|method| self.check_name(method, "a method"))?;
            let mut methods = self.distinct(methods)?.into_iter();
            if methods.len() == 0 {
                let help = r#"list them, as in { reads = ["get"], writes = ["set"] }"#;
                return Err(self.fault(
                    &name.span,
                    format!("`{}` has no methods", name.text),
                    help,
                ));
            }
            let reads = methods.by_ref().take(reads.len()).collect();
            Ok((name.text, Interface { reads, writes: methods.collect(), size: self.size(size)? }))
        });
        interfaces.map(IndexMap::from_iter)
    }

    fn size(&self, size: Option<Value<'_>>) -> Result<u32, Diagnostic> {
        size.map_or(Ok(1), |size| self.positive(size, "a size"))
    }

    pub(super) fn component<'v>(
        &self,
        assembly: &Assembly,
        name: Text,
        body: Value<'v>,
        assume: Assume,
        slots: &mut Slots<'v>,
    ) -> Result<ComponentType, Diagnostic> {
        self.check_name(&name, "a component type")?;
        take_keys! {
            body.table()? => consumes, publishes, provides, uses, modes, default_dependences,
            triggers, feeds, when, variables, behaviour
        }
        slots.variables.push(variables);
        slots.behaviours.push(behaviour);
        let mut component = ComponentType {
            name: name.text,
            span: name.span,
            ports: IndexMap::new(),
            modes: entries(modes)?.into_iter().map(|it| self.mode(it)).collect::<Result<_, _>>()?,
            declared: Vec::new(),
            undeclared: Vec::new(),
        };
        let roles = [Role::Consumes, Role::Publishes, Role::Provides, Role::Uses];
        for (role, ports) in roles.into_iter().zip([consumes, publishes, provides, uses]) {
            for (name, carries) in entries(ports)? {
                let port = self.port(assembly, role, &name, &carries.text()?)?;
                if let Some(twin) = component.ports.insert(name.text.clone(), port) {
                    let (owner, verb) = (&component.name, twin.role.key());
                    let message = format!("`{owner}` already {verb} a port `{}`", name.text);
                    return Err(self.fault(&name.span, message, "give each port its own name"));
                }
            }
        }
        let assume = self.assumption(default_dependences, assume)?;
        self.dependences(&mut component, [triggers, feeds, when], assume)?;
        Ok(component)
    }

    fn mode(&self, (name, values): (Text, Value<'_>)) -> Result<(String, Vec<String>), Diagnostic> {
        const EXAMPLE: &str = r#"["enabled", "disabled"]"#;
        self.check_name(&name, "a mode variable")?;
        let values = values.list(EXAMPLE, Value::text)?;
        if values.is_empty() {
            let help = format!("list them, the initial one first, as in {EXAMPLE}");
            return Err(self.fault(&name.span, format!("`{}` has no values", name.text), help));
        }
        values.iter().try_for_each(|value| self.check_name(value, "a mode"))?;
        Ok((name.text, Vec::from_iter(self.distinct(values)?)))
    }

    fn port(
        &self,
        assembly: &Assembly,
        role: Role,
        name: &Text,
        carried: &Text,
    ) -> Result<Port, Diagnostic> {
        self.check_name(name, "a port")?;
        let Assembly { events, interfaces, .. } = assembly;
        let as_event = events.get_index_of(&carried.text);
        let as_interface = interfaces.get_index_of(&carried.text);
        let misplaced = |kind: &str, keys: &str| {
            let message = format!("`{}` is {kind}, which no port {}", carried.text, role.key());
            self.fault(&carried.span, message, format!("list the port under {keys}"))
        };
        let carries = match (role.is_event(), as_event, as_interface) {
            (true, Some(number), _) | (false, _, Some(number)) => Ok(number),
            (true, _, Some(_)) => Err(misplaced("an interface", "`provides` or `uses`")),
            (false, Some(_), _) => Err(misplaced("an event type", "`consumes` or `publishes`")),
            (true, ..) => Err(self.unknown(carried, "event type", events.keys())),
            (false, ..) => Err(self.unknown(carried, "interface", interfaces.keys())),
        }?;
        let can_read = || !interfaces[carries].reads.is_empty();
        let (takes_data, gives_data) = match role {
            Role::Consumes => (true, false),
            Role::Publishes => (false, true),
            Role::Provides => (!interfaces[carries].writes.is_empty(), can_read()),
            Role::Uses => (can_read(), true),
        };
        Ok(Port { role, carries, takes_data, gives_data, span: name.span.clone() })
    }

    pub(super) fn assumption(
        &self,
        value: Option<Value<'_>>,
        inherited: Assume,
    ) -> Result<Assume, Diagnostic> {
        let Some(word) = value.map(Value::text).transpose()? else { return Ok(inherited) };
        match word.text.trim().to_lowercase().as_str() {
            "all" => Ok(Assume::All),
            "none" => Ok(Assume::None),
            _ => Err(self.unknown(&word, "default", ["all", "none"])),
        }
    }

    pub(super) fn dependences(
        &self,
        component: &mut ComponentType,
        [triggers, feeds, when]: [Option<Value<'_>>; 3],
        assume: Assume,
    ) -> Result<(), Diagnostic> {
        let mut cases = vec![(None, [triggers, feeds])];
        for (variable, values) in entries(when)? {
            let mode = self.find(&component.modes, &variable, "mode variable")?;
            let known = IndexSet::<&String>::from_iter(&component.modes[mode]);
            for (name, body) in entries(Some(values))? {
                let value = known.get_index_of(&name.text);
                let value = value.ok_or_else(|| self.unknown(&name, "mode", &known))?;
                let tables = body.table()?.take(["triggers", "feeds"])?;
                cases.push((Some(ModeValue { mode, value }), tables));
            }
        }

        let mut is_mentioned = vec![false; component.ports.len()];
        for (when, tables) in cases {
            for (effect, table) in [Effect::Trigger, Effect::Feed].into_iter().zip(tables) {
                for (cause, dependents) in entries(table)? {
                    let from = self.end(component, &cause, effect, End::Cause)?;
                    is_mentioned[from] = true;
                    for dependent in texts(Some(dependents))? {
                        let to = self.end(component, &dependent, effect, End::Dependent)?;
                        component.declared.push(Dependence { from, to, effect, when });
                    }
                }
            }
        }
        if assume == Assume::All {
            let ports = component.ports.values().enumerate();
            let causes = ports.filter(|(_, port)| port.role.is_entry() || port.takes_data);
            component.undeclared =
                causes.map(|(at, _)| at).filter(|&at| !is_mentioned[at]).collect();
        }
        Ok(())
    }

    /// The port called `name`, which must suit that end of a dependence.
    fn end(
        &self,
        component: &ComponentType,
        name: &Text,
        effect: Effect,
        end: End,
    ) -> Result<usize, Diagnostic> {
        let number = self.find(&component.ports, name, "port")?;
        let port = &component.ports[number];
        let suits = match end {
            End::Cause => effect.can_start(port),
            End::Dependent => effect.can_end(port),
        };
        if suits {
            return Ok(number);
        }
        let (verb, help) = match (effect, end) {
            (Effect::Trigger, End::Cause) => (
                "trigger anything",
                "work begins at a consumed or provided port; declare an answer's use in `feeds`",
            ),
            (Effect::Trigger, End::Dependent) => (
                "be triggered",
                "work acts on a published or used port; declare what is kept for a read in `feeds`",
            ),
            (Effect::Feed, End::Cause) => (
                "feed anything",
                "data comes in by a consumed port, a provided one with `writes` or a used one with \
                 `reads`",
            ),
            (Effect::Feed, End::Dependent) => (
                "be fed",
                "data leaves by a published port, a used one or a provided one with `reads`",
            ),
        };
        let (owner, role) = (&component.name, port.role.key());
        let message = format!("`{}`, which `{owner}` {role}, cannot {verb}", name.text);
        Err(self.fault(&name.span, message, help))
    }
}

/// What depends on a port of which nothing is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assume {
    All,
    None,
}

/// An end of a dependence.
#[derive(Clone, Copy)]
enum End {
    Cause,
    Dependent,
}
