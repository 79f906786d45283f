//! Tells a client that awaits a reply from a server that awaits a request, by their structure.

use super::{Composition, Member};
use crate::chart::{Transition, sends_in};

impl Composition {
    /// Whether `member` enters `state` only with a request to some server, not always in answer to
    /// that server, and can leave it on a message that the server sends only after that request.
    pub(super) fn awaits_reply(&self, member: usize, state: usize) -> bool {
        let Member { chart, routes, .. } = &self.members[member];
        let own = &chart.states[state];
        let inside = state..own.end;
        let entries = Vec::from_iter(chart.transitions.iter().filter(|it| {
            let enters = |&target: &usize| {
                target == state || inside.contains(&target) && !inside.contains(&it.source)
            };
            it.targets.iter().any(enters)
        }));
        let requests = |entry: &Transition| {
            let sends = sends_in(own.on_entry.iter().chain([&entry.body]));
            Vec::from_iter(sends.filter_map(|it| Some((routes[it].to?, routes[it].message))))
        };
        let sends_of = |server: usize, transition: &Transition| {
            let sends = transition.events.iter().flat_map(|it| self.sends_to(member, it));
            Vec::from_iter(sends.filter(|it| it.0 == server).map(|(_, send)| send))
        };
        let is_awaited = |request @ (server, message): (usize, usize)| {
            let is_asked = server != member
                && entries.iter().all(|entry| requests(entry).contains(&request))
                && entries.iter().any(|entry| sends_of(server, entry).is_empty());
            is_asked && {
                let replies = self.members[server].chart.sends_after(&self.messages[message]);
                let exits = own.transitions.iter().map(|&it| &chart.transitions[it]);
                let exits = exits.filter(|it| !it.targets.is_empty());
                exits.map(|exit| sends_of(server, exit)).any(|sends| {
                    !sends.is_empty() && sends.iter().all(|send| replies.contains(send))
                })
            }
        };
        entries.first().is_some_and(|entry| requests(entry).into_iter().any(is_awaited))
    }
}
