//! Compares what the scripts of a type keep in its variables with what its ports are said to feed.
//!
//! This ignores modes and values, so it may see a flow that no run has. That only widens a slice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::Term;

use super::{Call, Context, Handler, Op};
use crate::assembly::{Dependence, Effect, Role};

/// Ports or variables, by number.
type Set = BTreeSet<usize>;

/// Where one instruction writes to a variable or acts on a port.
struct Flow<'a> {
    /// The variable or the port.
    target: usize,
    /// The variables that decide whether it does, or with what.
    reads: Set,
    span: &'a Range<usize>,
}

/// A feed for each port whose data reaches another, where no chain of dependences leads there.
/// Each adds to the `notices`.
pub(super) fn undeclared_feeds(
    cx: Context<'_>,
    scripts: &[&Handler],
    notices: &mut Vec<Diagnostic>,
) -> Vec<Dependence> {
    let (of_type, variables) = (cx.of_type, cx.scope.variables);
    let (mut origins, mut writes, mut acts) = (vec![Set::new(); variables.len()], vec![], vec![]);
    for handler in scripts {
        let own = handler.entry.port;
        for &parameter in handler.parameters.iter().flatten() {
            origins[parameter].insert(own);
        }
        let guards = guards(handler, variables.len());
        for (instruction, guards) in handler.code.iter().zip(guards) {
            let flow = |target, terms: &[Term]| {
                let read = terms.iter().flat_map(|term| read_by(term, variables.len()));
                Flow {
                    target,
                    reads: read.chain(guards.clone()).collect(),
                    span: &instruction.span,
                }
            };
            let mut write = |variable: usize, origin, terms| {
                origins[variable].insert(origin);
                writes.push(flow(variable, terms));
            };
            match &instruction.op {
                Op::Assign(variable, term) => write(*variable, own, std::slice::from_ref(term)),
                Op::Any(variable) => write(*variable, own, &[]),
                Op::Call(Call { port, arguments, result, .. }) => {
                    result.iter().for_each(|&variable| write(variable, *port, &[]));
                    acts.push(flow(*port, arguments));
                }
                Op::Publish(port) => acts.push(flow(*port, &[])),
                Op::Return(Some(term)) => acts.push(flow(own, std::slice::from_ref(term))),
                _ => {}
            }
        }
    }
    // Where a port has no script, its `when` is the test of the mode.
    let is_scripted = |port: usize| {
        let entries = match of_type.ports[port].role {
            Role::Provides => cx.methods(port).count(),
            _ => 1,
        };
        scripts.iter().filter(|handler| handler.entry.port == port).count() == entries
    };
    acts.extend(of_type.declared.iter().filter_map(|it| {
        let reads = Set::from([it.when.filter(|_| !is_scripted(it.from))?.mode]);
        Some(Flow { target: it.to, reads, span: &of_type.ports[it.to].span })
    }));
    let copies = writes.iter().flat_map(|it| it.reads.iter().map(|&read| (read, it.target)));
    let copies = Vec::from_iter(BTreeSet::from_iter(copies));
    let declared = Vec::from_iter(of_type.dependences().map(|it| (it.from, it.to)));

    let mut told = BTreeSet::new();
    for act in acts {
        let known = leading_to(Set::from([act.target]), &declared);
        for variable in leading_to(act.reads, &copies) {
            let unknown = origins[variable].difference(&known).copied();
            let unknown = unknown.filter(|&port| of_type.ports[port].takes_data);
            for from in unknown.filter(|&from| told.insert((from, act.target))) {
                let [from, to] = [from, act.target].map(|port| of_type.port_name(port));
                let name = &variables[variable].name;
                let message =
                    format!("`{from}` feeds `{to}` through `{name}`, but is not declared to");
                let help = format!("add `{to}` to its `feeds`, as slices take it to be");
                notices.push(cx.assembly.source.error(act.span.clone(), message).help(help));
            }
        }
    }
    told.into_iter()
        .map(|(from, to)| Dependence { from, to, effect: Effect::Feed, when: None })
        .collect()
}

/// For each instruction, the variables of the tests that decide whether it runs.
fn guards(handler: &Handler, variables: usize) -> Vec<Set> {
    // Code only jumps forward, so a test holds sway until no path from it can jump over.
    // Tests that read the same variable share one end, which keeps a long `else if` chain linear.
    let (mut open, mut all) = (BTreeMap::<usize, usize>::new(), Vec::new());
    for (at, instruction) in handler.code.iter().enumerate() {
        open.retain(|_, end| at < *end);
        all.push(open.keys().copied().collect());
        let furthest = match &instruction.op {
            Op::Test(term, otherwise) => {
                for variable in read_by(term, variables) {
                    open.entry(variable).or_default();
                }
                *otherwise
            }
            Op::Jump(target) => *target,
            Op::Return(_) => handler.code.len(),
            _ => continue,
        };
        open.values_mut().for_each(|end| *end = furthest.max(*end));
    }
    all
}

fn read_by(term: &Term, variables: usize) -> impl Iterator<Item = usize> {
    (0..variables).filter(|&variable| term.reads(&|read| read == variable))
}

/// `ends`, and all from which some `arcs` lead to one of them.
fn leading_to(mut ends: Set, arcs: &[(usize, usize)]) -> Set {
    let mut pending = Vec::from_iter(ends.iter().copied());
    while let Some(end) = pending.pop() {
        let starts = arcs.iter().filter(|arc| arc.1 == end).map(|arc| arc.0);
        pending.extend(starts.filter(|&start| ends.insert(start)));
    }
    ends
}
