//! What a reader remarks on a file that it accepts.

use std::io::{self, Write};

use gridwitness_sim_core::Diagnostic;

/// Prints on standard error what was passed over or looks like a slip, and returns it.
pub(super) fn tell_notices(notices: &[Diagnostic]) -> Vec<String> {
    let notices: Vec<_> = notices.iter().map(Diagnostic::in_one_line).collect();
    for notice in &notices {
        // A closed standard error is no reason to withhold the answer.
        _ = writeln!(io::stderr(), "notice: {notice}");
    }
    notices
}
