//! Injected faults: resolving their names before the run, and judging packets during it.

use std::ops::Range;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::random::Key;
use gridwitness_sim_core::{Duration, HostId, HostRange, Hosts, Invalid, SimTime};

use crate::frame::Parcel;
use crate::link::{Link, check_probability};
use crate::{FaultKind, FaultSettings, Topology};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Effect {
    Delay(Duration),
    Drop,
    Duplicate(Duration),
}

#[derive(Clone, Debug)]
struct MessageFault {
    effect: Effect,
    window: Range<SimTime>,
    kind: Option<usize>,
    homes: HostSet,
    probability: f64,
    draws: Key,
}

#[derive(Clone, Debug)]
struct Outage {
    window: Range<SimTime>,
    /// Sorted indices.
    links: Vec<usize>,
    /// Hosts that lose all their links.
    hosts: HostRange,
}

/// Sorted ranges that do not overlap.
#[derive(Clone, Debug)]
struct HostSet(Vec<HostRange>);

impl HostSet {
    /// Of `ranges`, any two must be nested or apart, as groups and their homes are.
    fn new(mut ranges: Vec<HostRange>) -> Self {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| (range.first(), std::cmp::Reverse(range.len())));
        ranges.dedup_by(|later, earlier| earlier.contains(later.first()));
        Self(ranges)
    }

    fn contains(&self, host: HostId) -> bool {
        let begun = self.0.partition_point(|range| range.first() <= host);
        self.0[..begun].last().is_some_and(|range| range.contains(host))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Faults {
    on_messages: Vec<MessageFault>,
    outages: Vec<Outage>,
}

impl Faults {
    pub(crate) fn add(
        &mut self,
        name: &str,
        settings: &FaultSettings,
        topology: &Topology,
        hosts: &Hosts,
        message_names: &[&str],
    ) -> Result<(), Invalid> {
        let help = "add kind = \"delay\", \"drop\", \"duplicate\" or \"outage\"";
        let kind = required(settings.kind, "kind", help)?;
        refuse_unused_keys(kind, settings)?;
        let window = window(settings)?;
        let effect = match kind {
            FaultKind::Delay => {
                Effect::Delay(required(settings.by, "by", "add a delay, such as by = \"45s\"")?)
            }
            FaultKind::Drop => Effect::Drop,
            FaultKind::Duplicate => Effect::Duplicate(settings.by.unwrap_or_default()),
            FaultKind::Outage => {
                let help = "name the link that goes down, such as link = \"backhaul-0\"";
                let link = required(settings.link.as_deref(), "link", help)?;
                self.outages.push(outage(link, window, topology, hosts)?);
                return Ok(());
            }
        };
        let probability = settings.probability.unwrap_or(1.0);
        check_probability("probability", probability)?;
        let message = settings.message.as_deref();
        self.on_messages.push(MessageFault {
            effect,
            window,
            kind: message.map(|message| find_message(message, message_names)).transpose()?,
            homes: find_homes(settings.homes.as_deref(), hosts)?,
            probability,
            draws: topology.seed.named("fault").named(name),
        });
        Ok(())
    }

    /// Whether any fault covers messages that were sent at `sent`.
    #[inline]
    pub(crate) fn cover(&self, sent: impl Fn() -> SimTime) -> bool {
        self.on_messages.iter().any(|fault| fault.window.contains(&sent()))
    }

    /// What the faults do to `parcel` at the recipient `to`, whose name hashes to `name`.
    pub(crate) fn effects<P>(
        &self,
        parcel: &Parcel<P>,
        to: HostId,
        name: Key,
    ) -> impl Iterator<Item = Effect> {
        let strikes = move |fault: &&MessageFault| {
            fault.window.contains(&parcel.sent)
                && fault.kind.is_none_or(|kind| kind == usize::from(parcel.kind))
                && (fault.homes.contains(parcel.from) || fault.homes.contains(to))
                // A multicast has one identity, but each recipient needs its own draw.
                && fault.draws.with(parcel.identity.bits()).with(name.bits()).unit() < fault.probability
        };
        self.on_messages.iter().filter(strikes).map(|fault| fault.effect)
    }

    /// Whether the link at `index` loses a frame that reaches its far end at `at`.
    #[inline]
    pub(crate) fn is_down(&self, index: usize, link: &Link, at: SimTime) -> bool {
        self.outages.iter().any(|outage| {
            outage.window.contains(&at)
                && (outage.links.binary_search(&index).is_ok()
                    || link.ends().iter().any(|end| outage.hosts.contains(HostId(end.0))))
        })
    }
}

fn required<T>(value: Option<T>, key: &str, help: &str) -> Result<T, Invalid> {
    value.ok_or_else(|| Invalid::new(key, "is missing", help))
}

fn refuse_unused_keys(kind: FaultKind, settings: &FaultSettings) -> Result<(), Invalid> {
    let (name, used): (_, &[_]) = match kind {
        FaultKind::Delay => ("a delay", &["message", "homes", "probability", "by"]),
        FaultKind::Drop => ("a drop", &["message", "homes", "probability"]),
        FaultKind::Duplicate => ("a duplicate", &["message", "homes", "probability", "by"]),
        FaultKind::Outage => ("an outage", &["link"]),
    };
    let given = [
        ("message", settings.message.is_some()),
        ("homes", settings.homes.is_some()),
        ("probability", settings.probability.is_some()),
        ("by", settings.by.is_some()),
        ("link", settings.link.is_some()),
    ];
    match given.iter().find(|(key, given)| *given && !used.contains(key)) {
        Some((key, _)) => Err(Invalid::new(
            key,
            format!("does not apply to {name}"),
            format!("remove it; {name} takes `{}`, `from` and `until`", used.join("`, `")),
        )),
        None => Ok(()),
    }
}

fn window(settings: &FaultSettings) -> Result<Range<SimTime>, Invalid> {
    let from = SimTime::ZERO + settings.from;
    let until = settings.until.map_or(SimTime::NEVER, |until| SimTime::ZERO + until);
    let help = "both count from the start of the run, as in from = \"14h\" and until = \"15h\"";
    Invalid::unless(from < until, "until", "must be later than `from`", help)?;
    Ok(from..until)
}

fn find_message(message: &str, names: &[&str]) -> Result<usize, Invalid> {
    names.iter().position(|&name| name == message).ok_or_else(|| {
        let problem = format!("names the unknown message `{message}`");
        Invalid::new("message", problem, suggest(message, names))
    })
}

fn find_homes(names: Option<&[String]>, hosts: &Hosts) -> Result<HostSet, Invalid> {
    let Some(names) = names else { return Ok(HostSet::new(vec![hosts.all()])) };
    let help = "name a group or a home, or remove the key to affect every home";
    Invalid::unless(!names.is_empty(), "homes", "is empty", help)?;
    let ranges = names.iter().enumerate().map(|(position, name)| {
        hosts.select(name).ok_or_else(|| {
            let problem = format!("names the unknown home `{name}`");
            Invalid::new(&format!("homes.{position}"), problem, suggest(name, host_names(hosts)))
        })
    });
    ranges.collect::<Result<_, _>>().map(HostSet::new)
}

/// `name` is a link, or what precedes the hyphen in several links' names, or a host or group.
fn outage(
    name: &str,
    window: Range<SimTime>,
    topology: &Topology,
    hosts: &Hosts,
) -> Result<Outage, Invalid> {
    fn spellings(link: &str) -> [&str; 2] {
        [link.split_once('-').map_or(link, |(family, _)| family), link]
    }
    let named = topology.link_names.iter().filter(|(link, _)| spellings(link).contains(&name));
    let links: Vec<_> = named.map(|&(_, index)| index).collect();
    if !links.is_empty() {
        return Ok(Outage { window, links, hosts: HostRange::default() });
    }
    hosts.select(name).map(|hosts| Outage { window, links, hosts }).ok_or_else(|| {
        let mut known = host_names(hosts);
        known.extend(
            topology.link_names.iter().flat_map(|(link, _)| spellings(link)).map(Into::into),
        );
        known.sort();
        known.dedup();
        Invalid::new("link", format!("names the unknown link `{name}`"), suggest(name, known))
    })
}

/// Names to suggest: each single host, and each group with its first and last home.
fn host_names(hosts: &Hosts) -> Vec<String> {
    let mut names = Vec::new();
    let mut host = HostId(0);
    while hosts.all().contains(host) {
        let name = hosts.name(host).to_string();
        let group = name.strip_suffix("-0").and_then(|group| Some((group, hosts.select(group)?)));
        if let Some((group, homes)) = group.filter(|(_, homes)| homes.contains(host)) {
            host.0 += homes.len() as u32 - 1;
            names.extend([group.to_owned(), hosts.name(host).to_string()]);
        }
        names.push(name);
        host.0 += 1;
    }
    names.dedup();
    names
}
