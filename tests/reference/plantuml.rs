//! Sequence diagrams, against the model that PlantUML itself builds of each.

use gridwitness_sim_core::Source;
use gridwitness_verifier::diagram::Diagram;
use serde_json::Value;

#[test]
#[ignore = "needs the reference data"]
fn plantuml() {
    for path in crate::files("plantuml", "puml") {
        let diagram = Source::read(&path).and_then(|source| Diagram::parse(&source));
        let found =
            serde_json::to_value(diagram.unwrap_or_else(|error| panic!("{error}"))).unwrap();
        let answer = std::fs::read(path.with_extension("json")).unwrap();
        let expected: Value = serde_json::from_slice(&answer).unwrap();
        assert_eq!(found, expected, "{}", path.display());
    }
}
