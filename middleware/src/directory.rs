//! Names: they are looked up while wiring, so that a wrong one fails before time zero.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid, PerHost};

use crate::{Destination, Envelope, Message};

/// A name under which one message reaches many hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topic(u32);

/// A destination or subscription that matches nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no {what} `{name}`; {help}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    help: String,
}

impl From<UnknownName> for Invalid {
    fn from(UnknownName { what, name, help }: UnknownName) -> Self {
        Self::new("", format!("the application needs the {what} `{name}`, which is missing"), help)
    }
}

#[derive(Clone, Debug)]
struct TopicEntry {
    name: String,
    key: Key,
    subscribers: Vec<HostRange>,
}

/// The endpoints and topics of a run. Every host is an endpoint.
#[derive(Clone, Debug)]
pub struct Directory {
    hosts: Hosts,
    /// Hashes of the hosts' names, which unlike their numbers survive a change of scenario.
    keys: PerHost<Key>,
    topics: Vec<TopicEntry>,
}

impl Directory {
    /// A directory of `hosts`, with no topics yet.
    pub fn new(hosts: Hosts) -> Self {
        let key = |host| Key::default().named(&hosts.name(host).to_string());
        Self { keys: PerHost::from_fn(hosts.all(), key), hosts, topics: Vec::new() }
    }

    /// The endpoints' names.
    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// The endpoint called `name`.
    pub fn endpoint(&self, name: &str) -> Result<HostId, UnknownName> {
        self.hosts.find(name).ok_or_else(|| UnknownName {
            what: "endpoint",
            name: name.to_owned(),
            help: format!("the endpoints are {}", self.hosts.outline()),
        })
    }

    /// Declares that something is published as `name`.
    pub fn advertise(&mut self, name: &str) -> Topic {
        self.topic(name).unwrap_or_else(|_| {
            let key = Key::default().named("topic").named(name);
            self.topics.push(TopicEntry { name: name.to_owned(), key, subscribers: Vec::new() });
            Topic(self.topics.len() as u32 - 1)
        })
    }

    /// Has `hosts` receive what is published as `name`, which must have been advertised.
    pub fn subscribe(&mut self, name: &str, hosts: HostRange) -> Result<(), UnknownName> {
        let Topic(index) = self.topic(name)?;
        self.topics[index as usize].subscribers.push(hosts);
        Ok(())
    }

    fn topic(&self, name: &str) -> Result<Topic, UnknownName> {
        let names = self.topics.iter().map(|topic| &topic.name);
        let found = names.clone().position(|known| known == name);
        found.map(|index| Topic(index as u32)).ok_or_else(|| UnknownName {
            what: "topic",
            name: name.to_owned(),
            help: suggest(name, names),
        })
    }

    pub(crate) fn subscribers(&self, topic: Topic) -> &[HostRange] {
        &self.topics[topic.0 as usize].subscribers
    }

    /// What the network draws this message's fate from.
    #[inline(always)]
    pub(crate) fn identity<M: Message>(&self, envelope: &Envelope<M, Destination>) -> Key {
        let to = match envelope.to {
            Destination::Host(host) => self.keys[host],
            Destination::Topic(topic) => self.topics[topic.0 as usize].key,
        };
        let (round, attempt) = envelope.message.serial();
        let serial =
            u64::from(round) << 32 | u64::from(attempt) << 8 | u64::from(envelope.message.kind());
        self.keys[envelope.from].with(to.bits()).with(serial)
    }
}
