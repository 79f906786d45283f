//! The weather of a run, and the module that moves it on.

use gridwitness_sim_core::{HostId, SimTime};
use jiff::civil::DateTime;

use crate::engine::{Module, Pass, Stage, Tick, Wiring};
use crate::hvac::Performance;
use crate::{Homes, Outdoors, Weather};

/// The weather that all homes are under now.
#[derive(Clone, Debug)]
pub(crate) struct Sky {
    weather: Weather,
    start: DateTime,
    watchers: Vec<Stage>,
    pub(crate) outdoors: Outdoors,
    pub(crate) performance: Performance,
    pub(crate) next_change: SimTime,
}

impl Sky {
    pub(crate) fn new(weather: Weather, start: DateTime) -> Self {
        let (outdoors, next_change) = weather.at(start, SimTime::ZERO);
        let performance = Performance::new(outdoors);
        Self { weather, start, watchers: Vec::new(), outdoors, performance, next_change }
    }

    /// Runs `stage` for every home at the start, and whenever the weather changes.
    pub(crate) fn watch(&mut self, stage: Stage) {
        self.watchers.push(stage);
    }
}

/// The module that changes the weather, in the presync pass.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Climate;

impl<S: AsMut<Homes>> Module<S> for Climate {
    fn name(&self) -> &'static str {
        "Climate"
    }

    fn wire(&mut self, _: &mut S, wiring: &mut Wiring<'_>) {
        let presync = wiring.on(Pass::Presync);
        wiring.at_start(presync);
    }

    fn presync(&mut self, _: &[HostId], shared: &mut S, tick: &mut Tick<'_>) {
        let sky = &mut shared.as_mut().sky;
        (sky.outdoors, sky.next_change) = sky.weather.at(sky.start, tick.now());
        sky.performance = Performance::new(sky.outdoors);
        sky.watchers.iter().for_each(|&stage| tick.wake_all(stage));
        tick.wake_all_at(sky.next_change);
    }
}
