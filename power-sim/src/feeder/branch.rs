//! What leads from one bus to another.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::primitive::{self, Primitive};
use super::{Line, Matrix, Switch, Terminal, Transformer};

/// What a branch is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BranchKind {
    /// An overhead line or a cable.
    Line,
    /// A transformer, also a regulator's.
    Transformer,
    /// A closed switch.
    Switch,
    /// A reactor or a capacitor in series.
    Reactor,
}

impl fmt::Display for BranchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Line => "line",
            Self::Transformer => "transformer",
            Self::Switch => "switch",
            Self::Reactor => "reactor",
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub(super) name: String,
    pub(super) kind: BranchKind,
    pub(super) primitive: Primitive,
    /// The conductors at the end nearer the source, once that is known. The rest are the far end's.
    pub(super) near: Range<usize>,
    /// Amperes, or a transformer's volt-amperes.
    pub(super) rating: Option<f64>,
    /// In metres.
    pub(super) length: Option<f64>,
}

impl Branch {
    fn new<'a>(
        (kind, name): (BranchKind, &str),
        terminals: impl IntoIterator<Item = &'a Terminal>,
        admittance: Matrix,
        buses: &mut Buses,
    ) -> Self {
        let ends = Vec::from_iter(terminals.into_iter().map(|terminal| buses.connect(terminal)));
        let (near, primitive) = (0..ends[0].len(), Primitive { nodes: ends.concat(), admittance });
        Self { name: name.to_owned(), kind, primitive, near, rating: None, length: Some(0.0) }
    }

    /// A line or a reactor.
    pub(super) fn line(
        kind: BranchKind,
        line: &Line,
        frequency: f64,
        buses: &mut Buses,
    ) -> Result<Self, Diagnostic> {
        let &Line { ref name, ref place, ref from, ref to, rating, length, .. } = line;
        let admittance = primitive::line(line, frequency).ok_or_else(|| {
            let error = place.error(format!("{kind} `{name}` has a zero or singular impedance"));
            error.help("give it a length and an impedance above zero, or make it a switch")
        })?;
        Ok(Self { rating, length, ..Self::new((kind, name), [from, to], admittance, buses) })
    }

    pub(super) fn closed_switch(switch: &Switch, buses: &mut Buses) -> Self {
        let Switch { name, from, to, resistance, rating, .. } = switch;
        let admittance = primitive::closed_switch(from.nodes.len(), *resistance);
        let branch = Self::new((BranchKind::Switch, name), [from, to], admittance, buses);
        Self { rating: *rating, ..branch }
    }

    pub(super) fn transformer(unit: &Transformer, coupling: &Matrix, buses: &mut Buses) -> Self {
        let terminals = unit.windings.iter().map(|winding| &winding.terminal);
        let mut admittance = Matrix::zeros(terminals.clone().map(|end| end.nodes.len()).sum());
        unit.write_admittance(coupling, &mut admittance);
        let branch = Self::new((BranchKind::Transformer, &unit.name), terminals, admittance, buses);
        Self { rating: Some(unit.rating), ..branch }
    }

    /// The conductors at the near end (0) or the far one, each with its node.
    pub(super) fn end(&self, end: usize) -> impl Iterator<Item = (usize, usize)> {
        let nodes = self.primitive.nodes.iter().copied().enumerate();
        nodes.filter(move |(conductor, _)| self.near.contains(conductor) == (end == 0))
    }

    /// A node that stands for the bus at one end: any but the ground, if it has such.
    pub(super) fn bus_node(&self, end: usize) -> usize {
        self.end(end).map(|(_, node)| node).max().unwrap_or_default()
    }
}
