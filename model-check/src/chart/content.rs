//! Reads executable content.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Duration};
use gridwitness_verifier::expr::{Expr, ExprKind, Kind, Term};

use super::descriptor::is_event_name;
use super::grammar::{children, choice};
use super::read::Reader;
use super::{Address, Send, Statement, Target};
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
