//! A system that is given by a function from a number to its edges.

use std::rc::Rc;

use gridwitness_model_check::{Action, Atom, MessageEvent, Step, Successors, System};
use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::automaton::{Direction, Event};
use gridwitness_verifier::expr::{Expr, ExprError, ExprKind};

/// Actions 0, 1 and 2 are `a`, which sends `M`, `b`, which receives it, and `c`. The conditions `p`,
/// `q` and `r` are the low bits of the state, which is 0 at first.
#[derive(Clone)]
pub(crate) struct Table {
    edges: Rc<dyn Fn(u32) -> Vec<(u32, u32)>>,
    transitions: Vec<String>,
    pub(crate) end: Option<u32>,
}

impl Table {
    /// `edges` gives each action of a state with its target.
    pub(crate) fn new(edges: impl Fn(u32) -> Vec<(u32, u32)> + 'static) -> Self {
        Self {
            edges: Rc::new(edges),
            transitions: ["a", "b", "c"].map(String::from).into(),
            end: None,
        }
    }

    /// Each edge is a state, an action and a state.
    pub(crate) fn of(edges: &[(u32, u32, u32)]) -> Self {
        let edges = edges.to_vec();
        Self::new(move |state| edges.iter().filter(|e| e.0 == state).map(|e| (e.1, e.2)).collect())
    }

    pub(crate) fn edges(&self, state: u32) -> Vec<(u32, u32)> {
        (self.edges)(state)
    }
}

fn number(state: &[u8]) -> u32 {
    u32::from_le_bytes(state.try_into().unwrap())
}

impl System for Table {
    fn transitions(&self) -> &[String] {
        &self.transitions
    }

    fn initial(&mut self) -> Result<Vec<u8>, Diagnostic> {
        Ok(vec![0; 4])
    }

    fn successors(&mut self, state: &[u8], into: &mut Successors) -> Result<(), Diagnostic> {
        for (action, to) in self.edges(number(state)) {
            if to == u32::MAX {
                return Err(Diagnostic::new("overflow"));
            }
            into.push(Action(action), &to.to_le_bytes());
        }
        Ok(())
    }

    fn atom(&mut self, condition: &Expr) -> Result<Atom, ExprError> {
        let bit =
            ["p", "q", "r"].iter().position(|&it| condition.kind == ExprKind::Name(it.into()));
        bit.map(|bit| Atom(bit as u32)).ok_or(ExprError::new(&condition.span, "unknown", "use p"))
    }

    fn holds(&mut self, Atom(bit): Atom, state: &[u8]) -> Result<bool, Diagnostic> {
        Ok(number(state) >> bit & 1 == 1)
    }

    fn step(&self, Action(action): Action) -> Step {
        let event = self.events().into_iter().nth(action as usize);
        let messages = Vec::from_iter(event.map(|event| MessageEvent::new(event, "7")));
        Step::new(action as usize).with_messages(messages)
    }

    fn describe(&self, state: &[u8]) -> Vec<(String, String)> {
        vec![("n".to_owned(), number(state).to_string())]
    }

    fn events(&self) -> Vec<Event> {
        let event = |direction, component: &str| Event {
            direction,
            component: component.into(),
            interaction: "M".into(),
        };
        vec![event(Direction::Send, "Left"), event(Direction::Receive, "Far right")]
    }

    fn domain(&self, part: &str) -> Option<Vec<ExprKind>> {
        (part == "bit").then(|| ["p", "q"].map(|name| ExprKind::Name(name.into())).into())
    }

    fn may_end(&mut self, state: &[u8]) -> Result<bool, Diagnostic> {
        Ok(self.end == Some(number(state)))
    }
}
