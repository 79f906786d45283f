//! `inverter` objects with their `solar` or `battery`, as devices of the house on their meter.
//!
//! Panels keep their `rated_power` or `area`, `panel_type`, tilt, azimuth, `soiling` and
//! `derating`, and the temperature coefficient of the default or `FLATPLATE` model. They are left
//! out in weather that has no direct sun. GridLAB-D pairs each row of weather with the sun of an
//! hour later, which is why panels that face east or west differ most.
//!
//! A battery keeps its capacity, efficiency and charge, and its inverter's `soc_reserve` and
//! `P_Out`. `use_multipoint_efficiency`, and an inverter with more or fewer sources than one, are
//! listed as changing results. An inverter with no house on its own meter goes to the nearest house
//! among the meters that `parent` joins to that one.

use std::collections::HashMap;

use gridwitness_power_sim::devices::Kind;
use gridwitness_power_sim::glm::{Effect, Object, is_among};

use super::Read;
use super::climate::Climate;
use super::devices::Device;
use super::house::{Cell, Home};
use super::model::{Model, above_zero, expect};

/// The W/ft² at which panels are rated.
const RATED_INSOLATION: f64 = 92.902;
/// Panels never give this many times their rating. A larger inverter would only add idle losses,
/// which GridLAB-D's lacks.
const MOST_OUTPUT: f64 = 1.2;
/// Each kind of panel's efficiency, and the share of its power that it gains with 33.8 °F.
const PANELS: [(&str, [f64; 2]); 5] = [
    ("SINGLE_CRYSTAL_SILICON", [0.2, -0.004_37]),
    ("MULTI_CRYSTAL_SILICON", [0.15, -0.004_16]),
    ("AMORPHOUS_SILICON", [0.07, 0.1745]),
    ("THIN_FILM_GA_AS", [0.3, 0.0]),
    ("CONCENTRATOR", [0.15, 0.0]),
];

/// Gives each inverter's source to the home that is nearest to it among the same meters.
pub(super) fn read<'a>(model: &mut Model<'a>, homes: &mut [Home<'a>], climate: &Climate) -> Read {
    let mut behind = HashMap::<_, Vec<_>>::new();
    for (place, home) in homes.iter().enumerate() {
        for (depth, meter) in meters(home.house)?.into_iter().enumerate() {
            behind.entry(meter).or_default().push((depth, place));
        }
    }
    for inverter in model.all("inverter") {
        let sources = model.children(inverter, "solar battery");
        let leave_out = |why| {
            sources
                .iter()
                .chain([&inverter])
                .for_each(|it| it.pass_over(Effect::ChangesResults, why));
        };
        let Some(near) = meters(inverter)?.iter().find_map(|meter| behind.get(meter)) else {
            continue;
        };
        let &[source] = &sources[..] else {
            leave_out("an inverter is carried only with exactly one `solar` or `battery`");
            continue;
        };
        let kind = if source.is("solar") { Kind::Pv } else { Kind::Battery };
        let least = near.iter().map(|&(depth, _)| depth).min();
        let mut nearest = near.iter().filter(|&&(depth, _)| Some(depth) == least);
        let Some(&(_, place)) = nearest.find(|&&(_, at)| homes[at].device(kind).is_none()) else {
            leave_out("its house has one already, so it is left out");
            continue;
        };
        let device = match kind {
            Kind::Pv => solar(inverter, source, climate),
            _ => battery(model, inverter, source),
        };
        match model.faults.check(homes[place].house, device) {
            Some(Ok(device)) => homes[place].devices.push(device),
            Some(Err(why)) => leave_out(why),
            None => {}
        }
    }
    Ok(())
}

/// The indices of the meters that `object` hangs on with no link between, the nearest first.
fn meters(object: Object) -> Read<Vec<usize>> {
    let (mut found, mut next) = (Vec::new(), object.parent()?);
    while let Some(meter) = next.filter(|it| {
        it.is("triplex_meter triplex_node triplex_load") && !found.contains(&it.index())
    }) {
        found.push(meter.index());
        next = meter.parent()?;
    }
    Ok(found)
}

/// A device, or why it is left out.
type Carried<'a> = Read<Result<Device<'a>, &'static str>>;

/// Claims an inverter, and gives its efficiency and any limit on its kW.
fn ratings(inverter: Object) -> Read<(f64, Option<f64>)> {
    inverter.take();
    inverter.get("phases");
    let is_rated = is_four_quadrant(inverter);
    expect(inverter, "inverter_type", "FOUR_QUADRANT PWM", "it is taken for a PWM inverter");
    expect(inverter, "generator_status", "ONLINE", "it is always online");
    expect(inverter, "generator_mode", "CONSTANT_PF SUPPLY_DRIVEN", "it is not modelled");
    expect(inverter, "power_factor", "1", "it supplies no vars");
    expect(inverter, "Q_Out", "0", "it supplies no vars");
    expect(inverter, "use_multipoint_efficiency", "FALSE 0", "`inverter_efficiency` is used");
    let curve = "inverter_manufacturer maximum_dc_power maximum_dc_voltage minimum_dc_power";
    inverter.harmless(curve, "it only serves `use_multipoint_efficiency`");
    let rating = match is_rated {
        true => Some(above_zero(inverter, "rated_power", "VA")?.unwrap_or(25e3) / 1e3),
        false => None,
    };
    Ok((above_zero(inverter, "inverter_efficiency", "pu")?.unwrap_or(0.9), rating))
}

fn is_four_quadrant(inverter: Object) -> bool {
    inverter.peek("inverter_type").is_some_and(|it| is_among(it.text(), "FOUR_QUADRANT"))
}

fn solar<'a>(inverter: Object<'a>, solar: Object<'a>, climate: &Climate) -> Carried<'a> {
    let Some(sun) = &climate.sun else {
        return Ok(Err("panels need a climate with a direct sun, from a weather file"));
    };
    let [efficiency, per_degree] = solar.keyword("panel_type", &PANELS)?.unwrap_or(PANELS[0].1);
    let efficiency = above_zero(solar, "efficiency", "pu")?.unwrap_or(efficiency);
    let by_area = above_zero(solar, "area", "sf")?.map(|area| RATED_INSOLATION * efficiency * area);
    // The area prevails, unless the two agree to 1%.
    let rated = above_zero(solar, "rated_power", "W")?
        .filter(|rated| by_area.is_none_or(|watts| (watts / rated - 1.0).abs() <= 0.01));
    let Some(capacity) = rated.or(by_area).map(|watts| watts / 1e3) else {
        return Ok(Err("the panels have neither an `area` nor a `rated_power`"));
    };
    let why =
        "PVWatts has its own sky, reflection from the glass, and inverter losses at low power";
    let mut pv = Device::new(solar, Kind::Pv, why);
    let (inverter_efficiency, rating) = ratings(inverter)?;
    let number =
        |property, unit, usual| -> Read<f64> { Ok(solar.number(property, unit)?.unwrap_or(usual)) };

    let is_flat_plate =
        solar.peek("SOLAR_POWER_MODEL").is_some_and(|it| is_among(it.text(), "FLATPLATE"));
    let (mounting, per_kelvin) = if is_flat_plate {
        ("insulated", number("T_coeff", "%/degC", -0.5)? / 100.0)
    } else {
        let given = solar.number("Pmax_temp_coeff", "")?.filter(|&it| it != 0.0);
        ("polymer_rack", 1.8 * given.unwrap_or(per_degree / 33.8))
    };
    let mut tilt = number("tilt_angle", "deg", 45.0)?;
    match (solar.flag("latitude_angle_fix")?, sun.latitude) {
        (Some(true), Some(latitude)) => tilt = latitude.abs(),
        (Some(true), None) => expect(solar, "latitude_angle_fix", "", "`tilt_angle` is used"),
        _ => {}
    }
    let kept = number("soiling", "pu", 0.95)? * number("derating", "pu", 0.95)?;

    let azimuth = number("orientation_azimuth", "deg", 180.0)?;
    if tilt > 5.0 && (azimuth - 180.0).abs() > 20.0 {
        let why = "GridLAB-D's sun and sky differ from ours, by up to a fifth off south";
        solar.pass_over_default("orientation_azimuth", Effect::ChangesResults, why);
    }

    let row = &mut pv.row;
    row.set("capacity", capacity, "kW");
    row.set("tilt", tilt, "");
    row.set("azimuth", azimuth, "");
    row.set("losses", 1.0 - kept, "");
    row.set("temperature_coefficient", per_kelvin, "");
    row.0.insert("mounting", Cell::Word(mounting));
    row.set("albedo", sun.albedo, "");
    row.set("inverter", rating.unwrap_or(f64::INFINITY).min(MOST_OUTPUT * capacity), "kW");
    row.set("inverter_efficiency", inverter_efficiency, "");

    if solar.get("orientation").is_none_or(|it| !is_among(it.text(), "FIXED_AXIS")) {
        let why = "GridLAB-D's panels track the sun unless it is `FIXED_AXIS`; a home's are fixed";
        solar.pass_over_default("orientation", Effect::ChangesResults, why);
    }
    expect(solar, "SOLAR_POWER_MODEL", "DEFAULT FLATPLATE", "panels are at their best voltage");
    expect(solar, "SOLAR_TILT_MODEL", "DEFAULT SOLPOS", "the sun is the weather's");
    expect(solar, "shading_factor", "1", "nothing shades the panels");
    expect(inverter, "four_quadrant_control_mode", "CONSTANT_PF", "it supplies all watts, no vars");
    if solar.reference("weather")?.is_some_and(|climate| !climate.is_taken()) {
        expect(solar, "weather", "", "all homes have the weather of the first climate");
    }
    let unused = "phases generator_mode generator_status power_type INSTALLATION_TYPE";
    solar.harmless(unused, "GridLAB-D ignores it too");
    Ok(Ok(pv))
}

fn battery<'a>(model: &mut Model<'a>, inverter: Object<'a>, cells: Object<'a>) -> Carried<'a> {
    let is_internal = cells.flag("use_internal_battery_model")? == Some(true);
    let capacity = above_zero(cells, "battery_capacity", "Wh")?;
    let Some(capacity) = capacity.filter(|_| is_internal && is_four_quadrant(inverter)) else {
        return Ok(Err(
            "a battery needs `use_internal_battery_model`, a `battery_capacity` and a \
                       `FOUR_QUADRANT` inverter",
        ));
    };
    let why = "it stops as it fills or empties, and not at GridLAB-D's next step";
    let mut battery = Device::new(cells, Kind::Battery, why);
    let (efficiency, rating) = ratings(inverter)?;
    let round_trip = above_zero(cells, "round_trip_efficiency", "pu")?.unwrap_or(0.8);
    let charge = cells.number("state_of_charge", "pu")?.filter(|&it| it >= 0.0).unwrap_or(1.0);

    let row = &mut battery.row;
    row.set("capacity", capacity / 1e3, "kWh");
    row.offer("power", rating, "kW");
    row.set("round_trip_efficiency", round_trip, "");
    row.set("inverter_efficiency", efficiency, "");
    row.set("reserve", inverter.number("soc_reserve", "pu")?.unwrap_or(0.0), "");
    row.set("initial_charge", charge, "");
    row.0.insert("backup", Cell::Flag(false));

    let mode = "four_quadrant_control_mode";
    if inverter.get(mode).is_some_and(|it| is_among(it.text(), "CONSTANT_PQ")) {
        battery.schedule = Some(model.signal(inverter, "P_Out", "VA", 0.0)?.scaled(-1e-3));
        inverter.harmless("schedule_skew", "the inverter follows no schedule");
    } else {
        let why = "unless it is `CONSTANT_PQ`, the battery follows a home battery's own rule";
        inverter.pass_over_default(mode, Effect::ChangesResults, why);
    }
    cells.harmless("battery_type nominal_voltage rated_power", "it does not affect the charge");
    Ok(Ok(battery))
}
