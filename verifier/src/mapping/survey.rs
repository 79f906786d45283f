//! Help with writing a mapping: what its queries match, and a skeleton to start from.

use std::fmt::Write;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::observe::{Site, SiteId};

use super::Mapping;
use super::entry::{Entry, Locator};
use crate::automaton::Event;
use crate::specification::Specification;

/// What one entry of a mapping found among the sites of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryMatches {
    /// What it gives, as in `send Bid of Controller` or `sample price`.
    pub gives: String,
    /// Its line, in the mapping's file or, for a closure, in the code.
    pub line: usize,
    /// Whether the specification speaks of what it gives.
    pub is_used: bool,
    /// For each step, the sites that it matched, or why there are none. A hidden event has no step.
    pub steps: Vec<Result<Vec<SiteId>, Diagnostic>>,
}

const SKELETON_HEAD: &str = r#"# Replace each "?" from the list that `gridwitness sites` prints. An entry can also have:
#   when = "outbox > 0"          a condition on the site's fields
#   fields = { home = "from" }   another field for a part of the key
#   hidden = true                in place of `site`, for an event that cannot be observed

# The parts of the key that tells instances apart, and the fields that hold them.
instance = ["home", "round"]
fields = { home = "host", round = "round" }
"#;

impl Mapping {
    /// What each entry matches, in the order of their lines.
    pub fn matches(&self, specification: &Specification, sites: &[Site]) -> Vec<EntryMatches> {
        let ids = |matches: Vec<(usize, &Site)>| {
            matches.into_iter().map(|(position, _)| SiteId(position as u32)).collect()
        };
        let matches = |entry: &Entry| {
            let line = self.source.line(entry.span.start);
            let (line, steps) = match &entry.locator {
                Locator::Steps(steps) => {
                    let matches = steps.iter().map(|step| step.query.select(sites, &self.source));
                    (line, matches.map(|matches| matches.map(ids)).collect())
                }
                Locator::Closure(closure) => {
                    let picked = closure.select(sites).map_err(|error| closure.locate(&error));
                    (closure.location.line() as usize, vec![picked.map(ids)])
                }
                Locator::Hidden => (line, Vec::new()),
            };
            let is_used = entry.subject.target(specification).is_some();
            EntryMatches { gives: entry.subject.to_string(), line, is_used, steps }
        };
        let mut all = Vec::from_iter(self.entries.iter().map(matches));
        all.sort_by_key(|matches| matches.line);
        all
    }

    /// The text of a mapping with an entry for each event and value of `specification`, and `?`
    /// wherever a site is to be named.
    pub fn skeleton(specification: &Specification) -> String {
        const SITE: &str = r#"site = { kind = "?", type = "?", method = "?" }"#;
        let quoted = |text: &str| toml::Value::from(text);
        let mut text = SKELETON_HEAD.to_owned();
        for Event { direction, component, interaction } in specification.events() {
            let [interaction, component] = [interaction, component].map(|name| quoted(name));
            _ = writeln!(
                text,
                "\n[[event]]\n{direction} = {interaction}\ncomponent = {component}\n{SITE}"
            );
        }
        for name in specification.values() {
            _ = writeln!(text, "\n[[sample]]\nname = {}\n{SITE}\nvalue = \"?\"", quoted(name));
        }
        text
    }
}
