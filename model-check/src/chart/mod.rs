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
mod data;
mod descriptor;
mod entry;
mod execution;
mod grammar;
mod macrostep;
mod prospect;
mod read;
mod snapshot;

use std::ops::Range;

use gridwitness_sim_core::{Duration, Source};
use gridwitness_verifier::expr::{Kind, Term};
use indexmap::{IndexMap, IndexSet};

pub(crate) use descriptor::Descriptor;
pub use execution::{Execution, Output};
pub(crate) use macrostep::{Effect, Reaction};
pub(crate) use prospect::sends_in;
pub(crate) use snapshot::Snapshot;

use crate::value::Strings;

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

#[derive(Clone, Debug)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StateKind {
    Atomic,
    Compound,
    Parallel,
    Final,
    History { is_deep: bool },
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
