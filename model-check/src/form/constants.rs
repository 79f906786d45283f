//! `[constants]`, and `--set constants.NAME=VALUE`.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::mapping::table;
use indexmap::IndexMap;

use super::{check_name, entries};
use crate::Value;

pub(crate) type Constants = IndexMap<String, Value>;

/// The constants of `table`, as `overrides` change them.
pub(crate) fn read_constants(
    source: &Source,
    table: Option<table::Value<'_>>,
    overrides: &[String],
) -> Result<Constants, Diagnostic> {
    let mut constants = Constants::new();
    for (name, value) in entries(table)? {
        check_name(source, &name, "a constant")?;
        let span = value.span();
        let constant = (value.as_integer().map(Value::Integer))
            .or_else(|| value.clone().flag().ok().map(Value::Bool))
            .or_else(|| value.text().ok().map(|string| Value::Text(string.text)))
            .ok_or_else(|| {
                let error = source.error(span, format!("`{}` cannot be this", name.text));
                error.help("a constant is a whole number of 64 bits, a boolean or a string")
            })?;
        constants.insert(name.text, constant);
    }
    override_constants(constants, overrides)
}

pub(crate) fn override_constants(
    mut constants: Constants,
    overrides: &[String],
) -> Result<Constants, Diagnostic> {
    overrides.iter().try_for_each(|argument| set(&mut constants, argument))?;
    Ok(constants)
}

/// A constant keeps the type that the file gives it, so a string needs no quotes.
fn set(constants: &mut Constants, argument: &str) -> Result<(), Diagnostic> {
    let source = Source::new("--set", argument);
    let (key, text) = argument.split_once('=').ok_or_else(|| {
        let error = source.error(0..argument.len(), "this is not of the form KEY=VALUE");
        error.help("write it like `--set constants.customers=5`")
    })?;
    let name = key.trim().strip_prefix("constants.");
    let Some(constant) = name.and_then(|name| constants.get_mut(name)) else {
        let full = |name: &str| format!("constants.{name}");
        let (bare, known) = (name.unwrap_or(key.trim()), constants.keys());
        let help = suggest(&full(bare), known.map(|name| full(name)));
        return Err(source.error(0..key.len(), format!("unknown key `{}`", key.trim())).help(help));
    };
    let text = text.trim();
    let (value, help) = match constant {
        Value::Bool(_) => {
            (text.to_lowercase().parse().ok().map(Value::Bool), "write `true` or `false`")
        }
        Value::Integer(_) => {
            (text.replace('_', "").parse().ok().map(Value::Integer), "write a whole number")
        }
        Value::Text(_) => (Some(Value::Text(text.trim_matches(['"', '\'']).to_owned())), ""),
    };
    let problem = format!("`{}` needs {}", key.trim(), constant.kind());
    *constant =
        value.ok_or_else(|| source.error(key.len() + 1..argument.len(), problem).help(help))?;
    Ok(())
}
