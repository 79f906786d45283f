//! The outlets that the homes are plugged into.

use gridwitness_sim_core::quantity::Power;
use gridwitness_sim_core::{HostId, PerHost};

use crate::feeder::{Complex, Feeder, Outlet};

/// Homes with one place and power factor share an outlet, so a solve does not grow with them.
#[derive(Clone, Debug)]
pub(super) struct Outlets {
    /// Each home's position in `places`.
    pub(super) homes: PerHost<u32>,
    pub(super) places: Vec<Place>,
    /// The volt-amperes that go with each watt, unless a home has a power factor of its own.
    pub(super) per_watt: Complex,
    /// The vars that go with each watt of heating and cooling, if not those of the rest.
    pub(super) hvac_lag: Option<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    outlet: Outlet,
    per_watt: Complex,
    pub(super) homes: u32,
    load: HomeLoad,
}

/// What one or more homes draw.
#[derive(Clone, Copy, Debug)]
pub(super) struct HomeLoad {
    pub(super) whole: Power,
    /// The part that heats, cools and blows.
    pub(super) hvac: Power,
}

impl HomeLoad {
    const NONE: Self = Self { whole: Power(0.0), hvac: Power(0.0) };
}

impl Place {
    pub(super) fn new(outlet: Outlet, vars_per_watt: f64) -> Self {
        Self { outlet, per_watt: Complex::new(1.0, vars_per_watt), homes: 0, load: HomeLoad::NONE }
    }
}

impl Outlets {
    pub(super) fn of(&self, home: HostId) -> Outlet {
        self.places[self.homes[home] as usize].outlet
    }

    /// Each outlet that has homes, and how many.
    pub(super) fn occupied(&self) -> impl Iterator<Item = (Outlet, u32)> {
        self.places.iter().filter(|place| place.homes > 0).map(|place| (place.outlet, place.homes))
    }

    /// Puts each home's `load` on `feeder`, and returns their sum.
    pub(super) fn draw(&mut self, feeder: &mut Feeder, load: impl Fn(HostId) -> HomeLoad) -> Power {
        self.places.iter_mut().for_each(|place| place.load = HomeLoad::NONE);
        for (home, &at) in self.homes.iter() {
            let (sum, HomeLoad { whole, hvac }) = (&mut self.places[at as usize].load, load(home));
            sum.whole.0 += whole.0;
            sum.hvac.0 += hvac.0;
        }
        for &Place { outlet, per_watt, load, .. } in &self.places {
            let more_vars = self.hvac_lag.map_or(0.0, |lag| (lag - per_watt.im) * load.hvac.0);
            feeder.set_outlet(outlet, per_watt * load.whole.0 + Complex::I * more_vars);
        }
        Power(self.places.iter().map(|place| place.load.whole.0).sum())
    }

    /// Puts `total` on `feeder`, an equal share for each home.
    pub(super) fn share(&self, feeder: &mut Feeder, total: Power) {
        for place in &self.places {
            let each = place.per_watt * total.0 / self.homes.hosts().len() as f64;
            feeder.set_outlet(place.outlet, each * f64::from(place.homes));
        }
    }
}
