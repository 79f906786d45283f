//! Thins a series of any length as it streams by, keeping every peak and trough.

/// How many slices the horizontal axis is cut into. Each keeps two points at most.
const SLICES: usize = 600;

pub(super) type Point = (f64, f64);

/// The lowest and the highest point in each slice of `0..=end`.
#[derive(Clone, Debug)]
pub(super) struct Thinned {
    end: f64,
    slices: Vec<Slice>,
}

#[derive(Clone, Copy, Debug)]
enum Slice {
    Unvisited,
    /// It has rows, but none with a value.
    Gap,
    Extremes([Point; 2]),
}

impl Thinned {
    pub(super) fn new(end: f64) -> Self {
        Self { end, slices: vec![Slice::Unvisited; SLICES + 1] }
    }

    /// A `y` of NaN says that there is no value at `x`.
    pub(super) fn add(&mut self, x: f64, y: f64) {
        if !(0.0..=self.end).contains(&x) {
            return;
        }
        let slice = &mut self.slices[(x / self.end * SLICES as f64) as usize];
        match slice {
            Slice::Extremes([low, _]) if y < low.1 => *low = (x, y),
            Slice::Extremes([_, high]) if y > high.1 => *high = (x, y),
            Slice::Extremes(_) => {}
            _ if y.is_nan() => *slice = Slice::Gap,
            _ => *slice = Slice::Extremes([(x, y); 2]),
        }
    }

    /// The points from left to right, with a `y` of NaN at each gap.
    pub(super) fn line(&self) -> Vec<Point> {
        let mut points = Vec::new();
        for slice in &self.slices {
            match *slice {
                Slice::Unvisited => {}
                Slice::Gap => points.push((0.0, f64::NAN)),
                Slice::Extremes([low, high]) if low == high => points.push(low),
                Slice::Extremes([low, high]) if low.0 < high.0 => points.extend([low, high]),
                Slice::Extremes([low, high]) => points.extend([high, low]),
            }
        }
        points
    }

    /// The outline of what lies between this series and `upper`.
    pub(super) fn band(&self, upper: &Self) -> Vec<Point> {
        let floor = self.extremes().map(|[low, _]| low);
        floor.chain(upper.extremes().rev().map(|[_, high]| high)).collect()
    }

    fn extremes(&self) -> impl DoubleEndedIterator<Item = [Point; 2]> {
        self.slices.iter().filter_map(|slice| match slice {
            Slice::Extremes(points) => Some(*points),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_row_in_a_million_survives_if_it_is_a_peak() {
        let mut series = Thinned::new(1e6);
        for x in 0..=1_000_000 {
            let y = match x {
                123_456 => 9.0,
                123_457 => -9.0,
                _ => f64::from(x % 7),
            };
            series.add(x.into(), y);
        }
        let line = series.line();
        assert!(line.len() <= 2 * (SLICES + 1) && line.is_sorted_by_key(|point| point.0));
        for points in [line, series.band(&series)] {
            assert!(points.contains(&(123_456.0, 9.0)) && points.contains(&(123_457.0, -9.0)));
        }
    }
}
