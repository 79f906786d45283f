//! Counts, and what is said when a search stops short.

use std::ops::ControlFlow;

use gridwitness_model_check::{Claim, Ending, Limit, Limits, Outcome, check, unwatched};

use crate::table::Table;
use crate::{checked, model};

/// Counts for ever in eights, so no condition is ever true.
fn endless() -> Table {
    Table::new(|n| vec![(0, n + 8)])
}

/// Every number below `size`, strongly connected.
fn ring(size: u32) -> Table {
    Table::new(move |n| vec![(0, (n + 1) % size), (1, n * 2 % size)])
}

#[test]
fn every_state_and_edge_is_counted_once() {
    let findings = checked(&mut model(ring(50_001), Claim::EveryRun, "true"), &Limits::default());
    assert_eq!((findings.states, findings.edges), (50_001, 100_002));
    assert_eq!((findings.has_deadlock(), findings.outcome()), (Some(false), Outcome::Held));
    assert_eq!(findings.unfired, ["c"]);
    assert!(findings.memory < 16 * findings.states, "{}", findings.memory);
}

#[test]
fn at_a_limit_nothing_holds() {
    let usual = Limits::default();
    for (limits, limit) in [
        (usual.with_states(100), Limit::States),
        (usual.with_depth(Some(9)), Limit::Depth),
        (usual.with_memory(50_000), Limit::Memory),
        (usual.with_memory(1), Limit::Memory),
    ] {
        for (claim, text) in [
            (Claim::EveryRun, "never {p}"),
            (Claim::EveryRun, "eventually {p}"),
            (Claim::EveryFairRun, "always eventually send M"),
            (Claim::Reachable, "{p}"),
        ] {
            let findings = checked(&mut model(endless(), claim, text), &limits);
            assert_eq!((findings.limit, findings.has_deadlock()), (Some(limit), None));
            assert_eq!(findings.properties[0].outcome, Outcome::Inconclusive, "{text}");
            assert!(findings.states <= limits.states && findings.memory <= limits.memory.max(100));
        }
    }
}

#[test]
fn a_limit_that_is_only_just_enough_is_not_hit() {
    let limits = Limits::default().with_states(3).with_depth(Some(2));
    let table = Table::of(&[(0, 0, 1), (1, 0, 2), (2, 0, 0)]);
    let findings = checked(&mut model(table, Claim::EveryRun, "always eventually {q}"), &limits);
    assert_eq!((findings.limit, findings.outcome()), (None, Outcome::Held));
}

#[test]
fn a_violation_before_the_limit_stands() {
    let limits = Limits::default().with_depth(Some(3));
    let table = Table::new(|n| vec![(0, n + 1), (2, n)]);
    for text in ["never ({p} and {q})", "eventually {q}", "{p} at most once"] {
        let findings = checked(&mut model(table.clone(), Claim::EveryRun, text), &limits);
        assert_eq!((findings.limit, findings.outcome()), (Some(Limit::Depth), Outcome::Violated));
    }
    // The action that leads beyond the limit is still owed its turn.
    let findings = checked(&mut model(table, Claim::EveryFairRun, "eventually {r}"), &limits);
    assert_eq!(findings.outcome(), Outcome::Inconclusive);
}

#[test]
fn an_interrupted_search_is_inconclusive() {
    let mut model = model(endless(), Claim::EveryRun, "eventually {p}");
    let findings = check(&mut model, &Limits::default(), |_| ControlFlow::Break(())).unwrap();
    assert_eq!(findings.properties[0].limit, Some(Limit::Interrupted));
    assert_eq!(findings.outcome(), Outcome::Inconclusive);
}

#[test]
fn a_very_long_loop_needs_no_deep_stack() {
    let table = Table::new(|n| vec![(2, (n + 8) % 400_000)]);
    let findings =
        checked(&mut model(table, Claim::EveryRun, "eventually {p}"), &Limits::default());
    let run = findings.properties[0].run.as_ref().unwrap();
    assert_eq!((run.steps.len(), run.ending), (50_000, Ending::Loop { from: 0 }));
    assert!(run.to_string().lines().count() < 500);
}

#[test]
fn a_formula_with_too_many_alternatives_is_inconclusive() {
    let choice = |n| format!("((next {0}{{p}}) or (next {0}{{q}}))", "pre ".repeat(n));
    let text = format!("not ({})", Vec::from_iter((0..12).map(choice)).join(" and "));
    let findings = checked(&mut model(ring(4), Claim::EveryRun, &text), &Limits::default());
    assert_eq!(findings.properties[0].limit, Some(Limit::Formula));
    assert_eq!(findings.outcome(), Outcome::Inconclusive);
}

#[test]
fn a_fault_of_the_model_says_how_it_is_reached() {
    let table = Table::of(&[(0, 2, 1), (1, 0, 2), (2, 0, u32::MAX)]);
    let fault = check(&mut model(table, Claim::EveryRun, "true"), &Limits::default(), unwatched);
    assert_eq!(fault.unwrap_err().remedy(), Some("this happens after c, a"));
}
