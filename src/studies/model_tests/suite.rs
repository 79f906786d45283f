//! The tests of a model, over all the variants that its mapping lists.

use std::ops::ControlFlow;
use std::path::Path;

use gridwitness_model_check::generate::{Coverage, Sequence, Shortfall, Suite};
use gridwitness_model_check::{Limits, Model, Progress, Requirement};
use gridwitness_sim_core::{Diagnostic, InputFiles, Source};
use rayon::prelude::*;

use super::{Bridge, Difference, Script, TestMapping, Untimable};
use crate::scenario::split_override;
use crate::simulation::Application;
use crate::simulation::StudyError;

/// Which tests are wanted.
#[derive(Clone, Debug)]
pub struct TestRequest {
    /// What they must cover.
    pub coverage: Coverage,
    /// If there are any, they replace the model's own.
    pub goals: Vec<Requirement>,
    /// Those under `constants` change the model, and the others the scenarios.
    pub overrides: Vec<String>,
    /// How far each search may go.
    pub limits: Limits,
    /// The most tests, over all variants.
    pub most: usize,
}

/// Tests, and what they leave out.
#[derive(Debug)]
pub struct TestSuite {
    /// The name of the model.
    pub(crate) model: String,
    /// One for each combination of the mapping's values.
    pub variants: Vec<Variant>,
}

/// The tests of the model with some constants set.
#[derive(Debug)]
pub struct Variant {
    /// As in `constants.retries=3`.
    pub(crate) overrides: Vec<String>,
    /// Numbered on from those of the variant before.
    pub(crate) tests: Vec<Test>,
    /// See [`Suite::covered`].
    pub(crate) covered: usize,
    /// See [`Suite::uncovered`].
    pub(crate) uncovered: Vec<String>,
    /// See [`Suite::shortfall`].
    pub(crate) shortfall: Option<Shortfall>,
}

/// A firing sequence, and how far it has got towards a verdict.
#[derive(Debug)]
pub struct Test {
    /// As in `test-3`.
    pub(crate) name: String,
    /// What the model does.
    pub sequence: Sequence,
    /// Its scenario, if there is a mapping.
    pub script: Option<Result<Script, Untimable>>,
    /// Once that has been run, how the implementation differed, if it did.
    pub trial: Option<Result<(), Difference>>,
}

impl TestSuite {
    /// Generates tests of `A` from the model in `source`; with no `mapping`, only their sequences.
    pub fn new<A: Application>(
        source: &Source,
        mapping: Option<&TestMapping>,
        request: &TestRequest,
        mut progress: impl FnMut(Progress<'_>) -> ControlFlow<()>,
    ) -> Result<Self, Diagnostic> {
        let is_constant = |argument: &String| {
            mapping.is_none()
                || split_override(argument).is_ok_and(|(key, _)| key.starts_with("constants."))
        };
        let (constants, settings): (Vec<_>, Vec<_>) =
            request.overrides.iter().cloned().partition(is_constant);
        let (files, path) = (InputFiles::default(), Path::new(source.name()));
        let open = |name: &str| files.read(&path.with_file_name(name));
        let plain = Model::read_with(source, &constants, &open)?;
        let variants = mapping.map_or(Ok(vec![Vec::new()]), |m| m.variants(&plain, &constants))?;

        let mut suite = Self { model: plain.name, variants: Vec::new() };
        for overrides in variants {
            let overrides = [constants.clone(), overrides].concat();
            let mut model = Model::read_with(source, &overrides, &open)?;
            if !request.goals.is_empty() {
                model.requirements.clone_from(&request.goals);
            }
            let bridge = |mapping| Bridge::new::<A>(mapping, &model, &settings);
            let bridge = mapping.map(bridge).transpose()?;
            let (before, limits) = (suite.tests().count(), &request.limits);
            let Suite { sequences, covered, uncovered, shortfall } = Suite::generate(
                &mut model,
                request.coverage,
                limits,
                request.most - before,
                &mut progress,
            )?;

            let subject = subject(&model.name, &overrides);
            let tests = sequences.into_iter().zip(before + 1..).map(|(sequence, number)| {
                let title = format!("Test {number} of {subject}, from `gridwitness model tests`.");
                let script = bridge.as_ref().map(|bridge| bridge.test(&sequence, &title));
                Test { name: format!("test-{number}"), sequence, script, trial: None }
            });
            let tests = tests.collect();
            suite.variants.push(Variant { overrides, tests, covered, uncovered, shortfall });
        }
        Ok(suite)
    }

    /// Runs every scenario on the threads of the current rayon pool, and says when each is `done`.
    pub fn run<A: Application>(&mut self, done: impl Fn() + Sync) -> Result<(), StudyError> {
        let mut tests = Vec::from_iter(self.variants.iter_mut().flat_map(|v| &mut v.tests));
        tests.par_iter_mut().try_for_each(|test| {
            if let Some(Ok(script)) = &test.script {
                test.trial = Some(script.run::<A>(&test.name)?.map_or(Ok(()), Err));
            }
            done();
            Ok(())
        })
    }

    /// Those of all variants.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.variants.iter().flat_map(|variant| &variant.tests)
    }

    /// The transitions or goals that no variant covers.
    pub fn uncovered(&self) -> Vec<&str> {
        let first = self.variants.iter().take(1).flat_map(|variant| &variant.uncovered);
        let everywhere = |name: &&String| self.variants.iter().all(|v| v.uncovered.contains(name));
        first.filter(everywhere).map(String::as_str).collect()
    }

    /// What cut any variant short.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.variants.iter().find_map(|variant| variant.shortfall)
    }
}

/// As in "`protocol` with constants.retries=3".
pub(super) fn subject(model: &str, overrides: &[String]) -> String {
    match overrides {
        [] => format!("`{model}`"),
        _ => format!("`{model}` with {}", overrides.join(", ")),
    }
}
