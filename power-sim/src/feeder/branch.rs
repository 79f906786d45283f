//! The elements that lead from one bus to another.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::Diagnostic;

use super::buses::Buses;
use super::primitive::{self, Primitive};
use super::{Line, Matrix, Place, Switch, Terminal, Transformer};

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
}

impl fmt::Display for BranchKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Line => "line",
            Self::Transformer => "transformer",
            Self::Switch => "switch",
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub(super) name: String,
    pub(super) kind: BranchKind,
    pub(super) place: Place,
    pub(super) primitive: Primitive,
    /// The conductors at each end; the one nearer the source comes first, once that is known.
    pub(super) ends: [Range<usize>; 2],
    /// Amperes, or a transformer's volt-amperes.
    pub(super) rating: Option<f64>,
}

impl Branch {
    fn new(
        (kind, name, place): (BranchKind, &str, &Place),
        terminals: [&Terminal; 2],
        admittance: Matrix,
        buses: &mut Buses,
    ) -> Self {
        let nodes = terminals.map(|terminal| buses.connect(terminal)).concat();
        let middle = terminals[0].nodes.len();
        let ends = [0..middle, middle..nodes.len()];
        let primitive = Primitive { nodes, admittance };
        Self { name: name.to_owned(), kind, place: place.clone(), primitive, ends, rating: None }
    }

    pub(super) fn line(line: &Line, frequency: f64, buses: &mut Buses) -> Result<Self, Diagnostic> {
        let Line { name, place, from, to, rating, .. } = line;
        let admittance = primitive::line(line, frequency).ok_or_else(|| {
            let error = place.error(format!("line `{name}` has a zero or singular impedance"));
            error.help("give it a length and an impedance above zero, or make it a switch")
        })?;
        let branch = Self::new((BranchKind::Line, name, place), [from, to], admittance, buses);
        Ok(Self { rating: *rating, ..branch })
    }

    pub(super) fn closed_switch(switch: &Switch, buses: &mut Buses) -> Self {
        let Switch { name, place, from, to, resistance, rating, .. } = switch;
        let admittance = primitive::closed_switch(from.nodes.len(), *resistance);
        let branch = Self::new((BranchKind::Switch, name, place), [from, to], admittance, buses);
        Self { rating: *rating, ..branch }
    }

    pub(super) fn transformer(transformer: &Transformer, buses: &mut Buses) -> Self {
        let Transformer { name, place, windings, rating, .. } = transformer;
        let terminals = windings.each_ref().map(|winding| &winding.terminal);
        let mut admittance = Matrix::zeros(terminals.iter().map(|end| end.nodes.len()).sum());
        transformer.write_admittance(&mut admittance);
        let label = (BranchKind::Transformer, name.as_str(), place);
        Self { rating: Some(*rating), ..Self::new(label, terminals, admittance, buses) }
    }

    /// The nodes at one end.
    pub(super) fn nodes(&self, end: usize) -> &[usize] {
        &self.primitive.nodes[self.ends[end].clone()]
    }

    /// A node that stands for the bus at one end: any but the ground, if it has such.
    pub(super) fn landing(&self, end: usize) -> usize {
        self.nodes(end).iter().copied().max().unwrap_or_default()
    }
}

impl fmt::Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)
    }
}
