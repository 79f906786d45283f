//! One reader for each kind of element, and for the buses, phases and connections of its terminals.

use super::Read;
use super::codes::{Code, sequences};
use super::units::{AMPERES, METRES, OHMS, RADIANS, SHARE, VARS, VOLT_AMPERES, VOLTS, WATTS};
use super::value::{Named, Table, Value};
use crate::feeder::{
    Capacitor, Complex, Connection, Curve, Line, Load, LoadModel, Pick, Regulator, Switch,
    Terminal, Transformer, VoltageSource, Winding,
};

pub(super) fn source(value: &Value<'_>) -> Read<VoltageSource> {
    const IN_OHMS: &[&str] = &["r1", "x1", "r0", "x0"];
    const BY_STRENGTH: &[&str] = &["short_circuit", "x_over_r"];
    let common = ["bus", "voltage", "per_unit", "angle"];
    let table = value.table(&[&common, IN_OHMS, BY_STRENGTH].concat())?;
    let voltage = table.need("voltage")?.size(VOLTS)?;
    let ohms = if table.way(&[IN_OHMS, BY_STRENGTH])? == Some(0) {
        sequences(&table, OHMS)?
    } else {
        let strength = table.maybe("short_circuit", |power| power.size(VOLT_AMPERES))?;
        let ohms = voltage * voltage / strength.unwrap_or(2e9);
        let x_over_r = table.ratio_or("x_over_r", 4.0)?;
        [Complex::new(1.0, x_over_r) * ohms / libm::hypot(1.0, x_over_r); 2]
    };
    let terminal = Terminal::new(bus(table.need("bus")?)?, [1, 2, 3]);
    let per_unit = table.ratio_or("per_unit", 1.0)?;
    let angle = table.maybe("angle", |angle| angle.signed(RADIANS))?.unwrap_or(0.0);
    Ok(VoltageSource {
        per_unit,
        angle,
        ..VoltageSource::new(value.place(), terminal, voltage, ohms)
    })
}

pub(super) fn line(value: &Value<'_>, codes: &Named<'_, Code>) -> Read<Line> {
    let table = value.table(&["from", "to", "phases", "code", "length", "rating"])?;
    let ((from, to), code) = (ends(&table)?, codes.get(table.need("code")?)?);
    let (impedance, capacitance) = code.matrices(from.nodes.len());
    if impedance.order() != from.nodes.len() {
        let (own, coded) = (from.nodes.len(), impedance.order());
        let problem = format!("is a {own}-phase line with a {coded}-phase code");
        return Err(value.error(problem, "set `phases`, or choose another `code`"));
    }
    let length = table.need("length")?.size(METRES)?;
    Ok(Line {
        name: value.name.to_owned(),
        place: value.place(),
        from,
        to,
        impedance: impedance.scaled(length),
        capacitance: capacitance.scaled(length),
        rating: table.maybe("rating", |rating| rating.size(AMPERES))?.or(code.rating),
        length: Some(length),
        open: Vec::new(),
    })
}

pub(super) fn switch(value: &Value<'_>) -> Read<Switch> {
    let table = value.table(&["from", "to", "phases", "closed"])?;
    let (from, to) = ends(&table)?;
    let closed = table.maybe("closed", Value::flag)?.unwrap_or(true);
    let (name, place) = (value.name.to_owned(), value.place());
    Ok(Switch { name, place, from, to, closed, resistance: Switch::MICRO_OHM, rating: None })
}

pub(super) fn transformer(value: &Value<'_>) -> Read<Transformer> {
    let keys = ["from", "to", "rating", "resistance", "reactance", "no_load_loss", "magnetising"];
    let table = value.table(&keys)?;
    let ((from, phases), (to, others)) =
        (winding(table.need("from")?)?, winding(table.need("to")?)?);
    // Only a centre tap makes a winding of two coils.
    if phases == 2 || (others == 2 && phases != 1) {
        let help = "put the centre tap on `to`, and give `from` one phase, as in `phases = \"A\"`";
        return Err(table.need("from")?.error("cannot feed a split-phase service", help));
    }
    if phases != others && others != 2 {
        let problem = format!("is a {others}-phase winding, but `from` is a {phases}-phase one");
        return Err(table.need("to")?.error(problem, "give `phases` on both sides"));
    }
    let resistance = table.need("resistance")?.amount(SHARE)?;
    let core = [table.or_zero("no_load_loss", SHARE)?, table.or_zero("magnetising", SHARE)?];
    let whole = Complex::new(resistance, table.need("reactance")?.size(SHARE)?);
    let unit = Transformer {
        name: value.name.to_owned(),
        place: value.place(),
        phases,
        windings: vec![from, to],
        rating: table.need("rating")?.size(VOLT_AMPERES)?,
        impedances: vec![whole],
        magnetising: Complex::new(core[0], -core[1]),
        has_central_core: false,
        anti_float: 1e-6,
        leads: false,
    };
    Ok(if others == 2 { unit.with_centre_tap(Transformer::interlaced(whole)) } else { unit })
}

/// A winding, and how many coils it has.
fn winding(value: &Value<'_>) -> Read<(Winding, usize)> {
    let table = value.table(&["bus", "phases", "connection", "voltage", "tap"])?;
    let split = Attachment::centre_tapped(&table)?;
    let is_split = split.is_some();
    let Attachment { terminal, connection, phases } =
        split.map_or_else(|| Attachment::read(&table), Ok)?;
    if phases == 2 && !is_split {
        let help = "name one or three, or for one coil across two set `connection = \"delta\"`";
        return Err(table.need("phases")?.error("makes a wye winding of two phases", help));
    }
    let (voltage, tap) = (table.need("voltage")?.size(VOLTS)?, table.ratio_or("tap", 1.0)?);
    Ok((Winding { terminal, connection, voltage, tap }, phases))
}

pub(super) fn regulator(
    value: &Value<'_>,
    transformers: &Named<'_, &Transformer>,
) -> Read<Regulator> {
    let relay = ["transformer", "winding", "phase", "target", "band", "pt_ratio"];
    let rest = ["ct_rating", "r", "x", "step", "min_tap", "max_tap"];
    let table = value.table(&[relay, rest].concat())?;
    let transformer = transformers.get(table.need("transformer")?)?;
    let winding =
        *table.maybe("winding", |side| side.choice(&[("from", 0), ("to", 1)]))?.unwrap_or(&1);
    let nodes = &transformer.windings[winding].terminal.nodes[..transformer.phases];
    let volts = |key| table.get(key).map_or(Ok(0.0), |volts| volts.signed(VOLTS));
    let compensation = Complex::new(volts("r")?, volts("x")?);
    let ct_rating = match table.get("ct_rating") {
        None if compensation == Complex::ZERO => 1.0,
        _ => table.need("ct_rating")?.size(AMPERES)?,
    };
    let (min_tap, max_tap) = bounds(&table, ("min_tap", 0.9), ("max_tap", 1.1))?;
    let band = [table.need("target")?.size(VOLTS)?, table.need("band")?.size(VOLTS)?];
    let usual =
        Regulator::new(value.name.to_owned(), value.place(), transformer.name.clone(), band);
    Ok(Regulator {
        winding,
        tap_winding: winding,
        phase: Pick::Phase(table.maybe("phase", |phase| watched(phase, nodes))?.unwrap_or(0)),
        pt_ratio: table.need("pt_ratio")?.ratio()?,
        ct_rating,
        compensation,
        step: table.maybe("step", |step| step.size(SHARE))?.unwrap_or(usual.step),
        min_tap,
        max_tap,
        ..usual
    })
}

/// Which of a winding's `nodes` the letter in `value` names.
fn watched(value: &Value<'_>, nodes: &[u8]) -> Read<usize> {
    let named = letters(value)?;
    let position = nodes.iter().position(|&node| named == [node]);
    position.ok_or_else(|| value.error("is not one phase of the winding", "name one that it has"))
}

pub(super) fn capacitor(value: &Value<'_>) -> Read<Capacitor> {
    let table = value.table(&["bus", "phases", "connection", "voltage", "rating"])?;
    let Attachment { terminal, connection, phases } = Attachment::read(&table)?;
    Ok(Capacitor {
        name: value.name.to_owned(),
        place: value.place(),
        terminal,
        phases,
        connection,
        voltage: table.need("voltage")?.size(VOLTS)?,
        vars: table.need("rating")?.size(VARS)?,
        steps: 1,
        steps_on: 1,
    })
}

pub(super) fn load(value: &Value<'_>) -> Read<Load> {
    const MODELS: [(&str, LoadModel); 4] = [
        ("power", LoadModel::Power),
        ("current", LoadModel::Current),
        ("impedance", LoadModel::Impedance),
        ("mixed", LoadModel::Exponents([1.0, 2.0])),
    ];
    let attachment = ["bus", "phases", "connection", "voltage"];
    let draw = ["power", "reactive", "power_factor", "model", "min_pu", "max_pu"];
    let table = value.table(&[&attachment[..], &draw].concat())?;
    let Attachment { terminal, connection, phases } = Attachment::read(&table)?;
    let watts = table.need("power")?.signed(WATTS)?;
    let vars = match table.way(&[&["reactive"], &["power_factor"]])? {
        Some(0) => table.need("reactive")?.signed(VARS)?,
        Some(_) => watts * reactive_ratio(table.need("power_factor")?)?,
        None => 0.0,
    };
    let (min_pu, max_pu) = bounds(&table, ("min_pu", 0.95), ("max_pu", 1.05))?;
    let model = table.maybe("model", |model| model.choice(&MODELS).copied())?.unwrap_or_default();
    let curve = Curve { model, min_pu, max_pu, faded_pu: Some(0.5) };
    let (voltage, power) = (table.need("voltage")?.size(VOLTS)?, Complex::new(watts, vars));
    let load = Load::new(value.name.to_owned(), value.place(), terminal, voltage, power, curve);
    Ok(Load { phases, connection, ..load })
}

fn reactive_ratio(power_factor: &Value<'_>) -> Read<f64> {
    crate::feeder::vars_per_watt(power_factor.number()?).ok_or_else(|| {
        power_factor.error("must be from -1 to 1, and not zero", "try 0.95; a negative one leads")
    })
}

/// Two ratios, each with its key and default, of which the first must be the lower.
fn bounds(
    table: &Table<'_>,
    (low_key, low): (&str, f64),
    (high_key, high): (&str, f64),
) -> Read<(f64, f64)> {
    let (low, high) = (table.ratio_or(low_key, low)?, table.ratio_or(high_key, high)?);
    if low >= high {
        let problem =
            format!("has `{low_key}` at {low}, which is not below `{high_key}` at {high}");
        return Err(table.whole.error(problem, "move them apart"));
    }
    Ok((low, high))
}

const GROUND: u8 = 0;
const NEUTRAL: u8 = 4;
const CENTRE_TAPPED: [&str; 2] = ["centre-tapped", "center-tapped"];

/// How a winding, load or capacitor meets its bus.
struct Attachment {
    terminal: Terminal,
    connection: Connection,
    phases: usize,
}

impl Attachment {
    /// Reads a winding whose `connection` is a centre tap; none if it is another.
    fn centre_tapped(table: &Table<'_>) -> Read<Option<Self>> {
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
    fn read(table: &Table<'_>) -> Read<Self> {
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
fn ends(table: &Table<'_>) -> Read<(Terminal, Terminal)> {
    let (from, to, nodes) = (bus(table.need("from")?)?, bus(table.need("to")?)?, phases(table)?);
    Ok((Terminal::new(from, nodes.clone()), Terminal::new(to, nodes)))
}

/// The name of a bus. A scenario writes a phase after a dot, so the name itself has none.
fn bus<'a>(value: &Value<'a>) -> Read<&'a str> {
    match value.text()? {
        "" => Err(value.error("is empty", "name a bus")),
        name if name.contains('.') => {
            Err(value.error("has a dot", "name the bus alone, and its phases as `phases = \"AB\"`"))
        }
        name => Ok(name),
    }
}

/// The nodes of `phases`, in the order written; by default all three.
fn phases(table: &Table<'_>) -> Read<Vec<u8>> {
    table.get("phases").map_or(Ok(vec![1, 2, 3]), letters)
}

fn are_legs(phases: &str) -> bool {
    phases.contains(['1', '2'])
}

/// The nodes of letters such as "AC", or of the legs of a service, such as "12".
fn letters(value: &Value<'_>) -> Read<Vec<u8>> {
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
