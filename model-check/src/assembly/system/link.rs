//! Lays out a [`Plan`]: follows the connections from each event handler to all that it can call.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use gridwitness_sim_core::Diagnostic;
use indexmap::IndexSet;

use super::Channel;
use super::clock::Clock;
use super::plan::{Awaited, Group, Inlet, Listener, Outlet, Plan, Routine, Site};
use crate::assembly::behaviour::{Behaviour, Behaviours, Call, Entry, Instruction, Op, Variable};
use crate::assembly::{Assembly, Correlation, Dependences, Origin, PortId, Subscription};

/// A correlator's state is a mask.
const MAX_SOURCES: usize = u64::BITS as usize;

/// A routine that is yet to be linked.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Task {
    instance: usize,
    entry: Entry,
    group: usize,
    /// Two connections to one port have a routine each.
    inlet: Option<usize>,
}

struct Linker<'a> {
    assembly: &'a Assembly,
    behaviours: &'a Behaviours,
    groups: Vec<Group>,
    /// The position of each instance's first variable.
    bases: Vec<usize>,
    servers: HashMap<PortId, PortId>,
    listeners: HashMap<PortId, Vec<Listener>>,
    tasks: IndexSet<Task>,
    transitions: IndexSet<String>,
}

pub(super) fn link(
    assembly: &Assembly,
    behaviours: &Behaviours,
    channel: Channel,
) -> Result<Plan, Diagnostic> {
    let assigned = Dependences::new(assembly).rates();
    let subscriptions = assembly.subscriptions.iter().enumerate();
    let live =
        subscriptions.filter_map(|(number, it)| Some((it, assigned.of_subscription(number)?)));
    let live = Vec::from_iter(live);
    let mut rates = IndexSet::<_>::from_iter(live.iter().map(|&(_, rate)| rate));
    rates.sort_by_key(|&rate| Reverse(rate));
    let clock = clock(assembly, &Vec::from_iter(rates.iter().copied()))?;

    let group = |rate: &u32| Group {
        name: format!("{rate} {}", assembly.rate_unit),
        timeout: Outlet { name: format!("timeout.{rate}"), listeners: Vec::new() },
    };
    let mut linker = Linker {
        assembly,
        behaviours,
        groups: rates.iter().map(group).collect(),
        bases: Vec::new(),
        servers: assembly.links.iter().map(|link| (link.client, link.server)).collect(),
        listeners: HashMap::new(),
        tasks: IndexSet::new(),
        transitions: IndexSet::from(["tick".to_owned()]),
    };
    let variables = linker.variables();
    let inlets = live.iter().map(|(it, rate)| linker.inlet(it, rates.insert_full(*rate).0));
    let inlets = inlets.collect::<Result<_, _>>()?;
    let mut routines = Vec::new();
    while let Some(task) = linker.tasks.get_index(routines.len()).cloned() {
        routines.push(linker.routine(&task)?);
    }
    Ok(Plan {
        source: assembly.source.clone(),
        channel,
        symbols: behaviours.symbols.clone(),
        variables,
        groups: linker.groups,
        clock,
        inlets,
        routines,
        transitions: linker.transitions.into_iter().collect(),
    })
}

fn clock(assembly: &Assembly, rates: &[u32]) -> Result<Clock, Diagnostic> {
    let source = &assembly.source;
    let timer = assembly.subscriptions.iter().find(|it| it.origin == Origin::Timer);
    let timer = timer.ok_or_else(|| {
        let first = assembly.instances.first().map(|(_, instance)| instance.span.clone());
        let error = source.error(first.unwrap_or_default(), "nothing sets this assembly going");
        error.help("connect a consumed port to a timer, as in `connect.timeout = { timer = 20 }`")
    })?;
    Clock::new(rates).ok_or_else(|| {
        let error =
            source.error(timer.span.clone(), "the rates take too long to come round together");
        error.help("choose rates that divide each other")
    })
}

impl<'a> Linker<'a> {
    fn behaviour(&self, instance: usize) -> &'a Behaviour {
        &self.behaviours.types[self.assembly.instances[instance].of_type]
    }

    fn variables(&mut self) -> Vec<Variable> {
        let mut all = Vec::new();
        for (number, (owner, instance)) in self.assembly.instances.iter().enumerate() {
            self.bases.push(all.len());
            all.extend(self.behaviour(number).variables.iter().enumerate().map(|(mode, it)| {
                let initial = instance.modes.get(mode).map_or(it.initial, |&value| value as u8);
                Variable { name: format!("{owner}.{}", it.name), initial, ..it.clone() }
            }));
        }
        all
    }

    fn inlet(&mut self, subscription: &Subscription, group: usize) -> Result<Inlet, Diagnostic> {
        let (inlet, PortId { instance, port }) = (self.tasks.len(), subscription.sink);
        let entry = Entry { port, method: None };
        self.tasks.insert(Task { instance, entry, group, inlet: Some(inlet) });
        let Origin::Events(correlation) = &subscription.origin else {
            let timeout = &mut self.groups[group].timeout;
            timeout.listeners.push(Listener { inlet, source: 0 });
            return Ok(Inlet { sources: vec![timeout.name.clone()], awaits: Awaited::Timeout });
        };
        let mut ports = IndexSet::new();
        let awaits = awaited(correlation, &mut ports);
        if ports.len() > MAX_SOURCES {
            let message = format!("this correlates over {MAX_SOURCES} events, too many to check");
            let error = self.assembly.source.error(subscription.span.clone(), message);
            return Err(error.help("write an `or` as a list of connections"));
        }
        for (source, &port) in ports.iter().enumerate() {
            self.listeners.entry(port).or_default().push(Listener { inlet, source });
        }
        Ok(Inlet { sources: ports.iter().map(|&it| self.assembly.port_name(it)).collect(), awaits })
    }

    fn routine(&mut self, task: &Task) -> Result<Routine, Diagnostic> {
        let &Task { instance, ref entry, group, .. } = task;
        let mut name = self.assembly.port_name(PortId { instance, port: entry.port });
        name.extend(entry.method.iter().map(|method| format!(".{method}")));
        let handler = Rc::clone(&self.behaviour(instance).handlers[entry]);
        let heading = format!("{name} at {}", self.groups[group].name);
        let sites = handler.code.iter().map(|it| self.site(task, &heading, it));
        let sites = sites.collect::<Result<_, _>>()?;
        let (instance, base) =
            (self.assembly.instance_name(instance).to_owned(), self.bases[instance]);
        Ok(Routine { instance, name, group, base, handler, sites })
    }

    fn site(
        &mut self,
        task: &Task,
        heading: &str,
        instruction: &Instruction,
    ) -> Result<Site, Diagnostic> {
        let mut site = Site::default();
        match &instruction.op {
            &Op::Publish(port) => {
                let port = PortId { instance: task.instance, port };
                let listeners = self.listeners.get(&port).cloned().unwrap_or_default();
                site.outlet = Some(Outlet { name: self.assembly.port_name(port), listeners });
            }
            Op::Call(call) => site.callees = self.callees(task, call, instruction)?,
            _ => {}
        }
        let names = instruction.labels.iter().map(|label| format!("{heading}: {label}"));
        site.transitions = names.map(|name| self.transitions.insert_full(name).0).collect();
        Ok(site)
    }

    fn callees(
        &mut self,
        task: &Task,
        call: &Call,
        instruction: &Instruction,
    ) -> Result<Vec<usize>, Diagnostic> {
        let client = PortId { instance: task.instance, port: call.port };
        let Some(&PortId { instance, port }) = self.servers.get(&client) else {
            if call.method.is_none() {
                return Ok(Vec::new());
            }
            let message =
                format!("`{}` is called, but not connected", self.assembly.port_name(client));
            let error = self.assembly.source.error(instruction.span.clone(), message);
            return Err(error.help("connect it to a provided port, under its instance"));
        };
        let entries = self.behaviour(instance).handlers.keys().filter(|entry| {
            entry.port == port && (call.method.is_none() || call.method == entry.method)
        });
        let callee = |entry: &Entry| Task { instance, entry: entry.clone(), inlet: None, ..*task };
        Ok(entries.map(|entry| self.tasks.insert_full(callee(entry)).0).collect())
    }
}

fn awaited(correlation: &Correlation, ports: &mut IndexSet<PortId>) -> Awaited {
    let mut each = |parts: &[Correlation]| parts.iter().map(|it| awaited(it, ports)).collect();
    match correlation {
        Correlation::All(parts) => Awaited::All(each(parts)),
        Correlation::Any(parts) => Awaited::Any(each(parts)),
        Correlation::Port(port) => Awaited::One(ports.insert_full(*port).0),
    }
}
