//! Turns observations into the monitors' inputs, and the monitors' numbers back into names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use gridwitness_sim_core::observe::{
    FieldKind, Observation, Observations, Probe, Site, SiteId, Word,
};
use gridwitness_sim_core::{Diagnostic, Duration, HostId, Hosts};

use super::Mapping;
use super::closure::Closure;
use super::entry::{Entry, Locator, Step, Subject, Target};
use super::resolve::Resolved;
use super::rule::{Binder, FastRule, FieldSources, Operand, Rule, Sequence};
use crate::automaton::EventId;
use crate::expr::{Number, OwnedValue, ValueExpr};
use crate::logic::ROUND;
use crate::monitor::{Input, Limits, Names, Sample};
use crate::report::Origin;
use crate::specification::{AnyMonitors, Specification};

/// The part of a key whose values are all known before a run.
const HOME: &str = "home";

/// A mapping compiled for one run, with keys padded to `N` words.
#[derive(Clone, Debug)]
pub(crate) struct Mapper<const N: usize> {
    /// By site, then in the order of the entries.
    actions: Vec<Vec<Action<N>>>,
    /// By site: all that its actions do, where that is simple.
    pub(crate) fast_rules: Vec<Option<FastRule<N>>>,
    context: Context<N>,
    /// The word of a key that is the part `home`, if that is a host.
    pub(crate) home_word: Option<usize>,
    /// The same for the part `round`, if that is an integer.
    pub(crate) round_word: Option<usize>,
    /// What the check's report should say of the mapping.
    pub(crate) notes: Vec<String>,
}

/// What the actions that are not plain share.
#[derive(Clone, Debug)]
struct Context<const N: usize> {
    sequences: Vec<Sequence<N>>,
    /// Monitors index by the first word of a key, so a host changes places with it.
    host_part: usize,
    hosts: Arc<Hosts>,
    /// Those of the event in hand.
    fields: Vec<Option<OwnedValue>>,
}

/// What an observation gives.
pub(crate) enum Output<'a, const N: usize> {
    Event(Input<N>),
    /// With a place for each of [`Specification::fields`].
    EventWithFields(Input<N>, &'a [Option<OwnedValue>]),
    Sample(Sample<N>),
}

/// What one entry does at one site.
#[derive(Clone, Debug)]
enum Action<const N: usize> {
    /// An event from a single step: nearly all of the work.
    Plain(Rule<N>, EventId),
    Other(Box<Other<N>>),
}

#[derive(Clone, Debug)]
enum Other<const N: usize> {
    Steps {
        /// The last step first, so that one pass cannot take two steps.
        rules: Vec<(usize, Rule<N>)>,
        sequence: Option<usize>,
        target: Target,
        /// A sample's value, at a site of its last step.
        reading: Option<ValueExpr>,
        fields: FieldSources,
    },
    Closure {
        closure: Closure,
        arguments: Vec<(usize, FieldKind)>,
        thread: Operand,
        event: EventId,
        fields: FieldSources,
    },
}

impl<const N: usize> Mapper<N> {
    /// Resolves `mapping`, whose key has at most `N` parts, and selects its sites in `probe`.
    /// Returns it with the monitors that it feeds.
    pub(crate) fn new(
        name: &str,
        mut specification: Specification,
        mapping: &Mapping,
        within: Duration,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<(Self, AnyMonitors<N, NameResolver>), Diagnostic> {
        let Resolved { used, hidden, left_out } = mapping.resolve(&specification)?;
        if let Specification::Diagram(automaton) = &mut specification {
            *automaton = automaton.hide(&hidden)?;
        }
        let (sites, hosts): (Arc<[Site]>, _) = (probe.sites().into(), Arc::new(hosts.clone()));
        let note = format!("not in the diagram, and so not checked: {}", left_out.join(", "));
        let mut mapper = Self {
            actions: vec![Vec::new(); sites.len()],
            fast_rules: Vec::new(),
            context: Context {
                sequences: Vec::new(),
                host_part: 0,
                hosts: hosts.clone(),
                fields: Vec::new(),
            },
            home_word: None,
            round_word: None,
            notes: Vec::from_iter((!left_out.is_empty()).then_some(note)),
        };
        let mut binder = Binder::new(mapping, &specification, &hosts);
        let mut usual_sites = vec![None; specification.events().len()];
        for (entry, target) in used {
            let usual_site = match (&entry.locator, target) {
                (Locator::Steps(steps), _) => {
                    mapper.add_steps(steps, (entry, target), &sites, &mut binder, within)
                }
                (Locator::Closure(closure), Target::Event(event)) => {
                    mapper.add_closure(closure, (entry, event), &sites, &mut binder)
                }
                _ => continue,
            };
            let usual_site = usual_site.map_err(|error| entry.locate(error))?;
            if let Target::Event(event) = target {
                usual_sites[event.index()].get_or_insert(usual_site as u32);
            }
        }

        let mut part_kinds = binder.part_kinds;
        // A property for each home has its slices even if it reads only what all homes share.
        if let Some(home) = mapping.parts.iter().position(|part| part == HOME)
            && specification.parts().iter().any(|part| part == HOME)
        {
            part_kinds[home].get_or_insert(FieldKind::Host);
        }
        let host_part = part_kinds.iter().position(|&kind| kind == Some(FieldKind::Host));
        let mut parts = mapping.parts.clone();
        let has = |name, kind| {
            parts.iter().zip(&part_kinds).any(|(it, &own)| it == name && own == Some(kind))
        };
        let (has_homes, has_rounds) = (has(HOME, FieldKind::Host), has(ROUND, FieldKind::Integer));
        if let Some(host_part) = host_part {
            parts.swap(0, host_part);
            mapper.put_first(host_part);
        }
        mapper.home_word = parts.iter().position(|part| has_homes && part == HOME);
        mapper.round_word = parts.iter().position(|part| has_rounds && part == ROUND);
        let resolver = NameResolver { part_kinds, host_part, sites, usual_sites, hosts };
        let limits =
            Limits { within, dense_keys: resolver.dense_keys(), parts, ..Limits::default() };
        let monitors = AnyMonitors::new(name, specification, &limits, resolver)?;
        mapper.select(probe);
        Ok((mapper, monitors))
    }

    fn select(&mut self, probe: &mut Probe) {
        for (site, actions) in self.actions.iter().enumerate() {
            let missed = Vec::from_iter(probe.sites()[site].missed());
            if actions.iter().any(|action| action.may_take(&missed)) {
                probe.select(SiteId(site as u32));
            } else if !actions.is_empty() {
                probe.select_hits(SiteId(site as u32));
            }
            self.fast_rules.push(match &actions[..] {
                [Action::Plain(rule, event)] => FastRule::of(rule, *event),
                _ => None,
            });
        }
    }

    /// Returns the first site of the last step.
    fn add_steps(
        &mut self,
        steps: &[Step],
        (entry, target): (&Entry, Target),
        sites: &[Site],
        binder: &mut Binder<'_>,
        within: Duration,
    ) -> Result<usize, Diagnostic> {
        let value = match &entry.subject {
            Subject::Sample { value, .. } => Some(value),
            Subject::Event(..) => None,
        };
        let (mut by_site, mut usual_site) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for (number, step) in steps.iter().enumerate() {
            let matches = step.query.select(sites, &binder.mapping.source)?;
            usual_site = matches[0].0;
            for (position, site) in matches {
                let rule = binder.rule(step, site, value.is_some())?;
                by_site.entry(position).or_default().insert(0, (number, rule));
            }
        }
        let sequence = (steps.len() > 1).then(|| {
            let rules = by_site.values().flatten().map(|(_, rule)| rule);
            self.context.sequences.push(Sequence::new(steps.len(), rules, within));
            self.context.sequences.len() - 1
        });
        for (site, mut rules) in by_site {
            let is_last = rules[0].0 == steps.len() - 1;
            let value = value.filter(|_| is_last);
            let fields = match target {
                Target::Event(event) if is_last => binder.fields(entry, event, &sites[site])?,
                _ => Vec::new(),
            };
            let reading = value.map(|value| binder.reading(value, &sites[site])).transpose()?;
            self.actions[site].push(match (sequence, target) {
                (None, Target::Event(event)) if fields.is_empty() => {
                    Action::Plain(rules.remove(0).1, event)
                }
                _ => Action::Other(Box::new(Other::Steps {
                    rules,
                    sequence,
                    target,
                    reading,
                    fields,
                })),
            });
        }
        Ok(usual_site)
    }

    /// Returns the first site that it picks.
    fn add_closure(
        &mut self,
        closure: &Closure,
        (entry, event): (&Entry, EventId),
        sites: &[Site],
        binder: &mut Binder<'_>,
    ) -> Result<usize, Diagnostic> {
        let picked = closure.select(sites)?;
        for &(position, site) in &picked {
            let (arguments, thread) =
                (binder.arguments(closure, site)?, binder.thread(None, site)?);
            let (closure, fields) = (closure.clone(), binder.fields(entry, event, site)?);
            let other = Other::Closure { closure, arguments, thread, event, fields };
            self.actions[position].push(Action::Other(Box::new(other)));
        }
        Ok(picked[0].0)
    }

    /// Plain rules are reordered once and for all; the others as they give a key.
    fn put_first(&mut self, host_part: usize) {
        self.context.host_part = host_part;
        for action in self.actions.iter_mut().flatten() {
            if let Action::Plain(rule, _) = action {
                rule.key.swap(0, host_part);
            }
        }
    }

    /// Whether any entry takes `site`.
    #[inline]
    pub(crate) fn takes(&self, site: SiteId) -> bool {
        self.actions.get(site.0 as usize).is_some_and(|actions| !actions.is_empty())
    }

    /// By site that it takes, the field that names the home, or none if its events are for every
    /// home. There is no answer unless keys have a home, and each event comes from a single step.
    pub(crate) fn home_fields(&self) -> Option<Vec<Option<Option<usize>>>> {
        self.home_word.filter(|&word| word == 0)?;
        let of_site = |actions: &Vec<Action<N>>| {
            actions.iter().try_fold(None, |agreed, action| {
                let Action::Plain(rule, _) = action else { return None };
                let field = rule.key[0].position();
                agreed.is_none_or(|agreed| agreed == field).then_some(Some(field))
            })
        };
        self.actions.iter().map(of_site).collect()
    }

    /// Hands over the events of all `observations`, and leaves out samples.
    #[inline]
    pub(crate) fn each_event(
        &mut self,
        observations: Observations<'_>,
        mut feed: impl FnMut(Input<N>),
    ) {
        for observation in observations {
            match self.fast_rules.get(observation.site.0 as usize) {
                Some(Some(rule)) if !rule.admits(observation.values) => {}
                Some(Some(rule)) if let Some(input) = rule.input(observation) => feed(input),
                _ => self.map(observation, |output| {
                    if let Output::Event(input) = output {
                        feed(input);
                    }
                }),
            }
        }
    }

    /// Hands each event and sample that `observation` gives to `feed`.
    #[inline]
    pub(crate) fn map(
        &mut self,
        observation: Observation<'_>,
        mut feed: impl FnMut(Output<'_, N>),
    ) {
        let Some(actions) = self.actions.get(observation.site.0 as usize) else { return };
        for action in actions {
            let values = observation.values;
            feed(match action {
                Action::Plain(rule, event) if rule.condition.holds(values) => {
                    Output::Event(input(observation, *event, rule.key(values), rule.thread))
                }
                Action::Plain(..) => continue,
                Action::Other(other) => {
                    std::hint::cold_path();
                    match other.output(observation, &mut self.context) {
                        Some(output) => output,
                        None => continue,
                    }
                }
            });
        }
    }
}

impl<const N: usize> Action<N> {
    /// Whether a pass with these `values` could have any effect.
    fn may_take(&self, values: &[Word]) -> bool {
        match self {
            Self::Plain(rule, _) => rule.condition.holds(values),
            Self::Other(other) => match &**other {
                Other::Steps { rules, .. } => {
                    rules.iter().any(|(_, rule)| rule.condition.holds(values))
                }
                Other::Closure { .. } => true,
            },
        }
    }
}

impl<const N: usize> Other<N> {
    #[inline(never)]
    fn output<'a>(
        &self,
        observation: Observation<'_>,
        context: &'a mut Context<N>,
    ) -> Option<Output<'a, N>> {
        let (host_part, sequences) = (context.host_part, &mut context.sequences);
        let Observation { at, values, .. } = observation;
        match self {
            Self::Closure { closure, arguments, thread, event, fields } => {
                let mut key = [Word(0); N];
                (closure.decide)(arguments, values, &mut key).then(|| {
                    key.swap(0, host_part);
                    context.event(input(observation, *event, key, *thread), fields, values)
                })
            }
            Self::Steps { rules, sequence, target, reading, fields } => {
                let (_, rule) = rules.iter().find(|(step, rule)| {
                    rule.condition.holds(values)
                        && sequence.is_none_or(|id| sequences[id].advance(*step, rule, at, values))
                })?;
                let mut key = rule.key(values);
                key.swap(0, host_part);
                Some(match *target {
                    Target::Event(event) => {
                        context.event(input(observation, event, key, rule.thread), fields, values)
                    }
                    Target::Sample(name) => Output::Sample(Sample {
                        at,
                        name,
                        key,
                        value: match reading.as_ref()?.of(values, &context.hosts)? {
                            OwnedValue::Bool(flag) => Number::from(flag).into(),
                            other => other,
                        },
                    }),
                })
            }
        }
    }
}

impl<const N: usize> Context<N> {
    /// `input`, with the fields that `sources` find among a site's `values`.
    fn event(&mut self, input: Input<N>, sources: &FieldSources, values: &[Word]) -> Output<'_, N> {
        if sources.is_empty() {
            return Output::Event(input);
        }
        self.fields.clear();
        self.fields.extend(sources.iter().map(|source| source.as_ref()?.of(values, &self.hosts)));
        Output::EventWithFields(input, &self.fields)
    }
}

#[inline]
fn input<const N: usize>(
    Observation { at, site, values, .. }: Observation<'_>,
    event: EventId,
    key: [Word; N],
    thread: Operand,
) -> Input<N> {
    let thread = thread.read(values);
    let thread = (thread != Word::ABSENT).then_some(thread.0 as u32);
    Input { at, event, key, thread, origin: site.0 }
}

/// What the numbers in a [`Mapper`]'s inputs stand for.
#[derive(Clone, Debug)]
pub(crate) struct NameResolver {
    pub(super) part_kinds: Vec<Option<FieldKind>>,
    /// The part that has changed places with the first.
    host_part: Option<usize>,
    pub(super) sites: Arc<[Site]>,
    /// For each event, the first site that gives it.
    usual_sites: Vec<Option<u32>>,
    pub(super) hosts: Arc<Hosts>,
}

impl NameResolver {
    /// How many values the first word of a key can take, if it is a host; else zero.
    fn dense_keys(&self) -> usize {
        self.host_part.map_or(0, |_| self.hosts.all().len())
    }

    /// The host with this number or, for one that was added after the check, the number.
    fn host(&self, number: u32) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.hosts.all().contains(HostId(number)) {
            true => write!(f, "{}", self.hosts.name(HostId(number))),
            false => write!(f, "#{number}"),
        })
    }
}

impl Names for NameResolver {
    fn instance(&self, key: &[Word]) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            if self.part_kinds.is_empty() {
                return f.write_str("run");
            }
            let host_part = self.host_part.unwrap_or(0);
            for (part, kind) in self.part_kinds.iter().enumerate() {
                let word = match part {
                    0 => key[host_part],
                    _ if part == host_part => key[0],
                    _ => key[part],
                };
                f.write_str(if part == 0 { "" } else { "/" })?;
                match kind.filter(|_| word != Word::ABSENT) {
                    Some(FieldKind::Host) => write!(f, "{}", self.host(word.0 as u32))?,
                    Some(kind) => write!(f, "{}", word.display(kind, &self.hosts))?,
                    None => f.write_str("*")?,
                }
            }
            Ok(())
        })
    }

    fn thread(&self, thread: u32) -> impl fmt::Display {
        self.host(thread)
    }

    fn origin(&self, origin: u32) -> Origin {
        let site = &self.sites[origin as usize];
        let (file, line) = (site.file(), site.location.line() as usize);
        Origin { name: site.to_string(), file, line }
    }

    fn usual_origin(&self, event: EventId) -> Option<u32> {
        self.usual_sites[event.index()]
    }
}
