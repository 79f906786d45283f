//! `controller` objects in `RAMP` mode, as the ramp of their house.
//!
//! The ranges, ramps, slider, `base_setpoint` and window of statistics carry over. `use_override`
//! with `override` becomes `controller.dispatch`, and `use_predictive_bidding` becomes
//! `controller.predictive_bidding`. `simple_mode`, and a house with no controller beside others
//! that have one, are listed as changing results.
//!
//! So are two uses of the slider that GridLAB-D gets the wrong way round. On a heating setpoint it
//! heats more as the price rises, where a home here heats less. With no ramps it reverses the bids,
//! which a home here does not.

use gridwitness_power_sim::glm::{Effect, Object, Value, is_among};
use gridwitness_sim_core::Duration;

use super::Market;
use crate::import::{Cell, Draft, Home, Model, Read, difference, expect};

/// The keys of `[controller]` that a home's row may hold.
pub(super) const CONTROLLER_KEYS: [&str; 2] = ["dispatch", "predictive_bidding"];

/// GridLAB-D's mark for a slider that is not set. Any other negative value is 0.
const NO_SLIDER: f64 = -0.001;

/// How far the setpoint may move to one side, in °F, and the deviations of price that take it there.
#[derive(Clone, Copy, Default)]
struct RampSide {
    range: f64,
    ramp: f64,
}

/// Gives a home the ramp of its controller, and says whether it has one.
pub(super) fn read<'a>(
    model: &mut Model<'a>,
    market: &mut Market,
    home: &mut Home<'a>,
) -> Read<bool> {
    let mut ramp = None;
    for controller in model.children(home.house, "controller") {
        let is =
            |property, words| controller.get(property).is_none_or(|it| is_among(it.text(), words));
        let moved = controller.get("setpoint").map_or("", Value::text);
        let why = if ramp.is_some() {
            "a home has one controller"
        } else if controller.reference("market")? != Some(market.auction) {
            "it does not bid in the auction that is imported"
        } else if !is("control_mode", "RAMP") || !is("simple_mode", "NONE") {
            "only the `RAMP` mode, with no `simple_mode`, is modelled"
        } else if !is_among(moved, "cooling_setpoint heating_setpoint") {
            "only the setpoints of a house can be controlled"
        } else {
            let heats = is_among(moved, "heating_setpoint");
            ramp = Some(take(model, controller, heats, market, home)?);
            continue;
        };
        controller.pass_over(Effect::ChangesResults, why);
    }
    let [cheap, dear] = ramp.unwrap_or_default();
    home.row.set("range_low", -cheap.range, "degF");
    home.row.set("range_high", dear.range, "degF");
    for (key, side) in [("ramp_low", cheap), ("ramp_high", dear)] {
        // With no range, any ramp gives the same.
        home.row.set(key, if side.range > 0.0 { side.ramp } else { 1.0 }, "");
    }
    Ok(ramp.is_some())
}

/// Moves what all controllers agree on from the homes' rows to `[controller]`.
pub(super) fn write(homes: &mut [Home], draft: &mut Draft) {
    for key in CONTROLLER_KEYS {
        let mut cells = homes.iter().filter_map(|home| home.row.0.get(key).copied());
        if let Some(first) = cells.next().filter(|&first| cells.all(|cell| cell == first)) {
            draft.set(&format!("controller.{key}"), first.value());
            homes.iter_mut().for_each(|home| _ = home.row.0.shift_remove(key));
        }
    }
}

/// The sides for cheap power and for dear.
fn take<'a>(
    model: &mut Model<'a>,
    controller: Object<'a>,
    heats: bool,
    market: &mut Market,
    home: &mut Home<'a>,
) -> Read<[RampSide; 2]> {
    controller.take();
    let overrides = controller.keyword("use_override", &[("OFF", false), ("ON", true)])?;
    // With no property to override, GridLAB-D only moves the setpoint.
    let awards = overrides == Some(true) && controller.peek("override").is_some();
    let dispatch = if awards { "award" } else { "setpoint" };
    let predictive = controller.flag("use_predictive_bidding")?.unwrap_or(false);
    home.row.0.insert(CONTROLLER_KEYS[0], Cell::Word(dispatch));
    home.row.0.insert(CONTROLLER_KEYS[1], Cell::Flag(predictive));
    let demand = if heats { "heating_demand" } else { "cooling_demand" };
    expect(controller, "demand", demand, "a home bids for what its compressor would draw");
    expect(controller, "target", "air_temperature", "a controller watches the air");
    expect(controller, "bid_mode", "ON OFF", "every controller bids in the auction itself");
    expect(controller, "override", "override", "an award runs or rests the house's own equipment");
    expect(controller, "period", &format!("0 {}", market.period), "a home bids once in each round");
    expect(controller, "load", "hvac_load", "a home's load is that of its equipment");
    expect(controller, "total", "total_load hvac_load", "a home bids for its equipment alone");
    expect(controller, "state", "power_state", "a controller hears when its unit turns on");
    let why = "a bid allows for the house's deadband";
    match predictive {
        true => expect(controller, "deadband", "thermostat_deadband", why),
        false => controller.harmless("deadband", "only predictive bidding uses it"),
    }
    controller.harmless("bid_delay", "bids leave as a round starts; see `market.bid_window`");
    for property in ["average_target avg_target", "standard_deviation_target std_target"] {
        if let Some(statistic) = controller.get_any(property) {
            let window = window(statistic.text());
            if window.is_none_or(|window| *market.window.get_or_insert(window) != window) {
                let why = "all homes go by the mean and deviation of one window of past prices";
                statistic.pass_over(Effect::ChangesResults, why);
            }
        }
    }

    let (runs_other, moved) = match heats {
        true => (home.cools(), &mut home.heating),
        false => (home.heats(), &mut home.cooling),
    };
    if runs_other {
        let why = "a home's ramp moves both its setpoints; `thermostat_mode` can rule one out";
        controller.require("setpoint")?.pass_over(Effect::ChangesResults, why);
    }
    if let Some(setpoint) = moved {
        let base = model.signal(controller, "base_setpoint", "degF", 0.0)?;
        if base.as_constant() != Some(0.0) {
            *setpoint = base;
        } else if setpoint.as_constant().is_none() {
            let why = "the base follows the house's setpoint, where GridLAB-D's keeps its first";
            controller.pass_over_default("base_setpoint", Effect::ChangesResults, why);
        }
    }
    controller.harmless("base_setpoint", "the equipment that it is for never runs");
    controller.harmless("schedule_skew", "the controller follows no schedule");

    let [low, high] = sides(controller, heats)?;
    // GridLAB-D bids by the side of the setpoint, but moves it by the side of the mean price.
    if heats && (low.range * high.ramp - high.range * low.ramp).abs() > 1e-9 {
        let why = "a heating setpoint follows the same two slopes as the bid";
        controller.pass_over_default("ramp_high", Effect::ChangesResults, why);
    }
    Ok(if heats { [high, low] } else { [low, high] })
}

/// The sides below and above the base setpoint.
fn sides(controller: Object, heats: bool) -> Read<[RampSide; 2]> {
    let number = |name| controller.get(name).map_or(Ok(0.0), difference);
    let ranges = [number("range_low")?, number("range_high")?];
    let ramps = [number("ramp_low")?, number("ramp_high")?];
    for (name, is_wrong) in [("range_low", ranges[0] > 0.0), ("range_high", ranges[1] < 0.0)] {
        if is_wrong {
            let why = "its sign is reversed, so that the range has the base setpoint in it";
            controller.require(name)?.pass_over(Effect::ChangesResults, why);
        }
    }
    let sign = if heats { -1.0 } else { 1.0 };
    let slider = controller.number("slider_setting", "")?.filter(|&slider| slider != NO_SLIDER);
    let slider = slider.map(|slider| slider.clamp(0.0, 1.0));
    let side = |at: usize| -> Read<RampSide> {
        let (range, name) = (ranges[at].abs(), ["ramp_low", "ramp_high"][at]);
        if let Some(slider) = slider {
            // The slider narrows the limits, but the slope still goes by the whole range.
            return Ok(RampSide { range: range * slider, ramp: (3.0 - slider) * slider });
        }
        if sign * ramps[at] <= 0.0 && range > 0.0 {
            let problem = "a ramp is positive for cooling, and negative for heating";
            return Err(controller.require(name)?.error(problem));
        }
        Ok(RampSide { range, ramp: sign * ramps[at] })
    };
    let sides = [side(0)?, side(1)?];

    // GridLAB-D tells heating from cooling by the ramps as they are written, even with a slider.
    if sign * (ramps[1] * ranges[1].abs() + ramps[0] * ranges[0].abs()) <= 0.0 {
        let why = "without ranges and ramps of the right sign, GridLAB-D bids the wrong way round";
        controller.pass_over_default("ramp_high", Effect::ChangesResults, why);
    }
    if heats && slider.is_some_and(|slider| slider > 0.0) {
        let why = "GridLAB-D's slider makes the ramps positive, so that it heats more as the price \
                   rises; here it heats less";
        controller.require("slider_setting")?.pass_over(Effect::ChangesResults, why);
    }
    Ok(sides)
}

/// How far back a statistic such as `current_price_mean_24h` or `std168` looks.
fn window(statistic: &str) -> Option<Duration> {
    let after = |prefixes: [&str; 2]| prefixes.iter().find_map(|it| statistic.strip_prefix(it));
    let Some(span) = after(["current_price_mean_", "current_price_stdev_"]) else {
        return format!("{}h", after(["avg", "std"])?).parse().ok();
    };
    span.strip_suffix('m').map_or(span.to_owned(), |minutes| format!("{minutes}min")).parse().ok()
}
