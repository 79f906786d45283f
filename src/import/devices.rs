//! The water heaters and cars in houses, and the rows that any device of a home is written to.
//!
//! A `waterheater` keeps its size, `tank_UA`, element, setpoint, deadband, temperatures, `location`
//! and `water_demand`. A setpoint, deadband, location or element that GridLAB-D would draw at
//! random is drawn here too, but the draws differ.
//!
//! An `evcharger_det` keeps its battery, charge, range, charger, daily trip and charging at work. A
//! charger or an element that can trip its breaker is listed as changing results. So are a change
//! of daylight saving in the run, hours at home and at work that overlap, and a run that starts
//! during the charge at work.
//!
//! What all devices of a kind agree on goes into the group's table for them, such as
//! `[homes.houses.ev]`, and the rest into `houses.csv`.

use std::f64::consts::PI;

use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::glm::{Effect, Object, is_among};
use gridwitness_sim_core::random::Key;

use super::Read;
use super::clock::DAY;
use super::house::{Cell, Home, Row};
use super::loads::{LEG, check_breaker};
use super::model::{Model, above_zero, difference, expect};
use super::signal::Signal;
use super::voltage::list_one_leg;

const GALLONS_IN_A_CUBIC_FOOT: f64 = 7.480_519_5;

/// One device of one home.
pub(crate) struct Device<'a> {
    pub(crate) object: Object<'a>,
    pub(super) kind: Kind,
    /// By the keys of its own table.
    pub(super) row: Row,
    /// A heater's draws in gallons a minute, or the kW that a battery is asked to draw.
    pub(super) schedule: Option<Signal>,
}

impl<'a> Device<'a> {
    /// Claims `object`, and lists the `difference` of our model from GridLAB-D's.
    pub(super) fn new(object: Object<'a>, kind: Kind, difference: &str) -> Self {
        object.take();
        object.pass_over_default("model", Effect::Harmless, difference);
        Self { object, kind, row: Row::default(), schedule: None }
    }
}

impl Home<'_> {
    pub(super) fn device(&self, kind: Kind) -> Option<&Device<'_>> {
        self.devices.iter().find(|device| device.kind == kind)
    }
}

/// Gives a home the devices that are children of its house.
pub(super) fn read<'a>(model: &mut Model<'a>, home: &mut Home<'a>, has_feeder: bool) -> Read {
    for object in model.children(home.house, "waterheater evcharger_det") {
        let kind = if object.is("waterheater") { Kind::WaterHeater } else { Kind::Ev };
        if home.device(kind).is_some() {
            object.pass_over(Effect::ChangesResults, "a home has only one, so it is left out");
        } else if kind == Kind::Ev {
            home.devices.push(car(model, object, has_feeder)?);
        } else if object.get("heat_mode").is_some_and(|it| !is_among(it.text(), "ELECTRIC")) {
            object
                .pass_over(Effect::ChangesResults, "only one with an electric element is carried");
        } else {
            home.devices.push(water_heater(model, object)?);
        }
    }
    Ok(())
}

/// Lists the devices that no home has claimed or passed over.
pub(super) fn list_the_rest(model: &Model) {
    let all = model.all("waterheater evcharger_det inverter solar battery");
    for object in all.filter(|object| !object.is_taken()) {
        object.pass_over(Effect::ChangesResults, "it belongs to no house, so it is left out");
    }
}

fn water_heater<'a>(model: &mut Model<'a>, object: Object<'a>) -> Read<Device<'a>> {
    let why = "the tank conserves energy, and so uses up to 5% more than GridLAB-D's";
    let mut heater = Device::new(object, Kind::WaterHeater, why);
    let seed = model.document.globals().get("randomseed").and_then(|it| it.text().parse().ok());
    let key = Key::new(seed.unwrap_or(1)).named(&object.label());
    // Twelve uniform draws add up to very nearly a normal one.
    let draw = |property: &str| {
        let why = "it is drawn at random, as in GridLAB-D, but not the same draw";
        object.pass_over_default(property, Effect::Harmless, why);
        let key = key.named(property);
        (key.unit(), (0..12).map(|nth| key.with(nth).unit()).sum::<f64>() - 6.0)
    };

    let diameter = above_zero(object, "tank_diameter", "ft")?;
    let shape = diameter.zip(above_zero(object, "tank_height", "ft")?);
    let cylinder = shape.map(|(d, height)| PI / 4.0 * d * d * height * GALLONS_IN_A_CUBIC_FOOT);
    let volume = above_zero(object, "tank_volume", "gal")?.or(cylinder).unwrap_or(50.0);
    let element = match above_zero(object, "heating_element_capacity", "kW")? {
        Some(given) => given,
        None if volume >= 50.0 => 4.5,
        None => [3.2, 3.5, 4.5][(3.0 * draw("heating_element_capacity").0) as usize],
    };
    let setpoint = object.number("tank_setpoint", "degF")?;
    let deadband = object.get("thermostat_deadband").map(difference).transpose()?;
    let deadband = deadband.unwrap_or_else(|| (2.0 + draw("thermostat_deadband").1).abs() + 1.0);
    let inlet = object.number("inlet_water_temperature", "degF")?.unwrap_or(60.0);
    let location = object.keyword("location", &[("INSIDE", "inside"), ("GARAGE", "garage")])?;
    let location =
        location.unwrap_or_else(|| if draw("location").0 < 0.8 { "garage" } else { "inside" });

    let row = &mut heater.row;
    row.set("volume", volume, "gal");
    row.set("element", element, "kW");
    row.set("setpoint", setpoint.unwrap_or_else(|| 125.0 + 5.0 * draw("tank_setpoint").1), "degF");
    row.set("deadband", deadband, "degF");
    row.set("ua", object.number("tank_UA", "Btu/degF/h")?.unwrap_or(2.0), "Btu/(h degF)");
    row.set("inlet", inlet, "degF");
    row.0.insert("location", Cell::Word(location));
    row.offer(
        "temperature",
        object.number("temperature", "degF")?.filter(|&it| it >= inlet),
        "degF",
    );
    row.set("daily_use", 0.0, "gal");
    let draws = model.signal(object, "water_demand", "gpm", 0.0)?;
    heater.schedule = (draws.as_constant() != Some(0.0)).then_some(draws);

    expect(object, "waterheater_model", "NONE ONEZNODE ONENODE TWONODE", "a tank has two nodes");
    object.harmless("schedule_skew", "the heater follows no schedule");
    object.harmless("gas_fan_power gas_standby_power", "the heater is electric");
    check_amps(object, 1e3 * element / (2.0 * LEG), 30.0)?;
    Ok(heater)
}

fn car<'a>(model: &Model, object: Object<'a>, has_feeder: bool) -> Read<Device<'a>> {
    let why = "charging starts and stops at once, and not at GridLAB-D's next step";
    let mut car = Device::new(object, Kind::Ev, why);
    let number = |property, unit, usual| -> Read<f64> {
        Ok(object.number(property, unit)?.unwrap_or(usual))
    };
    let miles_per_kwh = number("mileage_efficiency", "mile/kWh", 3.846)?;
    let class = number("mileage_classification", "mile", 33.0)?;
    let size = above_zero(object, "battery_size", "kWh")?.unwrap_or(class / miles_per_kwh);
    if miles_per_kwh <= 0.0 || class < 0.0 || size <= 0.0 {
        let at = if miles_per_kwh > 0.0 { "mileage_classification" } else { "mileage_efficiency" };
        return Err(object.require(at)?.error("the car has no range").help("make it above zero"));
    }
    let range = if class == 0.0 { size * miles_per_kwh } else { class };
    let distance = number("travel_distance", "mile", 15.0)?;
    let charger = number("maximum_charge_rate", "W", 1700.0)? / 1e3;

    // Times are on the model's clock, in seconds. An arrival is written as HHMM.
    let day = DAY as f64;
    let arrival = |property, usual| -> Read<f64> {
        number(property, "", usual).map(|it| 3600.0 * (it / 100.0).floor() + 60.0 * (it % 100.0))
    };
    let (home, stay) =
        (arrival("arrival_at_home", 1700.0)?, number("duration_at_home", "s", 41_400.0)?);
    let (work, shift) =
        (arrival("arrival_at_work", 500.0)?, number("duration_at_work", "s", 41_400.0)?);
    let leaves_work = work + shift;
    if !(1.0..day).contains(&stay) {
        let error = object.require("duration_at_home")?.error("a car must come and go every day");
        return Err(error.help("give a stay of less than 24 hours"));
    }
    let commutes = (work - home - stay).rem_euclid(day) + (home - leaves_work).rem_euclid(day);
    if stay + shift + commutes > 1.5 * day {
        let why = "its hours at home and at work overlap, so GridLAB-D's car takes two days for \
                   each trip; make `arrival_at_work` and the durations fit";
        object.pass_over_default("arrival_at_home", Effect::ChangesResults, why);
    }
    let (clock, start) = (&model.clock, model.clock.local(0));
    let ahead = |at| clock.local(at).duration_since(clock.standard(at)).as_secs_f64();
    if clock.marks(DAY).chain([clock.seconds]).any(|at| ahead(at) != ahead(0)) {
        let why = "the car keeps its hours in standard time when daylight saving starts or ends";
        object.pass_over_default("arrival_at_home", Effect::ChangesResults, why);
    }
    let now = start.duration_since(start.start_of_day()).as_secs_f64();
    let (since_arrival, each_way) = ((now - home).rem_euclid(day), distance / 2.0 / range);
    let is_home = since_arrival < stay;
    // GridLAB-D takes the way home from the charge as it begins, and we do as it ends.
    let is_returning = !is_home && since_arrival >= (leaves_work - home).rem_euclid(day);
    let stored = object.number("battery_capacity", "kWh")?.map(|kwh| kwh / size);
    let percent = object.number("battery_SOC", "%")?.map(|percent| percent / 100.0);
    let charge = match stored.into_iter().chain(percent).find(|&it| it >= 0.0) {
        Some(given) if is_returning => (given + each_way).min(1.0),
        Some(given) => given,
        None if is_home => since_arrival / stay,
        None => (1.0 - each_way).max(0.0),
    };

    let row = &mut car.row;
    row.set("charger", charger, "kW");
    row.set("efficiency", number("charging_efficiency", "pu", 0.9)?, "");
    row.set("capacity", size, "kWh");
    row.set("range", range, "mi");
    row.set("distance", distance, "mi");
    row.set("distance_spread", 0.0, "");
    row.set("time_spread", 0.0, "s");
    row.set("initial_charge", charge, "");
    for (key, time) in [("departure", home + stay), ("arrival", home)] {
        row.0.insert(key, Cell::Time((time - ahead(0)).rem_euclid(day)));
    }
    let at_work = object.flag("work_charging_available")?.unwrap_or(false);
    row.0.insert("charges_at_work", Cell::Flag(at_work));
    if at_work && !is_home && since_arrival > (work - home).rem_euclid(day) {
        let why = "the run starts after its arrival at work, so GridLAB-D's car misses that charge";
        object.pass_over_default("work_charging_available", Effect::ChangesResults, why);
    }

    for property in ["mean", "std_dev", "trip_mean", "trip_std_dev"] {
        expect(object, &format!("variation_{property}"), "0", "every day's trip is the same");
    }
    let is_240 = object.get("configuration").is_some_and(|it| is_among(it.text(), "IS220"));
    if has_feeder && !is_240 {
        list_one_leg(object, "configuration", charger);
    }
    check_amps(object, 1e3 * charger / if is_240 { 2.0 * LEG } else { LEG }, 20.0)?;
    Ok(car)
}

fn check_amps(object: Object, amps: f64, usual_rating: f64) -> Read {
    let rating = object.peek("breaker_amps").map(|it| it.number("A")).transpose()?;
    check_breaker(object, "breaker_amps", amps > rating.unwrap_or(usual_rating));
    Ok(())
}
