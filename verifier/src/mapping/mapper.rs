//! Turns observations into the monitors' inputs, and the monitors' numbers back into names.

use std::{array, fmt};

use gridwitness_sim_core::observe::{FieldKind, Observation, Probe, Site, SiteId, Word};
use gridwitness_sim_core::{Diagnostic, HostId, Hosts};

use super::Mapping;
use super::resolve::{Match, Resolved};
use crate::automaton::{Automaton, EventId};
use crate::expr::Condition;
use crate::monitor::{Input, Names};
use crate::report::Origin;

/// A mapping compiled for one run, with keys padded to `N` words.
#[derive(Clone, Debug)]
pub(crate) struct Mapper<const N: usize> {
    /// By site, then in the order of the file.
    rules: Vec<Box<[Rule<N>]>>,
}

#[derive(Clone, Debug)]
struct Rule<const N: usize> {
    condition: Condition,
    event: EventId,
    key: [Operand; N],
    thread: Operand,
}

/// A field's word or, if there is no field at that position, a constant.
#[derive(Clone, Copy, Debug)]
struct Operand {
    field: usize,
    otherwise: Word,
}

impl Operand {
    const PADDING: Self = Self { field: usize::MAX, otherwise: Word(0) };

    fn field_or_absent(field: Option<usize>) -> Self {
        Self { field: field.unwrap_or(usize::MAX), otherwise: Word::ABSENT }
    }

    #[inline]
    fn read(&self, values: &[Word]) -> Word {
        values.get(self.field).copied().unwrap_or_else(|| {
            // A predicted branch is faster here than a select, which the whole step would wait on.
            std::hint::cold_path();
            self.otherwise
        })
    }
}

impl<const N: usize> Mapper<N> {
    /// Resolves `mapping`, whose key has at most `N` parts, and selects its sites in `probe`.
    pub(crate) fn new(
        mapping: &Mapping,
        automaton: &Automaton,
        probe: &mut Probe,
        hosts: &Hosts,
    ) -> Result<(Self, Legend), Diagnostic> {
        let Resolved { matches, part_kinds } = mapping.resolve(automaton, probe.sites(), hosts)?;
        // Monitors index by the first word of a key, so a host changes places with it.
        let host_part = part_kinds.iter().position(|&kind| kind == Some(FieldKind::Host));
        let mut rules = vec![Vec::new(); probe.sites().len()];
        let mut usual_sites = vec![None; automaton.events().len()];
        for Match { site, event, condition, key_fields, thread_field } in matches {
            let mut key = [Operand::PADDING; N];
            for (operand, field) in key.iter_mut().zip(key_fields) {
                *operand = Operand::field_or_absent(field);
            }
            key.swap(0, host_part.unwrap_or(0));
            let thread = Operand::field_or_absent(thread_field);
            rules[site].push(Rule { condition, event, key, thread });
            usual_sites[event.index()].get_or_insert(site as u32);
            probe.select(SiteId(site as u32));
        }
        let (sites, hosts) = (probe.sites().to_vec(), hosts.clone());
        let legend = Legend { part_kinds, host_part, sites, usual_sites, hosts };
        Ok((Self { rules: rules.into_iter().map(Vec::into_boxed_slice).collect() }, legend))
    }

    /// Hands each event that `observation` gives to `feed`.
    #[inline]
    pub(crate) fn map(&self, observation: Observation<'_>, mut feed: impl FnMut(Input<N>)) {
        let Observation { at, site, values } = observation;
        let Some(rules) = self.rules.get(site.0 as usize) else { return };
        for rule in rules {
            if rule.condition.holds(values) {
                let thread = rule.thread.read(values);
                feed(Input {
                    at,
                    event: rule.event,
                    key: array::from_fn(|part| rule.key[part].read(values)),
                    thread: (thread != Word::ABSENT).then_some(thread.0 as u32),
                    origin: site.0,
                });
            }
        }
    }
}

/// What the numbers in a [`Mapper`]'s inputs stand for.
#[derive(Clone, Debug)]
pub(crate) struct Legend {
    part_kinds: Vec<Option<FieldKind>>,
    /// The part that has changed places with the first.
    host_part: Option<usize>,
    sites: Vec<Site>,
    /// For each event, the first site that gives it.
    usual_sites: Vec<Option<u32>>,
    hosts: Hosts,
}

impl Legend {
    /// How many values the first word of a key can take, if it is a host; else zero.
    pub(crate) fn dense_keys(&self) -> usize {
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

impl Names for Legend {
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
        let (file, line) = (site.location.file().replace('\\', "/"), site.location.line() as usize);
        Origin { name: site.to_string(), file, line }
    }

    fn usual_origin(&self, event: EventId) -> Option<u32> {
        self.usual_sites[event.index()]
    }
}
