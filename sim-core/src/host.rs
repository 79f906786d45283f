//! Hosts: the homes and servers of a run, numbered densely and named on demand.

use std::collections::HashMap;
use std::fmt;
use std::ops::{Index, IndexMut};

use crate::composed;

/// A home or a server. It is also that host's endpoint, and its thread in a sequence diagram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostId(pub u32);

impl HostId {
    /// The host's position among all hosts.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Consecutive hosts, such as a group of homes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostRange {
    start: u32,
    end: u32,
}

impl HostRange {
    /// The `count` hosts from `first` on.
    pub fn new(first: HostId, count: u32) -> Self {
        Self { start: first.0, end: first.0 + count }
    }

    /// Where the range starts.
    pub fn first(self) -> HostId {
        HostId(self.start)
    }

    /// How many hosts there are.
    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether `host` is one of them.
    #[inline]
    pub fn contains(self, host: HostId) -> bool {
        (self.start..self.end).contains(&host.0)
    }

    /// The hosts in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = HostId> + Clone {
        (self.start..self.end).map(HostId)
    }
}

impl From<HostId> for HostRange {
    fn from(host: HostId) -> Self {
        Self::new(host, 1)
    }
}

/// The names of all hosts, [`composed`]. A group of a million homes costs one entry.
#[derive(Clone, Debug, Default)]
pub struct Hosts {
    entries: Vec<Entry>,
    groups: HashMap<String, HostRange>,
    /// Groups whose hosts have names of their own.
    lists: HashMap<String, HostRange>,
    singles: HashMap<String, HostId>,
}

#[derive(Clone, Debug)]
struct Entry {
    name: String,
    hosts: HostRange,
    numbered: bool,
}

impl Hosts {
    /// Adds `count` hosts named `<group>-0`, `<group>-1` and so on.
    pub fn add_group(&mut self, group: &str, count: u32) -> HostRange {
        let hosts = self.push(group, count, true);
        self.groups.insert(composed(group).into(), hosts);
        hosts
    }

    /// Adds a group of hosts with exactly these names.
    pub fn add_list(&mut self, group: &str, names: &[String]) -> HostRange {
        let hosts = HostRange::new(HostId(self.all().end), names.len() as u32);
        for name in names {
            self.add(name);
        }
        self.lists.insert(composed(group).into(), hosts);
        hosts
    }

    /// Adds one host with exactly this name.
    pub fn add(&mut self, name: &str) -> HostId {
        let host = self.push(name, 1, false).first();
        self.singles.insert(composed(name).into(), host);
        host
    }

    fn push(&mut self, name: &str, count: u32, numbered: bool) -> HostRange {
        let hosts = HostRange::new(HostId(self.all().end), count);
        self.entries.push(Entry { name: composed(name).into(), hosts, numbered });
        hosts
    }

    /// Every host added so far.
    pub fn all(&self) -> HostRange {
        HostRange { start: 0, end: self.entries.last().map_or(0, |entry| entry.hosts.end) }
    }

    /// The name of `host`, which must be one of these.
    pub fn name(&self, host: HostId) -> impl fmt::Display {
        let entry = &self.entries[self.entries.partition_point(|entry| entry.hosts.end <= host.0)];
        fmt::from_fn(move |f| match entry.numbered {
            true => write!(f, "{}-{}", entry.name, host.0 - entry.hosts.start),
            false => f.write_str(&entry.name),
        })
    }

    /// The host called `name`.
    pub fn find(&self, name: &str) -> Option<HostId> {
        let name = &*composed(name);
        self.singles.get(name).copied().or_else(|| {
            let (group, number) = name.rsplit_once('-')?;
            self.groups.get(group)?.iter().nth(number.parse().ok()?)
        })
    }

    /// The group called `name`, or else the one host called that.
    pub fn select(&self, name: &str) -> Option<HostRange> {
        let name = &*composed(name);
        let group = self.groups.get(name).or_else(|| self.lists.get(name));
        group.copied().or_else(|| self.find(name).map(HostRange::from))
    }

    /// The names in brief, such as `suburb-0 to suburb-29, auction`, for error messages.
    pub fn outline(&self) -> String {
        const SHOWN: usize = 8;
        let named = self.entries.iter().filter(|entry| !entry.hosts.is_empty());
        let mut parts: Vec<_> = (named.take(SHOWN + 1))
            .map(|Entry { name, hosts, .. }| match hosts.len() {
                1 => self.name(hosts.first()).to_string(),
                count => format!("{name}-0 to {name}-{}", count - 1),
            })
            .collect();
        if let Some(more) = parts.get_mut(SHOWN) {
            *more = "and more".to_owned();
        }
        parts.join(", ")
    }
}

/// One value for each host of a range, in a dense array.
#[derive(Clone, Debug)]
pub struct PerHost<T> {
    first: u32,
    values: Vec<T>,
}

impl<T> PerHost<T> {
    /// Asks `value` for each of `hosts` in order.
    pub fn from_fn(hosts: HostRange, value: impl FnMut(HostId) -> T) -> Self {
        Self::new(hosts.first(), hosts.iter().map(value).collect())
    }

    /// Gives `values` to the hosts from `first` on.
    pub fn new(first: HostId, values: Vec<T>) -> Self {
        Self { first: first.0, values }
    }

    /// Gives every host the same value.
    pub fn filled(hosts: HostRange, value: T) -> Self
    where
        T: Clone,
    {
        Self::new(hosts.first(), vec![value; hosts.len()])
    }

    /// Gives `value` to the host after the last.
    pub fn push(&mut self, value: T) {
        self.values.push(value);
    }

    /// The hosts that have a value.
    pub fn hosts(&self) -> HostRange {
        HostRange::new(HostId(self.first), self.values.len() as u32)
    }

    /// The values in host order.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// A copy of the values of `hosts`, which must all have one.
    pub fn part(&self, hosts: HostRange) -> Self
    where
        T: Clone,
    {
        Self::new(
            hosts.first(),
            self.values[(hosts.start - self.first) as usize..][..hosts.len()].into(),
        )
    }

    /// The values in host order, to change.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Each host with its value.
    pub fn iter(&self) -> impl Iterator<Item = (HostId, &T)> {
        self.hosts().iter().zip(&self.values)
    }

    /// Each host with its value, to change.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (HostId, &mut T)> {
        self.hosts().iter().zip(&mut self.values)
    }
}

impl<T> Index<HostId> for PerHost<T> {
    type Output = T;

    #[inline]
    fn index(&self, host: HostId) -> &T {
        &self.values[host.0.wrapping_sub(self.first) as usize]
    }
}

impl<T> IndexMut<HostId> for PerHost<T> {
    #[inline]
    fn index_mut(&mut self, host: HostId) -> &mut T {
        &mut self.values[host.0.wrapping_sub(self.first) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_agree() {
        let mut hosts = Hosts::default();
        let north = hosts.add_group("north-east", 3);
        hosts.add_group("empty", 0);
        hosts.add_group("south", 2);
        hosts.add("auction");
        for host in hosts.all().iter() {
            assert_eq!(hosts.find(&hosts.name(host).to_string()), Some(host));
        }
        assert_eq!(hosts.name(HostId(3)).to_string(), "south-0");
        assert_eq!(hosts.select("north-east"), Some(north));
        assert_eq!(hosts.find("south-2"), None);
        assert_eq!(hosts.outline(), "north-east-0 to north-east-2, south-0 to south-1, auction");
    }
}
