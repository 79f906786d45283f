//! Turns the monitors' numbers back into names.

use std::fmt;

use gridwitness_sim_core::observe::{FieldKind, Site, Word};
use gridwitness_sim_core::{HostId, Hosts};

use crate::automaton::EventId;
use crate::monitor::Names;
use crate::report::Origin;

/// What the numbers in a [`Mapper`](super::Mapper)'s inputs stand for.
#[derive(Clone, Debug)]
pub(crate) struct NameResolver {
    pub(super) part_kinds: Vec<Option<FieldKind>>,
    /// The part that has changed places with the first.
    pub(super) host_part: Option<usize>,
    pub(super) sites: Vec<Site>,
    /// For each event, the first site that gives it.
    pub(super) usual_sites: Vec<Option<u32>>,
    pub(super) hosts: Hosts,
}

impl NameResolver {
    /// How many values the first word of a key can take, if it is a host; else zero.
    pub(super) fn dense_keys(&self) -> usize {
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
