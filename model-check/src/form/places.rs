//! Places, and the names by which one net, or one part of an architecture, knows them.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::mapping::table::{Text, Value};
use indexmap::IndexMap;

use super::{check_name, entries, multiset, types};
use crate::net::{Arc, Net, Place};

/// The places that a table declares, under the names that it gives them.
pub(crate) fn read_places(net: &Net, table: Option<Value<'_>>) -> Result<Vec<Place>, Diagnostic> {
    let read = |(name, fields): (Text, Value<'_>)| {
        check_name(&net.source, &name, "a place")?;
        if net.constants.contains_key(&name.text) || net.types.contains_key(&name.text) {
            let problem = format!("`{}` is already a type or a constant", name.text);
            return Err(net.source.error(name.span, problem).help("choose another name"));
        }
        let fields = types::fields(net, fields)?;
        Ok(Place { name: name.text, fields, span: name.span, ..Place::default() })
    };
    entries(table)?.into_iter().map(read).collect()
}

/// The position in the net of each place that can be named here.
#[derive(Default)]
pub(crate) struct Places(pub(crate) IndexMap<String, usize>);

impl Places {
    pub(super) fn find(&self, net: &Net, name: &Text) -> Result<usize, Diagnostic> {
        self.0.get(&name.text).copied().ok_or_else(|| {
            let error =
                net.source.error(name.span.clone(), format!("unknown place `{}`", name.text));
            error.help(suggest(&name.text, self.0.keys()))
        })
    }

    /// Reads a sum of tokens. Each comes with the name that it gives its place.
    pub(super) fn arcs(
        &self,
        net: &Net,
        sum: Option<Value<'_>>,
    ) -> Result<Vec<(Text, Arc)>, Diagnostic> {
        let mut arcs = Vec::new();
        for multiset::Summand { name, tokens } in multiset::read(net, sum)? {
            let place = self.find(net, &name)?;
            if tokens.weight > 0 {
                arcs.push((name, Arc { place, tokens }));
            }
        }
        Ok(arcs)
    }

    /// Adds a sum of tokens to the initial marking.
    pub(crate) fn mark(&self, net: &mut Net, sum: Option<Value<'_>>) -> Result<(), Diagnostic> {
        for (_, Arc { place, tokens }) in self.arcs(net, sum)? {
            net.places[place].initial.push(tokens);
        }
        Ok(())
    }
}
