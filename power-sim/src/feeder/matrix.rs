//! The small dense matrices that describe one element.

use std::ops::{Index, IndexMut};

use super::Complex;

/// A square complex matrix, indexed by `(row, column)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    order: usize,
    entries: Vec<Complex>,
}

impl Matrix {
    /// The matrix of `order` rows whose entries are `entry(row, column)`.
    pub fn from_fn(order: usize, mut entry: impl FnMut(usize, usize) -> Complex) -> Self {
        let entries = (0..order * order).map(|at| entry(at / order, at % order)).collect();
        Self { order, entries }
    }

    /// A matrix of zeros.
    pub fn zeros(order: usize) -> Self {
        Self::from_fn(order, |_, _| Complex::ZERO)
    }

    /// The phase matrix of a transposed element, from its positive- and zero-sequence values.
    pub fn from_sequence(order: usize, positive: Complex, zero: Complex) -> Self {
        let (own, mutual) = ((2.0 * positive + zero) / 3.0, (zero - positive) / 3.0);
        Self::from_fn(order, |row, column| if row == column { own } else { mutual })
    }

    /// How many rows it has.
    pub fn order(&self) -> usize {
        self.order
    }

    /// Every entry times `factor`, such as a length.
    pub fn scaled(&self, factor: f64) -> Self {
        Self::from_fn(self.order, |row, column| self[(row, column)] * factor)
    }

    /// Kron's reduction of an impedance matrix to its first `keep` rows, the rest being grounded.
    pub(crate) fn reduced(&self, keep: usize) -> Self {
        (keep..self.order).rev().fold(self.clone(), |z, last| {
            Self::from_fn(last, |i, j| z[(i, j)] - z[(i, last)] * z[(last, j)] / z[(last, last)])
        })
    }

    /// Gauss-Jordan in place. An impedance matrix is definite, so it needs no pivoting.
    pub(crate) fn inverse(&self) -> Option<Self> {
        let mut a = self.clone();
        for k in 0..self.order {
            let pivot = std::mem::replace(&mut a[(k, k)], Complex::ONE);
            if pivot.l1_norm() <= 1e-12 * self[(k, k)].l1_norm() {
                return None;
            }
            (0..self.order).for_each(|j| a[(k, j)] /= pivot);
            for i in (0..self.order).filter(|&i| i != k) {
                let factor = std::mem::take(&mut a[(i, k)]);
                for j in 0..self.order {
                    let above = a[(k, j)];
                    a[(i, j)] -= factor * above;
                }
            }
        }
        a.is_finite().then_some(a)
    }

    pub(super) fn row(&self, row: usize) -> &[Complex] {
        &self.entries[row * self.order..][..self.order]
    }

    pub(super) fn clear(&mut self) {
        self.entries.fill(Complex::ZERO);
    }

    /// Whether it equals its transpose, but for rounding.
    pub(super) fn is_symmetric(&self) -> bool {
        let mirrors =
            |i, j| (self[(i, j)] - self[(j, i)]).l1_norm() <= 1e-9 * self[(i, i)].l1_norm();
        (0..self.order).all(|i| (0..i).all(|j| mirrors(i, j)))
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.entries.iter().all(|entry| entry.is_finite())
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Complex;

    fn index(&self, (row, column): (usize, usize)) -> &Complex {
        &self.entries[row * self.order + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Complex {
        &mut self.entries[row * self.order + column]
    }
}
