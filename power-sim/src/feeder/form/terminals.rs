//! Buses, phases and connections, as node numbers.

use gridwitness_sim_core::Diagnostic;

use super::value::{Table, Value};
use crate::feeder::{Connection, Terminal};

const GROUND: u8 = 0;
const NEUTRAL: u8 = 4;
const CENTRE_TAPPED: [&str; 2] = ["centre-tapped", "center-tapped"];

/// How a winding, load or capacitor meets its bus.
pub(super) struct Hookup {
    pub(super) terminal: Terminal,
    pub(super) connection: Connection,
    pub(super) phases: usize,
}

impl Hookup {
    /// Reads a winding whose `connection` is a centre tap; none if it is another.
    pub(super) fn centre_tapped(table: &Table<'_>) -> Result<Option<Self>, Diagnostic> {
        let is_it = |text: &str| CENTRE_TAPPED.iter().any(|name| name.eq_ignore_ascii_case(text));
        if !table.maybe("connection", Value::text)?.is_some_and(is_it) {
            return Ok(None);
        }
        if let Some(phases) = table.get("phases").filter(|&it| letters(it) != Ok(vec![1, 2])) {
            return Err(phases.error("must be the two legs of the centre tap", "leave it out"));
        }
        let terminal = Terminal::new(bus(table.need("bus")?)?, [1, 2, GROUND]);
        Ok(Some(Self { terminal, connection: Connection::Wye, phases: 2 }))
    }

    /// Reads `bus`, `phases` and `connection`.
    pub(super) fn read(table: &Table<'_>) -> Result<Self, Diagnostic> {
        let stars = [("wye", Some(GROUND)), ("ungrounded-wye", Some(NEUTRAL)), ("delta", None)];
        let star = table.maybe("connection", |value| value.choice(&stars).copied())?;
        let mut nodes = phases(table)?;
        // What has both legs of a service lies across them.
        let has_legs = table.get("phases").is_some_and(|phases| phases.text().is_ok_and(are_legs));
        let star = star.unwrap_or((!has_legs || nodes.len() == 1).then_some(GROUND));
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

fn are_legs(phases: &str) -> bool {
    phases.contains(['1', '2'])
}

/// The nodes of letters such as "AC", or of the legs of a service, such as "12".
pub(super) fn letters(value: &Value<'_>) -> Result<Vec<u8>, Diagnostic> {
    let help = "write it like \"ABC\" or \"B\", or for the legs of a service \"12\" or \"1\"";
    let refuse = || value.error("must name phases, each once", help);
    let text = value.text().map_err(|_| refuse())?.to_ascii_uppercase();
    let names: &[u8] = if are_legs(&text) { b"12" } else { b"ABC" };
    let mut nodes = Vec::new();
    for letter in text.bytes().filter(|letter| !b" ,".contains(letter)) {
        match (1..).zip(names).find(|&(_, &name)| name == letter) {
            Some((node, _)) if !nodes.contains(&node) => nodes.push(node),
            _ => return Err(refuse()),
        }
    }
    if nodes.is_empty() { Err(refuse()) } else { Ok(nodes) }
}
