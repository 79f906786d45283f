//! A counterexample as text, as JSON and as a diagram.

use gridwitness_model_check::{Claim, Counterexample, Ending, Limits};
use gridwitness_sim_core::Source;
use gridwitness_verifier::automaton::Automaton;
use gridwitness_verifier::diagram::Diagram;

use crate::table::Table;
use crate::{checked, model};

fn table() -> Table {
    Table::of(&[(0, 2, 4), (4, 0, 8), (8, 1, 4)])
}

fn lasso() -> Counterexample {
    let mut model = model(table(), Claim::EveryRun, "eventually {p}");
    checked(&mut model, &Limits::default()).properties.remove(0).run.unwrap()
}

#[test]
fn the_text_shows_each_step_and_what_it_changes() {
    let expected = "\
start  n = 0
    1  c
         n = 4
 loop
    2  a; send M(7)
         n = 8
    3  b; receive M(7)
         n = 4
       and again from step 2, for ever
";
    assert_eq!(lasso().to_string(), expected);
}

#[test]
fn the_diagram_pairs_each_receipt_with_its_send_and_loads() {
    let text = lasso().plantuml();
    assert!(
        text.contains("Model : c\nloop for ever\n  Left ->> \"Far right\" : M(7)\nend"),
        "{text}"
    );
    Automaton::compile(&Diagram::parse(&Source::new("lasso.puml", text)).unwrap()).unwrap();

    let table = Table::of(&[(0, 1, 1), (1, 0, 2), (2, 0, 3), (3, 0, 4), (4, 1, 5), (5, 1, 6)]);
    let findings = checked(&mut model(table, Claim::EveryRun, "true"), &Limits::default());
    let text = findings.deadlock.unwrap().plantuml();
    for line in ["[->> \"Far right\" : M(7)", "Left ->>] : M(7)", "M(7) arrives", "== deadlock"] {
        assert!(text.contains(line), "{text}");
    }
    Automaton::compile(&Diagram::parse(&Source::new("deadlock.puml", text)).unwrap()).unwrap();
}

#[test]
fn json_reads_back_and_bad_json_has_a_place() {
    let json = serde_json::to_string_pretty(&lasso()).unwrap();
    assert_eq!(Counterexample::read(&Source::new("it.json", &*json)).unwrap(), lasso());
    for bad in [&json[..json.len() / 2], &json.replace("\"from\": 1", "\"from\": 3"), "", "{}"] {
        assert!(Counterexample::read(&Source::new("it.json", bad)).unwrap_err().place().is_some());
    }
}

#[test]
fn a_run_that_has_been_tampered_with_does_not_replay() {
    let refusal = |tamper: fn(&mut Counterexample)| {
        let mut run = lasso();
        tamper(&mut run);
        run.replay(&mut table()).unwrap_err().message().to_owned()
    };
    assert!(refusal(|run| run.steps.swap(1, 2)).ends_with("step 2, `b`, is not possible"));
    assert!(refusal(|run| run.steps.truncate(2)).ends_with("its loop does not close"));
    assert!(refusal(|run| run.ending = Ending::Deadlock).contains("does not stop there"));
    assert!(refusal(|run| run.initial.clear()).ends_with("starts in another state"));
}
