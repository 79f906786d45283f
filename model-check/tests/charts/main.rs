//! Statecharts: how one runs, what the reader refuses, and how several are searched together.

mod composing;
mod ecmascript;
mod knots;
mod refusing;
mod running;
mod timing;
mod waiting;

use gridwitness_sim_core::Source;

/// A chart around `body`, which begins on line 2.
fn document(name: &str, body: &str) -> Source {
    Source::new(name, format!("<scxml xmlns='http://www.w3.org/2005/07/scxml'>\n{body}\n</scxml>"))
}
