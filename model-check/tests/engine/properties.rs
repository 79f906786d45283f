//! What properties mean, and how they are read.

use gridwitness_model_check::{
    Claim, Ending, Finding, Limits, Model, Outcome, Walks, check, read_properties, simulate,
    unwatched,
};
use gridwitness_sim_core::Source;
use gridwitness_verifier::Verdict;

use crate::table::Table;
use crate::{checked, model};

/// Sends, may dawdle, receives, and starts again.
fn relay() -> Table {
    Table::of(&[(0, 0, 1), (1, 2, 1), (1, 1, 0)])
}

fn finding(table: Table, claim: Claim, text: &str) -> Finding {
    checked(&mut model(table, claim, text), &Limits::default()).properties.remove(0)
}

#[test]
fn a_response_needs_fairness_and_the_lasso_without_it_is_tight() {
    let text = "Left send M leads to receive M";
    let run = finding(relay(), Claim::EveryRun, text).run.unwrap();
    assert_eq!((run.steps.len(), run.ending), (2, Ending::Loop { from: 1 }));
    assert_eq!(finding(relay(), Claim::EveryFairRun, text).outcome, Outcome::Held);
}

#[test]
fn a_loop_near_the_start_is_preferred_to_one_that_depth_first_search_meets() {
    let table = Table::new(|n| if n < 8000 { vec![(0, n + 8), (2, n)] } else { vec![(2, n)] });
    let run = finding(table, Claim::EveryRun, "eventually {p}").run.unwrap();
    assert_eq!(run.steps.len(), 1);
}

#[test]
fn a_stuck_run_repeats_its_state_and_is_a_deadlock_unless_it_may_end() {
    for (end, ending, deadlocks) in [(None, Ending::Deadlock, 1), (Some(1), Ending::Rest, 0)] {
        let mut table = Table::of(&[(0, 0, 1)]);
        table.end = end;
        assert_eq!(
            finding(table.clone(), Claim::EveryRun, "next always {p}").outcome,
            Outcome::Held
        );
        let mut model = model(table, Claim::EveryFairRun, "always eventually send M");
        let findings = checked(&mut model, &Limits::default());
        assert_eq!(findings.deadlocks, deadlocks);
        assert_eq!(findings.properties[0].run.as_ref().unwrap().ending, ending);
        let seen = simulate(&mut model, &Walks::default(), unwatched).unwrap();
        assert_eq!(seen.deadlocks, 100 * deadlocks);
    }
}

#[test]
fn for_each_names_the_instance_that_fails() {
    let finding = finding(relay(), Claim::Reachable, "for each bit: {bit}");
    assert_eq!(
        (finding.outcome, finding.instance.as_deref()),
        (Outcome::Violated, Some("bit = q"))
    );
}

#[test]
fn an_event_is_reachable_with_a_witness() {
    let finding = finding(relay(), Claim::Reachable, "'Far right' receive M");
    assert_eq!((finding.outcome, finding.run.unwrap().steps.len()), (Outcome::Held, 2));
}

#[test]
fn a_property_whose_trigger_never_comes_is_marked() {
    assert!(finding(relay(), Claim::EveryRun, "{q} leads to false").is_vacuous);
    assert!(!finding(relay(), Claim::EveryRun, "send M precedes receive M").is_vacuous);
}

#[test]
fn simulation_uses_the_verdicts_of_the_monitors() {
    for (claim, text, verdict) in [
        (Claim::EveryRun, "send M precedes receive M", Verdict::Held),
        (Claim::EveryRun, "receive M at most 2 times", Verdict::Violated),
        (Claim::EveryRun, "eventually {q}", Verdict::Pending),
        (Claim::EveryRun, "{q} leads to {p}", Verdict::Unexercised),
        (Claim::Reachable, "receive M", Verdict::Held),
        (Claim::Reachable, "for each bit: {bit}", Verdict::Pending),
    ] {
        let walks = Walks::default().with_runs(5).with_steps(50).with_seed(3);
        let [first, again] = [(); 2]
            .map(|()| simulate(&mut model(relay(), claim, text), &walks, unwatched).unwrap());
        assert_eq!((first.verdict(), first.steps), (verdict, 250), "{text}");
        assert_eq!(first, again);
    }
}

#[test]
fn a_cut_run_settles_no_liveness_and_an_ended_one_settles_all() {
    let lamp = Table::of(&[(0, 0, 1), (1, 1, 0)]);
    let mut ending = Table::of(&[(0, 0, 1)]);
    ending.end = Some(1);
    for (table, text, verdict) in [
        (&lamp, "eventually always {p}", Verdict::Pending),
        (&lamp, "always eventually {p}", Verdict::Pending),
        (&lamp, "(eventually {p}) and always not {q}", Verdict::Held),
        (&ending, "eventually {q}", Verdict::Violated),
        (&ending, "always eventually send M", Verdict::Violated),
        (&ending, "eventually always {p}", Verdict::Held),
        (&ending, "always next {p}", Verdict::Held),
    ] {
        for steps in [10, 11] {
            let (mut model, walks) = (
                model(table.clone(), Claim::EveryRun, text),
                Walks::default().with_runs(1).with_steps(steps).with_seed(1),
            );
            assert_eq!(
                simulate(&mut model, &walks, unwatched).unwrap().verdict(),
                verdict,
                "{text}"
            );
        }
    }
}

#[test]
fn properties_are_read_in_three_forms() {
    let text = "other = 1\r\n[properties]\r\nsafe = 'never {p}'\r\n\
                live = { property = 'eventually {p}', fair = true }\r\ngoal.reachable = '{q}'\r\n";
    let read = read_properties(&Source::new("m.toml", text)).unwrap();
    assert_eq!(
        Vec::from_iter(read.iter().map(|it| (&*it.name, it.claim))),
        [("safe", Claim::EveryRun), ("live", Claim::EveryFairRun), ("goal", Claim::Reachable)]
    );
}

#[test]
fn a_bad_property_is_refused_at_its_line() {
    for (entry, expected) in [
        ("'{p} leads to {q} within 5s'", "no clock"),
        ("'always ({p} ->'", "the formula ends"),
        ("'never {z}'", "unknown"),
        ("'never send N'", "did you mean `send M`?"),
        ("'once eventually {p}'", "looks ahead inside a past operator"),
        ("'for each home: {p}'", "no `home`"),
        ("{ reachable = '{p}', fair = true }", "`reachable` alone"),
        ("{ proprety = '{p}' }", "did you mean `property`?"),
        ("3", "bad"),
    ] {
        let source = Source::new("m.toml", format!("[properties]\nbad = {entry}\n"));
        let search = |asked| {
            let mut model = Model::new("relay", relay(), asked);
            check(&mut model, &Limits::default(), unwatched)
        };
        let error = read_properties(&source).and_then(search).unwrap_err();
        assert_eq!(error.place(), Some(("m.toml", 2)), "{error}");
        assert!(error.to_string().contains(expected), "{error}");
    }
}
