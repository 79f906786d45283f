//! An instance's `connect` table. As in Cadena, a connection is declared at its client's end.

use std::collections::HashSet;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::document::{Text, Value};
use gridwitness_verifier::expr::{Expr, ExprKind, Operator};

use super::Reader;
use crate::assembly::{Assembly, Choice, Correlation, Link, Origin, PortId, Role, Subscription};

/// One key of a `connect` table, still to be read.
pub(super) struct Connection<'a> {
    pub(super) instance: usize,
    pub(super) port: Text,
    pub(super) value: Value<'a>,
}

impl Reader<'_> {
    pub(super) fn connect(
        &self,
        assembly: &mut Assembly,
        Connection { instance, port: name, value }: Connection<'_>,
    ) -> Result<(), Diagnostic> {
        let port = self.find(&assembly.type_of(instance).ports, &name, "port")?;
        let own = PortId { instance, port };
        match assembly.port(own).role {
            Role::Uses => assembly.links.push(self.link(assembly, own, value)?),
            Role::Consumes => {
                assembly.subscriptions.extend(self.subscriptions(assembly, own, value)?)
            }
            role @ (Role::Publishes | Role::Provides) => {
                let (owner, verb) = (assembly.instance_name(instance), role.key());
                let message = format!("`{owner}` {verb} `{}`, so cannot connect it", name.text);
                let help = "connect it from the instance that consumes or uses it";
                return Err(self.fault(&name.span, message, help));
            }
        }
        Ok(())
    }

    fn link(&self, assembly: &Assembly, client: PortId, to: Value<'_>) -> Result<Link, Diagnostic> {
        let span = to.span();
        let expr = to.is_text().then(|| self.expression(to)).transpose()?;
        let Some(Expr { kind: ExprKind::Name(text), span: place }) = expr else {
            let message = format!("`{}` calls one provided port", assembly.port_name(client));
            let help = r#"write it as "Instance.port"; only events have rates and correlations"#;
            return Err(self.fault(&span, message, help));
        };
        let server = self.peer(assembly, client, Role::Provides, &Text { text, span: place })?;
        Ok(Link { client, server })
    }

    /// One subscription, or a list of them.
    fn subscriptions(
        &self,
        assembly: &Assembly,
        sink: PortId,
        value: Value<'_>,
    ) -> Result<Vec<Subscription>, Diagnostic> {
        let values = if value.is_list() { value.list("[]", Ok)? } else { vec![value] };
        let mut sources = HashSet::new();
        let subscribe = |value| {
            let subscription = self.subscription(assembly, sink, value)?;
            match subscription.origin {
                Origin::Events(Correlation::Port(source)) if !sources.insert(source) => {
                    let message = format!("`{}` is listed twice", assembly.port_name(source));
                    Err(self.fault(&subscription.span, message, "remove one"))
                }
                _ => Ok(subscription),
            }
        };
        values.into_iter().map(subscribe).collect()
    }

    fn subscription(
        &self,
        assembly: &Assembly,
        sink: PortId,
        value: Value<'_>,
    ) -> Result<Subscription, Diagnostic> {
        let span = value.span();
        let keys = match value.is_text() {
            true => [Some(value), None, None],
            false => match value.table() {
                Ok(table) => table.take(["from", "rate", "timer"])?,
                Err(_) => [None, None, None],
            },
        };
        let (origin, rate) = match keys {
            [None, None, Some(timer)] => (Origin::Timer, Choice::Fixed(self.rate(timer)?)),
            [Some(from), rate, None] => {
                let events = self.correlation(assembly, sink, &self.expression(from)?)?;
                (Origin::Events(events), self.rate_choice(rate)?)
            }
            _ => {
                let message = "an event comes either from published ports or from a timer".into();
                let help = r#"write "GPS.out", { from = "GPS.out", rate = 20 } or { timer = 20 }"#;
                return Err(self.fault(&span, message, help));
            }
        };
        Ok(Subscription { sink, origin, rate, span })
    }

    fn expression(&self, value: Value<'_>) -> Result<Expr, Diagnostic> {
        let Text { text, span } = value.text()?;
        Expr::parse_in(self.source, span, &text)
    }

    fn correlation(
        &self,
        assembly: &Assembly,
        sink: PortId,
        expr: &Expr,
    ) -> Result<Correlation, Diagnostic> {
        use Correlation::{All, Any, Port};
        match &expr.kind {
            ExprKind::Name(text) => {
                let name = Text { text: text.clone(), span: expr.span.clone() };
                self.peer(assembly, sink, Role::Publishes, &name).map(Port)
            }
            ExprKind::Binary(operator @ (Operator::And | Operator::Or), sides) => {
                let mut parts = Vec::new();
                for side in sides.iter() {
                    match (operator, self.correlation(assembly, sink, side)?) {
                        (Operator::And, All(more)) | (Operator::Or, Any(more)) => {
                            parts.extend(more)
                        }
                        (_, part) => parts.push(part),
                    }
                }
                Ok(if *operator == Operator::And { All(parts) } else { Any(parts) })
            }
            _ => {
                let help = "join published ports with `and` and `or`, as in `A.out and B.out`";
                Err(self.fault(&expr.span, "this is no correlation of events".into(), help))
            }
        }
    }

    /// The port called `name`, which must have `role` and carry what `own` does.
    fn peer(
        &self,
        assembly: &Assembly,
        own: PortId,
        role: Role,
        name: &Text,
    ) -> Result<PortId, Diagnostic> {
        let (Text { text, span }, wanted) = (name, assembly.port(own));
        let peer = assembly.find_port(text).map_err(|fault| fault.at(self.source, span.clone()))?;
        let found = assembly.port(peer);
        if (found.role, found.carries) == (role, wanted.carries) {
            return Ok(peer);
        }
        let message = format!(
            "`{}` {} `{}`, but `{text}` {} `{}`",
            assembly.port_name(own),
            wanted.role.key(),
            assembly.carried_name(wanted),
            found.role.key(),
            assembly.carried_name(found),
        );
        let fits = |&id: &PortId| {
            let port = assembly.port(id);
            (port.role, port.carries) == (role, wanted.carries)
        };
        let help = match assembly.ports_of(peer.instance).find(fits) {
            Some(fitting) => format!("did you mean `{}`?", assembly.port_name(fitting)),
            None => format!("name a port that {} `{}`", role.key(), assembly.carried_name(wanted)),
        };
        Err(self.fault(span, message, help))
    }

    fn rate_choice(&self, value: Option<Value<'_>>) -> Result<Choice<u32>, Diagnostic> {
        let Some(value) = value else { return Ok(Choice::Open) };
        let shared = if value.is_text() { self.shared(&value.clone().text()?)? } else { None };
        shared.map_or_else(|| self.rate(value).map(Choice::Fixed), Ok)
    }

    fn rate(&self, value: Value<'_>) -> Result<u32, Diagnostic> {
        let span = value.span();
        let rate = self.positive(value, "a rate")?;
        if self.rates.as_ref().is_some_and(|allowed| !allowed.contains(&rate)) {
            let help = "add it to `rates`, or choose one of those";
            return Err(self.fault(&span, format!("there is no rate group {rate}"), help));
        }
        Ok(rate)
    }
}
