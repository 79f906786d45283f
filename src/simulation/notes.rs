//! `run.json`: what the page of a run shows that is in neither its summary nor its tables.

use std::collections::BTreeMap;

use gridwitness_net_sim::FaultSettings;
use gridwitness_sim_core::{HostId, HostRange, Hosts, SimTime};
use gridwitness_verifier::CheckReport;
use gridwitness_verifier::diagram::Diagram;
use serde::{Deserialize, Serialize};

/// How many slices of the run violations are counted in.
const SLICES: u64 = 300;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub(crate) scenario: String,
    /// A shell's line that runs it again.
    pub(crate) command: String,
    /// How many homes the indoor temperatures are taken from.
    pub(crate) sampled_homes: u32,
    pub(crate) checks: Vec<CheckNotes>,
    /// For each example that is one home's, the positions of the faults that are for other homes.
    pub(crate) spared: BTreeMap<String, Vec<usize>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct CheckNotes {
    pub(crate) name: String,
    /// Kept if it was violated, since its file may change.
    pub(crate) diagram: Option<Outline>,
    /// The slices of the run that have any.
    pub(crate) violations: Vec<Slice>,
}

/// The violations in one slice of the run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Slice {
    pub(crate) first_s: f64,
    pub(crate) last_s: f64,
    pub(crate) count: u64,
}

/// What is drawn of a diagram.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Outline {
    /// The id and the name of each.
    pub(crate) participants: Vec<(String, String)>,
    /// The caption of each part of each fragment.
    pub(crate) fragments: Vec<Vec<String>>,
    pub(crate) messages: Vec<Arrow>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arrow {
    pub(crate) from: Option<String>,
    pub(crate) to: Option<String>,
    pub(crate) name: String,
    pub(crate) line: usize,
    pub(crate) asynchronous: bool,
    pub(crate) dotted: bool,
    pub(crate) lost: bool,
    /// Each enclosing fragment and its part, outermost first.
    pub(crate) inside: Vec<(usize, usize)>,
}

impl Notes {
    pub(crate) const FILE: &str = "run.json";

    pub(super) fn new(scenario: &str) -> Self {
        let (scenario, command) = (scenario.to_owned(), "gridwitness run scenario.toml".to_owned());
        Self { scenario, command, ..Self::default() }
    }

    /// Notes which of `faults` cannot have touched the first example of each kind of violation.
    pub(super) fn spare(
        &mut self,
        reports: &[CheckReport],
        faults: &[FaultSettings],
        (hosts, homes): (&Hosts, HostRange),
    ) {
        let groups = reports.iter().flat_map(|report| &report.violations);
        for instance in groups.map(|group| &group.first.instance) {
            // A name may have a slash in it.
            let starts = instance.match_indices('/').map(|(at, _)| &instance[..at]);
            let names = [instance.as_str()].into_iter().chain(starts).chain(instance.split('/'));
            let found =
                names.filter_map(|name| hosts.find(name)).find(|&host| homes.contains(host));
            let Some(home) = found else { continue };
            let spared = (0..faults.len()).filter(|&at| spares(&faults[at], home, hosts, homes));
            self.spared.insert(instance.clone(), spared.collect());
        }
    }
}

/// Whether `fault` names only homes, and `home` is not among them.
fn spares(fault: &FaultSettings, home: HostId, hosts: &Hosts, homes: HostRange) -> bool {
    let mut names = fault.homes.iter().flatten().chain(&fault.link).chain(&fault.node).peekable();
    let is_others = |named: HostRange| homes.contains(named.first()) && !named.contains(home);
    names.peek().is_some() && names.all(|name| hosts.select(name).is_some_and(is_others))
}

impl From<&Diagram> for Outline {
    fn from(diagram: &Diagram) -> Self {
        let participants = diagram.participants().iter();
        let fragments = diagram.fragments().iter().map(|fragment| {
            let captions = fragment.operands.iter().enumerate().map(|(index, part)| match index {
                0 => format!("{} {}", fragment.kind, part.text),
                _ => format!("else {}", part.text),
            });
            captions.collect()
        });
        let messages = diagram.messages().iter().filter(|it| !it.hidden).map(|message| Arrow {
            from: message.from.clone(),
            to: message.to.clone(),
            name: message.interaction(),
            line: message.line(),
            asynchronous: message.thin_head,
            dotted: message.dotted,
            lost: message.cross,
            inside: message.inside.clone(),
        });
        Self {
            participants: participants.map(|it| (it.id.clone(), it.display.clone())).collect(),
            fragments: fragments.collect(),
            messages: messages.collect(),
        }
    }
}

/// Counts one check's violations over time, so that nobody need read them all to draw them.
#[derive(Clone, Debug)]
pub(super) struct Density {
    width: u64,
    /// The first time, the last, and the count.
    slices: Vec<(SimTime, SimTime, u64)>,
}

impl Density {
    pub(super) fn new(end: SimTime) -> Self {
        let slices = vec![(SimTime::NEVER, SimTime::ZERO, 0); SLICES as usize];
        Self { width: end.as_nanos() / SLICES + 1, slices }
    }

    pub(super) fn add(&mut self, at: SimTime) {
        let index = (at.as_nanos() / self.width).min(SLICES - 1);
        let (first, last, count) = &mut self.slices[index as usize];
        (*first, *last, *count) = (at.min(*first), at.max(*last), *count + 1);
    }

    pub(super) fn slices(&self) -> Vec<Slice> {
        let used = self.slices.iter().filter(|(.., count)| *count > 0);
        let slice = |&(first, last, count): &(SimTime, SimTime, u64)| Slice {
            first_s: first.as_secs_f64(),
            last_s: last.as_secs_f64(),
            count,
        };
        used.map(slice).collect()
    }
}
