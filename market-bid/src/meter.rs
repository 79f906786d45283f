//! The meter from which the auction learns the load that nobody bids for.

use std::cell::Cell;
use std::rc::Rc;

use gridwitness_sim_core::quantity::Power;

/// What all homes drew as the present round began. The homes write it, and the auction reads it
/// directly, as it would at a substation: no network fault can reach it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Meter(Rc<Cell<Reading>>);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Reading {
    pub(crate) base_load: Power,
    pub(crate) units: Milliwatts,
}

impl Meter {
    pub(crate) fn write(&self, reading: Reading) {
        self.0.set(reading);
    }

    pub(crate) fn read(&self) -> Reading {
        self.0.get()
    }
}

/// A sum of loads, from which its parts can be taken again in any order with nothing left over.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Milliwatts(i64);

impl Milliwatts {
    #[inline]
    pub(crate) fn add(&mut self, load: Power) {
        self.0 += (load.0 * 1e3) as i64;
    }

    pub(crate) fn less(self, part: Self) -> Power {
        Power((self.0 - part.0) as f64 / 1e3)
    }
}
