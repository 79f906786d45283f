//! Which hosts hang off which node, by what kind of link, and in which cell.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{HostId, HostRange, Hosts, Invalid};

use crate::names::host_names;
use crate::{Attachment, LinkSettings, NetworkSettings, ProfileId, Topology};

/// The `node` of hosts that get no link of their own.
pub(super) const NO_NODE: &str = "none";

/// Consecutive hosts that are attached alike.
pub(super) struct Block<'a> {
    pub(super) hosts: HostRange,
    /// The entry of `attach` that they follow, if any.
    pub(super) entry: Option<&'a str>,
    pub(super) far_end: FarEnd<'a>,
    pub(super) profile: ProfileId,
    pub(super) cell: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum FarEnd<'a> {
    Core,
    Router(u32),
    Named(&'a str),
    Nothing,
}

/// The defaults for homes or for servers, or an entry of `attach`.
struct Rule<'a> {
    entry: Option<&'a str>,
    /// `None` for the tree's next router.
    far_end: Option<FarEnd<'a>>,
    profile: ProfileId,
    homes_per_cell: u32,
    cells: Filling,
    /// The position and far end of its latest cell.
    cell: Option<(usize, FarEnd<'a>)>,
}

/// Routers or cells, filled one after another.
#[derive(Default)]
struct Filling {
    opened: u32,
    room: u32,
}

impl Filling {
    /// Attaches some of `wanted` homes. Gives how many, and whether they are the first in their place.
    fn attach(&mut self, wanted: u32, size: u32) -> (u32, bool) {
        let is_new = self.room == 0;
        if is_new {
            (self.opened, self.room) = (self.opened + 1, size);
        }
        let attached = wanted.min(self.room);
        self.room -= attached;
        (attached, is_new)
    }
}

/// Every host's place, in order.
#[derive(Default)]
pub(super) struct Attachments<'a> {
    pub(super) blocks: Vec<Block<'a>>,
    pub(super) routers: u32,
    /// Their names.
    pub(super) cells: Vec<String>,
    /// The routers that homes outside cells share, and the number of the latest.
    shared: (Filling, u32),
}

impl<'a> Attachments<'a> {
    pub(super) fn new(
        settings: &'a NetworkSettings,
        hosts: &Hosts,
        homes: HostRange,
        topology: &mut Topology,
    ) -> Result<Self, Invalid> {
        let mut rules = vec![
            Rule::new(None, Some(FarEnd::Core), &settings.core.unshared(), topology)
                .map_err(|invalid| invalid.under("core"))?,
            Rule::new(None, None, &settings.access, topology)
                .map_err(|invalid| invalid.under("access"))?,
        ];
        let mut reaches = vec![hosts.all(), homes];
        // Of two equal reaches the later wins, so a home must follow a group that has only it.
        let mut entries = Vec::from_iter(&settings.attach);
        entries.sort_by_key(|(name, _)| hosts.find(name).is_some());
        for (name, attachment) in entries {
            let (rule, reach) = entry(name, attachment, settings, hosts, homes, topology)
                .map_err(|invalid| invalid.under(name).under("attach"))?;
            rules.push(rule);
            reaches.push(reach);
        }
        let mut attachments = Self::default();
        for (range, rule) in runs(&reaches) {
            attachments.attach(range, &mut rules[rule], settings.homes_per_router);
        }
        Ok(attachments)
    }

    fn attach(&mut self, mut rest: HostRange, rule: &mut Rule<'a>, homes_per_router: u32) {
        while !rest.is_empty() {
            let wanted = rest.len() as u32;
            let (count, far_end, cell) = match (rule.homes_per_cell, rule.far_end) {
                (_, Some(FarEnd::Nothing)) => (wanted, FarEnd::Nothing, None),
                (0, Some(far_end)) => (wanted, far_end, None),
                (0, None) => {
                    let (count, is_new) = self.shared.0.attach(wanted, homes_per_router);
                    if is_new {
                        self.shared.1 = self.add_router();
                    }
                    (count, FarEnd::Router(self.shared.1), None)
                }
                (size, _) => {
                    let (count, is_new) = rule.cells.attach(wanted, size);
                    let open = rule.cell.filter(|_| !is_new);
                    let (cell, far_end) = open.unwrap_or_else(|| self.add_cell(rule));
                    rule.cell = Some((cell, far_end));
                    (count, far_end, Some(cell))
                }
            };
            let (hosts, entry) = (HostRange::new(rest.first(), count), rule.entry);
            self.blocks.push(Block { hosts, entry, far_end, profile: rule.profile, cell });
            rest = HostRange::new(HostId(rest.first().0 + count), wanted - count);
        }
    }

    fn add_router(&mut self) -> u32 {
        self.routers += 1;
        self.routers - 1
    }

    fn add_cell(&mut self, rule: &Rule<'a>) -> (usize, FarEnd<'a>) {
        let prefix = rule.entry.map(|entry| format!("{entry}-")).unwrap_or_default();
        self.cells.push(format!("{prefix}cell-{}", rule.cells.opened - 1));
        (self.cells.len() - 1, rule.far_end.unwrap_or_else(|| FarEnd::Router(self.add_router())))
    }
}

impl<'a> Rule<'a> {
    fn new(
        entry: Option<&'a str>,
        far_end: Option<FarEnd<'a>>,
        link: &LinkSettings,
        topology: &mut Topology,
    ) -> Result<Self, Invalid> {
        let (profile, homes_per_cell) = (topology.add_profile(link)?, link.homes_per_cell);
        Ok(Self { entry, far_end, profile, homes_per_cell, cells: Filling::default(), cell: None })
    }
}

/// The rule of one entry of `attach`, and the hosts that it names.
fn entry<'a>(
    name: &'a str,
    attachment: &'a Attachment,
    settings: &NetworkSettings,
    hosts: &Hosts,
    homes: HostRange,
    topology: &mut Topology,
) -> Result<(Rule<'a>, HostRange), Invalid> {
    let reach = hosts.select(name).ok_or_else(|| {
        Invalid::new("", "names no group, home or server", suggest(name, host_names(hosts)))
    })?;
    let named = attachment.node.as_deref().map(|node| match node {
        NO_NODE => FarEnd::Nothing,
        node => FarEnd::Named(node),
    });
    if reach.is_empty() || homes.contains(reach.first()) {
        let link = attachment.or(settings.access);
        return Ok((Rule::new(Some(name), named, &link, topology)?, reach));
    }
    for (key, given) in [
        ("homes_per_cell", attachment.homes_per_cell.is_some()),
        ("contention_window", attachment.contention_window.is_some()),
    ] {
        Invalid::unless(!given, key, "does not apply to a server", "remove it; cells hold homes")?;
    }
    let link = attachment.or(settings.core).unshared();
    Ok((Rule::new(Some(name), named.or(Some(FarEnd::Core)), &link, topology)?, reach))
}

/// Cuts the first of `reaches` into runs, each with the position of the narrowest reach that holds
/// it. Any two reaches are nested or apart, as groups and their homes are.
fn runs(reaches: &[HostRange]) -> Vec<(HostRange, usize)> {
    let mut widest_first = Vec::from_iter(reaches.iter().enumerate());
    widest_first.sort_by_key(|(_, reach)| Reverse(reach.len()));
    let mut starts = BTreeMap::from([(0, 0)]);
    for (position, reach) in widest_first.into_iter().filter(|(_, reach)| !reach.is_empty()) {
        let end = reach.first().0 + reach.len() as u32;
        let beyond = starts.range(..=end).next_back().map_or(0, |(_, &position)| position);
        starts.extend([(end, beyond), (reach.first().0, position)]);
    }
    let spans = starts.iter().zip(starts.keys().skip(1));
    spans.map(|((&start, &rule), end)| (HostRange::new(HostId(start), end - start), rule)).collect()
}
