//! An automaton in Graphviz's language.

use std::fmt::{self, Display};

use super::guard::{Case, members};
use super::{Automaton, Transition};

impl Automaton {
    /// A drawing for Graphviz's `dot`. Accepting states have a double ring.
    pub fn dot(&self) -> impl Display {
        fmt::from_fn(move |f| {
            writeln!(f, "digraph automaton {{")?;
            let hidden =
                self.hidden.iter().map(|id| format!("hidden: {}", self.events[id.index()]));
            let limits = self
                .limits
                .iter()
                .map(|limit| format!("line {}: {}", limit.place.line, limit.text));
            let title = [self.source_name().to_owned()].into_iter().chain(limits).chain(hidden);
            writeln!(f, "  label={}; labelloc=t;", dot_label(title))?;
            writeln!(f, "  node [shape=circle]; edge [fontsize=10];")?;
            writeln!(f, "  start [shape=point]; start -> 0;")?;
            for (state, node) in self.nodes.iter().enumerate() {
                if !node.endings.is_empty() {
                    let cases = node.endings.iter().filter_map(|&case| self.describe(case));
                    let cases = dot_label(cases.map(|case| format!("may end if {case}")));
                    writeln!(f, "  {state} [shape=doublecircle, fontsize=14, xlabel={cases}];")?;
                }
            }
            for transition in &self.transitions {
                let (from, to) = (transition.from.index(), transition.to.index());
                writeln!(f, "  {from} -> {to} [label={}];", dot_label(self.caption(transition)))?;
            }
            writeln!(f, "}}")
        })
    }

    fn caption(&self, transition: &Transition) -> Vec<String> {
        let event = &self.events[transition.event.index()];
        let mut lines =
            vec![event.to_string(), format!("{}, line {}", event.component, transition.line)];
        lines.extend(self.describe(transition.case).map(|case| format!("if {case}")));
        for (verb, clocks) in
            [("stops", transition.timing.stops), ("starts", transition.timing.starts)]
        {
            let places = members(clocks).map(|clock| self.limits[clock].place.line);
            lines.extend(places.map(|line| format!("{verb} the limit of line {line}")));
        }
        lines
    }

    /// As in `{price > 0.1} and not {hot}`.
    fn describe(&self, case: Case) -> Option<String> {
        let clauses = members(case.guards).map(|guard| {
            let not = if case.truths >> guard & 1 == 0 { "not " } else { "" };
            format!("{not}{{{}}}", self.guards[guard].text)
        });
        clauses.reduce(|all, clause| format!("{all} and {clause}"))
    }
}

/// A quoted label that shows `lines` as they are, though Graphviz reads escapes and HTML entities.
pub fn dot_label(lines: impl IntoIterator<Item = String>) -> String {
    let escaped = lines.into_iter().map(|line| {
        let line = line.replace(char::is_control, " ");
        line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    });
    format!("\"{}\"", Vec::from_iter(escaped).join(r"\n"))
}
