//! The statistics and the order of runs, on fixed numbers.

use super::*;

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}

fn timing(setup_s: f64, run_s: f64) -> Timing {
    Timing { setup_s, run_s }
}

#[test]
fn the_interval_is_students_on_the_logarithms() {
    // Logarithms of 0.08, 0.10 and 0.12: a mean of 0.1, and a margin of 4.303 * 0.02 / sqrt(3).
    let checked = [0.08, 0.10, 0.12].map(|log: f64| 2.0 * log.exp());
    let overhead = Overhead::of(&checked, &[2.0; 3], 10_000_000);
    assert_near(overhead.percent, 10.517, 1e-3);
    assert_near(overhead.interval_percent[0], 5.160, 1e-3);
    assert_near(overhead.interval_percent[1], 16.147, 1e-3);
    assert_near(overhead.checked_s, 2.2103, 1e-4);
    assert_near(overhead.ns_per_event.unwrap(), 21.034, 1e-3);
    assert!(!overhead.includes_zero);
}

#[test]
fn pairing_cancels_a_drift() {
    let overhead = Overhead::of(&[1.05, 2.1, 4.2], &[1.0, 2.0, 4.0], 1);
    overhead.interval_percent.into_iter().for_each(|end| assert_near(end, 5.0, 1e-9));
}

#[test]
fn a_cost_within_the_noise_is_marked() {
    let overhead = Overhead::of(&[1.04, 0.98, 1.03, 0.99], &[1.0; 4], 0);
    assert!(overhead.percent > 0.0 && overhead.includes_zero);
    assert_eq!(overhead.ns_per_event, None);
}

#[test]
fn short_runs_are_repeated_as_far_as_their_set_up_allows() {
    let pace = |setup_s, run_s| Pace::of(timing(setup_s, run_s));
    assert_eq!(pace(3.0, 60.0), Pace { runs: 1, too_short: false });
    assert_eq!(pace(0.001, 0.008), Pace { runs: 13, too_short: false });
    assert_eq!(pace(0.04, 0.001), Pace { runs: 12, too_short: true });
    assert_eq!(pace(0.0, 0.0003), Pace { runs: 334, too_short: true });
    assert_eq!(pace(2.0, 1e-9), Pace { runs: 1, too_short: true });
}

#[test]
fn variants_take_turns_in_rotating_order() {
    let (mut order, mut shares) = (Vec::new(), Vec::new());
    let time = |variant| {
        order.push(variant);
        Ok::<_, ()>(timing(100.0, order.len() as f64))
    };
    let samples = take(3, 2, 2, time, |share| shares.push(share)).unwrap();
    assert_eq!(order, [0, 1, 2, 1, 2, 0, 2, 0, 1, 0, 1, 2]);
    assert_eq!(samples, [[3.5, 9.0], [3.0, 10.0], [4.0, 9.5]]);
    assert_eq!((shares[5], shares[11]), (0.5, 1.0));
}

#[test]
fn runs_that_differ_are_not_compared() {
    let outcome = |digest: &str| Outcome {
        timing: timing(1.0, 1.0),
        homes: 1,
        rounds: 1,
        digest: digest.to_owned(),
        checks: Vec::new(),
    };
    assert!(outcome("aa").agreeing(&outcome("aa")).is_ok());
    let error = outcome("bb").agreeing(&outcome("aa")).unwrap_err();
    assert!(error.to_string().ends_with("digests, aa and bb"), "{error}");
}
