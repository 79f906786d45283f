//! A composition as a transition system.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::automaton::{Direction, Event};
use gridwitness_verifier::expr::{Expr, ExprError};
use indexmap::IndexSet;

use super::condition::Condition;
use super::moves::{Cause, Disposition, Move};
use super::{Composition, Member, Route, has_overflow};
use crate::{Action, Atom, Knot, MessageEvent, Step, Successors, System};

/// A composition, ready to search. Its transitions are the events that can come to each chart, as
/// in `Waiter.Order`, and an action is one of these with all that the chart then sends.
#[derive(Clone, Debug)]
pub(super) struct CompositionSystem {
    composition: Composition,
    names: Vec<String>,
    moves: IndexSet<Move>,
    conditions: Vec<Condition>,
    end: Option<Atom>,
}

impl CompositionSystem {
    /// Fails if a chart cannot start, or the composition's `end` is ill typed.
    pub(super) fn new(composition: Composition) -> Result<Self, Diagnostic> {
        let mut names = IndexSet::new();
        let initial = composition.initial()?;
        for (number, member) in composition.members.iter().enumerate() {
            let start = initial.members[number].is_starting.then_some(Cause::Start);
            let inputs = (0..member.inputs.len()).map(Cause::Input);
            let messages = composition.routes().filter(|(_, route)| route.to == Some(number));
            let messages =
                messages.map(|(_, route)| Cause::Message(route.message, Disposition::Taken));
            let causes = start.into_iter().chain(inputs).chain(messages);
            let expiries = member.chart.sends.iter().enumerate();
            let expiries = expiries
                .filter(|&(it, send)| send.is_delayed() && member.routes[it].error.is_none());
            let causes = causes.chain(expiries.map(|(send, _)| Cause::Expiry(send)));
            names.extend(causes.map(|cause| composition.transition(number, cause)));
        }
        let (names, end) = (Vec::from_iter(names), composition.end.clone());
        let (moves, conditions) = Default::default();
        let mut system = Self { composition, names, moves, conditions, end: None };
        let end = end.map(|end| system.atom(&end)).transpose();
        system.end = end.map_err(|error| error.in_file(&system.composition.source))?;
        Ok(system)
    }
}

impl Composition {
    /// The route of every send that can be made, with the member that has it.
    fn routes(&self) -> impl Iterator<Item = (usize, Route)> {
        let members = self.members.iter().enumerate();
        let all = members.flat_map(|(from, it)| it.routes.iter().map(move |&route| (from, route)));
        all.filter(|(_, route)| route.error.is_none())
    }

    fn transition(&self, member: usize, cause: Cause) -> String {
        let Member { name, chart, inputs, .. } = &self.members[member];
        let event = match cause {
            Cause::Start => "start",
            Cause::Input(input) => &inputs[input],
            Cause::Message(message, _) => &self.messages[message],
            Cause::Expiry(send) => &chart.sends[send].event,
        };
        format!("{name}.{event}")
    }

    fn event(&self, member: usize, direction: Direction, name: &str) -> Event {
        Event::new(direction, &self.members[member].name, name)
    }

    /// One end of a message. If its name goes to several charts, its content says to which, so that
    /// a diagram joins the right ends.
    fn message_event(&self, member: usize, direction: Direction, route: Route) -> MessageEvent {
        let is_shared =
            self.routes().any(|(_, it)| it.message == route.message && it.to != route.to);
        let to = route.to.filter(|_| is_shared);
        MessageEvent {
            event: self.event(member, direction, &self.messages[route.message]),
            content: to.map_or(String::new(), |to| format!("to {}", self.members[to].name)),
        }
    }
}

impl System for CompositionSystem {
    fn transitions(&self) -> &[String] {
        &self.names
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = Vec::new();
        self.composition.encode(&self.composition.initial()?, &mut bytes);
        Ok(bytes)
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        let Self { composition, moves, .. } = self;
        let state = composition.decode(state);
        for (member, cause) in composition.causes(&state)? {
            let (made, next) = composition.make(&state, member, cause)?;
            let action = Action(moves.insert_full(made).0 as u32);
            into.push_with(action, |bytes| composition.encode(&next, bytes));
        }
        Ok(())
    }

    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
        self.conditions.push(Condition::new(condition, &self.composition)?);
        Ok(Atom(self.conditions.len() as u32 - 1))
    }

    fn holds(&mut self, Atom(atom): Atom, state: &[u8]) -> Result<bool, Diagnostic> {
        let state = self.composition.decode(state);
        // The condition may have come from any file, or from none.
        self.conditions[atom as usize].holds(&self.composition, &state).map_err(|fault| {
            Diagnostic::new(format!("a condition has no value in some state: {}", fault.message))
                .help("rule this case out with `and`, `or` or `if`")
        })
    }

    fn step(&self, Action(action): Action) -> Step {
        let (composition, &Move { member, cause, ref sent }) =
            (&self.composition, &self.moves[action as usize]);
        let Member { name, chart, inputs, routes, .. } = &composition.members[member];
        let receipt = match cause {
            Cause::Input(input) => {
                let event = composition.event(member, Direction::Receive, &inputs[input]);
                Some(MessageEvent { event, content: String::new() })
            }
            Cause::Message(message, Disposition::Taken | Disposition::Discarded) => {
                let route = Route { message, to: Some(member), error: None };
                Some(composition.message_event(member, Direction::Receive, route))
            }
            Cause::Start | Cause::Expiry(_) | Cause::Message(_, Disposition::Lost) => None,
        };
        let remark = match cause {
            Cause::Message(_, Disposition::Discarded) => Some(("message", "discarded".to_owned())),
            Cause::Message(_, Disposition::Lost) => Some(("message", "lost".to_owned())),
            Cause::Expiry(send) => Some(("after", chart.sends[send].delay.to_string())),
            Cause::Start | Cause::Input(_) | Cause::Message(_, Disposition::Taken) => None,
        };
        let sends =
            sent.iter().map(|&it| composition.message_event(member, Direction::Send, routes[it]));
        let transition = composition.transition(member, cause);
        Step {
            transition: self.names.iter().position(|it| *it == transition).expect("all are named"),
            component: name.clone(),
            binding: Vec::from_iter(remark.map(|(key, value)| (key.to_owned(), value))),
            messages: receipt.into_iter().chain(sends).collect(),
        }
    }

    fn describe(&self, state: &[u8]) -> Vec<(String, String)> {
        self.composition.describe(&self.composition.decode(state))
    }

    fn events(&self) -> Vec<Event> {
        let (composition, mut events) = (&self.composition, IndexSet::new());
        for (number, member) in composition.members.iter().enumerate() {
            let inputs = member.inputs.iter();
            events.extend(inputs.map(|name| composition.event(number, Direction::Receive, name)));
        }
        for (from, Route { message, to, .. }) in composition.routes() {
            let name = &composition.messages[message];
            events.insert(composition.event(from, Direction::Send, name));
            events.extend(to.map(|to| composition.event(to, Direction::Receive, name)));
        }
        Vec::from_iter(events)
    }

    fn knot(&mut self, state: &[u8]) -> Result<Option<Knot>, Diagnostic> {
        if has_overflow(state) { Ok(None) } else { self.composition.find_knot(state, None) }
    }

    fn parts(&self) -> usize {
        self.composition.parts.len() + 1
    }

    fn mark_moving(&mut self, state: &[u8], is_moving: &mut [bool]) -> Result<(), Diagnostic> {
        self.composition.mark_moving(&self.composition.decode(state), is_moving)
    }

    fn knot_given(&mut self, state: &[u8], can_move: &[bool]) -> Result<Option<Knot>, Diagnostic> {
        self.composition.find_knot(state, Some(can_move))
    }

    fn is_cut_short(&mut self, state: &[u8]) -> bool {
        has_overflow(state)
    }

    fn may_end(&mut self, state: &[u8]) -> Result<bool, Diagnostic> {
        if has_overflow(state) {
            return Ok(false);
        } else if let Some(end) = self.end {
            return self.holds(end, state);
        }
        let state = self.composition.decode(state);
        let charts = self.composition.members.iter().map(|member| &member.chart);
        let mut finite = charts.zip(&state.members).filter(|(it, _)| it.can_finish()).peekable();
        Ok(finite.peek().is_some() && finite.all(|(it, local)| it.has_finished(&local.snapshot)))
    }
}
