//! A model's own PV systems and batteries, and the watts that they offer their inverters over time.

use gridwitness_sim_core::Diagnostic;

use super::inverter::{Probe, Site};
use super::{
    Battery, BatteryState, Capability, Complex, Curves, Feeder, Inverter, Measure, Model, Pick,
    Polyline, Priority,
};

/// A PV system or a battery behind an inverter, as an OpenDSS script has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// The position among the model's loads of the generator whose power it sets.
    pub(crate) load: usize,
    pub(crate) capability: Capability,
    pub(crate) curves: Curves,
    /// What the curves read: pairs of a bus's nodes, each with its volts at 1 per unit.
    pub(crate) sensed: Vec<(String, [u8; 2], f64)>,
    pub(crate) pick: Pick,
    /// From DC power, as a share of the rating, to the inverter's efficiency.
    pub(crate) efficiency: Option<Polyline>,
    pub(crate) source: DcSource,
    /// As a load's: those of its irradiance or dispatch, then those of its temperature.
    pub(crate) shapes: [[Option<usize>; 3]; 2],
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum DcSource {
    Array(Array),
    Battery(Battery),
}

/// A PV array.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Array {
    /// What it gives before its shape and its temperature count.
    pub(crate) watts: f64,
    /// In degrees Celsius, where no shape gives it.
    pub(crate) temperature: f64,
    /// From those degrees to a factor on the watts.
    pub(crate) derating: Option<Polyline>,
    /// The watts from which its inverter starts, and those below which it stops.
    pub(crate) thresholds: [f64; 2],
    pub(crate) is_on: bool,
    /// Whether the inverter gives vars even when it has stopped.
    pub(crate) has_vars_at_night: bool,
}

impl Array {
    pub(crate) fn watts_at(&self, [factor, temperature]: [Option<f64>; 2]) -> f64 {
        let temperature = temperature.unwrap_or(self.temperature);
        let derating = self.derating.as_ref().map_or(1.0, |curve| curve.at(temperature));
        self.watts * factor.unwrap_or(1.0) * derating
    }

    /// Starts or stops the inverter under these values of its shapes, and gives the watts it takes.
    pub(crate) fn operate(&mut self, values: [Option<f64>; 2]) -> f64 {
        let watts = self.watts_at(values);
        self.is_on = watts >= self.thresholds[usize::from(self.is_on)];
        if self.is_on { watts } else { 0.0 }
    }
}

/// A resource on a feeder.
#[derive(Clone, Debug)]
pub(super) struct Attached {
    name: String,
    resource: Resource,
    inverter: Inverter,
    /// The second up to which a battery's charge has been counted.
    counted_until: f64,
}

/// What a [`Resource`] does in the latest solution.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ResourceOutput<'a> {
    /// Its class and name, as in `pvsystem.roof`.
    pub name: &'a str,
    /// The watts + j vars that it supplies.
    pub power: Complex,
    /// The per-unit voltage that its curves read.
    pub pu: f64,
    /// The joules in it, if it is a battery.
    pub stored: Option<f64>,
}

/// When a resource is dispatched.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    /// Since the run began.
    pub(crate) seconds: f64,
    pub(crate) hour_of_day: f64,
    /// The hours between two solves.
    pub(crate) step: f64,
}

impl Feeder {
    pub(super) fn attach_resources(&mut self, model: &Model) -> Result<(), Diagnostic> {
        for resource in &model.resources {
            let Some(load) = model.loads.get(resource.load).filter(|load| load.is_generator) else {
                let error = Diagnostic::new("a PV system or a battery has lost its generator");
                return Err(
                    error.help("keep the model's loads in the order in which they were read")
                );
            };
            let error = |problem| load.place.error(format!("`{}` {problem}", load.name));
            let mut points = Vec::new();
            for (bus, pair, base) in &resource.sensed {
                let measure = Measure::Volts(bus.clone(), vec![*pair], Pick::Mean);
                points.push((self.sensor(&measure, error)?.points[0], *base));
            }
            let nodes = self.loads.nodes(resource.load).flatten().collect();
            let probe = Probe { load: resource.load, nodes, points, pick: resource.pick };
            let site = Site::Generator(Box::new(probe));
            let inverter = self.add_inverter(site, resource.capability, &resource.curves);
            let (name, resource) = (load.name.clone(), resource.clone());
            self.resources.push(Attached { name, resource, inverter, counted_until: 0.0 });
            self.offer(self.resources.len() - 1, [None; 2]);
        }
        Ok(())
    }

    /// Each of the model's PV systems and batteries, in its order.
    pub fn resources(&self) -> impl Iterator<Item = ResourceOutput<'_>> {
        self.resources.iter().map(|Attached { name, resource, inverter, .. }| ResourceOutput {
            name,
            power: Complex::ZERO - self.loads.power_of(resource.load, &self.voltages),
            pu: self.inverter_voltage(*inverter),
            stored: match &resource.source {
                DcSource::Array(_) => None,
                DcSource::Battery(battery) => Some(battery.stored),
            },
        })
    }

    /// Takes the `index`th resource to a `moment`, at which its two shapes have these `values`. A
    /// battery has run until then as in the latest solution.
    pub(crate) fn dispatch(&mut self, index: usize, moment: Moment, values: [Option<f64>; 2]) {
        let Attached { resource, counted_until, .. } = &mut self.resources[index];
        if let DcSource::Battery(battery) = &mut resource.source {
            let supplied = -self.loads.power_of(resource.load, &self.voltages).re;
            let efficiency = efficiency(&resource.efficiency, resource.capability.rating);
            let seconds = moment.seconds - std::mem::replace(counted_until, moment.seconds);
            battery.run(supplied, seconds.max(0.0), efficiency);
            battery.dispatch(values[0].unwrap_or(1.0), moment);
        }
        self.offer(index, values);
    }

    fn offer(&mut self, index: usize, values: [Option<f64>; 2]) {
        let Attached { ref mut resource, inverter, .. } = self.resources[index];
        let efficiency = efficiency(&resource.efficiency, resource.capability.rating);
        let mut priority = resource.capability.priority;
        let (watts, is_connected) = match &mut resource.source {
            DcSource::Array(array) => {
                let watts = array.operate(values);
                (watts * efficiency(watts), array.is_on || array.has_vars_at_night)
            }
            DcSource::Battery(battery) => {
                // What an idle one uses does not shrink with its vars.
                if battery.state == BatteryState::Idling && priority == Priority::PowerFactor {
                    priority = Priority::Vars;
                }
                (battery.watts(efficiency), true)
            }
        };
        self.set_priority(inverter, priority);
        self.set_available(inverter, watts);
        self.set_connected(inverter, is_connected);
    }
}

/// An inverter's efficiency, from its DC watts.
fn efficiency(curve: &Option<Polyline>, rating: f64) -> impl Fn(f64) -> f64 + Copy {
    move |watts| curve.as_ref().map_or(1.0, |curve| curve.at(watts / rating))
}
