//! Multicast trees: the union of the routes to the recipients, worked out on first use.

use std::collections::HashMap;
use std::ops::Range;

use gridwitness_sim_core::{HostId, HostRange};

use crate::NodeId;
use crate::link::{Link, Port};
use crate::routing::Routes;

/// Whom a frame is for: a host, or else a group, numbered beyond all hosts. Once a copy has only
/// one recipient it is an ordinary frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(HostId);

impl Target {
    const FIRST_GROUP: u32 = 1 << 31;

    #[inline]
    pub(crate) fn group(self) -> Option<u32> {
        self.0.0.checked_sub(Self::FIRST_GROUP)
    }

    /// Meaningless for a group.
    #[inline]
    pub(crate) fn host(self) -> HostId {
        self.0
    }
}

impl From<HostId> for Target {
    #[inline]
    fn from(host: HostId) -> Self {
        Self(host)
    }
}

/// Several recipients, as seen from the next node that their frame reaches.
#[derive(Clone, Debug)]
struct Group {
    members: Range<usize>,
    /// If that node is itself the first member, the other members.
    others: Option<Target>,
    /// Otherwise, the copies that it sends on.
    branches: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trees {
    roots: HashMap<(HostId, HostId, usize), Target>,
    groups: Vec<Group>,
    members: Vec<HostId>,
    branches: Vec<(Port, Target)>,
}

impl Trees {
    /// The target of a frame at `from` that is for all others of `to`. There must be one.
    pub(crate) fn root(
        &mut self,
        from: HostId,
        to: HostRange,
        routes: &Routes,
        links: &[Link],
    ) -> Target {
        let key = (from, to.first(), to.len());
        if let Some(&root) = self.roots.get(&key) {
            return root;
        }
        let start = self.members.len();
        self.members.extend(to.iter().filter(|&host| host != from));
        let root = self.target(start..self.members.len());
        let mut unfinished = vec![(root, NodeId::from(from))];
        while let Some((target, node)) = unfinished.pop() {
            let Some(group) = target.group() else { continue };
            let Range { mut start, end } = self.groups[group as usize].members;
            let exit =
                |&host: &HostId| (node != host.into()).then(|| routes.next_port(node, host.into()));
            self.members[start..end].sort_by_key(exit);
            let first_branch = self.branches.len();
            while start < end {
                let Some(port) = exit(&self.members[start]) else {
                    let others = self.target(start + 1..end);
                    self.groups[group as usize].others = Some(others);
                    unfinished.push((others, node));
                    break;
                };
                let count =
                    self.members[start..end].partition_point(|host| exit(host) == Some(port));
                let branch = self.target(start..start + count);
                self.branches.push((port, branch));
                if count > 1 {
                    unfinished.push((branch, links[port.link()].far_end(port)));
                }
                start += count;
            }
            self.groups[group as usize].branches = first_branch..self.branches.len();
        }
        self.roots.insert(key, root);
        root
    }

    fn target(&mut self, members: Range<usize>) -> Target {
        if members.len() == 1 {
            return self.members[members.start].into();
        }
        self.groups.push(Group { members, others: None, branches: 0..0 });
        Target(HostId(Target::FIRST_GROUP + (self.groups.len() as u32 - 1)))
    }

    #[inline]
    pub(crate) fn recipients<'a>(&'a self, target: &'a Target) -> &'a [HostId] {
        match target.group() {
            None => std::slice::from_ref(&target.0),
            Some(group) => &self.members[self.groups[group as usize].members.clone()],
        }
    }

    /// If the group's next node is a member: that host, and the other members.
    pub(crate) fn stop(&self, group: u32) -> Option<(HostId, Target)> {
        let Group { members, others, .. } = &self.groups[group as usize];
        others.map(|others| (self.members[members.start], others))
    }

    /// The copies that the group's next node sends on, in the order its links were added.
    #[inline]
    pub(crate) fn branches(&self, group: u32) -> &[(Port, Target)] {
        &self.branches[self.groups[group as usize].branches.clone()]
    }
}
