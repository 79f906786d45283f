//! The model tester in `model check` and `model simulate`.

use std::path::PathBuf;

use clap::Args;
use gridwitness_model_check::{Arrivals, Model, Tested};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::tester::{Kind, Tester};

use crate::cli::terminal::columns;

#[derive(Args)]
pub(super) struct TesterFile {
    /// Good and bad states to count, in TOML, instead of the model's own tester
    #[arg(long, value_name = "FILE")]
    tester: Option<PathBuf>,
}

impl TesterFile {
    pub(super) fn attach_to(&self, model: &mut Model) -> Result<(), Diagnostic> {
        if let Some(path) = &self.tester {
            model.tester = Some(Tester::parse(&Source::read(path)?)?);
        }
        Ok(())
    }
}

/// The soonest arrival at each state of this `kind`, if there was a tester.
pub(super) fn soonest<V, E>(
    tested: &Option<Tested<V, E>>,
    kind: Kind,
) -> impl Iterator<Item = (&str, &E)> {
    tested.iter().flat_map(move |tested| tested.soonest(kind))
}

/// A row for each state. `reached` puts a count and the soonest arrival into words.
pub(super) fn describe<V, E>(
    tested: &Option<Tested<V, E>>,
    reached: impl Fn(u64, &E) -> String,
) -> String {
    let Some(Tested { states, shortfall, .. }) = tested else { return String::new() };
    let row = |Arrivals { counter, soonest, .. }: &Arrivals<E>| {
        let count = soonest.as_ref().map(|soonest| reached(counter.count, soonest));
        let count = count.unwrap_or_else(|| "never reached".to_owned());
        vec![counter.state.clone(), counter.kind.to_string(), count]
    };
    let shortfall = shortfall.as_ref().map(|why| format!("tester   {why}\n")).unwrap_or_default();
    columns(&Vec::from_iter(states.iter().map(row)), 3) + "\n" + &shortfall
}
