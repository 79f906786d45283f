//! What a component type declares of its insides: `triggers`, `feeds`, and both under `when`.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::mapping::table::{Text, Value};
use indexmap::IndexSet;

use super::Reader;
use crate::assembly::{ComponentType, Dependence, Effect, ModeValue, Port};
use crate::form::{entries, texts};

/// What depends on a port of which nothing is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Assume {
    All,
    None,
}

/// The keys of a component type that declare dependences.
pub(super) struct Declarations<'a> {
    pub(super) triggers: Option<Value<'a>>,
    pub(super) feeds: Option<Value<'a>>,
    pub(super) when: Option<Value<'a>>,
}

impl Reader<'_> {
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
        Declarations { triggers, feeds, when }: Declarations<'_>,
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
        if end.suits(effect, port) {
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

/// An end of a dependence.
#[derive(Clone, Copy)]
enum End {
    Cause,
    Dependent,
}

impl End {
    fn suits(self, effect: Effect, port: &Port) -> bool {
        match self {
            Self::Cause => effect.can_start(port),
            Self::Dependent => effect.can_end(port),
        }
    }
}
