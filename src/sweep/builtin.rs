//! The sweep files that are embedded in the program.

/// The name and the text of each built-in sweep.
pub(crate) const BUILT_IN: &[(&str, &str)] =
    &[("delay-vs-timeout", include_str!("../../scenarios/delay-vs-timeout.sweep.toml"))];
