//! Buses, phases and connections, as node numbers.

use gridwitness_sim_core::Diagnostic;

use super::value::{Table, Value};
use crate::feeder::{Connection, Terminal};

const GROUND: u8 = 0;
const NEUTRAL: u8 = 4;

/// How a winding, load or capacitor meets its bus.
pub(super) struct Hookup {
    pub(super) terminal: Terminal,
    pub(super) connection: Connection,
    pub(super) phases: usize,
}

impl Hookup {
    /// Reads `bus`, `phases` and `connection`.
    pub(super) fn read(table: &Table<'_>) -> Result<Self, Diagnostic> {
        let stars = [("wye", Some(GROUND)), ("ungrounded-wye", Some(NEUTRAL)), ("delta", None)];
        let star = table.maybe("connection", |value| value.choice(&stars).copied())?;
        let (star, mut nodes) = (star.unwrap_or(Some(GROUND)), phases(table)?);
        let (connection, phases) = match (star, nodes.len()) {
            (Some(NEUTRAL) | None, 1) => {
                let help = "name the two phases that it is across, or make it `wye`";
                return Err(table.need("phases")?.error("leaves the current no way back", help));
            }
            (Some(_), count) => (Connection::Wye, count),
            (None, 2) => (Connection::Delta, 1),
            (None, count) => (Connection::Delta, count),
        };
        nodes.extend(star);
        Ok(Self { terminal: Terminal::new(bus(table.need("bus")?)?, nodes), connection, phases })
    }
}

/// The ends of a line or switch, from `from`, `to` and `phases`.
pub(super) fn ends(table: &Table<'_>) -> Result<(Terminal, Terminal), Diagnostic> {
    let (from, to, nodes) = (bus(table.need("from")?)?, bus(table.need("to")?)?, phases(table)?);
    Ok((Terminal::new(from, nodes.clone()), Terminal::new(to, nodes)))
}

/// The name of a bus. A scenario writes a phase after a dot, so the name itself has none.
pub(super) fn bus<'a>(value: &Value<'a>) -> Result<&'a str, Diagnostic> {
    match value.text()? {
        "" => Err(value.error("is empty", "name a bus")),
        name if name.contains('.') => {
            Err(value.error("has a dot", "name the bus alone, and its phases as `phases = \"AB\"`"))
        }
        name => Ok(name),
    }
}

/// The nodes of `phases`, in the order written; by default all three.
fn phases(table: &Table<'_>) -> Result<Vec<u8>, Diagnostic> {
    table.get("phases").map_or(Ok(vec![1, 2, 3]), letters)
}

/// The nodes of letters such as "AC".
pub(super) fn letters(value: &Value<'_>) -> Result<Vec<u8>, Diagnostic> {
    let refuse = || value.error("must name phases, each once", "write it like \"ABC\" or \"B\"");
    let mut nodes = Vec::new();
    for letter in value.text().map_err(|_| refuse())?.to_ascii_uppercase().bytes() {
        match letter {
            b'A'..=b'C' if !nodes.contains(&(letter - b'A' + 1)) => nodes.push(letter - b'A' + 1),
            b' ' | b',' => {}
            _ => return Err(refuse()),
        }
    }
    if nodes.is_empty() { Err(refuse()) } else { Ok(nodes) }
}
