//! Links with one impedance for each pole: switches, fuses, reclosers, sectionalizers and reactors.
//!
//! Unless `operating_mode` is `INDIVIDUAL`, the poles of a switch follow their majority, and a tie
//! is closed. `status OPEN` opens them all. With no resistance of its own, a pole has 1 µΩ under
//! `FBS` and `default_resistance` under `NR`.
//!
//! `default_resistance` is 0.1 mΩ unless it is given, and a fuse has half of it. A fuse's
//! `current_limit` is 9,999 A by default.

use super::network::Span;
use super::phases::{Nodes, Phases, letter};
use super::{GlmValues, Options, Read, amount, lines, place};
use crate::feeder::{BranchKind, Complex, Inlet, Line, Matrix, Measure, Model, Pick, Switch, Trip};
use crate::formats::gridlabd::Object;

pub(super) const CLASSES: &str = "switch recloser sectionalizer";
/// What blows a fuse that has no `current_limit`.
const USUAL_LIMIT: f64 = 9999.0;

/// The phases that a link does not interrupt. Any link may have its `status` open.
pub(super) fn closed_poles(link: Object, phases: Phases, values: &GlmValues) -> Read<Nodes> {
    let mut closed = Nodes::ALL;
    if link.is(CLASSES) || link.is("fuse") {
        closed = Nodes::NONE;
        let state = if link.is("fuse") { "status" } else { "state" };
        for pole in Nodes::ALL.iter() {
            if values.state(link, &format!("phase_{}_{state}", letter(pole)))? != Some(false) {
                closed = closed | Nodes::only(pole);
            }
        }
    }
    let modes = [("BANKED", true), ("INDIVIDUAL", false)];
    if link.is(CLASSES) && link.keyword("operating_mode", &modes)?.unwrap_or(true) {
        // All poles of a bank follow the majority, and a tie is closed.
        let [ayes, poles] = [closed & phases.letters, phases.letters].map(|it| it.iter().count());
        closed = if 2 * ayes >= poles { Nodes::ALL } else { Nodes::NONE };
    }
    Ok(if values.state(link, "status")? == Some(false) { Nodes::NONE } else { closed })
}

pub(super) fn add_switch(span: &Span, options: &Options, model: &mut Model) -> Read<Inlet> {
    let names = ["switch_impedance", "switch_resistance", "switch_reactance"];
    let given = options.values.variable(span.link, names, "Ohm")?.unwrap_or_default();
    let resistance = if given.re > 0.0 { given.re } else { options.resistance };
    let ohms = Complex::new(resistance, given.im.max(0.0));
    Ok(add_poles(span, |_| ohms, lines::own_rating(span.link)?, model))
}

pub(super) fn add_fuse(span: &Span, options: &Options, model: &mut Model) -> Read<Inlet> {
    let link = span.link;
    // GridLAB-D gives a fuse the admittance (1 + j) / R. By default its reactance is negligible.
    let ohms = match own_resistance(link, "fuse_resistance", options)? {
        Some(ohms) => Complex::new(ohms, -ohms) / 2.0,
        None => (options.resistance / 2.0).into(),
    };
    let limit = Some(amount(link, "current_limit", "A")?).filter(|&amperes| amperes > 0.0);
    let inlet = add_poles(span, |_| ohms, limit.or(lines::own_rating(link)?), model);
    model.trips.push(Trip {
        outcome: format!("fuse `{}` would blow", link.label()),
        place: place(link),
        measure: Measure::Amperes(inlet.clone(), Pick::Highest),
        range: 0.0..=limit.unwrap_or(USUAL_LIMIT),
    });
    Ok(inlet)
}

pub(super) fn add_reactor(span: &Span, options: &Options, model: &mut Model) -> Read<Inlet> {
    let (link, mut ohms) = (span.link, Vec::new());
    for phase in Nodes::ALL.iter().map(letter) {
        let names =
            ["impedance", "resistance", "reactance"].map(|it| format!("phase_{phase}_{it}"));
        let given = options.values.variable(link, names.each_ref().map(String::as_str), "Ohm")?;
        ohms.push(given.filter(|&it| it != Complex::ZERO).unwrap_or(options.resistance.into()));
    }
    let limit = Some(amount(link, "rated_current_limit", "A")?).filter(|&amperes| amperes > 0.0);
    let rating = limit.or(lines::own_rating(link)?);
    Ok(add_poles(span, |phase| ohms[usize::from(phase) - 1], rating, model))
}

/// Adds a closed switch if the `ohms` of all poles are one resistance, and otherwise a reactor.
pub(super) fn add_poles(
    span: &Span,
    ohms: impl Fn(u8) -> Complex,
    rating: Option<f64>,
    model: &mut Model,
) -> Inlet {
    let (name, place, [from, to]) = (span.link.label(), place(span.link), span.terminals());
    let ohms = Vec::from_iter(span.live.iter().map(ohms));
    let resistance = ohms[0].re;
    let kind = if ohms.iter().all(|&it| it == resistance.into()) {
        model.switches.push(Switch { name, place, from, to, closed: true, resistance, rating });
        BranchKind::Switch
    } else {
        let impedance = Matrix::from_fn(ohms.len(), |i, j| ohms[i] * f64::from(i == j));
        model.reactors.push(Line { rating, ..Line::new(name, place, [from, to], impedance) });
        BranchKind::Reactor
    };
    span.inlet(kind, [span.link.label()])
}

/// The ohms of a link that should have none, which only Newton-Raphson gives it.
pub(super) fn own_resistance(link: Object, property: &str, options: &Options) -> Read<Option<f64>> {
    Ok(link.number(property, "Ohm")?.filter(|&ohms| ohms > 0.0 && options.is_newton))
}
