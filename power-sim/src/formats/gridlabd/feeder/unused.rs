//! Says of what the readers left of a feeder whether it matters. Anything that is not named here
//! counts as changing results.

use std::collections::HashMap;

use super::GlmValues;
use super::lines::has_positive_second_row;
use super::loads::{self, draws};
use super::network::{NODES, Network, is_link};
use super::phases::Nodes;
use crate::formats::gridlabd::{Document, Effect, Object, Value, is_among};

/// The classes that only describe links.
const LIBRARY: &str = "line_configuration line_spacing overhead_line_conductor \
    underground_line_conductor triplex_line_configuration triplex_line_conductor \
    transformer_configuration regulator_configuration";

/// The classes (any if none), the properties, and why they are harmless. A `*` ends a prefix.
const HARMLESS: &[(&str, &str, &str)] = &[
    (
        NODES,
        "voltage_A voltage_B voltage_C voltage_AB voltage_BC voltage_CA voltage_1 voltage_2 \
         voltage_N voltage_12 voltage_1N voltage_2N",
        "it is only the solver's first guess",
    ),
    (
        "",
        "maximum_voltage_error maximum_power_error default_maximum_* NR_* lu_solver warning_* \
         line_limits show_matrix_values default_resistance",
        "it only steers GridLAB-D's solver",
    ),
    (
        "powerflow",
        "enable_subsecond_models all_powerflow_delta deltamode_timestep",
        "with no machines or inverters, short time steps give the same power flow",
    ),
    (
        "fault_check",
        "check_mode output_filename full_output_file strictly_radial reliability_mode",
        "what has no power is left out in any case",
    ),
    ("substation", "base_power power_convergence_value", "it only serves a transmission model"),
    ("", "load_class load_priority install_type flow_direction", "it only describes the object"),
    ("", "rating.* emergency_rating* continuous_rating*", "no loading is measured against it"),
    (
        "meter triplex_meter",
        "bill_* monthly_* price* power_market first_tier_* second_tier_* third_tier_* \
         measured_energy_delta_timestep",
        "it only shapes the meter's readings and bills",
    ),
    (
        "",
        "mean_repair_time mean_replacement_time repair_dist_type retry_time max_number_of_tries \
         number_of_tries fault_impedance",
        "it only matters after a fault",
    ),
    (
        "transformer transformer_configuration",
        "use_thermal_model climate aging_* ambient_temperature percent_loss_of_life coolant_type \
         cooling_type core_coil_weight tank_fittings_weight oil_volume rated_* \
         installed_insulation_life top_oil_hot_spot_temperature winding_hot_spot_temperature",
        "it only ages the transformer",
    ),
    (
        "transformer_configuration",
        "shunt_* no_load_loss full_load_loss reactance_resistance_ratio impedance1 impedance2 \
         resistance1 resistance2 reactance1 reactance2",
        "GridLAB-D ignores it too, with this connection and solver",
    ),
    (
        "line_configuration line_spacing underground_line_conductor triplex_line_configuration",
        "conductor_* spacing distance_* neutral_* shield_* outer_diameter diameter insulation_* \
         c11 c12 c13 c21 c22 c23 c31 c32 c33",
        "no line needs it",
    ),
    ("regulator_configuration", "time_delay dwell_time", "its taps do not move"),
    (
        "regulator regulator_configuration",
        "band_* compensator_* current_transducer_ratio power_transducer_ratio CT_phase PT_phase \
         tap_* sense_node",
        "this regulator's control and phases do not need it",
    ),
    (
        "capacitor",
        "capacitor_* voltage_set_* voltage_deadband* VAr_* current_set_* current_deadband* \
         time_delay dwell_time lockout_time remote_sense*",
        "it only serves a control or phase that is not in use",
    ),
    ("capacitor", "cap_A_switch_count cap_B_switch_count cap_C_switch_count", "it only counts"),
    (
        "load triplex_load",
        "power_fraction_* current_fraction_* impedance_fraction_* power_pf_* current_pf_* \
         impedance_pf_*",
        "there is no base power to share out",
    ),
];

/// Without a feeder, nodes are only there for houses to hang on.
pub(super) fn account(document: &Document, values: &GlmValues, has_feeder: bool) {
    for object in document.objects().chain(document.module("powerflow")) {
        if object.is(LIBRARY) && !object.is_taken() {
            object.pass_over(Effect::Harmless, "no link refers to it");
        } else if !has_feeder && object.is("node meter triplex_node triplex_meter") {
            if object.properties().any(|value| draws(value) == Some(true)) {
                let why = "it draws power, but with no link there is no feeder to carry that";
                object.pass_over(Effect::ChangesResults, why);
            } else {
                object.pass_over(Effect::Harmless, "with no link, it only holds its voltage");
            }
        } else if !has_feeder && object.is("powerflow") {
            let why = "there is no feeder to solve";
            object.properties().for_each(|value| value.pass_over(Effect::Harmless, why));
        } else if object.is_taken() && is_of_feeder(object) {
            values.pass_over_unused(object);
            object.properties().filter(|value| !value.is_used()).for_each(|it| explain(object, it));
            flag_triplex_matrix(object);
        }
    }
}

/// Lists the nodes that have less power than they had when all switches `joined` them.
pub(super) fn cut_off(joined: &[(Object, Nodes)], network: &Network) {
    let live: HashMap<_, _> = network.supplied().map(|(it, bus)| (it.index(), bus.live)).collect();
    for (node, before) in joined {
        match live.get(&node.index()) {
            None => node.pass_over(Effect::Harmless, "behind an open switch, it draws nothing"),
            Some(now) if now != before => {
                let why = "behind an open pole, it draws nothing on that phase";
                node.pass_over_default("phases", Effect::Harmless, why);
            }
            Some(_) => {}
        }
    }
}

/// Lists the links that GridLAB-D's sweep gets wrong: it feeds each node by one link alone, from
/// `from` to `to`, and takes no notice of `bustype`.
pub(super) fn against_the_sweep(network: &Network) {
    let why = "it leads into a source or into a node that another link feeds, which GridLAB-D \
               solves rightly only with `solver_method NR`";
    for link in network.links_against_the_tree() {
        link.pass_over_default("to", Effect::ChangesResults, why);
    }
}

pub(super) fn is_of_feeder(object: Object) -> bool {
    object.is(NODES) || is_link(object) || object.is(LIBRARY) || object.is("powerflow fault_check")
}

fn explain(object: Object, value: Value) {
    let name = value.name();
    let is_name = |pattern: &str| match pattern.strip_suffix('*') {
        Some(prefix) => name.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix)),
        None => is_among(name, pattern),
    };
    let applies = |(classes, names, _): &&(&str, &str, &str)| {
        (classes.is_empty() || object.is(classes)) && names.split_whitespace().any(is_name)
    };
    let is_load = object.is(loads::CLASSES);
    let is_by_phase = is_load && !is_name("shunt_*") && !is_name("meter_*");
    if is_load && draws(value) == Some(false) {
        value.pass_over(Effect::Harmless, "it is zero");
    } else if is_by_phase && draws(value).is_some() {
        value.pass_over(Effect::ChangesResults, loads::LACKS_PHASE);
    } else if let Some((.., why)) = HARMLESS.iter().find(applies) {
        value.pass_over(Effect::Harmless, why);
    }
}

/// A positive second row is surely meant as an impedance, and is read so. GridLAB-D does not.
fn flag_triplex_matrix(object: Object) {
    if let Some(entry) = object.peek("z22").filter(|_| has_positive_second_row(object)) {
        let why = "GridLAB-D wants `z21` and `z22` negated, or its leg 2 rises under load";
        entry.pass_over(Effect::ChangesResults, why);
    }
}
