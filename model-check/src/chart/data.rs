//! Variables and expressions. A term's variables are those of the chart, and then its states.

use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Term};

use super::grammar::children;
use super::read::Reader;
use super::{Chart, Snapshot, Variable};
use crate::Value;
use crate::form::{Constants, check_name};
use crate::xml::Element;

const SYSTEM_VARIABLES: [&str; 5] = ["_event", "_sessionid", "_name", "_ioprocessors", "_x"];

impl Reader<'_> {
    /// Declares each `<data>` under `element`. Its first value may use those before it.
    pub(super) fn declare_variables(
        &mut self,
        element: Element<'_>,
        constants: &Constants,
    ) -> Result<(), Diagnostic> {
        if element.name() != "data" {
            return children(element)
                .try_for_each(|child| self.declare_variables(child, constants));
        }
        let name = element.attribute_text("id")?;
        check_name(&self.chart.source, &name, "a variable")?;
        let name = name.text;
        if self.chart.variables.contains_key(&name) {
            let error = element.attribute_error("id", format!("`{name}` is declared twice"));
            return Err(error.help("every variable belongs to the whole chart; rename one"));
        }
        if element.attribute("expr").is_none() {
            let error = element.error(format!("`{name}` has no first value"));
            return Err(error.help("give it one in `expr`, which also gives its type"));
        }
        let term = self.term(element, "expr", None)?;
        let (kind, variables) = (term.kind(), &self.chart.variables);
        let earlier = |number| variables.get_index(number).map_or(0, |(_, known)| known.first);
        let own = term.evaluate(&earlier).map_err(|error| error.in_file(&self.chart.source))?;
        let first = match constants.get(&name) {
            None => own,
            Some(constant) if constant.kind() != kind => {
                let problem =
                    format!("`{name}` is {kind}, but the constant is {}", constant.kind());
                return Err(element.attribute_error("expr", problem).help("give both one type"));
            }
            Some(&Value::Bool(flag)) => flag.into(),
            Some(&Value::Integer(integer)) => integer,
            Some(Value::Text(text)) => self.number(text),
        };
        self.chart.variables.insert(name, Variable { kind, first, is_assigned: false });
        Ok(())
    }

    /// The expression in an attribute, which may have to be of some `kind`.
    pub(super) fn term(
        &mut self,
        element: Element<'_>,
        attribute: &str,
        kind: Option<Kind>,
    ) -> Result<Term, Diagnostic> {
        let text = element.attribute_text(attribute)?;
        let expr = Expr::parse_in(&self.chart.source, text.span, &text.text)?;
        let term = match kind {
            Some(kind) => Term::compile_as(&expr, kind, self),
            None => Term::compile(&expr, self),
        };
        term.map_err(|error| error.in_file(&self.chart.source))
    }

    fn number(&mut self, text: &str) -> i64 {
        self.chart.strings.insert_full(text.to_owned()).0 as i64
    }
}

impl Names for Reader<'_> {
    fn name(&mut self, name: &str) -> Result<Term, String> {
        let head = name.split('.').next().unwrap_or(name);
        match self.chart.variables.get_full(name) {
            Some((number, _, variable)) => Ok(Term::variable(number, variable.kind)),
            None if SYSTEM_VARIABLES.contains(&head) => {
                Err(format!("`{head}` is not supported; give each case its own event"))
            }
            None if self.chart.variables.is_empty() => Err("declare it with `<data>`".to_owned()),
            None => Err(suggest(name, self.chart.variables.keys())),
        }
    }

    fn text(&mut self, text: &str) -> Result<i64, String> {
        Ok(self.number(text))
    }

    fn call(
        &mut self,
        function: &str,
        arguments: &[Expr],
        span: &Range<usize>,
    ) -> Result<Option<Term>, ExprError> {
        if function != "In" {
            return Ok(None);
        }
        let [Expr { kind: ExprKind::Text(id) | ExprKind::Name(id), span }] = arguments else {
            return Err(ExprError::new(span, "`In` takes one state", "write `In('idle')`"));
        };
        let unknown = |help| ExprError::new(span, format!("unknown state `{id}`"), help);
        let state = self.state(id).map_err(unknown)?;
        Ok(Some(Term::variable(self.chart.variables.len() + state, Kind::Bool)))
    }

    fn functions(&self) -> Vec<String> {
        vec!["In".to_owned()]
    }
}

impl Chart {
    pub(super) fn evaluate(&self, term: &Term, snapshot: &Snapshot) -> Result<i64, Diagnostic> {
        let variable = |number: usize| match number.checked_sub(snapshot.values.len()) {
            None => snapshot.values[number],
            Some(state) => snapshot.active.contains(&state).into(),
        };
        term.evaluate(&variable).map_err(|error| error.in_file(&self.source))
    }

    /// What `word` stands for in a variable of this `kind`.
    pub(crate) fn value(&self, word: i64, kind: Kind) -> Value {
        match kind {
            Kind::Bool => Value::Bool(word != 0),
            Kind::Integer => Value::Integer(word),
            Kind::Text => Value::Text(self.strings[word as usize].clone()),
        }
    }

    /// The variables that nothing assigns, with their values.
    pub(crate) fn constants(&self) -> Constants {
        let fixed = self.variables.iter().filter(|(_, variable)| !variable.is_assigned);
        fixed.map(|(name, fixed)| (name.clone(), self.value(fixed.first, fixed.kind))).collect()
    }
}
