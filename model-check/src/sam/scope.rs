//! Rewrites an element's property in the names of the whole net.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};
use gridwitness_verifier::logic::{Formula, FormulaKind, Infix};
use indexmap::IndexSet;

use crate::form::Places;
use crate::net::Net;

/// What one element's properties can name: what is in it, or in its parts.
pub(super) struct Scope<'a> {
    pub(super) net: &'a Net,
    pub(super) prefix: &'a str,
    pub(super) places: &'a Places,
}

impl Scope<'_> {
    pub(super) fn qualify(&self, formula: &mut Formula) -> Result<(), ExprError> {
        match &mut formula.kind {
            FormulaKind::Condition(condition) => condition.rewrite(&mut |part| self.rename(part)),
            FormulaKind::Prefix(_, operand) => self.qualify(operand)?,
            FormulaKind::Infix(_, sides) => sides.iter_mut().try_for_each(|it| self.qualify(it))?,
            FormulaKind::Event(event) if !self.prefix.is_empty() => {
                let event = event.clone();
                *formula = self.resolve(&event, formula)?;
            }
            FormulaKind::Constant(_) | FormulaKind::Event(_) => {}
        }
        Ok(())
    }

    fn rename(&self, part: &mut Expr) {
        match &mut part.kind {
            ExprKind::Name(name) | ExprKind::Call(name, _) if self.places.0.contains_key(name) => {
                name.insert_str(0, self.prefix);
            }
            ExprKind::Call(function, transitions) if function == "enabled" => {
                for transition in transitions {
                    // One that shares its name with a place has its prefix by now.
                    if let ExprKind::Name(name) = &mut transition.kind
                        && !name.starts_with(self.prefix)
                    {
                        name.insert_str(0, self.prefix);
                    }
                }
            }
            _ => {}
        }
    }

    /// The events inside the element that `atom` stands for.
    fn resolve(&self, event: &Event, atom: &Formula) -> Result<Formula, ExprError> {
        let inside = self.net.transitions.iter().filter(|it| it.name.starts_with(self.prefix));
        let inside =
            IndexSet::<_>::from_iter(inside.flat_map(|it| &it.messages).map(|it| &it.event));
        let named = |fits: &dyn Fn(&str) -> bool| {
            Vec::from_iter(inside.iter().copied().filter(|it| fits(&it.component)))
        };
        let (name, own) = (&event.component, self.prefix.trim_end_matches('.'));
        let (path, ending) = (format!("{}{name}", self.prefix), format!(".{name}"));
        let mut found = named(&|it| it == path);
        if found.is_empty() {
            found = named(&|it| name.is_empty() || it == name || it.ends_with(&ending));
        }
        found.retain(|it| (it.direction, &it.interaction) == (event.direction, &event.interaction));

        if !name.is_empty() && found.len() > 1 {
            let message = format!("several parts of `{own}` are called `{name}`");
            let help = format!("give its path, as in `{}`", found[0].component);
            return Err(ExprError::new(&atom.span, message, help));
        }
        let formula =
            |it: &Event| Formula { kind: FormulaKind::Event(it.clone()), span: atom.span.clone() };
        let mut any = Vec::from_iter(found.into_iter().map(formula));
        // In pairs, so that many parts make a shallow formula.
        while any.len() > 1 {
            let pair = any.remove(0).join(Infix::Or, any.remove(0));
            any.push(pair);
        }
        any.pop().ok_or_else(|| {
            let message = format!("no step of `{own}` has the event `{}`", event.in_full());
            let help = suggest(&event.in_full(), inside.iter().map(|it| it.in_full()));
            ExprError::new(&atom.span, message, help)
        })
    }
}
