//! Checks each call against the method that answers it, which only the connections tell.

use std::collections::HashSet;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_verifier::expr::ExprError;

use super::{Behaviour, Behaviours, Call, Entry, Op};
use crate::assembly::{Assembly, Link, PortId};

impl Behaviours {
    pub(super) fn check_calls(&self, assembly: &Assembly) -> Result<(), Diagnostic> {
        let of_type = |id: PortId| (assembly.instances[id.instance].of_type, id.port);
        let (mut seen, mut faults) = (HashSet::new(), Vec::new());
        for &Link { client, server, .. } in &assembly.links {
            if !seen.insert([client, server].map(of_type)) {
                continue;
            }
            let sides = [client, server].map(|id| &self.types[of_type(id).0]);
            for instruction in sides[0].handlers.values().flat_map(|handler| &handler.code) {
                if let Op::Call(call @ Call { method: Some(method), .. }) = &instruction.op
                    && call.port == client.port
                {
                    let name = format!("{}.{method}", assembly.port_name(server));
                    let fit = self.check_call(call, sides, server.port, &name, &instruction.span);
                    faults.extend(fit.err().map(|error| error.in_file(&assembly.source)));
                }
            }
        }
        Diagnostic::gather(faults)
    }

    fn check_call(
        &self,
        call: &Call,
        [client, server]: [&Behaviour; 2],
        port: usize,
        name: &str,
        span: &Range<usize>,
    ) -> Result<(), ExprError> {
        let handler = &server.handlers[&Entry { port, method: call.method.clone() }];
        let refuse = |what, help| Err(ExprError::new(span, format!("`{name}` {what}"), help));
        if let Some(result) = call.result.map(|result| &client.variables[result]) {
            match handler.returns {
                Some(kind) if kind == result.kind => {}
                Some(kind) => {
                    let what = format!("returns {kind}, but `{}` is {}", result.name, result.kind);
                    return refuse(what, "assign it to a variable of that type");
                }
                None => return refuse("returns nothing".into(), "give it a script with `return`"),
            }
        }
        let Some(parameters) = &handler.parameters else { return Ok(()) };
        if parameters.len() != call.arguments.len() {
            let what = format!("takes {}", counted(parameters.len(), "argument"));
            return refuse(what, "give one for each name in the key of its script");
        }
        for (&parameter, argument) in parameters.iter().zip(&call.arguments) {
            let variable = &server.variables[parameter];
            if variable.kind != argument.kind() {
                let what = format!("takes {}, not {}", variable.kind, argument.kind());
                return refuse(what, "pass a value of the type of its parameter");
            }
            if let Some(value) = argument.as_constant() {
                self.symbols.fit(variable, value, span)?;
            }
        }
        Ok(())
    }
}
