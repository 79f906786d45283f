//! Resolves a mapping's names against a diagram and the sites of a run, before time zero.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{FieldKind, Site};
use gridwitness_sim_core::{Diagnostic, Hosts};

use super::table::Text;
use super::{ANY, Entry, Mapping};
use crate::automaton::{Automaton, Event, EventId};
use crate::expr::{self, Condition, FieldScope, Scope};

/// An entry at one of the sites that it matched. Fields are known by their positions.
pub(super) struct Match {
    pub(super) site: usize,
    pub(super) event: EventId,
    pub(super) condition: Condition,
    /// `None` for a part that is always a wildcard.
    pub(super) key_fields: Vec<Option<usize>>,
    pub(super) thread_field: Option<usize>,
}

/// A mapping with every name resolved.
pub(super) struct Resolved {
    /// In the order of the file.
    pub(super) matches: Vec<Match>,
    /// How each part of the key is read; `None` if no event gives it.
    pub(super) part_kinds: Vec<Option<FieldKind>>,
}

impl Mapping {
    pub(super) fn resolve(
        &self,
        automaton: &Automaton,
        sites: &[Site],
        hosts: &Hosts,
    ) -> Result<Resolved, Diagnostic> {
        let mut matches = Vec::new();
        let mut part_kinds = vec![None; self.parts.len()];
        for entry in &self.entries {
            let event = self.event(entry, automaton)?;
            for (position, site) in entry.query.select(sites, &self.source)? {
                let scope = FieldScope { fields: &site.fields, hosts };
                let key_fields = (part_kinds.iter_mut().enumerate())
                    .map(|(part, kind)| self.key_field(entry, part, kind, site, scope));
                matches.push(Match {
                    site: position,
                    event,
                    key_fields: key_fields.collect::<Result<_, _>>()?,
                    condition: self.condition(entry, site, scope)?,
                    thread_field: self.thread_field(entry, site, scope)?,
                });
            }
        }
        match automaton.event_ids().find(|&id| matches.iter().all(|found| found.event != id)) {
            Some(event) => Err(self.unmapped(event, automaton)),
            None => Ok(Resolved { matches, part_kinds }),
        }
    }

    fn event(&self, entry: &Entry, automaton: &Automaton) -> Result<EventId, Diagnostic> {
        let Entry { direction, component, interaction, .. } = entry;
        if let Some(event) = automaton.find_event(*direction, &component.text, &interaction.text) {
            return Ok(event);
        }
        let events = automaton.events();
        let own = || events.iter().filter(|event| event.component == component.text);
        let diagram = automaton.source_name();
        if own().next().is_none() {
            let mut components = Vec::from_iter(events.iter().map(|event| &event.component));
            components.sort_unstable();
            components.dedup();
            let message = format!("{diagram} has no event of a component `{}`", component.text);
            return Err(self.error(component, message).help(suggest(&component.text, components)));
        }
        let meant = format!("{direction} {}", interaction.text);
        let message = format!("{diagram} has no event `{meant}` for {}", component.text);
        let help = suggest(&meant, own().map(Event::to_string));
        Err(self.error(interaction, message).help(help))
    }

    fn unmapped(&self, id: EventId, automaton: &Automaton) -> Diagnostic {
        let event @ Event { direction, component, interaction } = &automaton.events()[id.index()];
        let line = automaton.line_of(id);
        let message = format!(
            "no entry gives `{event}` of {component}, at {}:{line}",
            automaton.source_name()
        );
        let end = self.source.text().trim_end().len();
        self.source.error(end..end, message).help(format!(
            "add an [[event]] with {direction} = \"{interaction}\", component = \"{component}\" and its site"
        ))
    }

    /// Finds the field for one part of the key, which must be of the `known` kind if there is one.
    fn key_field(
        &self,
        entry: &Entry,
        part: usize,
        known: &mut Option<FieldKind>,
        site: &Site,
        scope: FieldScope<'_>,
    ) -> Result<Option<usize>, Diagnostic> {
        let (part, field) = (&self.parts[part].text, &entry.key_fields[part].text);
        if field == ANY {
            return Ok(None);
        }
        let refuse = |problem: String, help: String| {
            let message = format!("`{site}` cannot give the key part `{part}`: {problem}");
            self.source.error(entry.query.span.clone(), message).help(help)
        };
        let remedy = format!("name the field with fields = {{ {part} = \"...\" }}");
        let (position, kind) = scope.variable(field).map_err(|nearest| {
            refuse(format!("it has no field `{field}`"), format!("{remedy}; {nearest}"))
        })?;
        if kind == FieldKind::Number {
            let problem = format!("`{field}` is not an integer, a host or a label");
            return Err(refuse(problem, remedy));
        }
        let known = *known.get_or_insert(kind);
        if known != kind {
            let [kind, known] = [kind, known].map(expr::describe);
            let problem = format!("`{field}` is {kind}, but an earlier site gives {known}");
            return Err(refuse(problem, remedy));
        }
        Ok(Some(position))
    }

    fn condition(
        &self,
        entry: &Entry,
        site: &Site,
        scope: FieldScope<'_>,
    ) -> Result<Condition, Diagnostic> {
        let Some((Text { text, span }, expr)) = &entry.when else {
            return Ok(Condition::default());
        };
        Condition::compile(expr, &scope).map_err(|mut error| {
            error.message = format!("{}, at the site `{site}`", error.message);
            error.locate(&self.source, span.clone(), text)
        })
    }

    fn thread_field(
        &self,
        entry: &Entry,
        site: &Site,
        scope: FieldScope<'_>,
    ) -> Result<Option<usize>, Diagnostic> {
        let name = entry.thread_field.as_ref().map_or("host", |field| &field.text);
        match (scope.variable(name), &entry.thread_field) {
            (Ok((position, FieldKind::Host)), _) => Ok(Some(position)),
            (_, None) => Ok(None),
            (_, Some(field)) => {
                let hosts = site.fields.iter().filter(|field| field.kind == FieldKind::Host);
                let message = format!("a thread is a host, and `{site}` has no host `{name}`");
                Err(self.error(field, message).help(suggest(name, hosts.map(|field| field.name))))
            }
        }
    }
}
