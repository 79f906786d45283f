//! An assembly as a [`System`], after section 5 of the Cadena paper.
//!
//! Components are passive. The event channel has a thread and a queue for each rate group, and a
//! clock whose timeouts start all work. See `docs/design/assemblies.md`.
//!
//! Each dispatch, test, choice, assignment, publication, call and return is one step, named as in
//! `AirFrame.dataOut.get_data at 20 Hz: dataStatus = fresh`. Each way of a test has its own name,
//! so the transitions that never fire are the dead branches. A `tick` times out every group that is
//! due, and waits only until those groups are idle. A `queue` holds at most 1,024 events. After a
//! `queue overflow` or a `call cycle`, a property that the search did not refute is inconclusive.
//!
//! # Events
//!
//! - `send timeout.20`: the 20 Hz group times out. `GPS receive timeout.20`: that is dispatched.
//! - `send GPS.outDataAvailable`: `GPS` publishes. `AirFrame receive GPS.outDataAvailable`: that is
//!   dispatched. A correlated delivery is a receipt of each of its events.
//! - `AirFrame send GPS.dataOut.get_data`, `receive GPS.dataOut.get_data`: a call.
//! - `AirFrame receive GPS.dataOut.get_data.return`: its return.
//!
//! # Differences from Cadena
//!
//! - A correlator is no automaton. It does not count events, and forgets all when it delivers.
//! - The timeouts of one tick are one step, and the scheduler orders their handlers.
//! - A thread takes an event whenever it has one and may run, not only after a timeout.
//! - Overflow and re-entry, to which the paper gives no meaning, are reported.
//! - A port with no script always does what it may trigger. `choose { ... } or { }` says "may".
//! - Turning events into calls changes the order of handlers, so it is the option `dispatch`.
//!
//! # Correlation
//!
//! A correlator notes each event that it hears, and merges one that it has noted already with the
//! first. As soon as its `and` and `or` are met, it queues one delivery.

mod describe;
mod plan;
mod run;

use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::document::{Text, Value};
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::Event;
use gridwitness_verifier::expr::{Expr, ExprError, Kind, Term};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Assembly;
use super::behaviour::Behaviours;
use crate::form::entries;
use crate::{Action, Atom, Claim, Model, Requirement, Step, Successors, System};
use plan::Plan;
use run::{Move, State};

/// The property that every assembly is asked, unless it has its own of this name.
const FRAMES_END: &str = "frames_end";

/// Makes `assembly` ready to search.
pub(super) fn model(
    assembly: Assembly,
    behaviours: Behaviours,
    channel: Channel,
) -> Result<Model, Diagnostic> {
    let plan = plan::link(&assembly, &behaviours, channel)?;
    let Assembly { name, constants, mut requirements, .. } = assembly;
    if requirements.iter().all(|requirement| requirement.name != FRAMES_END) {
        // Events that feed each other for ever stop the clock, and so would hide all later frames.
        let text = format!("always eventually send {}", plan.groups[0].timeout.name);
        let source = Source::new(FRAMES_END, text);
        requirements.push(Requirement::parse(FRAMES_END, Claim::EveryRun, &source)?);
    }
    requirements.iter_mut().for_each(|it| it.is_always_checked = it.name == FRAMES_END);
    let model = Model::validated(name, &constants, AssemblySystem::new(plan), requirements)?;
    Ok(Model { notices: behaviours.notices, ..model })
}

struct AssemblySystem {
    plan: Plan,
    /// Each action that has been met, by its number.
    moves: IndexSet<Move, FxBuildHasher>,
    /// Each atom's, by its number.
    conditions: Vec<Term>,
    /// The state whose successors are sought, and one of them. Both keep their memory.
    before: State,
    after: State,
}

impl AssemblySystem {
    fn new(plan: Plan) -> Self {
        let (before, after) = (plan.initial(), plan.initial());
        Self { plan, moves: IndexSet::default(), conditions: Vec::new(), before, after }
    }
}

impl System for AssemblySystem {
    fn transitions(&self) -> &[String] {
        &self.plan.transitions
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::new();
        self.plan.initial().encode(&mut bytes);
        Ok(bytes)
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        let Self { plan, moves, before, after, .. } = self;
        before.decode(state);
        if before.channel_fault.is_some() {
            return Ok(());
        }
        let mut add = |made, after: &State| {
            let action = Action(moves.insert_full(made).0 as u32);
            into.push_with(action, |bytes| after.encode(bytes));
        };
        for group in plan.runnable(before) {
            for way in 0..plan.ways(before, group) {
                after.decode(state);
                let made = plan.advance(after, group, way);
                add(made.map_err(|error| error.in_file(&plan.source))?, after);
            }
        }
        if plan.may_tick(before) {
            add(plan.tick(before), before);
        }
        Ok(())
    }

    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
        let scope = self.plan.symbols.scope(&self.plan.variables);
        self.conditions.push(scope.compile(condition, Some(Kind::Bool))?);
        Ok(Atom(self.conditions.len() as u32 - 1))
    }

    fn holds(&mut self, Atom(number): Atom, state: &[u8]) -> Result<bool, Diagnostic> {
        let value = self.conditions[number as usize].evaluate(&|it| self.plan.value(state, it));
        let fault = |it: ExprError| Diagnostic::new(format!("in a property, {it}")).help(it.help);
        Ok(value.map_err(fault)? != 0)
    }

    fn step(&self, Action(number): Action) -> Step {
        self.plan.step(&self.moves[number as usize])
    }

    fn describe(&self, bytes: &[u8]) -> Vec<(String, String)> {
        let mut state = self.plan.initial();
        state.decode(bytes);
        self.plan.describe(&state)
    }

    fn events(&self) -> Vec<Event> {
        self.plan.events()
    }

    fn is_cut_short(&mut self, state: &[u8]) -> bool {
        self.before.decode(state);
        self.before.channel_fault.is_some()
    }
}

const KEYS: [&str; 3] = ["scheduling", "dispatch", "queue"];
const MAX_QUEUE: usize = 1024;

/// How the event channel works.
#[derive(Clone, Copy, Debug)]
pub(in crate::assembly) struct Channel {
    /// Whether a thread runs only while every faster one is idle.
    is_rate_monotonic: bool,
    /// Whether an uncorrelated event within one rate group is a call, and so skips the queue.
    is_direct: bool,
    /// The most events that wait in one rate group.
    queue: usize,
}

impl Channel {
    /// Whether an argument of `--set` is for the channel to judge.
    pub(in crate::assembly) fn takes(argument: &str) -> bool {
        !argument.trim_start().starts_with("constants.")
    }

    /// The settings of `table`, as `overrides` change them.
    pub(in crate::assembly) fn read(
        assembly: &Assembly,
        table: Option<Value<'_>>,
        overrides: &[String],
    ) -> Result<Self, Diagnostic> {
        let mut channel = Self { is_rate_monotonic: true, is_direct: false, queue: 16 };
        for (key, value) in entries(table)? {
            if !KEYS.contains(&&*key.text) {
                return Err(key.unknown_key(&assembly.source, KEYS));
            }
            let span = value.span();
            let text = match (value.as_integer(), value.text()) {
                (Some(number), _) => number.to_string(),
                (_, Ok(word)) => word.text,
                _ => assembly.source.text()[span.clone()].to_owned(),
            };
            channel.set(&assembly.source, &key.text, Text { text, span })?;
        }
        for argument in overrides {
            let source = Source::new("--set", &**argument);
            let (key, text) = argument.split_once('=').ok_or_else(|| {
                let error = source.error(0..argument.len(), "this is not of the form KEY=VALUE");
                error.help("write it like `--set channel.scheduling=arbitrary`")
            })?;
            let name = key.trim().strip_prefix("channel.").filter(|name| KEYS.contains(name));
            let name = name.ok_or_else(|| {
                let constants = assembly.constants.keys().map(|name| format!("constants.{name}"));
                let known = KEYS.iter().map(|key| format!("channel.{key}")).chain(constants);
                let error = source.error(0..key.len(), format!("unknown key `{}`", key.trim()));
                error.help(suggest(key.trim(), known))
            })?;
            let text = text.trim().trim_matches(['"', '\'']).to_owned();
            channel.set(&source, name, Text { text, span: key.len() + 1..argument.len() })?;
        }
        Ok(channel)
    }

    fn set(&mut self, source: &Source, key: &str, value: Text) -> Result<(), Diagnostic> {
        let Text { text, span } = value;
        let refuse =
            |help| source.error(span.clone(), format!("`{key}` cannot be `{text}`")).help(help);
        let word = text.trim().to_lowercase().replace(['_', ' '], "-");
        let is_first = |choices: [&str; 2]| match choices.iter().position(|it| *it == word) {
            Some(position) => Ok(position == 0),
            None => Err(refuse(suggest(&word, choices))),
        };
        match key {
            "scheduling" => self.is_rate_monotonic = is_first(["rate-monotonic", "arbitrary"])?,
            "dispatch" => self.is_direct = is_first(["direct", "queued"])?,
            _ => {
                let length = word.parse().ok().filter(|length| (1..=MAX_QUEUE).contains(length));
                let help = format!("write a whole number from 1 to {MAX_QUEUE}");
                self.queue = length.ok_or_else(|| refuse(help))?;
            }
        }
        Ok(())
    }
}
