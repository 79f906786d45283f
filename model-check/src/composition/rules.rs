//! The three structural rules of Mahmood, Ayani, Vlassov and Moradi, which need no search.
//!
//! They take every guard to be possibly true, so what they refuse is wrong in every run.

use std::collections::BTreeSet;

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::suggest;
use indexmap::IndexSet;

use super::read::is_reserved;
use super::{Composition, Member};
use crate::Format;
use crate::algorithms::reachable;
use crate::chart::{Chart, Descriptor, ROOT, StateKind};

impl Composition {
    /// Reports every breach of the rules together. For a lone chart they are only notices: it is
    /// composed with nothing, and a search shows where it gets stuck.
    pub(super) fn check_structure(&self) -> Result<Vec<Diagnostic>, Diagnostic> {
        let dead_ends = self.members.iter().flat_map(dead_ends);
        let unsent = (0..self.members.len()).flat_map(|member| self.unsent(member));
        let breaches = dead_ends.chain(unsent).chain(self.endless());
        match Format::of(&self.source) {
            Some(Format::Chart) => Ok(breaches.chain(failures(&self.members[0])).collect()),
            _ => Diagnostic::gather(breaches).map(|()| Vec::new()),
        }
    }

    /// Rule 2: every event that is awaited has a sender.
    fn unsent(&self, member: usize) -> impl Iterator<Item = Diagnostic> {
        let Member { name, chart, inputs, .. } = &self.members[member];
        let routes = self.members.iter().flat_map(|sender| &sender.routes);
        let incoming = routes.filter(|route| route.to == Some(member));
        let incoming = IndexSet::<_>::from_iter(incoming.map(|it| &*self.messages[it.message]));
        let local = chart.own_events().chain(inputs.iter().map(String::as_str));
        let sent = local.chain(incoming.iter().copied()).flat_map(Descriptor::names_covering);
        let sent = IndexSet::<_>::from_iter(sent);
        let awaited =
            chart.transitions.iter().flat_map(|it| it.events.iter().map(move |e| (it, e)));
        let mut reported = IndexSet::new();
        awaited.filter_map(move |(transition, descriptor)| {
            let event = descriptor.name().filter(|&event| event != "error" && !is_reserved(event))?;
            (!sent.contains(event) && reported.insert(event)).then(|| {
                let other = match incoming.is_empty() {
                    true => String::new(),
                    false => format!("; or else {}", suggest(event, &incoming)),
                };
                let problem = format!("`{name}` awaits `{event}`, but nothing sends it there");
                chart.source.error(transition.span.clone(), problem).help(format!(
                    "every awaited event needs a sender, or a place among the chart's `inputs`{other}"
                ))
            })
        })
    }

    /// Rule 3: a final state can be reached, in each chart that has one at its top, and in some
    /// chart if the composition `terminates`.
    fn endless(&self) -> Vec<Diagnostic> {
        let finite = || self.members.iter().filter(|member| member.chart.can_finish());
        if let (Some(span), None) = (&self.terminates, finite().next()) {
            let problem = "this is meant to terminate, but no chart has a final state at its top";
            return vec![self.source.error(span.clone(), problem).help("give one a final state")];
        }
        let breach = |Member { name, chart, .. }: &Member| {
            let mut finals = chart.states[ROOT].children.clone();
            finals.retain(|&state| chart.states[state].kind == StateKind::Final);
            let entered = entered(chart);
            (!finals.iter().any(|state| entered.contains(state))).then(|| {
                let state = &chart.states[finals[0]];
                let problem = format!("`{name}` can never reach its final state `{}`", state.id);
                let help = "add a transition that leads there from a state that can be reached";
                chart.source.error(state.span.clone(), problem).help(help)
            })
        };
        finite().filter_map(breach).collect()
    }
}

/// The sends that fail because their chart is alone.
fn failures(Member { chart, routes, .. }: &Member) -> impl Iterator<Item = Diagnostic> {
    chart.sends.iter().zip(routes).filter_map(|(send, route)| {
        let (event, error) = (&send.event, route.error?);
        let problem = format!("the send of `{event}` raises `{error}`, as its target is not there");
        let error = chart.source.error(send.span.clone(), problem);
        Some(error.help("check the chart in a composition, or send to `#_parent`"))
    })
}

/// Rule 1: every state has an exit or is final.
fn dead_ends(Member { name, chart, .. }: &Member) -> impl Iterator<Item = Diagnostic> {
    let states = chart.states.iter().enumerate().skip(1);
    let dead =
        states.filter(|&(it, state)| state.kind == StateKind::Atomic && !has_exit(chart, it));
    dead.map(move |(_, state)| {
        let problem = format!("the state `{}` of `{name}` has no exit, and is not final", state.id);
        let help = "give it a way out, or make it final: <final> in SCXML, final=\"true\" in a BOM";
        chart.source.error(state.span.clone(), problem).help(help)
    })
}

/// An ancestor's transition will do, and so will one that leaves a parallel state around it.
fn has_exit(chart: &Chart, state: usize) -> bool {
    let is_left = |outer: usize| {
        let inside = chart.descendants(outer);
        let transitions = chart.states[inside.clone()].iter().flat_map(|it| &it.transitions);
        transitions.flat_map(|&it| &chart.transitions[it].targets).any(|it| !inside.contains(it))
    };
    [state].into_iter().chain(chart.ancestors(state)).any(|outer| {
        let own = &chart.states[outer];
        !own.transitions.is_empty() || own.kind == StateKind::Parallel && is_left(outer)
    })
}

/// The states that some chain of transitions enters.
fn entered(chart: &Chart) -> BTreeSet<usize> {
    reachable([ROOT], |number| {
        let state = &chart.states[number];
        let transitions = state.transitions.iter().chain(&state.initial);
        let regions = state.children.iter().filter(|_| state.kind == StateKind::Parallel);
        let targets = transitions.flat_map(|&it| &chart.transitions[it].targets);
        targets.chain(&state.parent).chain(regions).copied()
    })
}
