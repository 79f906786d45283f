//! Switches, and the fuses, reclosers and sectionalizers that act as such until there is a fault.

use super::network::Span;
use super::phases::{Nodes, letter};
use super::{Options, Read, amount, lines, place};
use crate::feeder::Switch;
use crate::formats::gridlabd::Object;

pub(super) const CLASSES: &str = "switch fuse recloser sectionalizer";
const STATES: [(&str, bool); 4] =
    [("CLOSED", true), ("OPEN", false), ("GOOD", true), ("BLOWN", false)];

/// The phases that a link does not interrupt. Any link may have its `status` open.
pub(super) fn closed_poles(link: Object) -> Read<Nodes> {
    let mut closed = Nodes::ALL;
    if link.is(CLASSES) {
        closed = Nodes::NONE;
        let state = if link.is("fuse") { "status" } else { "state" };
        for pole in Nodes::ALL.iter() {
            if link.keyword(&format!("phase_{}_{state}", letter(pole)), &STATES)? != Some(false) {
                closed = closed | Nodes::only(pole);
            }
        }
    }
    Ok(if link.keyword("status", &STATES[..2])? == Some(false) { Nodes::NONE } else { closed })
}

pub(super) fn closed(span: &Span, options: &Options) -> Read<Switch> {
    let (link, [from, to]) = (span.link, span.terminals());
    let resistance = match link.is("fuse") {
        // GridLAB-D gives a fuse the admittance (1 + j) / R, which has half of that resistance.
        true => resistance(link, "fuse_resistance", options)? / 2.0,
        false => resistance(link, "switch_resistance", options)?,
    };
    let limit = Some(amount(link, "current_limit", "A")?).filter(|&amperes| amperes > 0.0);
    let rating = limit.or(lines::own_rating(link)?);
    Ok(Switch {
        name: link.label(),
        place: place(link),
        from,
        to,
        closed: true,
        resistance,
        rating,
    })
}

/// The ohms of a link that should have none, which only Newton-Raphson gives it.
pub(super) fn resistance(link: Object, property: &str, options: &Options) -> Read<f64> {
    let own = link.number(property, "Ohm")?.filter(|&ohms| ohms > 0.0 && options.is_newton);
    Ok(own.unwrap_or(options.resistance))
}
