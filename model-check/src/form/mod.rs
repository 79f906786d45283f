//! The TOML form of a net, which is also the form of each part of an architecture.
//!
//! One notation serves markings, arcs and labels: the sum `think(i) + 2 * fork(i)`, read by the
//! expression parser. The form is described in `docs/nets.md`.

mod constants;
mod multiset;
mod places;
mod properties;
mod transition;
mod types;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{Expr, ExprKind};
pub(crate) use gridwitness_verifier::mapping::table::entries;
use gridwitness_verifier::mapping::table::{Text, Value};

pub(crate) use constants::{Constants, override_constants, read_constants};
pub(crate) use places::{Places, read_places};
pub use properties::read_properties;
pub(crate) use properties::read_requirements;
pub(crate) use transition::read_transition;
pub(crate) use types::read_types;

use crate::net::Net;

/// One string, a list of them, or nothing.
pub(crate) fn texts(value: Option<Value<'_>>) -> Result<Vec<Text>, Diagnostic> {
    match value {
        None => Ok(Vec::new()),
        Some(value) if value.is_text() => Ok(vec![value.text()?]),
        Some(value) => value.list(r#"["a", "b"], or as one string"#, Value::text),
    }
}

/// The expression in a string.
pub(crate) fn expression(net: &Net, value: Value<'_>) -> Result<Expr, Diagnostic> {
    let Text { text, span } = value.text()?;
    Expr::parse_in(&net.source, span, &text)
}

/// Refuses a name that an expression could not spell. The dot is kept for the parts of an
/// architecture.
pub(crate) fn check_name(source: &Source, name: &Text, what: &str) -> Result<(), Diagnostic> {
    let Text { text, span } = name;
    let parsed = Expr::parse(text).map(|expr| expr.kind);
    if !text.contains('.') && parsed == Ok(ExprKind::Name(text.clone())) {
        return Ok(());
    }
    let help = "use letters, digits and `_`, begin with a letter, and avoid the words `and`, `or`, \
                `not`, `true` and `false`";
    Err(source.error(span.clone(), format!("`{text}` cannot name {what}")).help(help))
}

/// Every value, or else every fault.
pub(crate) fn all<T>(
    results: impl IntoIterator<Item = Result<T, Diagnostic>>,
) -> Result<Vec<T>, Diagnostic> {
    let mut values = Vec::new();
    let faults = results.into_iter().filter_map(|it| it.map(|value| values.push(value)).err());
    Diagnostic::gather(Vec::from_iter(faults)).map(|()| values)
}
