//! Compares what the scripts of a port do with what its dependences say that it triggers.
//!
//! Each script is run on partial knowledge. It starts out knowing only the modes that the
//! dependences speak of, and splits into cases when a test reads something else.

use std::collections::BTreeMap;

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::Term;
use indexmap::IndexSet;

use super::{Call, Context, Handler, Op, Variable};
use crate::assembly::{Dependence, ModeValue};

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
