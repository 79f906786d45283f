//! Anderson acceleration of a fixed-point iteration `x = G(x)`, with a damped one to fall back on.
//!
//! Each step goes to the mixture of the latest few iterates that has the least residual
//! `G(x) − x`. Inverters oppose a change of voltage, so the plain iteration overshoots, and the
//! solution is hardly ever further away than the residual is long.

/// How many earlier steps are mixed.
const DEPTH: usize = 5;
/// The corners of a curve can make the mixing cycle. After so many steps, only damping is used.
const MIXED_STEPS: u32 = 40;
/// The longest step, in lengths of the residual.
const REACH: f64 = 1.5;
const LEAST_DAMPING: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(super) struct Anderson {
    unknowns: Vec<Unknown>,
    /// How many of each unknown's `history` count.
    depth: usize,
    steps: u32,
    /// The share of the residual that a plain step takes. It carries over to the next search.
    damping: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Unknown {
    pub(super) value: f64,
    pub(super) residual: f64,
    /// The latest step, and the residual before it.
    step: f64,
    before: f64,
    /// Steps and the changes of the residual that they made, newest first.
    history: [[f64; 2]; DEPTH],
}

impl Anderson {
    pub(super) fn new() -> Self {
        Self { unknowns: Vec::new(), depth: 0, steps: 0, damping: 0.5 }
    }

    /// Adds an unknown.
    pub(super) fn push(&mut self) {
        self.unknowns.push(Unknown::default());
    }

    pub(super) fn unknowns(&mut self) -> &mut [Unknown] {
        &mut self.unknowns
    }

    /// Starts a new search from the present values.
    pub(super) fn restart(&mut self) {
        (self.depth, self.steps, self.damping) = (0, 0, self.damping.max(0.05));
    }

    /// Moves the values, once their residuals have been set.
    pub(super) fn step(&mut self) {
        let squared = self.sum(|it| it.residual * it.residual);
        match self.steps {
            0 => {}
            1..MIXED_STEPS => self.remember(squared),
            _ => {
                let has_overshot = self.sum(|it| it.residual * it.before) < 0.0;
                let damping = self.damping * if has_overshot { 0.5 } else { 1.05 };
                (self.depth, self.damping) = (0, damping.clamp(LEAST_DAMPING, 1.0));
            }
        }
        let (weights, damping) = (self.weights(), self.damping);
        for it in &mut self.unknowns {
            let earlier = it.history.iter().zip(weights).take(self.depth);
            let mixed = earlier.map(|([step, change], weight)| weight * (step + damping * change));
            it.step = damping * it.residual - mixed.sum::<f64>();
        }
        let scale = (REACH * (squared / self.sum(|it| it.step * it.step)).sqrt()).min(1.0);
        for it in &mut self.unknowns {
            it.step *= scale;
            (it.value, it.before) = (it.value + it.step, it.residual);
        }
        self.steps += 1;
    }

    fn sum(&self, term: impl Fn(&Unknown) -> f64) -> f64 {
        self.unknowns.iter().map(term).sum()
    }

    /// Takes in the latest step, which left a residual of this `squared` length.
    fn remember(&mut self, squared: f64) {
        for it in &mut self.unknowns {
            it.history.copy_within(..DEPTH - 1, 1);
            it.history[0] = [it.step, it.residual - it.before];
        }
        // A residual that grew has passed a corner, beyond which the older steps mislead.
        let has_grown = squared > self.sum(|it| it.before * it.before);
        self.depth = if has_grown { 1 } else { DEPTH.min(self.depth + 1) };
        // Aitken's estimate of the damping that would have been best for that step.
        let best = -self.sum(|it| it.step * it.history[0][1])
            / self.sum(|it| it.history[0][1] * it.history[0][1]);
        if best > 0.0 {
            self.damping = best.min(2.0 * self.damping).clamp(LEAST_DAMPING, 1.0);
        }
    }

    /// The least-squares fit of the changes to the residual, by the normal equations.
    fn weights(&self) -> [f64; DEPTH] {
        let mut rows = [[0.0; DEPTH + 1]; DEPTH];
        for it in &self.unknowns {
            for (i, row) in rows.iter_mut().enumerate().take(self.depth) {
                let change = it.history[i][1];
                (i..self.depth).for_each(|j| row[j] += change * it.history[j][1]);
                row[DEPTH] += change * it.residual;
            }
        }
        let sizes: [f64; DEPTH] = std::array::from_fn(|i| rows[i][i]);
        // It stops at the first change that the newer ones all but repeat.
        let mut rank = 0;
        while rank < self.depth && rows[rank][rank] > 1e-6 * sizes[rank] {
            let pivot = rows[rank];
            for (i, row) in rows.iter_mut().enumerate().skip(rank + 1) {
                (i..=DEPTH).for_each(|j| row[j] -= pivot[i] / pivot[rank] * pivot[j]);
            }
            rank += 1;
        }
        let mut weights = [0.0; DEPTH];
        for i in (0..rank).rev() {
            let known: f64 = (i + 1..rank).map(|j| rows[i][j] * weights[j]).sum();
            weights[i] = (rows[i][DEPTH] - known) / rows[i][i];
        }
        weights
    }
}
