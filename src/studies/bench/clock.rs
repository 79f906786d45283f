//! The process's CPU clock, which stands still while other programs have the core.

use std::time::Duration;

/// What `work` gives, and the seconds that it took. Those are above zero, so that they have a ratio.
pub(super) fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = now();
    let result = work();
    (result, now().saturating_sub(start).max(Duration::from_nanos(1)).as_secs_f64())
}

#[cfg(unix)]
fn now() -> Duration {
    use rustix::time::{ClockId, clock_gettime};

    Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).expect("CPU time is not negative")
}

/// Windows counts CPU time in steps of 16 ms, longer than many runs, so elapsed time stands in.
#[cfg(not(unix))]
fn now() -> Duration {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
