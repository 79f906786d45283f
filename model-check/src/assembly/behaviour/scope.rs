//! What the scripts of a component type can name: modes, variables, constants and ports.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Text, Value};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Operator, Term};
use indexmap::{IndexMap, IndexSet};

use crate::assembly::{Assembly, ComponentType, Dependence, Effect, Interface, ModeValue, Role};
use crate::value::Strings;

/// A state holds a value as one byte.
const MAX_VALUES: usize = 256;

/// A mode or a variable.
#[derive(Clone, Debug)]
pub(in crate::assembly) struct Variable {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// What it can be, as a [`Term`] has it. A state holds a position in this list.
    pub(crate) values: Vec<i64>,
    pub(crate) initial: u8,
}

impl Variable {
    pub(in crate::assembly) fn position(&self, value: i64) -> Option<u8> {
        self.values.iter().position(|&known| known == value).map(|position| position as u8)
    }

    pub(in crate::assembly) fn positions(&self) -> impl Iterator<Item = u8> + use<> {
        (0..self.values.len()).map(|position| position as u8)
    }
}

/// The names that mean the same throughout an assembly.
#[derive(Clone, Debug, Default)]
pub(in crate::assembly) struct SymbolTable {
    /// Every named value.
    words: Strings,
    constants: IndexMap<String, Term>,
}

impl SymbolTable {
    pub(super) fn new(constants: &IndexMap<String, crate::Value>) -> Self {
        let mut words = Strings::default();
        Self { constants: words.constants(constants), words }
    }

    /// What expressions over `variables` are compiled in.
    pub(in crate::assembly) fn scope<'a>(&'a self, variables: &'a [Variable]) -> Scope<'a> {
        Scope { symbols: self, variables }
    }

    /// A value as a file would write it.
    pub(in crate::assembly) fn show(&self, kind: Kind, value: i64) -> String {
        self.words.value(value, kind).to_string()
    }

    /// The position of `value` in `variable`, or the fault of the expression at `span` that gave it.
    pub(in crate::assembly) fn fit(
        &self,
        variable: &Variable,
        value: i64,
        span: &Range<usize>,
    ) -> Result<u8, ExprError> {
        variable.position(value).ok_or_else(|| {
            let show = |&value: &i64| self.show(variable.kind, value);
            let help = match (variable.kind, &variable.values[..]) {
                (Kind::Integer, [low, .., high]) => format!("its values are {low}..{high}"),
                (_, all) => {
                    format!("it can be {}", Vec::from_iter(all.iter().map(show)).join(", "))
                }
            };
            ExprError::new(span, format!("`{}` cannot be `{}`", variable.name, show(&value)), help)
        })
    }

    /// A variable of named `values`, which the file has at `span`.
    pub(super) fn named(
        &mut self,
        name: &str,
        values: &[String],
        span: &Range<usize>,
    ) -> Result<Variable, ExprError> {
        let values =
            IndexSet::<i64>::from_iter(values.iter().map(|value| self.words.number(value)));
        variable(name, Kind::Text, values, span)
    }

    /// Reads one entry of a `variables` table.
    pub(super) fn declare(
        &mut self,
        source: &Source,
        name: &str,
        value: Value<'_>,
    ) -> Result<Variable, Diagnostic> {
        let Ok(table) = value.clone().table() else { return self.domain(source, name, value) };
        let [values, initial] = table.take(["values", "initial"])?;
        let values = values.ok_or_else(|| table.missing("values", "`values = \"0..3\"`"))?;
        let mut variable = self.domain(source, name, values)?;
        if let Some(initial) = initial {
            let span = initial.span();
            let expr = match (initial.as_integer(), initial.clone().flag()) {
                (Some(integer), _) => Expr { kind: ExprKind::Integer(integer), span },
                (_, Ok(flag)) => Expr { kind: ExprKind::Bool(flag), span },
                _ => Expr::parse_in(source, span, &initial.text()?.text)?,
            };
            let value = self.constant(&expr, variable.kind);
            let position = value.and_then(|value| self.fit(&variable, value, &expr.span));
            variable.initial = position.map_err(|error| error.in_file(source))?;
        }
        Ok(variable)
    }

    fn domain(
        &mut self,
        source: &Source,
        name: &str,
        value: Value<'_>,
    ) -> Result<Variable, Diagnostic> {
        const FORMS: &str = r#"`false`, `"0..3"` or `["off", "on"]`"#;
        let span = value.span();
        let variable = if let Ok(flag) = value.clone().flag() {
            variable(name, Kind::Bool, [flag, !flag].map(i64::from), &span)
        } else if value.is_text() {
            let Text { text, .. } = value.text()?;
            let (low, high) = text.split_once("..").ok_or_else(|| {
                source.error(span.clone(), "this is not a range").help(format!("write {FORMS}"))
            })?;
            let end = |text| {
                let expr = Expr::parse_in(source, span.clone(), text)?;
                self.constant(&expr, Kind::Integer).map_err(|error| error.in_file(source))
            };
            variable(name, Kind::Integer, end(low)?..=end(high)?, &span)
        } else {
            self.named(name, &value.list(FORMS, |word| Ok(word.text()?.text))?, &span)
        };
        variable.map_err(|error| error.in_file(source))
    }

    fn constant(&self, expr: &Expr, kind: Kind) -> Result<i64, ExprError> {
        self.scope(&[]).compile(expr, Some(kind))?.evaluate(&|_| 0)
    }
}

fn variable(
    name: &str,
    kind: Kind,
    values: impl IntoIterator<Item = i64>,
    span: &Range<usize>,
) -> Result<Variable, ExprError> {
    let values = Vec::from_iter(values.into_iter().take(MAX_VALUES + 1));
    let count = match values.len() {
        0 => "no",
        1..=MAX_VALUES => return Ok(Variable { name: name.to_owned(), kind, values, initial: 0 }),
        _ => "too many",
    };
    let help = format!("give it from 1 to {MAX_VALUES}");
    Err(ExprError::new(span, format!("`{name}` has {count} values"), help))
}

/// A name is a variable, or else a constant, or else a named value.
#[derive(Clone, Copy)]
pub(in crate::assembly) struct Scope<'a> {
    pub(crate) symbols: &'a SymbolTable,
    pub(crate) variables: &'a [Variable],
}

impl Scope<'_> {
    /// Compiles `expr`, to the `kind` if there is one.
    pub(in crate::assembly) fn compile(
        mut self,
        expr: &Expr,
        kind: Option<Kind>,
    ) -> Result<Term, ExprError> {
        let term = match kind {
            Some(kind) => Term::compile_as(expr, kind, &mut self)?,
            None => Term::compile(expr, &mut self)?,
        };
        self.check_comparisons(expr).map(|()| term)
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|variable| variable.name == name)
    }

    /// All named values have one type, so `mode == fresh` could be false for the wrong reason.
    fn check_comparisons(mut self, expr: &Expr) -> Result<(), ExprError> {
        if let ExprKind::Binary(Operator::Compare(_), sides) = &expr.kind {
            for [one, other] in [[&sides[0], &sides[1]], [&sides[1], &sides[0]]] {
                if let ExprKind::Name(name) = &one.kind
                    && let Some(variable) = self.find(name).map(|found| &self.variables[found])
                    && variable.kind == Kind::Text
                    && let Some(value) = Term::compile(other, &mut self)?.as_constant()
                {
                    self.symbols.fit(variable, value, &other.span)?;
                }
            }
        }
        expr.operands().iter().try_for_each(|operand| self.check_comparisons(operand))
    }
}

impl Names for Scope<'_> {
    fn name(&mut self, name: &str) -> Result<Term, String> {
        let SymbolTable { words: Strings(words), constants } = self.symbols;
        let variable = self.find(name).map(|it| Term::variable(it, self.variables[it].kind));
        let word = || words.get_index_of(name).map(|it| Term::constant(it as i64, Kind::Text));
        variable.or_else(|| constants.get(name).cloned()).or_else(word).ok_or_else(|| {
            let variables = self.variables.iter().map(|variable| &variable.name);
            suggest(name, variables.chain(constants.keys()).chain(words))
        })
    }

    fn text(&mut self, text: &str) -> Result<i64, String> {
        let words = &self.symbols.words.0;
        words.get_index_of(text).map(|word| word as i64).ok_or_else(|| suggest(text, words))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(crate) assembly: &'a Assembly,
    pub(crate) of_type: &'a ComponentType,
    pub(crate) scope: Scope<'a>,
}

impl<'a> Context<'a> {
    /// The number of the port `name`, which must have this `role`.
    pub(super) fn port(
        self,
        name: &str,
        role: Role,
        span: &Range<usize>,
    ) -> Result<usize, ExprError> {
        let ComponentType { name: owner, ports, .. } = self.of_type;
        let help = match ports.get_full(name) {
            Some((number, _, port)) if port.role == role => return Ok(number),
            Some((_, _, port)) => format!("it {} that port", port.role.key()),
            None => suggest(name, ports.iter().filter(|it| it.1.role == role).map(|it| it.0)),
        };
        Err(ExprError::new(span, format!("`{owner}` {} no port `{name}`", role.key()), help))
    }

    /// The two parts of `port.method`.
    pub(super) fn method(
        self,
        name: &str,
        role: Role,
        span: &Range<usize>,
    ) -> Result<(usize, String), ExprError> {
        let (port, method) = name.split_once('.').unwrap_or((name, ""));
        let number = self.port(port, role, span)?;
        if self.methods(number).any(|known| known == method) {
            return Ok((number, method.to_owned()));
        }
        let help = suggest(name, self.methods(number).map(|known| format!("{port}.{known}")));
        Err(ExprError::new(span, format!("`{name}` is not a method of the port"), help))
    }

    /// The number of the mode or variable that `expr` names.
    pub(super) fn variable(self, expr: &Expr) -> Result<usize, ExprError> {
        let name = if let ExprKind::Name(name) = &expr.kind { name } else { "" };
        self.scope.find(name).ok_or_else(|| {
            let message = format!("this is not a mode or a variable of `{}`", self.of_type.name);
            let help = match self.scope.variables {
                [] => "declare it in the type's `variables`".to_owned(),
                known => suggest(name, known.iter().map(|variable| &variable.name)),
            };
            ExprError::new(&expr.span, message, help)
        })
    }

    /// The interface of a provided or used port.
    pub(super) fn interface(self, port: usize) -> &'a Interface {
        &self.assembly.interfaces[self.of_type.ports[port].carries]
    }

    pub(super) fn methods(self, port: usize) -> impl Iterator<Item = &'a String> {
        let Interface { reads, writes, .. } = self.interface(port);
        reads.iter().chain(writes)
    }

    /// What `port` is declared or assumed to trigger.
    pub(super) fn triggers(self, port: usize) -> impl Iterator<Item = Dependence> {
        self.of_type.dependences().filter(move |it| it.from == port && it.effect == Effect::Trigger)
    }

    /// The names of a mode and of its value.
    pub(super) fn mode(self, ModeValue { mode, value }: ModeValue) -> (&'a str, &'a str) {
        (&self.scope.variables[mode].name, &self.of_type.modes[mode][value])
    }
}
