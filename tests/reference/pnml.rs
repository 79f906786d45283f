//! Nets of the Model Checking Contest, against the verdicts that its tools agreed on.

use std::collections::BTreeMap;
use std::path::Path;

use gridwitness_model_check::{Design, Limits, check, pnml, unwatched};
use gridwitness_sim_core::{Diagnostic, Source};
use serde::Deserialize;

#[derive(Debug, PartialEq, Deserialize)]
struct Answers {
    states: usize,
    edges: u64,
    deadlock: Option<bool>,
    /// Whether every transition can fire.
    quasi_live: bool,
    formulas: BTreeMap<String, Option<bool>>,
}

fn answers(folder: &Path) -> Result<Answers, Diagnostic> {
    let mut design = Design::read(&Source::read(&folder.join("model.pnml"))?, &[])?;
    for file in crate::files(&format!("pnml/{}", folder.file_name().unwrap().display()), "xml") {
        design.requirements.extend(pnml::formulas(&Source::read(&file)?, &design.net)?);
    }
    let findings = check(&mut design.into_model()?, &Limits::default(), unwatched)?;
    Ok(Answers {
        states: findings.states,
        edges: findings.edges,
        deadlock: findings.has_deadlock(),
        quasi_live: findings.unfired.is_empty(),
        formulas: findings.properties.iter().map(|one| (one.name.clone(), one.truth())).collect(),
    })
}

#[test]
#[ignore = "needs GRIDWITNESS_REFERENCE"]
fn pnml() {
    let entries = std::fs::read_dir(crate::folder("pnml")).unwrap();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.is_dir());
    folders.sort();
    assert!(!folders.is_empty(), "there is no net");

    let mut verdicts = 0;
    for folder in &folders {
        let expected = std::fs::read(folder.join("expected.json")).unwrap();
        let expected: Answers = serde_json::from_slice(&expected).unwrap();
        let found = answers(folder).unwrap_or_else(|error| panic!("{error}"));
        for (id, truth) in &expected.formulas {
            assert_eq!(found.formulas.get(id), Some(truth), "{id}");
        }
        assert_eq!(found, expected, "{}", folder.display());
        let name = folder.file_name().unwrap().display();
        println!("{name}: {} states, {} edges", found.states, found.edges);
        verdicts += found.formulas.len();
    }
    println!("{} nets and {verdicts} verdicts agree", folders.len());
}
