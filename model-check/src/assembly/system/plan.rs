//! An assembly as the event channel sees it: which thread runs what, and where each event goes.
//!
//! Linking follows the connections from each event handler to all that it can call. Time is
//! abstract: just enough ticks to put the timeouts of all rates in order (Cadena, 5.4).

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use gridwitness_sim_core::{Diagnostic, Source};
use indexmap::IndexSet;

use super::Channel;
use super::run::{Frame, State, Thread};
use crate::algorithms::gcd;
use crate::assembly::behaviour::{
    Behaviour, Behaviours, Call, Entry, Handler, Instruction, Op, SymbolTable, Variable,
};
use crate::assembly::{Assembly, Correlation, Dependences, Origin, PortId, Subscription};

pub(super) struct Plan {
    pub(crate) source: Source,
    pub(crate) channel: Channel,
    pub(crate) symbols: SymbolTable,
    /// Those of all instances, named as in `AirFrame.dataStatus`.
    pub(crate) variables: Vec<Variable>,
    /// Fastest first.
    pub(crate) groups: Vec<Group>,
    pub(crate) clock: Clock,
    /// One for each event connection that has a rate. The first routines are theirs, in order.
    pub(crate) inlets: Vec<Inlet>,
    pub(crate) routines: Vec<Routine>,
    /// The first is the clock's.
    pub(crate) transitions: Vec<String>,
}

/// A rate group, which has one thread and one queue.
pub(super) struct Group {
    /// As in `20 Hz`.
    pub(crate) name: String,
    pub(crate) timeout: Outlet,
}

/// Where events come from: a published port or a timer.
#[derive(Clone)]
pub(super) struct Outlet {
    /// As in `GPS.outDataAvailable` or `timeout.20`.
    pub(crate) name: String,
    pub(crate) listeners: Vec<Listener>,
}

/// One listener to an [`Outlet`].
#[derive(Clone, Copy)]
pub(super) struct Listener {
    pub(crate) inlet: usize,
    /// The outlet's position among those of the inlet.
    pub(crate) source: usize,
}

/// Where events go: a consumed port, behind a correlator.
pub(super) struct Inlet {
    /// The names of the outlets that it listens to.
    pub(crate) sources: Vec<String>,
    pub(crate) awaits: Awaited,
}

/// The events that a correlator must have received before it delivers.
pub(super) enum Awaited {
    Timeout,
    /// That of the source with this position.
    One(usize),
    All(Vec<Awaited>),
    Any(Vec<Awaited>),
}

/// A handler of one instance, on the thread of one rate group.
pub(super) struct Routine {
    pub(crate) instance: String,
    /// As in `GPS.timeout` or `GPS.dataOut.get_data`.
    pub(crate) name: String,
    pub(crate) group: usize,
    /// The position of the instance's first variable.
    pub(crate) base: usize,
    pub(crate) handler: Rc<Handler>,
    /// One for each instruction.
    pub(crate) sites: Vec<Site>,
}

/// What the connections make of one instruction.
#[derive(Default)]
pub(super) struct Site {
    /// One for each of its labels.
    pub(crate) transitions: Vec<usize>,
    /// The routines that may answer it, if it calls.
    pub(crate) callees: Vec<usize>,
    /// Where it publishes, if it does.
    pub(crate) outlet: Option<Outlet>,
}

impl Awaited {
    pub(super) fn is_met(&self, received: u64) -> bool {
        match self {
            Self::Timeout => received != 0,
            Self::One(source) => received >> source & 1 == 1,
            Self::All(parts) => parts.iter().all(|part| part.is_met(received)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met(received)),
        }
    }
}

impl Plan {
    pub(super) fn initial(&self) -> State {
        State {
            values: self.variables.iter().map(|variable| variable.initial).collect(),
            received: vec![0; self.inlets.len()],
            threads: vec![Thread::default(); self.groups.len()],
            ..State::default()
        }
    }

    /// The value of a variable, given the `values` of a state.
    pub(super) fn value(&self, values: &[u8], variable: usize) -> i64 {
        self.variables[variable].values[usize::from(values[variable])]
    }

    /// What `frame` does next, unless it has come to its end.
    pub(super) fn instruction(&self, frame: Frame) -> Option<&Instruction> {
        self.routines[frame.routine].handler.code.get(frame.at)
    }

    pub(super) fn site(&self, frame: Frame) -> &Site {
        &self.routines[frame.routine].sites[frame.at]
    }
}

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

/// Counts ticks through one hyperperiod, after which all rates time out together again.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    /// The ticks between two timeouts of each rate group.
    periods: Vec<u64>,
    pub(super) cycle: u64,
}

impl Clock {
    /// None if the ticks of `rates`, which are above zero, are too many to count.
    pub(super) fn new(rates: &[u32]) -> Option<Self> {
        let rates = rates.iter().copied().map(u64::from);
        let ticks =
            rates.clone().try_fold(1, |ticks, rate| rate.checked_mul(ticks / gcd(ticks, rate)))?;
        let cycle = ticks / rates.clone().reduce(gcd)?;
        Some(Self { periods: rates.map(|rate| ticks / rate).collect(), cycle })
    }

    /// The rate groups that time out at `tick`.
    pub(super) fn due(&self, tick: u64) -> impl Iterator<Item = usize> {
        (0..self.periods.len()).filter(move |&group| tick.is_multiple_of(self.periods[group]))
    }

    /// The first tick after `tick` at which any does.
    pub(super) fn after(&self, tick: u64) -> u64 {
        let next = self.periods.iter().map(|period| (tick / period + 1) * period).min();
        next.unwrap_or_default() % self.cycle
    }
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn five_ten_and_fifteen_hertz_have_the_papers_six_ticks() {
        let clock = Clock::new(&[15, 10, 5]).unwrap();
        let ticks = std::iter::successors(Some(0), |&tick| Some(clock.after(tick)));
        let frames = ticks.take(5).map(|tick| (tick, Vec::from_iter(clock.due(tick))));
        let expected = [(0, vec![0, 1, 2]), (2, vec![0]), (3, vec![1]), (4, vec![0])];
        assert!(frames.eq(expected.iter().cloned().cycle().take(5)));
        assert_eq!(clock.cycle, 6);
    }

    #[test]
    fn ticks_beyond_counting_are_refused() {
        assert!(Clock::new(&[u32::MAX, u32::MAX - 1, u32::MAX - 2]).is_none());
    }
}
