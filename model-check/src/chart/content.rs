//! Executable content, variables and expressions. A term's variables are those of the chart, and
//! then its states.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Duration};
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind, Kind, Names, Term};

use super::read::{Reader, children, choice};
use super::{Address, Chart, Send, Snapshot, Statement, Target, Variable, is_event_name};
use crate::Value;
use crate::form::{Constants, check_name};
use crate::xml::Element;

/// The names of the one way to send that every SCXML processor has.
const PROCESSOR: [&str; 2] = ["scxml", "http://www.w3.org/TR/scxml/#SCXMLEventProcessor"];

impl Reader<'_> {
    /// A `<log>` changes nothing, so its expression may be in any language.
    pub(super) fn block<'a>(
        &mut self,
        elements: impl Iterator<Item = Element<'a>>,
    ) -> Result<Vec<Statement>, Diagnostic> {
        let elements = elements.filter(|element| element.name() != "log");
        elements.map(|element| self.statement(element)).collect()
    }

    fn statement(&mut self, element: Element<'_>) -> Result<Statement, Diagnostic> {
        match element.name() {
            "raise" => self.raise(element),
            "send" => self.send(element),
            "cancel" => Ok(Statement::Cancel(element.required_attribute("sendid")?.to_owned())),
            "assign" => self.assign(element),
            "if" => self.branches(element),
            other => unreachable!("the grammar allows no `{other}` here"),
        }
    }

    fn raise(&mut self, element: Element<'_>) -> Result<Statement, Diagnostic> {
        Ok(Statement::Raise(self.chart.events.insert_full(event(element)?).0))
    }

    fn send(&mut self, element: Element<'_>) -> Result<Statement, Diagnostic> {
        if let Err(refusal) = choice(element, "type", &PROCESSOR) {
            self.unsupported_sends.push(refusal);
            return Ok(Statement::Fail);
        }
        let delay = delay(element)?;
        let target = match element.attribute("target") {
            None | Some("") => Target::Own,
            Some("#_parent") => Target::Parent,
            Some("#_internal") if delay == Duration::ZERO => return self.raise(element),
            Some("#_internal") => {
                let error = element.error("an internal event cannot be delayed");
                return Err(error.help("leave out the `target`"));
            }
            Some(name) => match (name.strip_prefix("#_scxml_"), name.strip_prefix("#_")) {
                (Some(name), _) => Target::Named(name.to_owned(), Address::Session),
                (_, Some(name)) => Target::Named(name.to_owned(), Address::Invoked),
                _ => Target::Named(name.to_owned(), Address::Bare),
            },
        };
        let id = element.attribute("id").map(str::to_owned);
        let send = Send { id, event: event(element)?, target, delay, span: element.span() };
        self.chart.sends.push(send);
        Ok(Statement::Send(self.chart.sends.len() - 1))
    }

    fn assign(&mut self, element: Element<'_>) -> Result<Statement, Diagnostic> {
        let (name, variables) =
            (element.required_attribute("location")?, &mut self.chart.variables);
        let Some((number, _, variable)) = variables.get_full_mut(name) else {
            let error = element.attribute_error("location", format!("unknown variable `{name}`"));
            return Err(error.help(suggest(name, variables.keys())));
        };
        variable.is_assigned = true;
        let kind = variable.kind;
        Ok(Statement::Assign(number, self.term(element, "expr", Some(kind))?))
    }

    /// `<elseif>` and `<else>` are empty: they divide the content of the `<if>`.
    fn branches(&mut self, element: Element<'_>) -> Result<Statement, Diagnostic> {
        let parts = Vec::from_iter([element].into_iter().chain(children(element)));
        let (mut branches, mut is_closed) = (Vec::new(), false);
        for branch in parts.chunk_by(|_, next| !matches!(next.name(), "elseif" | "else")) {
            let head = branch[0];
            if is_closed {
                let error = head.error(format!("`<{}>` comes after `<else>`", head.name()));
                return Err(error.help("put `<else/>` last"));
            }
            is_closed = head.name() == "else";
            let condition = match is_closed {
                true => Term::constant(1, Kind::Bool),
                false => self.term(head, "cond", None)?,
            };
            branches.push((condition, self.block(branch[1..].iter().copied())?));
        }
        Ok(Statement::If(branches))
    }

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
            Some(&Value::Integer(integer)) if kind == Kind::Number => {
                (integer as f64).to_bits() as i64
            }
            Some(constant) if constant.kind() != kind => {
                let problem =
                    format!("`{name}` is {kind}, but the constant is {}", constant.kind());
                return Err(element.attribute_error("expr", problem).help("give both one type"));
            }
            Some(constant) => self.chart.strings.word(constant),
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
        let expr = Expr::parse_in(&self.chart.source, text.span.clone(), &text.text)?;
        if self.chart.is_ecmascript {
            let written = Expr::parse(&text.text).expect("it has just been parsed");
            check_ecmascript(&written, &text.text)
                .map_err(|error| error.locate(&self.chart.source, text.span, &text.text))?;
        }
        let term = match kind {
            Some(kind) => Term::compile_as(&expr, kind, self),
            None => Term::compile(&expr, self),
        };
        term.map_err(|error| error.in_file(&self.chart.source))
    }
}

fn event(element: Element<'_>) -> Result<String, Diagnostic> {
    let name = element.required_attribute("event")?;
    if is_event_name(name) {
        return Ok(name.to_owned());
    }
    let error = element.attribute_error("event", format!("`{name}` cannot name an event"));
    Err(error.help("write one name, such as `bid` or `bid.late`"))
}

fn delay(element: Element<'_>) -> Result<Duration, Diagnostic> {
    let (attribute, text) = match (element.attribute("delay"), element.attribute("delayexpr")) {
        (None, None) => return Ok(Duration::ZERO),
        (Some(text), None) => ("delay", text.to_owned()),
        (None, Some(expr)) => match Expr::parse(expr) {
            Ok(Expr { kind: ExprKind::Text(text), .. }) => ("delayexpr", text),
            _ => {
                let error =
                    element.attribute_error("delayexpr", "a computed delay is not supported");
                return Err(error.help("write a constant, as in `delay=\"2s\"`"));
            }
        },
        (Some(_), Some(_)) => {
            return Err(element.error("this has two delays").help("leave out `delayexpr`"));
        }
    };
    text.parse::<Duration>().map_err(|error| {
        let help = "write it like `2s`, `1.5s` or `200ms`";
        element.attribute_error(attribute, error.to_string()).help(help)
    })
}

const SYSTEM_VARIABLES: [&str; 5] = ["_event", "_sessionid", "_name", "_ioprocessors", "_x"];

/// Refuses what parses here, but means something else in ECMAScript.
fn check_ecmascript(expr: &Expr, text: &str) -> Result<(), ExprError> {
    let written =
        text[expr.span.clone()].trim_start_matches(|c: char| c == '(' || c.is_whitespace());
    let (what, help) = match (&expr.kind, written.as_bytes()) {
        (ExprKind::Text(string), _) if string.contains('\\') => {
            ("an escape in a string", "write the character itself")
        }
        (ExprKind::Integer(_), [b'0', b'0'..=b'9', ..]) => ("an octal number", "leave out the 0"),
        (ExprKind::Negate(_), [b'-', b'-', ..]) => ("`--`", "subtract 1 in an `<assign>`"),
        _ => return expr.operands().iter().try_for_each(|it| check_ecmascript(it, text)),
    };
    Err(ExprError::new(&expr.span, format!("{what} is not supported"), help))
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
        Ok(self.chart.strings.number(text))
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
        // ECMAScript would ask for the state that such a variable names.
        let is_computed =
            |name| self.chart.is_ecmascript && self.chart.variables.contains_key(name);
        let (id, span) = match arguments {
            [Expr { kind: ExprKind::Text(id), span }] => (id, span),
            [Expr { kind: ExprKind::Name(id), span }] if !is_computed(id) => (id, span),
            _ => return Err(ExprError::new(span, "`In` takes one state", "write `In('idle')`")),
        };
        let unknown = |help| ExprError::new(span, format!("unknown state `{id}`"), help);
        let state = self.state(id).map_err(unknown)?;
        Ok(Some(Term::variable(self.chart.variables.len() + state, Kind::Bool)))
    }

    fn functions(&self) -> Vec<String> {
        vec!["In".to_owned()]
    }

    fn is_ecmascript(&self) -> bool {
        self.chart.is_ecmascript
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

    /// Whether a `cond` is true. Zero, NaN and the empty string are not.
    pub(super) fn is_true(&self, term: &Term, snapshot: &Snapshot) -> Result<bool, Diagnostic> {
        let word = self.evaluate(term, snapshot)?;
        Ok(if term.kind() == Kind::Number { double(word).abs() > 0.0 } else { word != 0 })
    }

    /// What `word` stands for in a variable of this `kind`, or else a double that is no integer.
    pub(crate) fn value(&self, word: i64, kind: Kind) -> Result<Value, f64> {
        match (kind, double(word)) {
            (Kind::Number, whole) if whole.fract() == 0.0 && whole.abs() < i64::MAX as f64 => {
                Ok(Value::Integer(whole as i64))
            }
            (Kind::Number, other) => Err(other),
            _ => Ok(self.strings.value(word, kind)),
        }
    }

    /// The variables that nothing assigns and that a constant could stand for, with their values.
    pub(crate) fn constants(&self) -> Constants {
        let fixed = self.variables.iter().filter(|(_, variable)| !variable.is_assigned);
        fixed
            .filter_map(|(name, it)| Some((name.clone(), self.value(it.first, it.kind).ok()?)))
            .collect()
    }
}

fn double(word: i64) -> f64 {
    f64::from_bits(word as u64)
}
