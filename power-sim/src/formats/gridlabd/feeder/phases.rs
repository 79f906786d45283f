//! The property `phases`, and sets of a bus's nodes.

use std::f64::consts::TAU;
use std::ops::{BitAnd, BitOr};

use super::Read;
use crate::feeder::{Complex, unit_phasor};
use crate::formats::gridlabd::Value;

/// Some of the nodes 1 to 3 of a bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Nodes(u8);

/// What a value such as `ABCN` or `BS` says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Phases {
    /// Which of A, B and C it names.
    pub(super) letters: Nodes,
    pub(super) has_neutral: bool,
    pub(super) is_delta: bool,
    pub(super) is_split: bool,
}

impl Nodes {
    pub(super) const NONE: Self = Self(0);
    pub(super) const LEGS: Self = Self(0b011);
    pub(super) const ALL: Self = Self(0b111);

    pub(super) fn only(node: u8) -> Self {
        Self(1 << (node - 1))
    }

    /// The ground is in every set.
    pub(super) fn has(self, node: u8) -> bool {
        node == 0 || self & Self::only(node) != Self::NONE
    }

    pub(super) fn iter(self) -> impl Iterator<Item = u8> + Clone {
        (1..=3).filter(move |&node| self.has(node))
    }

    pub(super) fn to_vec(self) -> Vec<u8> {
        self.iter().collect()
    }
}

impl BitAnd for Nodes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Nodes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Phases {
    pub(super) fn read(value: Value) -> Read<Self> {
        let refusal = || {
            let error = value.error(format!("`{}` cannot be `{}`", value.name(), value.text()));
            error.help("name some of A, B and C, with N for a neutral, D for delta or S for split")
        };
        let mut phases = Self::default();
        for letter in value.text().to_ascii_uppercase().bytes() {
            match letter {
                b'A'..=b'C' => phases.letters = phases.letters | Nodes::only(letter - b'A' + 1),
                b'N' => phases.has_neutral = true,
                b'D' => phases.is_delta = true,
                b'S' => phases.is_split = true,
                b'G' | b'|' | b' ' => {}
                _ => return Err(refusal()),
            }
        }
        if phases.letters == Nodes::NONE { Err(refusal()) } else { Ok(phases) }
    }

    /// The nodes of a bus that has these phases.
    pub(super) fn nodes(self) -> Nodes {
        if self.is_split { Nodes::LEGS } else { self.letters }
    }
}

/// The per-unit voltage of a phase in balance, or of the ground.
pub(super) fn nominal_phasor(node: u8) -> Complex {
    if node == 0 { Complex::ZERO } else { unit_phasor(-f64::from(node - 1) * TAU / 3.0) }
}

/// A, B or C.
pub(super) fn letter(node: u8) -> char {
    char::from(b'A' + node - 1)
}
