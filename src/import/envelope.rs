//! A house's shape and materials.

use gridwitness_power_sim::glm::Object;

use super::Read;
use super::house::Row;
use super::model::{above_zero, positive};

const R_VALUE: [&str; 2] = ["degF.sf.h/Btu", "ft2 degF h/Btu"];
const CONDUCTANCE: [&str; 2] = ["Btu/degF.h", "Btu/(h degF)"];
const HEAT_CAPACITY: [&str; 2] = ["Btu/degF"; 2];
const PLAIN: [&str; 2] = [""; 2];

/// GridLAB-D's name for a property and ours, then the same for its unit. The defaults agree.
type Property = (&'static str, &'static str, [&'static str; 2]);

/// Those for which 0 means the default.
const SIZES: [Property; 9] = [
    ("floor_area", "floor_area", ["sf", "ft2"]),
    ("ceiling_height", "ceiling_height", ["ft"; 2]),
    ("aspect_ratio", "aspect_ratio", PLAIN),
    ("window_wall_ratio", "window_wall_ratio", PLAIN),
    ("mass_solar_gain_fraction", "mass_solar_fraction", PLAIN),
    ("mass_internal_gain_fraction", "mass_internal_fraction", PLAIN),
    ("mass_heat_coeff", "mass_conductance", CONDUCTANCE),
    ("air_heat_capacity", "air_heat_capacity", HEAT_CAPACITY),
    ("mass_heat_capacity", "mass_heat_capacity", HEAT_CAPACITY),
];
/// Those for which a negative number does too.
const MATERIALS: [Property; 7] = [
    ("window_shading", "window_shgc", PLAIN),
    ("Rroof", "r_roof", R_VALUE),
    ("Rwall", "r_wall", R_VALUE),
    ("Rfloor", "r_floor", R_VALUE),
    ("Rwindows", "r_windows", R_VALUE),
    ("Rdoors", "r_doors", R_VALUE),
    ("total_thermal_mass_per_floor_area", "thermal_mass", ["Btu/degF.sf", "Btu/(ft2 degF)"]),
];

const INSULATION: [&str; 5] = ["r_roof", "r_wall", "r_floor", "r_doors", "r_windows"];
const USUAL_INSULATION: [f64; 5] = [30.0, 19.0, 22.0, 5.0, 1.0 / 0.47];

/// The R-values of [`INSULATION`] and the air changes at each `thermal_integrity_level`.
type Level = Option<([f64; 5], f64)>;
const LEVELS: [(&str, Level); 8] = [
    ("VERY_LITTLE", Some(([11.0, 4.0, 4.0, 3.0, 1.0 / 1.27], 1.5))),
    ("LITTLE", Some(([19.0, 11.0, 4.0, 3.0, 1.0 / 0.81], 1.5))),
    ("BELOW_NORMAL", Some(([19.0, 11.0, 11.0, 3.0, 1.0 / 0.81], 1.0))),
    ("NORMAL", Some(([30.0, 11.0, 11.0, 3.0, 1.0 / 0.6], 1.0))),
    ("ABOVE_NORMAL", Some(([30.0, 19.0, 19.0, 3.0, 1.0 / 0.6], 1.0))),
    ("GOOD", Some((USUAL_INSULATION, 0.5))),
    ("VERY_GOOD", Some(([48.0, 22.0, 30.0, 11.0, 1.0 / 0.31], 0.5))),
    ("UNKNOWN", None),
];

/// The U-factor of a window: for plain and low-e glass, by layers, by frame.
const U_FACTORS: [[Option<[f64; 5]>; 3]; 2] = [
    [
        Some([1.04, 1.27, 1.08, 0.90, 0.81]),
        Some([0.48, 0.81, 0.60, 0.53, 0.44]),
        Some([0.31, 0.67, 0.46, 0.40, 0.34]),
    ],
    [None, Some([0.30, 0.67, 0.47, 0.41, 0.33]), Some([0.27, 0.64, 0.43, 0.37, 0.31])],
];
/// Its solar heat gain coefficient: by layers, by treatment, for no frame, metal and the others.
const HEAT_GAINS: [&[[f64; 3]]; 3] = [
    &[[0.86, 0.75, 0.64], [0.73, 0.64, 0.54], [0.31, 0.28, 0.24]],
    &[
        [0.76, 0.67, 0.57],
        [0.62, 0.55, 0.46],
        [0.29, 0.27, 0.22],
        [0.41, 0.37, 0.31],
        [0.70, 0.62, 0.52],
    ],
    &[
        [0.68, 0.60, 0.51],
        [0.34, 0.31, 0.26],
        [0.34, 0.31, 0.26],
        [0.27, 0.25, 0.21],
        [0.62, 0.55, 0.46],
    ],
];

/// The area of a door, in ft².
const DOOR: f64 = 19.5;
/// The heat capacity of a cubic foot of air, in Btu/°F.
pub(super) const CUBIC_FOOT_OF_AIR: f64 = 0.0735 * 0.2402;

/// What sizes a house's equipment, in ft² and Btu/(h °F).
pub(super) struct Envelope {
    pub(super) floor_area: f64,
    pub(super) ua: f64,
    pub(super) aperture: f64,
    /// Whether the model gives a `UA` of 0, in whose place `ua` is the derived one.
    pub(super) is_sealed: bool,
}

impl Envelope {
    pub(super) fn read(house: Object, row: &mut Row) -> Read<Self> {
        for (theirs, ours, [their_unit, our_unit]) in SIZES {
            row.offer(ours, positive(house, theirs, their_unit)?, our_unit);
        }
        for (theirs, ours, [their_unit, our_unit]) in MATERIALS {
            row.offer(ours, above_zero(house, theirs, their_unit)?, our_unit);
        }
        // Our default is a distribution.
        row.offer("floor_area", Some(2500.0), "ft2");
        let stories = above_zero(house, "number_of_stories", "")?;
        row.offer("stories", stories.map(|n| n.floor().max(1.0)), "");
        let doors = positive(house, "number_of_doors", "")?;
        row.offer("door_area", doors.map(|n| n.floor() * DOOR), "ft2");
        let air_changes = house.number("airchange_per_hour", "")?;
        row.offer("air_changes_per_hour", air_changes.filter(|&it| it >= 0.0), "");
        if let Some(to_air) = positive(house, "air_heat_fraction", "")? {
            row.set("mass_solar_fraction", if to_air == 1.0 { 0.5 } else { 1.0 - to_air }, "");
            row.0.insert("mass_internal_fraction", row.0["mass_solar_fraction"]);
        }

        let names = LEVELS.map(|(name, _)| name).join(" ");
        let level = choice(house, "thermal_integrity_level", &names)?;
        if let Some((r_values, air_changes)) = level.and_then(|level| LEVELS[level].1) {
            for (key, r_value) in INSULATION.into_iter().zip(r_values) {
                row.offer(key, Some(r_value), R_VALUE[1]);
            }
            row.offer("air_changes_per_hour", Some(air_changes), "");
        }
        windows(house, row)?;
        exposure(house, row)
    }
}

/// The position of a keyword among the blank-separated `names`. It may be given as that number.
fn choice(house: Object, property: &str, names: &str) -> Read<Option<usize>> {
    let Some(value) = house.get(property) else { return Ok(None) };
    let choices = Vec::from_iter(names.split(' ').zip(0..));
    let number = value.text().parse().ok().filter(|&number| number < choices.len());
    number.map_or_else(|| value.keyword(&choices), Ok).map(Some)
}

fn windows(house: Object, row: &mut Row) -> Read {
    let given = [
        choice(house, "glass_type", "OTHER GLASS LOW_E_GLASS")?,
        choice(house, "glazing_layers", "NONE ONE TWO THREE")?,
        choice(house, "glazing_treatment", "OTHER CLEAR ABS REFL LOW_S HIGH_S")?,
        match house.peek("window_frame").is_some_and(|frame| frame.text() == "ALUMINIUM") {
            true => house.get("window_frame").map(|_| 1),
            false => choice(house, "window_frame", "NONE ALUMINUM THERMAL_BREAK WOOD INSULATED")?,
        },
    ];
    if given == [None; 4] {
        return Ok(());
    }
    let usual = [2, 2, 1, 2];
    let [glass, layers, treatment, frame] =
        std::array::from_fn(|at| given[at].unwrap_or(usual[at]));
    let r_value = || match glass.checked_sub(1) {
        Some(glass) => Some(1.0 / U_FACTORS[glass][layers.checked_sub(1)?]?[frame]),
        None => Some(2.0),
    };
    let heat_gain = || {
        let by_frame = HEAT_GAINS[layers.checked_sub(1)?].get(treatment.checked_sub(1)?)?;
        Some(by_frame[frame.div_ceil(2)])
    };
    row.offer("r_windows", r_value(), R_VALUE[1]);
    row.offer("window_shgc", heat_gain(), "");
    if row.number("r_windows").and(row.number("window_shgc")).is_none() {
        let error = house.error(format!("GridLAB-D has no figures for the glazing of {house}"));
        return Err(error.help("give it `Rwindows` and `window_shading`"));
    }
    Ok(())
}

/// Works out the conductances and the aperture, and writes those that our own rules would not reach.
fn exposure(house: Object, row: &mut Row) -> Read<Envelope> {
    let share = |property| positive(house, property, "");
    let (walls, roof, floor) = (
        share("exterior_wall_fraction")?.unwrap_or(1.0),
        share("exterior_ceiling_fraction")?.unwrap_or(1.0),
        share("exterior_floor_fraction")?.unwrap_or(1.0),
    );
    let wall_area = positive(house, "gross_wall_area", "sf")?;
    let interior = house.number("interior_exterior_wall_ratio", "")?.filter(|&it| it != 0.0);
    let surface = above_zero(house, "interior_surface_heat_transfer_coeff", "Btu/h.degF.sf")?;
    let transmission = above_zero(house, "window_exterior_transmission_coefficient", "")?;
    let envelope = positive(house, "envelope_UA", CONDUCTANCE[0])?;
    let air = above_zero(house, "airchange_UA", CONDUCTANCE[0])?;
    let whole = house.number("UA", CONDUCTANCE[0])?;

    let number = |key, usual| row.number(key).unwrap_or(usual);
    let (area, stories) = (number("floor_area", 0.0), number("stories", 1.0));
    let (height, aspect) = (number("ceiling_height", 8.0), number("aspect_ratio", 1.5));
    let perimeter = 2.0 * (1.0 + aspect) * (area / aspect / stories).sqrt();
    let gross = wall_area.unwrap_or(perimeter * stories * height);
    let glazed = walls * number("window_wall_ratio", 0.15);
    let (windows, doors) = (glazed * gross, number("door_area", 4.0 * DOOR));
    let footprint = area / stories;
    let areas =
        [roof * footprint, walls * gross - windows - doors, floor * footprint, doors, windows];
    let conducted = (0..5).map(|at| areas[at] / number(INSULATION[at], USUAL_INSULATION[at])).sum();
    let vented = number("air_changes_per_hour", 0.5) * area * height * CUBIC_FOOT_OF_AIR;
    let given = whole.filter(|&it| it > 0.0);
    let ua = given.unwrap_or(envelope.unwrap_or(conducted) + air.unwrap_or(vented));
    let aperture = transmission.unwrap_or(0.6) * number("window_shgc", 0.67) * windows;
    let indoor_area = gross * (1.0 + interior.unwrap_or(1.5)) - windows - doors + area;

    if [walls, roof, floor] != [1.0; 3] || given.or(envelope).or(air).or(wall_area).is_some() {
        row.set("ua", ua, CONDUCTANCE[1]);
    }
    row.offer("solar_aperture", transmission.or(wall_area).and(Some(aperture)), "ft2");
    let to_mass = surface.unwrap_or(1.46) * indoor_area;
    row.offer(
        "mass_conductance",
        surface.or(interior).or(wall_area).and(Some(to_mass)),
        CONDUCTANCE[1],
    );
    if walls != 1.0 {
        row.set("window_wall_ratio", glazed, "");
    }
    Ok(Envelope { floor_area: area, ua, aperture, is_sealed: whole == Some(0.0) })
}
