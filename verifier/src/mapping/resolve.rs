//! Matches a mapping's entries with a specification and with the sites, before time zero.

use std::fmt::Write;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Site, SiteId};

use super::Mapping;
use super::entry::{Entry, Locator, Subject, Target};
use crate::automaton::{Event, EventId};
use crate::specification::Specification;

/// What a specification makes of a mapping's entries.
#[derive(Default)]
pub(super) struct Resolved<'a> {
    pub(super) used: Vec<(&'a Entry, Target)>,
    pub(super) hidden: Vec<EventId>,
    /// The events of a shared mapping that a diagram leaves out.
    pub(super) left_out: Vec<String>,
}

impl Entry {
    /// `error`, placed where this entry was written.
    pub(super) fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.locator {
            Locator::Closure(closure) => closure.locate(&error),
            _ => error,
        }
    }
}

impl Mapping {
    pub(super) fn resolve(
        &self,
        specification: &Specification,
    ) -> Result<Resolved<'_>, Diagnostic> {
        let is_diagram = matches!(specification, Specification::Diagram(_));
        let (mut resolved, mut hidden) = (Resolved::default(), Vec::new());
        for entry in &self.entries {
            match (entry.subject.target(specification), &entry.locator) {
                (Some(Target::Event(event)), Locator::Hidden) => hidden.push((entry, event)),
                (Some(target), _) => resolved.used.push((entry, target)),
                (None, _) if !is_diagram => {}
                (None, _) => match self.unknown_event(&entry.subject, specification) {
                    Some(_) if self.is_shared => resolved.left_out.push(entry.subject.to_string()),
                    Some(error) => return Err(entry.locate(error)),
                    None => {}
                },
            }
        }
        resolved.left_out.dedup();
        let is_given = |target| resolved.used.iter().any(|&(_, given)| given == target);
        for (entry, event) in hidden {
            let refuse = |problem, help| {
                let message = format!("`{}` is hidden, {problem}", entry.subject);
                Err(self.source.error(entry.span.clone(), message).help(help))
            };
            if !is_diagram {
                return refuse("but a property speaks of it", "give it a site");
            } else if is_given(Target::Event(event)) {
                return refuse("but another entry gives it", "remove one of the two");
            } else if !resolved.hidden.contains(&event) {
                resolved.hidden.push(event);
            }
        }
        let events = specification.events();
        let ids = || (0..events.len()).map(EventId::from_index);
        let is_mapped = |wanted: &Event| {
            ids().any(|id| events[id.index()].is_instance_of(wanted) && is_given(Target::Event(id)))
        };
        if let Some(id) =
            ids().find(|id| !is_mapped(&events[id.index()]) && !resolved.hidden.contains(id))
        {
            return Err(self.unmapped(id, specification));
        }
        match (0..specification.values().len()).find(|&value| !is_given(Target::Sample(value))) {
            Some(value) => Err(self.unsampled(&specification.values()[value], specification)),
            None => Ok(resolved),
        }
    }

    /// The error for an event that the diagram lacks. A sample that it does not read is none.
    fn unknown_event(&self, subject: &Subject, diagram: &Specification) -> Option<Diagnostic> {
        let Subject::Event(event @ Event { component, .. }, spans) = subject else { return None };
        let (events, diagram) = (diagram.events(), diagram.source_name());
        let [at_component, at_interaction] = spans.clone();
        let own = || events.iter().filter(|event| event.component == *component);
        if own().next().is_none() {
            let mut components = Vec::from_iter(events.iter().map(|event| &event.component));
            components.sort_unstable();
            components.dedup();
            let message = format!("{diagram} has no event of a component `{component}`");
            return Some(
                self.source.error(at_component, message).help(suggest(component, components)),
            );
        }
        let message = format!("{diagram} has no event `{event}` for {component}");
        let help = suggest(&event.to_string(), own().map(Event::to_string));
        Some(self.source.error(at_interaction, message).help(help))
    }

    fn unmapped(&self, id: EventId, specification: &Specification) -> Diagnostic {
        let event @ Event { direction, component, interaction } =
            &specification.events()[id.index()];
        let locator = format!("{}:{}", specification.source_name(), specification.line_of(id));
        let owner = if component.is_empty() { String::new() } else { format!(" of {component}") };
        let help = match specification {
            Specification::Diagram(_) => format!(
                "add an [[event]] with {direction} = \"{interaction}\", component = \"{component}\" \
                 and its site, or with hidden = true if it cannot be observed"
            ),
            Specification::Property(_) | Specification::Tester(_) => {
                let events = self.entries.iter().map(|entry| &entry.subject);
                let events = events.filter(|subject| subject.event().is_some());
                // An event that leaves its component open is compared without theirs.
                let mut names = Vec::from_iter(events.map(Subject::to_string));
                if component.is_empty() {
                    names
                        .iter_mut()
                        .for_each(|it| it.truncate(it.rfind(" of ").unwrap_or(it.len())));
                }
                let nearest = suggest(&format!("{event}{owner}"), names);
                format!("add an [[event]] for it, or else {nearest}")
            }
        };
        self.lacks(format!("no entry gives `{event}`{owner}, at {locator}")).help(help)
    }

    fn unsampled(&self, value: &str, specification: &Specification) -> Diagnostic {
        let reader = specification.source_name();
        self.lacks(format!("no entry gives the value `{value}`, which {reader} reads")).help(
            format!(
                "add a [[sample]] with name = \"{value}\" and its site, or else {}",
                suggest(value, self.samples())
            ),
        )
    }

    /// An error at the end of the file, where the missing entry would go.
    fn lacks(&self, message: String) -> Diagnostic {
        let end = self.source.text().trim_end().len();
        self.source.error(end..end, message)
    }

    /// What each entry matches, in the order of their lines.
    pub fn matches(&self, specification: &Specification, sites: &[Site]) -> Vec<EntryMatches> {
        let ids = |matches: Vec<(usize, &Site)>| {
            matches.into_iter().map(|(position, _)| SiteId(position as u32)).collect()
        };
        let matches = |entry: &Entry| {
            let line = if entry.span.is_empty() { 0 } else { self.source.line(entry.span.start) };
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

/// What one entry of a mapping found among the sites of a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryMatches {
    /// What it gives, as in `send Bid of Controller` or `sample price`.
    pub gives: String,
    /// Its line, in the mapping's file or, for a closure, in the code. It is 0 if it has none.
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
# Delete the sample of a quantity such as `air_degc`, which a check can read by name.

# The parts of the key that tells instances apart, and the fields that hold them.
instance = ["home", "round"]
fields = { home = "host", round = "round" }
"#;
