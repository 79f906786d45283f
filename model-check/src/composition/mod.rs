//! Statecharts that send each other events through first-in, first-out inboxes.
//!
//! A step is one chart's whole reaction to one event. The charts take their steps in any order.
//! The file and its meaning are described in `docs/statecharts.md`.

mod condition;
mod delays;
mod moves;
mod read;
mod replies;
mod rules;
mod state;
mod system;
mod waits;
mod zone;

use std::ops::Range;

use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::Expr;
use gridwitness_verifier::tester::Tester;
use indexmap::IndexSet;

use self::system::CompositionSystem;
use self::waits::Part;
use crate::chart::{Chart, Descriptor};
use crate::form::Constants;
use crate::tester::TesterDriver;
use crate::{Model, Requirement};

/// Charts, the ways between them, and what is asked of them.
#[derive(Clone, Debug)]
pub(crate) struct Composition {
    pub(crate) name: String,
    pub(crate) source: Source,
    pub(crate) constants: Constants,
    pub(crate) members: Vec<Member>,
    parts: Vec<Part>,
    /// The names of the events that charts send.
    pub(crate) messages: IndexSet<String>,
    pub(crate) transport: Transport,
    /// Where it may stop, if not just where its charts have finished.
    pub(crate) end: Option<Expr>,
    /// Where its file says that it is meant to come to an end, if it does.
    terminates: Option<Range<usize>>,
    pub(crate) requirements: Vec<Requirement>,
    tester: Option<Tester>,
}

/// A chart under the name that the others know it by.
#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) chart: Chart,
    /// The events that may come from outside at any time.
    pub(crate) inputs: Vec<String>,
    /// One for each of the chart's sends.
    pub(crate) routes: Vec<Route>,
    /// Whether it has a transition for the error of a send to a chart that has finished.
    handles_undelivered: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Route {
    /// Its position in [`Composition::messages`].
    pub(crate) message: usize,
    /// The member that gets it, unless it leaves the composition.
    pub(crate) to: Option<usize>,
    /// The event that the send raises instead, if it has no such target.
    error: Option<&'static str>,
}

/// How messages travel.
#[derive(Clone, Debug)]
pub(crate) struct Transport {
    /// The most messages in one inbox.
    capacity: usize,
    lossy: Vec<Descriptor>,
    /// The most messages that one run loses, if there is a most.
    losses: Option<u64>,
    /// Whether a message that enables nothing stays in its inbox, and lets later ones pass.
    defers: bool,
    /// If it is `prompt`, the nanoseconds of which every delay is a multiple.
    time_unit: Option<u64>,
}

impl Composition {
    /// Checks its structure and its properties, and makes it ready to search.
    pub(crate) fn into_model(mut self) -> Result<Model, Diagnostic> {
        let notices = self.check_structure()?;
        let tester = self.tester.take();
        let (name, requirements) = (self.name.clone(), std::mem::take(&mut self.requirements));
        let constants = self.constants.clone();
        let model =
            Model::validated(name, &constants, CompositionSystem::new(self)?, requirements)?;
        if let Some(tester) = &tester {
            TesterDriver::new(tester, &*model.system)?;
        }
        Ok(Model { tester, notices, ..model })
    }

    /// The sends to `member` of an event that `descriptor` covers, each after the member that has it.
    fn sends_to(
        &self,
        member: usize,
        descriptor: &Descriptor,
    ) -> impl Iterator<Item = (usize, usize)> {
        self.members.iter().enumerate().flat_map(move |(sender, Member { routes, .. })| {
            let fitting = routes.iter().enumerate().filter(move |(_, route)| {
                route.to == Some(member) && descriptor.matches(&self.messages[route.message])
            });
            fitting.map(move |(send, _)| (sender, send))
        })
    }
}
