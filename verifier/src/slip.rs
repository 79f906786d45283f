//! Tells a misspelt name from a different one.

/// Whether two names differ at most in letter case, punctuation and a typing error: two in long
/// names. Names that differ in a number, such as `Phase1` and `Phase2`, are meant to.
pub(crate) fn is_typo(one: &str, other: &str) -> bool {
    const LONGEST: usize = 128;
    if one.len().max(other.len()) > LONGEST {
        return one == other;
    }
    let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let [one, other] = [one, other].map(plain);
    let digits = |name: &str| name.replace(|c: char| !c.is_numeric(), "");
    let allowed = match one.chars().count().max(other.chars().count()) {
        0..3 => 0,
        3..8 => 1,
        _ => 2,
    };
    one.len().abs_diff(other.len()) <= allowed * size_of::<char>()
        && digits(&one) == digits(&other)
        && strsim::osa_distance(&one, &other) <= allowed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typing_errors_are_slips_and_other_words_are_not() {
        for (one, other) in [("trip", "Trip"), ("Tirp", "Trip"), ("meter_values", "MeterValue")] {
            assert!(is_typo(one, other), "{one}");
        }
        for (one, other) in [("Bid", "BidRsp"), ("Start", "Stop"), ("A", "B"), ("L1Trip", "L2Trip")]
        {
            assert!(!is_typo(one, other), "{one}");
        }
    }
}
