//! Inputs that once broke a promise, kept whatever the seeds and samples become.

use crate::targets::ALL;

#[test]
fn each_is_refused_with_a_place() {
    for (name, input) in [
        ("glm", "module re"),
        ("glm", "module residential; clock { starttime '2021-07-20 00:00:00'; }"),
        ("scenario", "[checks.rouNd]\nproperty = 'always {air_degc < 30}'"),
        ("scenario", "checks.A.property = 'always true'\nchecks.a.property = 'always true'"),
        ("sweep", "seeds = 1000\x0chomes.suburb.count=1..1001"),
    ] {
        let target = ALL.iter().find(|target| target.name == name).unwrap();
        assert!(target.check(input.as_bytes()).is_err(), "{input}");
    }
}
