//! Compares what scripts do with what their type's dependences declare.
//!
//! For triggers, each script is run on a partial valuation. It starts out knowing only the modes
//! that the dependences speak of, and splits into cases when a test reads something else. For
//! feeds, the data flow ignores modes and values, so it may see a flow that no run has. That only
//! widens a slice.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::Term;
use indexmap::IndexSet;

use super::{Call, Context, Handler, Op, Variable};
use crate::algorithms::reachable;
use crate::assembly::{Dependence, Effect, ModeValue, Role};

/// A test that has more cases than this is taken to go both ways.
const MAX_SPLIT: usize = 256;
/// The most cases that are followed through the scripts of one port.
const MAX_CASES: usize = 1 << 18;

/// The position of each variable's value, where it is known.
type PartialValuation = Vec<Option<u8>>;

/// Fails if the `handlers` of `port` act on a port that it does not trigger, since slices and
/// rates would then be wrong. A trigger that they never act on only adds to the `notices`.
pub(super) fn conform(
    cx: Context<'_>,
    port: usize,
    handlers: &[&Handler],
    notices: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let Context { assembly, of_type, scope } = cx;
    let (name, span) = (of_type.port_name(port), &of_type.ports[port].span);
    let triggers = Vec::from_iter(cx.triggers(port));
    let modes = IndexSet::<_>::from_iter(triggers.iter().filter_map(|it| Some(it.when?.mode)));
    let modes = Vec::from_iter(modes);
    let too_many = || {
        let message = format!("`{name}` has too many cases to compare with its dependences");
        assembly.source.error(span.clone(), message).help("test fewer modes and variables in it")
    };

    let blank = vec![None; scope.variables.len()];
    let starts = split(scope.variables, &blank, &modes, MAX_CASES).ok_or_else(too_many)?;
    let (mut idle, mut faults, mut budget) = (triggers.clone(), BTreeMap::new(), MAX_CASES);
    for (start, handler) in starts.iter().flat_map(|it| handlers.iter().map(move |h| (it, h))) {
        for at in reach(scope.variables, handler, start, &mut budget).ok_or_else(too_many)? {
            let instruction = &handler.code[at];
            let (Op::Publish(target) | Op::Call(Call { port: target, .. })) = instruction.op else {
                continue;
            };
            let allows = |trigger: &Dependence| {
                let is_now = |when: ModeValue| start[when.mode] == Some(when.value as u8);
                trigger.to == target && trigger.when.is_none_or(is_now)
            };
            idle.retain(|trigger| !allows(trigger));
            if !triggers.iter().any(allows) {
                faults.entry(instruction.span.start).or_insert_with(|| {
                    let other = of_type.port_name(target);
                    let guards =
                        triggers.iter().filter(|it| it.to == target).flat_map(|it| it.when);
                    let now = |mode: usize| Some(ModeValue { mode, value: start[mode]?.into() });
                    let when = during(cx, guards.filter_map(|guard| now(guard.mode)));
                    let message = format!("`{name}` is not declared to trigger `{other}`{when}");
                    let help = format!("add `{other}` to its `triggers`, or change the behaviour");
                    assembly.source.error(instruction.span.clone(), message).help(help)
                });
            }
        }
    }
    for trigger in idle.into_iter().filter(|trigger| of_type.declared.contains(trigger)) {
        let (other, when) = (of_type.port_name(trigger.to), during(cx, trigger.when));
        let message = format!("`{name}` is declared to trigger `{other}`{when}, but never does");
        let help = format!("take `{other}` out of its `triggers`, for tighter slices and rates");
        notices.push(assembly.source.error(span.clone(), message).help(help));
    }
    Diagnostic::gather(faults.into_values())
}

/// As in ` when modeVar is enabled`, or nothing.
fn during(cx: Context<'_>, modes: impl IntoIterator<Item = ModeValue>) -> String {
    let modes = IndexSet::<_>::from_iter(modes.into_iter().map(|mode| cx.mode(mode)));
    let words = Vec::from_iter(modes.iter().map(|(name, value)| format!("`{name}` is `{value}`")));
    if words.is_empty() { String::new() } else { format!(" when {}", words.join(" and ")) }
}

/// The instructions that `handler` can come to from `start`, unless that takes over `budget` cases.
fn reach(
    variables: &[Variable],
    handler: &Handler,
    start: &PartialValuation,
    budget: &mut usize,
) -> Option<IndexSet<usize>> {
    let mut start = start.clone();
    handler.parameters.iter().flatten().for_each(|&parameter| start[parameter] = None);
    let mut cases = IndexSet::from([(0, start)]);
    let mut done = 0;
    while let Some((at, mut known)) = cases.get_index(done).cloned() {
        (done, *budget) = (done + 1, budget.checked_sub(1)?);
        let Some(instruction) = handler.code.get(at) else { continue };
        let mut next = vec![at + 1];
        match &instruction.op {
            Op::Receive | Op::Publish(_) | Op::Call(Call { result: None, .. }) => {}
            &Op::Any(target) | &Op::Call(Call { result: Some(target), .. }) => known[target] = None,
            Op::Assign(target, term) => {
                let value = evaluate(variables, term, &known);
                known[*target] = value.and_then(|value| variables[*target].position(value));
            }
            Op::Return(_) => next.clear(),
            Op::Jump(target) => next = vec![*target],
            Op::Choose(targets) => next.clone_from(targets),
            Op::Test(term, otherwise) => {
                let is_open = |&it: &usize| known[it].is_none() && term.reads(&|read| read == it);
                let open = Vec::from_iter((0..known.len()).filter(is_open));
                if let Some(split) = split(variables, &known, &open, MAX_SPLIT) {
                    cases.extend(split.into_iter().filter_map(|case| {
                        let is_true = evaluate(variables, term, &case)? != 0;
                        Some((if is_true { at + 1 } else { *otherwise }, case))
                    }));
                    continue;
                }
                next.push(*otherwise);
            }
        }
        cases.extend(next.into_iter().map(|at| (at, known.clone())));
    }
    Some(cases.into_iter().map(|(at, _)| at).filter(|&at| at < handler.code.len()).collect())
}

/// `known` with each combination of values of the `open` variables, if there are at most `limit`.
fn split(
    variables: &[Variable],
    known: &PartialValuation,
    open: &[usize],
    limit: usize,
) -> Option<Vec<PartialValuation>> {
    open.iter().try_fold(vec![known.clone()], |cases, &variable| {
        let widen = |case: PartialValuation| {
            variables[variable].positions().map(move |position| {
                let mut case = case.clone();
                case[variable] = Some(position);
                case
            })
        };
        let fits = cases.len() * variables[variable].values.len() <= limit;
        fits.then(|| cases.into_iter().flat_map(widen).collect())
    })
}

fn evaluate(variables: &[Variable], term: &Term, known: &PartialValuation) -> Option<i64> {
    if term.reads(&|variable| known[variable].is_none()) {
        return None;
    }
    let value = |it: usize| variables[it].values[usize::from(known[it].unwrap_or_default())];
    term.evaluate(&value).ok()
}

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
    // Code only jumps forward, so a test applies until no path from it can jump over.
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
fn leading_to(ends: Set, arcs: &[(usize, usize)]) -> Set {
    reachable(ends, |end| arcs.iter().filter(move |arc| arc.1 == end).map(|arc| arc.0))
}
