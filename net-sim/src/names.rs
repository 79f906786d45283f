//! Names to offer in place of one that matches nothing.

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{HostId, Hosts, Invalid};

use crate::Topology;

/// Names to suggest: each single host, and each group with its first and last home.
pub(crate) fn host_names(hosts: &Hosts) -> Vec<String> {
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

pub(crate) fn unknown_node(key: &str, name: &str, topology: &Topology, hosts: &Hosts) -> Invalid {
    let known = [host_names(&topology.routers), host_names(hosts)].concat();
    Invalid::new(key, format!("names the unknown node `{name}`"), suggest(name, known))
}
