//! How many runs make a sample, and the order in which they are made.

/// How much running a sample should hold.
const SAMPLE_S: f64 = 0.1;
/// With less, what set-up left in the caches weighs as much as the checks do.
const SHORTEST_SAMPLE_S: f64 = 0.025;
/// In a shorter run, starting and finishing outweigh the events, however often it is repeated.
const SHORTEST_RUN_S: f64 = 0.0005;
/// The most that a sample of several runs may take with their set-up.
const PATIENCE_S: f64 = 0.5;

/// The CPU time of one run, and of what came before its time zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timing {
    pub(super) setup_s: f64,
    pub(super) run_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pace {
    /// How many runs make a sample.
    pub(super) runs: u32,
    pub(super) too_short: bool,
}

impl Pace {
    pub(super) fn of(Timing { setup_s, run_s }: Timing) -> Self {
        let (wanted, affordable) = (SAMPLE_S / run_s, PATIENCE_S / (setup_s + run_s));
        let runs = wanted.ceil().min(affordable.floor()).max(1.0);
        let too_short = run_s < SHORTEST_RUN_S || runs * run_s < SHORTEST_SAMPLE_S;
        Self { runs: runs as u32, too_short }
    }
}

/// For each variant, its mean time for a run in each repeat.
///
/// The variants take turns run by run, also within a sample. Each turn begins with the next one,
/// so that none gains by its place.
pub(super) fn take<E>(
    variants: usize,
    repeats: u32,
    runs: u32,
    mut time: impl FnMut(usize) -> Result<Timing, E>,
    mut progress: impl FnMut(f64),
) -> Result<Vec<Vec<f64>>, E> {
    let mut samples = vec![Vec::new(); variants];
    let (mut done, total) = (0, f64::from(repeats) * f64::from(runs) * variants as f64);
    for repeat in 0..repeats as usize {
        samples.iter_mut().for_each(|samples| samples.push(0.0));
        for _ in 0..runs {
            let first = done / variants;
            for variant in (first..first + variants).map(|place| place % variants) {
                samples[variant][repeat] += time(variant)?.run_s / f64::from(runs);
                done += 1;
                progress(done as f64 / total);
            }
        }
    }
    Ok(samples)
}
