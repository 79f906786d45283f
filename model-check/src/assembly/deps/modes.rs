//! Cadena's mode-state vectors.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use rustc_hash::FxHashMap;

use crate::assembly::{Assembly, ModeValue};

/// Values for some of an assembly's mode variables. The others may have any.
#[derive(Clone, Debug, Default)]
pub struct Modes {
    /// By instance and variable.
    values: FxHashMap<(usize, usize), usize>,
}

impl Modes {
    /// Holds a variable at a value, given as `Instance.variable=value`. An instance with one mode
    /// variable need not name it. The caller gives a fault its place.
    pub fn hold(&mut self, assembly: &Assembly, assignment: &str) -> Result<(), Diagnostic> {
        let (name, value) = assignment.split_once('=').ok_or_else(|| {
            let fault = Diagnostic::new("this is not of the form INSTANCE.VARIABLE=VALUE");
            fault.help("write it like `NavSteering.modeVar=disabled`")
        })?;
        let (name, value) = (name.trim(), value.trim());
        let (owner, variable) = name.split_once('.').unwrap_or((name, ""));
        let instance = assembly.find_instance(owner)?;
        let variables = &assembly.type_of(instance).modes;
        let the_only = (variable.is_empty() && variables.len() == 1).then_some(0);
        let mode = variables.get_index_of(variable).or(the_only).ok_or_else(|| {
            let known = variables.keys().map(|variable| format!("{owner}.{variable}"));
            Diagnostic::new(format!("`{name}` is not a mode variable")).help(suggest(name, known))
        })?;
        let known = &variables[mode];
        let number = known.iter().position(|known| known == value).ok_or_else(|| {
            Diagnostic::new(format!("`{name}` has no mode `{value}`")).help(suggest(value, known))
        })?;
        match *self.values.entry((instance, mode)).or_insert(number) {
            held if held == number => Ok(()),
            held => Err(Diagnostic::new(format!("`{name}` is already `{}`", known[held]))
                .help("give a variable one value, or none to allow them all")),
        }
    }

    /// Whether a dependence of `instance` that needs the mode `when` can hold.
    pub(super) fn allow(&self, instance: usize, when: Option<ModeValue>) -> bool {
        when.is_none_or(|ModeValue { mode, value }| {
            self.values.get(&(instance, mode)).is_none_or(|&held| held == value)
        })
    }
}
