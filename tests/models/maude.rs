//! Maude, run on what `model export` writes, must count our states and reach our verdicts.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use gridwitness_model_check::{Design, maude, read_properties};
use gridwitness_sim_core::Source;

use crate::{load, search};

fn fixture(name: &str) -> Design {
    load(&format!("{}/tests/models/fixtures/{name}", env!("CARGO_MANIFEST_DIR")), "")
}

/// A symmetric net with subtracting arcs, and two places whose names Maude would confuse.
fn coloured() -> Design {
    let properties = r#"
        [properties]
        conserved = "always {count(idle_1, 'idle-1') == 3}"
        gathers = "always eventually {enabled(gather)}"
        spread = "never {count(idle_1(0)) == 2}"
    "#;
    let requirements = read_properties(&Source::new("properties", properties)).unwrap();
    Design { requirements, ..fixture("colours.pnml") }
}

#[derive(Debug, PartialEq)]
struct Answers {
    states: usize,
    deadlock: bool,
    verdicts: Vec<(String, bool)>,
}

fn ask_maude(export: &maude::Export) -> Answers {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("net.maude");
    std::fs::write(&path, &export.text).unwrap();
    let mut maude = Command::new("maude");
    let output = maude.args(["-no-banner", "-no-wrap"]).arg(path).stdin(Stdio::null()).output();
    let output = output.expect("this test needs `maude` on the PATH");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{}", export.text);

    let printed = String::from_utf8(output.stdout).unwrap();
    let after = |start| printed.lines().filter_map(move |line| line.strip_prefix(start));
    let states = after("states: ").next().and_then(|line| line.split(' ').next()).unwrap();
    let verdicts = Vec::from_iter(after("result Bool: ").map(|truth| truth.parse().unwrap()));
    assert_eq!(verdicts.len(), export.checked.len(), "{printed}");
    Answers {
        states: states.parse().unwrap(),
        deadlock: after("Solution 1").next().is_some(),
        verdicts: export.checked.iter().cloned().zip(verdicts).collect(),
    }
}

#[test]
#[ignore = "needs maude"]
fn maude_confirms_states_deadlocks_and_verdicts() {
    let built_in = [
        ("philosophers", ""),
        ("coffee-machine", "customers=2"),
        ("coffee-machine", "customers=1 cups=0"),
        ("coffee-machine", "customers=1 cups=0 await_brewing=true"),
        ("coffee-machine", "customers=2 mixed_orders=true"),
        ("online-shopping", "customers=3"),
        ("online-shopping", "customers=3 deadlock=true"),
        ("online-shopping-printed", ""),
        ("online-shopping-printed", "card=stolen"),
        ("online-shopping-printed", "quantity=9"),
        ("publish-subscribe", ""),
        ("publish-subscribe", "publish_five=true"),
        ("market-protocol", "on_timeout=wait"),
        ("market-protocol", "on_timeout=rebid"),
    ];
    let designs = built_in.map(|(name, constants)| load(name, constants));
    let mut seen = BTreeSet::new();
    for design in designs.into_iter().chain([fixture("buffer.toml"), coloured()]) {
        let (name, export) = (design.name.clone(), maude::export(&design).unwrap());
        let findings = search(design);
        let truth =
            |name: &String| (name.clone(), findings.property(name).unwrap().truth().unwrap());
        let ours = Answers {
            states: findings.states,
            deadlock: findings.has_deadlock().unwrap(),
            verdicts: export.checked.iter().map(truth).collect(),
        };
        assert_eq!(ask_maude(&export), ours, "{name}");
        println!("{name}: {} states and {} verdicts agree", ours.states, ours.verdicts.len());
        seen.insert(("deadlock", ours.deadlock));
        seen.extend(ours.verdicts.iter().map(|&(_, truth)| ("verdict", truth)));
    }
    assert_eq!(seen.len(), 4, "some answer was never put to the test: {seen:?}");
}

#[test]
fn what_maude_cannot_state_is_named_and_left_out() {
    let export = maude::export(&fixture("buffer.toml")).unwrap();
    assert_eq!(export.left_out, [("stops_fairly".to_owned(), "assumes fairness")]);
    assert!(
        export.text.contains("Left out: stops-fairly")
            && !export.text.contains("verdict-stops-fairly")
    );

    let export = maude::export(&load("online-shopping-printed", "")).unwrap();
    assert!(export.checked.contains(&"formula_9".to_owned()), "precedence needs no past");
}
