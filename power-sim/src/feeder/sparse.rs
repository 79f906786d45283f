//! The nodal admittance matrix, factorised in place as L D Lᵀ.
//!
//! The matrix is complex and symmetric. Eliminating a radial feeder from its ends towards its
//! source fills in next to nothing, so work and memory grow in step with the number of nodes.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Complex;
use super::buses::GROUND;

/// A pivot this much smaller than its diagonal entry is only rounding error.
const NOISE: f64 = 1e-15;

#[derive(Clone, Debug)]
pub(super) struct Sparse {
    /// The nodes in the order of elimination, and each node's position in that order.
    order: Vec<usize>,
    rank: Vec<usize>,
    /// The entries under the diagonal, column after column, and each node's share of them.
    lower: Vec<Entry>,
    columns: Vec<Range<usize>>,
    /// The diagonal, and once factorised the reciprocals of the pivots.
    diagonal: Vec<Complex>,
    least_pivots: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    row: usize,
    column: usize,
    value: Complex,
}

impl Sparse {
    /// A matrix of zeros, with room for elements that each couple a set of nodes. `order` lists
    /// every node but the ground.
    pub(super) fn new<'a>(order: Vec<usize>, coupled: impl Iterator<Item = &'a [usize]>) -> Self {
        let size = order.len() + 1;
        let mut rank = vec![usize::MAX; size];
        order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);

        let mut later = vec![BTreeSet::new(); order.len()];
        for nodes in coupled {
            let ranks = || nodes.iter().filter(|&&node| node != GROUND).map(|&node| rank[node]);
            ranks().for_each(|own| later[own].extend(ranks().filter(|&other| other > own)));
        }
        let (mut lower, mut columns) = (Vec::new(), vec![0..0; size]);
        for (position, &column) in order.iter().enumerate() {
            let mut rows = std::mem::take(&mut later[position]);
            columns[column] = lower.len()..lower.len() + rows.len();
            let entry = |&row: &usize| Entry { row: order[row], column, value: Complex::ZERO };
            lower.extend(rows.iter().map(entry));
            if let Some(next) = rows.pop_first() {
                later[next].extend(rows);
            }
        }
        let (diagonal, least_pivots) = (vec![Complex::ZERO; size], vec![0.0; size]);
        Self { order, rank, lower, columns, diagonal, least_pivots }
    }

    pub(super) fn clear(&mut self) {
        self.diagonal.fill(Complex::ZERO);
        self.lower.iter_mut().for_each(|entry| entry.value = Complex::ZERO);
    }

    /// Adds an element's symmetric matrix, whose rows and columns stand for `nodes`.
    pub(super) fn add(&mut self, nodes: &[usize], entry: impl Fn(usize, usize) -> Complex) {
        for (i, &row) in nodes.iter().enumerate().filter(|&(_, &row)| row != GROUND) {
            for (j, &column) in nodes.iter().enumerate() {
                if self.rank[row] >= self.rank[column] {
                    *self.entry(row, column) += entry(i, j);
                }
            }
        }
    }

    fn entry(&mut self, row: usize, column: usize) -> &mut Complex {
        if row == column {
            return &mut self.diagonal[row];
        }
        let entries = &mut self.lower[self.columns[column].clone()];
        &mut entries.iter_mut().find(|entry| entry.row == row).expect("room was made").value
    }

    /// Factorises what was added, or gives a node whose voltage nothing fixes.
    pub(super) fn factorise(&mut self) -> Result<(), usize> {
        for (least, entry) in self.least_pivots.iter_mut().zip(&self.diagonal) {
            *least = NOISE * entry.l1_norm();
        }
        for position in 0..self.order.len() {
            let node = self.order[position];
            let (pivot, column) = (self.diagonal[node], self.columns[node].clone());
            let reciprocal = pivot.inv();
            if pivot.l1_norm() <= self.least_pivots[node] || !reciprocal.is_finite() {
                return Err(node);
            }
            self.diagonal[node] = reciprocal;
            for upper in column.clone() {
                let factor = self.lower[upper].value * reciprocal;
                for under in upper..column.end {
                    let Entry { row, value, .. } = self.lower[under];
                    *self.entry(row, self.lower[upper].row) -= value * factor;
                }
                self.lower[upper].value = factor;
            }
        }
        Ok(())
    }

    /// Turns the currents injected at the nodes into the nodes' voltages.
    pub(super) fn solve(&self, x: &mut [Complex]) {
        for &Entry { row, column, value } in &self.lower {
            x[row] -= value * x[column];
        }
        x.iter_mut().zip(&self.diagonal).for_each(|(x, reciprocal)| *x *= reciprocal);
        for &Entry { row, column, value } in self.lower.iter().rev() {
            x[column] -= value * x[row];
        }
        x[GROUND] = Complex::ZERO;
    }
}
