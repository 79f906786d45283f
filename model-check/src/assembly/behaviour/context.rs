//! What the scripts of one component type can name.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};

use super::variable::Scope;
use crate::assembly::{Assembly, ComponentType, Dependence, Effect, Interface, ModeValue, Role};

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
