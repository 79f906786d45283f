//! How a model reacts: it takes a signal, and then moves by itself until it comes to rest.
//!
//! Of the steps that it could take, it takes the first. A reaction thus depends only on the state
//! and the signal, so it is worked out once and then shared by all homes.

use gridwitness_model_check::chart::Chart;
use gridwitness_model_check::{Step, Successors, System};
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::automaton::{Direction, Event};
use indexmap::{IndexMap, IndexSet};

use super::home::{Command, Signal};

/// The most steps in one reaction.
const STEP_LIMIT: usize = 1000;
/// The most states of rest, over all homes.
const STATE_LIMIT: usize = 1_000_000;

/// A state of rest, or the initial state.
#[derive(Clone, Copy, Debug)]
pub(super) struct State(u32);

impl State {
    pub(super) const INITIAL: Self = Self(0);
}

#[derive(Clone, Debug)]
pub(super) struct Reaction {
    pub(super) commands: Box<[Command]>,
    pub(super) rest: State,
}

pub(super) struct Machine {
    name: String,
    system: Box<dyn System>,
    /// For each state, the reactions that have been needed so far, by signal.
    states: IndexMap<Vec<u8>, [Option<Reaction>; Signal::ALL.len()]>,
}

impl Machine {
    /// Refuses a `system`, read from `source`, that has messages which nobody would hear or send.
    pub(super) fn new(mut system: Box<dyn System>, source: &Source) -> Result<Self, Diagnostic> {
        let mut events = system.events();
        events.retain(|event| event.interaction != Chart::UNNAMED);
        events.iter().try_for_each(|event| check_partner(event, &events, source))?;
        let states = IndexMap::from([(system.initial()?, Default::default())]);
        let mut machine = Self { name: source.name().to_owned(), system, states };
        // Every run begins with this, so a fault in it can be reported before time zero.
        machine.react(State::INITIAL, Signal::RoundStart)?;
        Ok(machine)
    }

    pub(super) fn react(&mut self, state: State, signal: Signal) -> Result<&Reaction, Diagnostic> {
        let (row, column) = (state.0 as usize, signal as usize);
        if self.states[row][column].is_none() {
            self.states[row][column] = Some(self.work_out(row, signal)?);
        }
        Ok(self.states[row][column].as_ref().expect("it has just been worked out"))
    }

    fn work_out(&mut self, row: usize, signal: Signal) -> Result<Reaction, Diagnostic> {
        let (state, _) = self.states.get_index(row).expect("states are never forgotten");
        let (mut state, mut commands) = (state.clone(), Vec::new());
        // Only the initial state can have anything left to do.
        self.settle(&mut state, &mut commands, "at its start")?;
        if self.advance(&mut state, Some(signal), &mut commands)?.is_some() {
            self.settle(&mut state, &mut commands, &format!("after `{}`", signal.name()))?;
        }
        let entry = self.states.entry(state);
        let rest = entry.index();
        if rest == STATE_LIMIT {
            let problem = format!("`{}` has reached more than {STATE_LIMIT} states", self.name);
            return Err(Diagnostic::new(problem).help("look for something that grows for ever"));
        }
        entry.or_default();
        Ok(Reaction { commands: commands.into(), rest: State(rest as u32) })
    }

    fn settle(
        &mut self,
        state: &mut Vec<u8>,
        commands: &mut Vec<Command>,
        when: &str,
    ) -> Result<(), Diagnostic> {
        let mut taken = Vec::new();
        while let Some(transition) = self.advance(state, None, commands)? {
            taken.push(transition);
            if taken.len() > STEP_LIMIT {
                return Err(self.restless(when, &taken[STEP_LIMIT / 2..]));
            }
        }
        Ok(())
    }

    /// Takes the first step that waits for `signal`, or for nothing, and gives its transition.
    fn advance(
        &mut self,
        state: &mut Vec<u8>,
        signal: Option<Signal>,
        commands: &mut Vec<Command>,
    ) -> Result<Option<usize>, Diagnostic> {
        let mut successors = Successors::default();
        self.system.successors(state, &mut successors)?;
        let steps = successors.iter().map(|(action, next)| (self.system.step(action), next));
        let fitting = steps.filter(|(step, _)| signals(step).eq(signal) && !is_unnamed(step));
        let Some((step, next)) = fitting.min_by_key(|(step, _)| step.transition) else {
            return Ok(None);
        };
        if self.system.is_cut_short(next) {
            let name = &self.system.transitions()[step.transition];
            let problem = format!("`{}` overflows a queue of its own at `{name}`", self.name);
            return Err(Diagnostic::new(problem).help("`model check` shows the steps to it"));
        }
        next.clone_into(state);
        commands.extend(interactions(&step, Direction::Send).filter_map(command));
        Ok(Some(step.transition))
    }

    fn restless(&self, when: &str, repeated: &[usize]) -> Diagnostic {
        let names = repeated.iter().map(|&transition| &*self.system.transitions()[transition]);
        let names = Vec::from_iter(IndexSet::<_>::from_iter(names)).join("`, `");
        Diagnostic::new(format!(
            "`{}` never comes to rest {when}: it still takes `{names}` after {STEP_LIMIT} steps",
            self.name
        ))
        .help("make one of these wait for an input, or use up something that it needs")
    }
}

fn interactions(step: &Step, direction: Direction) -> impl Iterator<Item = &str> {
    let events = step.messages.iter().map(|happening| &happening.event);
    events.filter(move |event| event.direction == direction).map(|event| &*event.interaction)
}

fn signals(step: &Step) -> impl Iterator<Item = Signal> {
    let signal = |name| Signal::ALL.into_iter().find(|signal| signal.name() == name);
    interactions(step, Direction::Receive).filter_map(signal)
}

/// A home has no events but its signals, so it never gives a chart an unnamed one.
fn is_unnamed(step: &Step) -> bool {
    interactions(step, Direction::Receive).any(|name| name == Chart::UNNAMED)
}

fn command(name: &str) -> Option<Command> {
    Command::ALL.into_iter().find(|command| command.name() == name)
}

/// The other end of `event` must be the home, or among the model's own `events`.
fn check_partner(event: &Event, events: &[Event], source: &Source) -> Result<(), Diagnostic> {
    let name = &*event.interaction;
    let (known, problem) = match event.direction {
        Direction::Receive => (Signal::ALL.map(Signal::name), "is no input of a home"),
        Direction::Send => (Command::ALL.map(Command::name), "is no action of a home"),
    };
    let is_partner =
        |other: &Event| other.interaction == name && other.direction != event.direction;
    if known.contains(&name) || events.iter().any(is_partner) {
        return Ok(());
    }
    let error = Diagnostic::new(format!("in `{}`, `{name}` {problem}", source.name()));
    let error = error.help(suggest(name, known));
    Err(match first_use(name, source.text()) {
        Some(at) => error.at(source, at..at + name.len()),
        None => error,
    })
}

/// Where `text` first has the whole word `name` on a line that is not a comment.
fn first_use(name: &str, text: &str) -> Option<usize> {
    let is_word = |mark: char| mark.is_alphanumeric() || mark == '_';
    text.match_indices(name).map(|(at, _)| at).find(|&at| {
        let before = text[..at].rsplit('\n').next().unwrap_or_default();
        let is_part = before.ends_with(is_word) || text[at + name.len()..].starts_with(is_word);
        // In a chart, `#_` begins a target.
        !is_part && !before.replace("#_", "").contains('#')
    })
}
