//! Statecharts in SCXML, as the W3C recommendation of 2015 defines them.
//!
//! A [`Chart`] never changes once it is read. All that does is plain data, so that a search can
//! store it. An [`Execution`] runs one chart on a simulated clock; a
//! composition joins several for a search.
//!
//! ```
//! use gridwitness_model_check::chart::{Chart, Execution};
//! use gridwitness_sim_core::{Duration, SimTime, Source};
//!
//! let chart = Chart::read(&Source::new("stairs.scxml", r#"
//!     <scxml>
//!       <state id="dark"><transition event="press" target="lit"/></state>
//!       <state id="lit">
//!         <onentry><send event="expired" delay="90s"/></onentry>
//!         <transition event="expired" target="dark"/>
//!       </state>
//!     </scxml>
//! "#))?;
//! let mut light = Execution::start(&chart)?;
//! light.send("press")?;
//! assert!(light.states().eq(["lit"]));
//! light.run_until(SimTime::ZERO + Duration::from_secs(90))?;
//! assert!(light.states().eq(["dark"]));
//! # Ok::<(), gridwitness_sim_core::Diagnostic>(())
//! ```

mod content;
mod execution;
mod future_sends;
mod macrostep;
mod read;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::{Duration, Source};
use gridwitness_verifier::expr::{Kind, Term};
use indexmap::{IndexMap, IndexSet};

use crate::value::Strings;
use crate::varint::{read_number, read_signed, write_number, write_signed};
pub use execution::{Execution, Output};
pub(crate) use future_sends::sends_in;
pub(crate) use macrostep::{Effect, Reaction};

/// The `<scxml>` element, among the states.
pub(crate) const ROOT: usize = 0;

/// The event for a send that is malformed (section 6.2.4).
const EXECUTION_ERROR: &str = "error.execution";
/// The event for a send whose target does not exist, or no longer does.
pub(crate) const COMMUNICATION_ERROR: &str = "error.communication";

/// A statechart whose names are bound and whose expressions are well typed.
#[derive(Clone, Debug)]
pub struct Chart {
    pub(crate) name: String,
    pub(crate) source: Source,
    /// Whether it says `datamodel="ecmascript"`.
    pub(crate) is_ecmascript: bool,
    /// In document order, so a state comes just before its descendants.
    pub(crate) states: Vec<State>,
    pub(crate) transitions: Vec<Transition>,
    pub(crate) sends: Vec<Send>,
    pub(crate) variables: IndexMap<String, Variable>,
    /// The events that it raises, `done.state` ones among them.
    pub(crate) events: IndexSet<String>,
    /// The strings in its expressions. The empty one comes first, so that zero is always false.
    pub(crate) strings: Strings,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(crate) id: String,
    pub(crate) kind: StateKind,
    pub(crate) parent: Option<usize>,
    /// The first state after its descendants.
    pub(crate) end: usize,
    /// Without its `histories`.
    pub(crate) children: Vec<usize>,
    pub(crate) histories: Vec<usize>,
    pub(crate) transitions: Vec<usize>,
    /// The transition that says where to go when nothing else does, for a compound or a history.
    pub(crate) initial: Option<usize>,
    /// A block for each `<onentry>`, since an error ends only its own.
    pub(crate) on_entry: Vec<Vec<Statement>>,
    on_exit: Vec<Vec<Statement>>,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum StateKind {
    #[default]
    Atomic,
    Compound,
    Parallel,
    Final,
    History {
        is_deep: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Transition {
    pub(crate) source: usize,
    /// None for an eventless transition.
    pub(crate) events: Vec<Descriptor>,
    pub(crate) guard: Option<Term>,
    pub(crate) targets: Vec<usize>,
    is_internal: bool,
    pub(crate) body: Vec<Statement>,
    pub(crate) span: Range<usize>,
}

/// Executable content. Events, sends and variables are given by their positions in the chart.
#[derive(Clone, Debug)]
pub(crate) enum Statement {
    Raise(usize),
    Send(usize),
    /// A send of a `type` that is not supported.
    Fail,
    /// Withdraws whatever is still delayed of the sends that have this id.
    Cancel(String),
    Assign(usize, Term),
    /// Runs the first branch whose condition is true.
    If(Vec<(Term, Vec<Statement>)>),
}

/// A `<send>` of an external event.
#[derive(Clone, Debug)]
pub(crate) struct Send {
    pub(crate) id: Option<String>,
    pub(crate) event: String,
    pub(crate) target: Target,
    pub(crate) delay: Duration,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// The chart's own queue of external events.
    Own,
    /// Whatever runs the chart.
    Parent,
    /// Another chart.
    Named(String, Address),
}

/// How a target names another chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    /// `Server`, which to the W3C is no target at all.
    Bare,
    /// `#_Server`
    Invoked,
    /// `#_scxml_Server`
    Session,
}

impl Address {
    /// The event that a send raises if there is no such chart.
    pub(crate) fn error(self) -> &'static str {
        if self == Self::Bare { EXECUTION_ERROR } else { COMMUNICATION_ERROR }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) kind: Kind,
    pub(crate) first: i64,
    pub(crate) is_assigned: bool,
}

impl Chart {
    /// The input that stands for every event that only a transition for `*` takes.
    pub const UNNAMED: &str = "*";

    /// Where its file first has a delayed send, for those who have no clock to give it.
    pub fn first_delay(&self) -> Option<Range<usize>> {
        self.sends.iter().find(|send| send.is_delayed()).map(|send| send.span.clone())
    }

    /// Where its file first has a send that fails when it runs alone.
    pub fn first_failure(&self) -> Option<Range<usize>> {
        self.sends.iter().find(|send| self.error_alone(send).is_some()).map(|it| it.span.clone())
    }

    /// The event that `send` raises in place of leaving, if the chart runs alone.
    pub(crate) fn error_alone(&self, send: &Send) -> Option<&'static str> {
        let Target::Named(name, address) = &send.target else { return None };
        // What runs the chart may stand in for one that it has invoked.
        let goes_outside = *address == Address::Invoked && !self.handles(address.error());
        (self.is_ecmascript && *name != self.name && !goes_outside).then(|| address.error())
    }

    /// Whether some transition is for `error`, and not by `*`.
    pub(crate) fn handles(&self, error: &str) -> bool {
        let mut descriptors = self.transitions.iter().flat_map(|transition| &transition.events);
        descriptors.any(|descriptor| descriptor.name().is_some() && descriptor.matches(error))
    }

    /// The proper ancestors of `state`, from its parent outwards.
    pub(crate) fn ancestors(&self, state: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.states[state].parent, |&inner| self.states[inner].parent)
    }

    /// The proper descendants of `state`.
    pub(crate) fn descendants(&self, state: usize) -> Range<usize> {
        state + 1..self.states[state].end
    }

    /// Whether it has a final state at its top.
    pub(crate) fn can_finish(&self) -> bool {
        self.states[ROOT].children.iter().any(|&child| self.states[child].kind == StateKind::Final)
    }

    /// The events that it raises or sends to itself.
    pub(crate) fn own_events(&self) -> impl Iterator<Item = &str> {
        let sent = self.sends.iter().filter(|send| send.target == Target::Own);
        self.events.iter().chain(sent.map(|send| &send.event)).map(String::as_str)
    }

    /// The active states that have no children, in document order.
    pub(crate) fn leaves<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = usize> {
        snapshot.active.iter().copied().filter(|&state| self.states[state].children.is_empty())
    }

    pub(crate) fn has_finished(&self, snapshot: &Snapshot) -> bool {
        let outermost = snapshot.active.first().map(|&state| &self.states[state]);
        outermost.is_some_and(|state| state.kind == StateKind::Final && state.parent == Some(ROOT))
    }

    /// Leaves out what follows from the rest: the states around the leaves, and the constants.
    pub(crate) fn encode(&self, snapshot: &Snapshot, bytes: &mut Vec<u8>) {
        write_states(self.leaves(snapshot), bytes);
        for (&history, states) in &snapshot.histories {
            write_states([history].into_iter().chain(states.iter().copied()), bytes);
        }
        write_states([], bytes);
        for (variable, &value) in self.variables.values().zip(&snapshot.values) {
            match variable.kind {
                _ if !variable.is_assigned => {}
                // The low bits of a small whole double are zeros.
                Kind::Number => write_number(value.reverse_bits() as u64, bytes),
                _ => write_signed(value, bytes),
            }
        }
    }

    /// Takes from the front of `bytes` what [`Self::encode`] wrote.
    pub(crate) fn decode(&self, bytes: &mut &[u8]) -> Snapshot {
        let mut active = BTreeSet::new();
        for leaf in read_states(bytes) {
            active.insert(leaf);
            active.extend(self.ancestors(leaf).filter(|&outer| outer != ROOT));
        }
        let mut histories = BTreeMap::new();
        while let [history, states @ ..] = &read_states(bytes)[..] {
            histories.insert(*history, states.to_vec());
        }
        let values = self.variables.values().map(|variable| match variable.kind {
            _ if !variable.is_assigned => variable.first,
            Kind::Number => read_number(bytes).reverse_bits() as i64,
            _ => read_signed(bytes),
        });
        Snapshot { active, histories, values: values.collect() }
    }
}

impl Send {
    pub(crate) fn is_delayed(&self) -> bool {
        self.delay != Duration::ZERO
    }
}

impl State {
    /// The event that says that it has finished.
    fn done_event(&self) -> String {
        format!("done.state.{}", self.id)
    }
}

/// A prefix of event names, in whole words: `bid` covers `bid` and `bid.late`, but not `bidder`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Descriptor(Option<String>);

impl Descriptor {
    /// `bid`, `bid.` and `bid.*` are all the same. A star anywhere else but alone is malformed.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if matches!(text, "*" | ".*") {
            return Some(Self(None));
        }
        let prefix = text.strip_suffix(".*").or(text.strip_suffix('.')).unwrap_or(text);
        is_event_name(prefix).then(|| Self(Some(prefix.to_owned())))
    }

    /// The shortest name that it covers, unless it covers them all.
    pub(crate) fn name(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// The name of each descriptor that matches `event`.
    pub(crate) fn names_covering(event: &str) -> impl Iterator<Item = &str> {
        event.match_indices('.').map(|(at, _)| &event[..at]).chain([event])
    }

    pub(crate) fn matches(&self, event: &str) -> bool {
        self.name().is_none_or(|prefix| {
            event.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }
}

impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("*"))
    }
}

fn is_event_name(text: &str) -> bool {
    !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || matches!(c, '*' | ','))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Snapshot {
    /// The configuration, without the root. A chart that has finished stays in its final state.
    pub(crate) active: BTreeSet<usize>,
    /// What each history state has recorded, if its parent has ever been left.
    pub(crate) histories: BTreeMap<usize, Vec<usize>>,
    pub(crate) values: Vec<i64>,
}

/// The root is in no list, so it ends each.
fn write_states(states: impl IntoIterator<Item = usize>, bytes: &mut Vec<u8>) {
    states.into_iter().chain([ROOT]).for_each(|state| write_number(state as u64, bytes));
}

fn read_states(bytes: &mut &[u8]) -> Vec<usize> {
    std::iter::repeat_with(|| read_number(bytes) as usize).take_while(|&it| it != ROOT).collect()
}
