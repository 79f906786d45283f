//! What has no power: behind an open switch, which is usual, or on an island, which is a mistake.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::nearest;

use super::buses::Buses;
use super::topology::Tree;
use super::{Line, Model, Place, Terminal};

/// A terminal, with the kind and name of its element, and its place.
type Landing<'a> = ((&'static str, &'a str), &'a Place, &'a Terminal);

/// Every terminal that makes nodes, those of loads first.
pub(super) fn terminals(model: &Model) -> impl Iterator<Item = Landing<'_>> {
    fn ends<'a>(kind: &'static str, it: &'a Line) -> [Landing<'a>; 2] {
        [&it.from, &it.to].map(|end| ((kind, &*it.name), &it.place, end))
    }
    let switches = model.switches.iter().filter(|switch| switch.closed);
    let transformers = model.transformers.iter().flat_map(|it| {
        it.windings.iter().map(|end| (("transformer", &*it.name), &it.place, &end.terminal))
    });
    (model.loads.iter().map(|it| (("load", &*it.name), &it.place, &it.terminal)))
        .chain(model.lines.iter().flat_map(|it| ends("line", it)))
        .chain(
            switches.flat_map(|it| {
                [&it.from, &it.to].map(|end| (("switch", &*it.name), &it.place, end))
            }),
        )
        .chain(transformers)
        .chain(model.reactors.iter().flat_map(|it| ends("reactor", it)))
        .chain(
            model.capacitors.iter().map(|it| (("capacitor", &*it.name), &it.place, &it.terminal)),
        )
}

/// The phases that have no power, and every node of a bus that has none at all.
pub(super) fn dead_nodes(buses: &Buses, tree: &Tree) -> Vec<usize> {
    let is_live = |node: usize| tree.supplies[node].is_some();
    let is_dead = |&node: &usize| {
        let nodes = &buses.bus_of(node).nodes;
        !is_live(node) && (buses.is_phase(node) || !nodes.iter().any(|it| is_live(it.1)))
    };
    (1..buses.node_count()).filter(is_dead).collect()
}

/// Refuses a load that would have no power even with every switch closed, and gives a notice of
/// all else that has none. `walk` also starts from the nodes that it is given.
pub(super) fn account(
    model: &Model,
    buses: &Buses,
    tree: &Tree,
    walk: impl FnOnce(Vec<usize>) -> Tree,
) -> Result<Vec<Diagnostic>, Diagnostic> {
    if dead_nodes(buses, tree).is_empty() {
        return Ok(Vec::new());
    }
    let nodes = |Terminal { bus, nodes }: &Terminal| {
        let all = buses.named(bus).into_iter().flat_map(|bus| &bus.nodes);
        Vec::from_iter(all.filter(|it| nodes.contains(&it.0)).map(|it| it.1))
    };
    let dead_phase = |terminal: &Terminal, tree: &Tree| {
        nodes(terminal).into_iter().find(|&it| buses.is_phase(it) && tree.supplies[it].is_none())
    };
    let switches = model.switches.iter().filter(|it| !it.closed).map(|it| [&it.from, &it.to]);
    let lines = model.lines.iter().filter(|it| !it.open.is_empty()).map(|it| [&it.from, &it.to]);
    let all_closed = walk(switches.chain(lines).flatten().flat_map(nodes).collect());

    let (mut cut_off, mut stray) = (Vec::new(), Vec::new());
    for landing @ ((kind, _), _, terminal) in terminals(model) {
        match dead_phase(terminal, &all_closed) {
            Some(node) if kind == "load" => return Err(island(landing, node, buses, tree)),
            Some(node) => stray.push((landing, node)),
            None if kind == "load" => {
                cut_off.extend(dead_phase(terminal, tree).map(|it| (landing, it)))
            }
            None => {}
        }
    }
    let notice = |mut found: Vec<(Landing<'_>, usize)>, why: &str| {
        found.dedup_by_key(|((label, ..), _)| *label);
        let (&(((kind, name), place, _), node), others) = found.split_first()?;
        let others = match others.len() {
            0 => String::new(),
            count => format!("; likewise {count} more"),
        };
        Some(place.error(format!(
            "{kind} `{name}` has no power on {}, {why}{others}",
            buses.describe(node)
        )))
    };
    let notices = [
        notice(cut_off, "behind an open switch"),
        notice(stray, "which nothing joins to a source"),
    ];
    Ok(notices.into_iter().flatten().collect())
}

fn island(
    ((kind, name), place, _): Landing<'_>,
    node: usize,
    buses: &Buses,
    tree: &Tree,
) -> Diagnostic {
    let (bus, is_live) = (buses.bus_of(node), |node: usize| tree.supplies[node].is_some());
    let fed = buses.iter().filter(|bus| bus.phases().any(is_live));
    let help = if bus.phases().any(is_live) {
        "use only the phases that reach this bus".to_owned()
    } else if let Some(near) = nearest(&bus.name, fed.map(|it| &it.name)) {
        format!("join it to the feeder; or did you mean bus `{near}`?")
    } else {
        "join it to the feeder, or remove it".to_owned()
    };
    let node = buses.describe(node);
    place
        .error(format!("{kind} `{name}` is on an island: {node} has no path to the source"))
        .help(help)
}
