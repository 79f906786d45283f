//! From a run of a model to a run of the real system, and back.
//!
//! A model has no clock, and its network does as it likes. A [`TestMapping`] says which transitions
//! are timers and which messages cross the network. From that, a [`Bridge`] finds a time for every
//! step of a [`Sequence`], and writes a scenario whose faults deliver each message at its time. The
//! [`Script`] also holds the events that the sequence predicts, to compare a run with.
//!
//! Nothing here knows any application.

mod clock;
mod mapping;
mod rules;
mod script;
mod suite;
mod timeline;

use gridwitness_model_check::generate::Sequence;
use gridwitness_model_check::{Counterexample, Ending, Model};
use gridwitness_sim_core::{Diagnostic, Duration};

use crate::simulation::{Application, RunOptions, Simulation};
use crate::studies::hunt::document::Base;
use rules::Rules;
use timeline::Timeline;

pub use mapping::TestMapping;
pub use script::Difference;
pub use script::{ExpectedEvent, Script};
pub use suite::{Test, TestRequest, TestSuite, Variant};
pub use timeline::Untimable;

/// A mapping, joined to one model and to the scenario that its tests start from.
pub struct Bridge {
    rules: Rules,
    base: Base,
    run_on: Duration,
}

impl Bridge {
    /// `overrides` change the scenario after the model's constants have, so they can make the
    /// implementation differ from the model.
    pub fn new<A: Application>(
        mapping: &TestMapping,
        model: &Model,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        let scenario = mapping.scenario(model, overrides)?;
        // A bad setting is reported here, where it was written, and not in a generated file.
        Simulation::<A>::new(&scenario, &RunOptions::default())?;
        let rules = Rules::new::<A>(mapping, &*model.system, &scenario)?;
        Ok(Self { rules, base: Base::of(&scenario), run_on: mapping.run_on })
    }

    /// The scenario that forces `sequence` and ends with it. `title` is its first comment.
    pub(crate) fn test(&self, sequence: &Sequence, title: &str) -> Result<Script, Untimable> {
        self.script(sequence, title, Duration::ZERO)
    }

    /// The scenario that forces a counterexample of `model`, which was read with these `overrides`.
    /// If the fault is that something never happens, it goes on until that is missed.
    pub fn reproducer(
        &self,
        model: &mut Model,
        overrides: &[String],
        run: &Counterexample,
    ) -> Result<Result<Script, Untimable>, Diagnostic> {
        let actions = run.replay(&mut *model.system)?;
        let sequence = Sequence::replay(&mut *model.system, &actions)?;
        let (property, subject) = (&run.property, suite::subject(&model.name, overrides));
        let title = format!(
            "The counterexample `{property}` of {subject},\nfrom `gridwitness model check`."
        );
        let run_on = if run.ending == Ending::Reached { Duration::ZERO } else { self.run_on };
        Ok(self.script(&sequence, &title, run_on))
    }

    fn script(&self, of: &Sequence, title: &str, run_on: Duration) -> Result<Script, Untimable> {
        let timeline = Timeline::new(of, &self.rules)?;
        Ok(Script::new(&timeline, &self.rules, &self.base, title, run_on))
    }
}
