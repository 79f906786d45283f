//! Capacitors, with their switches as they are written.

use super::network::Bus;
use super::phases::{Phases, letter};
use super::{Read, amount, place};
use crate::feeder::{Capacitor, Connection, Terminal};
use crate::glm::Object;

/// One for each phase that is switched in.
pub(super) fn read(bank: Object, bus: &Bus) -> Read<Vec<Capacitor>> {
    // Any other control is not modelled, so it stays among the leftovers.
    if bank.peek("control").is_some_and(|control| control.text().eq_ignore_ascii_case("MANUAL")) {
        bank.get("control");
    }
    let connected = bank.get("phases_connected").map_or_else(|| bank.require("phases"), Ok)?;
    let connected = Phases::read(connected)?;
    let rated = [amount(bank, "cap_nominal_voltage", "V")?, amount(bank, "nominal_voltage", "V")?];
    let voltage = rated.into_iter().find(|&volts| volts > 0.0).unwrap_or(bus.volts);

    let mut units = Vec::new();
    for phase in connected.letters.iter() {
        let (name, back) = (letter(phase), if connected.is_delta { phase % 3 + 1 } else { 0 });
        let vars = amount(bank, &format!("capacitor_{name}"), "VAr")?;
        let is_closed =
            bank.keyword(&format!("switch{name}"), &[("CLOSED", true), ("OPEN", false)])?;
        if is_closed == Some(true) && bus.live.has(phase) && bus.live.has(back) {
            units.push(Capacitor {
                name: format!("{}.{name}", bank.label()),
                place: place(bank),
                terminal: Terminal::new(&bus.name, [phase, back]),
                phases: 1,
                connection: Connection::Wye,
                voltage,
                vars,
            });
        }
    }
    Ok(units)
}
