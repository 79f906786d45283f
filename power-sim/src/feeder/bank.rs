//! Transformers that work as one, and which of them lie between the source and an outlet.

use gridwitness_sim_core::Invalid;
use gridwitness_sim_core::diagnostic::suggest;

use super::regulator::same_name;
use super::{Feeder, Outlet};

/// A transformer, with any others between the same two buses.
#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub struct Bank {
    /// Their positions among [`Feeder::branches`], rising.
    pub units: Vec<usize>,
    /// Their volt-amperes together.
    pub rating: f64,
}

impl Feeder {
    /// The bank that `transformer` is in. The error's key is empty.
    #[doc(hidden)]
    pub fn bank(&self, transformer: &str) -> Result<Bank, Invalid> {
        self.find_transformer(transformer).map(|unit| self.bank_of(unit))
    }

    pub(crate) fn bank_of(&self, unit: usize) -> Bank {
        let is_beside = |&other: &usize| self.joins(other) == self.joins(unit);
        let units = Vec::from_iter((0..self.transformers.len()).filter(is_beside));
        Bank { rating: units.iter().map(|&unit| self.transformers[unit].rating).sum(), units }
    }

    /// Whether a transformer gives split-phase service.
    pub(crate) fn is_centre_tapped(&self, unit: usize) -> bool {
        self.transformers[unit].centre_tap.is_some()
    }

    /// The positions of the buses that a transformer joins. Those nearer the source are lower.
    pub(crate) fn joins(&self, unit: usize) -> [usize; 2] {
        [0, 1].map(|end| self.buses.bus_index(self.branches[unit].landing(end)))
    }

    /// A transformer of each bank that supplies `outlet`, going back towards the source.
    pub(crate) fn suppliers_of(&self, outlet: Outlet) -> impl Iterator<Item = usize> {
        let first = self.outlet_nodes(outlet).find_map(|node| self.suppliers[node]);
        std::iter::successors(first, |&unit| {
            self.branches[unit].nodes(0).iter().find_map(|&node| self.suppliers[node])
        })
    }

    pub(super) fn find_transformer(&self, wanted: &str) -> Result<usize, Invalid> {
        let names = || self.transformers.iter().map(|transformer| &transformer.name);
        names().position(|name| same_name(name, wanted)).ok_or_else(|| {
            let problem = format!("names the unknown transformer `{wanted}`");
            Invalid::new("", problem, suggest(wanted, names()))
        })
    }
}
