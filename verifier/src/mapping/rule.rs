//! Binds an entry to one site: its names become the positions of fields.

use std::array;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{FieldKind, Site, Word};
use gridwitness_sim_core::{Diagnostic, Hosts};

use super::closure::Closure;
use super::step::Step;
use super::table::Text;
use super::{ANY, Mapping};
use crate::expr::{
    self, Condition, Expr, ExprError, ExprKind, FieldScope, Operator, SampleExpr, Scope,
};

/// A step at one site: whether a pass counts, and for which instance and thread.
#[derive(Clone, Debug)]
pub(super) struct Rule<const N: usize> {
    pub(super) condition: Condition,
    pub(super) key: [Operand; N],
    pub(super) thread: Operand,
}

impl<const N: usize> Rule<N> {
    #[inline]
    pub(super) fn key(&self, values: &[Word]) -> [Word; N] {
        array::from_fn(|part| self.key[part].read(values))
    }
}

/// A field's word or, if there is no field at that position, a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    field: usize,
    otherwise: Word,
}

impl Operand {
    pub(super) const ABSENT: Self = Self::field(usize::MAX);
    pub(super) const PADDING: Self = Self { field: usize::MAX, otherwise: Word(0) };

    pub(super) const fn field(field: usize) -> Self {
        Self { field, otherwise: Word::ABSENT }
    }

    /// The position of its field, if it has one.
    pub(super) fn position(&self) -> Option<usize> {
        (self.field != usize::MAX).then_some(self.field)
    }

    #[inline]
    pub(super) fn read(&self, values: &[Word]) -> Word {
        values.get(self.field).copied().unwrap_or_else(|| {
            // A predicted branch is faster here than a select, which the whole step would wait on.
            std::hint::cold_path();
            self.otherwise
        })
    }
}

/// Binds one mapping's entries, and sees that they agree on the kind of each part of the key.
pub(super) struct Binder<'a> {
    pub(super) mapping: &'a Mapping,
    hosts: &'a Hosts,
    /// `None` while no entry has given the part.
    pub(super) part_kinds: Vec<Option<FieldKind>>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(mapping: &'a Mapping, hosts: &'a Hosts) -> Self {
        Self { mapping, hosts, part_kinds: vec![None; mapping.parts.len()] }
    }

    /// For a sample, a part that the site lacks is a wildcard, unless the entry itself names it.
    pub(super) fn rule<const N: usize>(
        &mut self,
        step: &Step,
        site: &Site,
        is_sample: bool,
    ) -> Result<Rule<N>, Diagnostic> {
        let mapping = self.mapping;
        let mut key = [Operand::PADDING; N];
        for (part, name) in mapping.parts.iter().enumerate() {
            let own = step.fields.of_part(name);
            let field = own.or(mapping.fields.of_part(name)).unwrap_or(name);
            let refuse = |problem: String, hint: String| {
                let message = format!("`{site}` cannot give the key part `{name}`: {problem}");
                let help = format!("name the field with fields = {{ {name} = \"...\" }}{hint}");
                mapping.source.error(step.query.span.clone(), message).help(help)
            };
            key[part] = match self.scope(site).variable(field) {
                _ if field == ANY => Operand::ABSENT,
                Err(_) if is_sample && own.is_none() => Operand::ABSENT,
                Err(hint) => {
                    return Err(refuse(format!("it has no field `{field}`"), format!("; {hint}")));
                }
                Ok((position, kind)) => {
                    self.agree(part, kind)
                        .map_err(|problem| refuse(format!("`{field}` {problem}"), String::new()))?;
                    Operand::field(position)
                }
            };
        }
        let thread = if is_sample {
            Operand::ABSENT
        } else {
            self.thread(step.fields.thread.as_ref(), site)?
        };
        Ok(Rule { condition: self.condition(&step.conditions, site)?, key, thread })
    }

    /// Where the fields that `closure` reads are.
    pub(super) fn arguments(
        &mut self,
        closure: &Closure,
        site: &Site,
    ) -> Result<Vec<(usize, FieldKind)>, Diagnostic> {
        let parts = &self.mapping.parts;
        let help = || format!("give a tuple of ({})", parts.join(", "));
        if closure.kinds.len() != parts.len() {
            let message =
                format!("the key's length is {}, not {}", closure.kinds.len(), parts.len());
            return Err(Diagnostic::new(message).help(help()));
        }
        for (part, &kind) in closure.kinds.iter().enumerate() {
            self.agree(part, kind).map_err(|problem| {
                Diagnostic::new(format!("the key part `{}` {problem}", parts[part])).help(help())
            })?;
        }
        let find = |name: &String| {
            let lacks =
                |help| Diagnostic::new(format!("`{site}` has no field `{name}`")).help(help);
            self.scope(site).variable(name).map_err(lacks)
        };
        closure.reads.iter().map(find).collect()
    }

    pub(super) fn reading(&self, value: &Text, site: &Site) -> Result<SampleExpr, Diagnostic> {
        SampleExpr::compile(&self.mapping.expression(value)?, &self.scope(site))
            .map_err(|error| self.locate(error, value, site))
    }

    pub(super) fn thread(&self, own: Option<&Text>, site: &Site) -> Result<Operand, Diagnostic> {
        let named = own.or(self.mapping.fields.thread.as_ref());
        let name = named.map_or("host", |field| &field.text);
        match (self.scope(site).variable(name), named) {
            (Ok((position, FieldKind::Host)), _) => Ok(Operand::field(position)),
            (_, Some(field)) if name != ANY => {
                let hosts = site.fields.iter().filter(|field| field.kind == FieldKind::Host);
                let message = format!("a thread is a host, and `{site}` has no host `{name}`");
                let help = suggest(name, hosts.map(|field| field.name));
                Err(self.mapping.error(field, message).help(help))
            }
            _ => Ok(Operand::ABSENT),
        }
    }

    fn agree(&mut self, part: usize, kind: FieldKind) -> Result<(), String> {
        if kind == FieldKind::Number {
            return Err("is not an integer, a host or a label".to_owned());
        }
        let known = *self.part_kinds[part].get_or_insert(kind);
        if known != kind {
            let [kind, known] = [kind, known].map(expr::describe);
            return Err(format!("is {kind}, but an earlier site gives {known}"));
        }
        Ok(())
    }

    /// Compiles the conjunction anew as each condition joins it, so that a fault is that one's.
    fn condition(&self, conditions: &[Text], site: &Site) -> Result<Condition, Diagnostic> {
        let (mut all, mut condition) = (None, Condition::default());
        for when in conditions {
            let mut expr = self.mapping.expression(when)?;
            if let Some(earlier) = all {
                let span = expr.span.clone();
                expr =
                    Expr { kind: ExprKind::Binary(Operator::And, Box::new([earlier, expr])), span };
            }
            condition = Condition::compile(&expr, &self.scope(site))
                .map_err(|error| self.locate(error, when, site))?;
            all = Some(expr);
        }
        Ok(condition)
    }

    fn locate(&self, mut error: ExprError, text: &Text, site: &Site) -> Diagnostic {
        error.message = format!("{}, at the site `{site}`", error.message);
        self.mapping.locate(error, text)
    }

    fn scope<'s>(&'s self, site: &'s Site) -> FieldScope<'s> {
        FieldScope { fields: &site.fields, hosts: self.hosts }
    }
}
