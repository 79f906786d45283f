//! The built-in weather: clear skies at 36° north, with a daily and a yearly swing of temperature.

use std::f64::consts::{PI, TAU};

use gridwitness_sim_core::quantity::Temperature;
use libm::{cos, exp};

use super::Outdoors;
use super::sun::Site;

/// 21 July, in a year of 365 days.
const HOTTEST_DAY: i16 = 202;
/// Where 29 February is in a leap year, counted from 0.
const LEAP_DAY: usize = 59;

/// The conditions in an `hour` of a `day` of a leap year, both counted from 0.
pub(super) fn outdoors(day: usize, hour: usize) -> Outdoors {
    let day_of_year = (day + usize::from(day < LEAP_DAY)) as i16;
    let winter = (1.0 - cos(TAU * f64::from(day_of_year - HOTTEST_DAY) / 365.0)) / 2.0;
    let (at_dawn, rise) = (22.0 - 25.0 * winter, 13.0 - winter);

    // Ten hours of warming until 15:30, then fourteen of cooling.
    let since_dawn = ((hour + 19) % 24) as f64;
    let phase = (since_dawn / 10.0).min((24.0 - since_dawn) / 14.0);
    let warmth = (1.0 - cos(PI * phase)) / 2.0;

    // As in a TMY3 file, the sun stands where it is at the end of the hour.
    let (site, clock) = (Site::new(36.0, 0.0, 0.0), (hour + 1) as f64);
    let height = site.sun_height(day_of_year, clock);
    let direct = if height > 0.0 { 1050.0 * exp(-0.2 / height) } else { 0.0 };
    Outdoors {
        temperature: Temperature(at_dawn + rise * warmth),
        humidity: 0.65 - 0.35 * warmth,
        irradiance: site.wall_irradiance(day_of_year, clock, direct, 0.13 * direct),
    }
}
