//! A suite of tests, for people and as JSON.

use std::path::Path;

use gridwitness_sim_core::diagnostic::counted;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::Criterion;
use crate::studies::model_tests::{Test, TestSuite, Variant};

/// Of each variant's tests, and of those that went wrong, the text lists no more than this.
const LISTED: usize = 20;

/// What became of a test.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TestOutcome {
    Passed,
    Failed,
    Untimable,
    NotRun,
}

impl TestOutcome {
    fn of(test: &Test) -> Self {
        match (&test.script, &test.trial) {
            (Some(Err(_)), _) => Self::Untimable,
            (_, Some(Ok(()))) => Self::Passed,
            (_, Some(Err(_))) => Self::Failed,
            (_, None) => Self::NotRun,
        }
    }

    pub(super) fn count(self, suite: &TestSuite) -> usize {
        suite.tests().filter(|test| Self::of(test) == self).count()
    }
}

pub(super) fn file_name(test: &Test) -> String {
    format!("{}.toml", test.name)
}

/// `out` is the folder with the scenarios, if there are any.
pub(super) fn text(suite: &TestSuite, criterion: Criterion, out: Option<&Path>) -> String {
    let mut text: String = suite.variants.iter().map(|v| variant(suite, v, criterion)).collect();

    let faults =
        Vec::from_iter(suite.tests().filter_map(|test| match (&test.script, &test.trial) {
            (Some(Err(untimable)), _) => {
                Some(format!("{} cannot be run: {untimable}\n", test.name))
            }
            (_, Some(Err(difference))) => {
                let agreed = counted(difference.after, "event");
                Some(format!("{} failed after {agreed}: {difference}\n", test.name))
            }
            _ => None,
        }));
    if !faults.is_empty() {
        text += &(at_most(faults.into_iter(), "") + "\n");
    }

    let (uncovered, noun) = (suite.uncovered().join(", "), criterion.noun());
    text += &match (suite.shortfall(), &*uncovered) {
        (None, "") => format!("covered  every {noun}\n"),
        (None, _) => {
            format!("covered  every {noun} that can be reached, which leaves {uncovered}\n")
        }
        (Some(limit), "") => format!("covered  perhaps not every {noun}: {limit}\n"),
        (Some(limit), _) => format!("covered  not {uncovered}: {limit}\n"),
    };
    let tally = [
        (TestOutcome::Passed, "passed"),
        (TestOutcome::Failed, "failed"),
        (TestOutcome::Untimable, "untimable"),
    ]
    .map(|(fate, word)| (fate.count(suite), word));
    let tally =
        tally.iter().filter(|(count, _)| *count > 0).map(|(n, word)| format!(", {n} {word}"));
    text += &format!("tests    {}{}\n", suite.tests().count(), tally.collect::<String>());
    text + &out.map(|out| format!("written  {}\n", out.display())).unwrap_or_default()
}

fn variant(suite: &TestSuite, variant: &Variant, criterion: Criterion) -> String {
    let Variant { overrides, tests, covered, .. } = variant;
    let steps: usize = tests.iter().map(|test| test.sequence.firings.len()).sum();
    let subject = std::iter::once(&suite.model).chain(overrides).map(String::as_str);
    let lines = tests.iter().map(|test| {
        let firings = Vec::from_iter(test.sequence.firings.iter().map(ToString::to_string));
        let steps = if firings.is_empty() { "no step".to_owned() } else { firings.join(", ") };
        format!("  {}  {steps}\n", test.name)
    });
    format!(
        "{}: {} with {}, for {}\n{}\n",
        Vec::from_iter(subject).join(" "),
        counted(tests.len(), "test"),
        counted(steps, "step"),
        counted(covered, criterion.noun()),
        at_most(lines, "  "),
    )
}

fn at_most(lines: impl ExactSizeIterator<Item = String>, indent: &str) -> String {
    let more = lines.len().saturating_sub(LISTED);
    let rest = (more > 0).then(|| format!("{indent}and {more} more, which --json lists\n"));
    lines.take(LISTED).chain(rest).collect()
}

pub(super) fn json(suite: &TestSuite, criterion: Criterion) -> Value {
    let variants = suite.variants.iter().map(|variant| {
        let Variant { overrides, tests, covered, uncovered, .. } = variant;
        let tests = Vec::from_iter(tests.iter().map(test));
        json!({ "set": overrides, "covered": covered, "uncovered": uncovered, "tests": tests })
    });
    json!({
        "model": suite.model,
        "coverage": criterion,
        "uncovered": suite.uncovered(),
        "limit": suite.shortfall().map(|limit| limit.to_string()),
        "passed": TestOutcome::Passed.count(suite),
        "failed": TestOutcome::Failed.count(suite),
        "untimable": TestOutcome::Untimable.count(suite),
        "variants": Vec::from_iter(variants),
    })
}

fn test(test: &Test) -> Value {
    let steps = test.sequence.firings.iter().map(|firing| {
        let binding = IndexMap::<_, _>::from_iter(firing.step.binding.iter().cloned());
        json!({ "transition": firing.name, "binding": binding })
    });
    let script = test.script.as_ref().and_then(|script| script.as_ref().ok());
    json!({
        "name": test.name,
        "steps": Vec::from_iter(steps),
        "scenario": script.map(|_| file_name(test)),
        "expected": script.map(|script| &script.expected),
        "result": TestOutcome::of(test),
        "difference": test.trial.as_ref().and_then(|trial| trial.as_ref().err()),
    })
}
