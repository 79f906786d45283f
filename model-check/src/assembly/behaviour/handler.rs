//! What a component does on an event or a call, as straight-line code that only jumps forward.
//!
//! A handler that has no script does what its dependences say.

use std::ops::Range;

use gridwitness_verifier::expr::{Comparison, Expr, ExprKind, Kind, Operator, Term};
use indexmap::IndexMap;

use super::Context;
use crate::assembly::{ModeValue, Role};

/// The code of a consumed port, or of one method of a provided port.
#[derive(Clone, Debug)]
pub(in crate::assembly) struct Handler {
    pub(crate) entry: Entry,
    /// The variables that a call assigns, unless there is no script and so any arguments will do.
    pub(crate) parameters: Option<Vec<usize>>,
    /// The type of its answer, if it has one.
    pub(crate) returns: Option<Kind>,
    pub(crate) code: Vec<Instruction>,
}

/// Where work enters a component.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::assembly) struct Entry {
    pub(crate) port: usize,
    /// None at a consumed port.
    pub(crate) method: Option<String>,
}

#[derive(Clone, Debug)]
pub(in crate::assembly) struct Instruction {
    pub(crate) op: Op,
    /// What a counterexample calls each way in which it can go.
    pub(crate) labels: Vec<String>,
    pub(crate) span: Range<usize>,
}

/// Variables and ports go by their numbers in the component's type.
#[derive(Clone, Debug)]
pub(in crate::assembly) enum Op {
    /// Takes the event. Each event handler begins with this.
    Receive,
    Assign(usize, Term),
    Any(usize),
    Publish(usize),
    Call(Call),
    /// Each method ends with this.
    Return(Option<Term>),
    /// Goes on if the condition is true, and else to the position.
    Test(Term, usize),
    /// Goes to any of the positions.
    Choose(Vec<usize>),
    /// Goes to the position, and takes no step to do so.
    Jump(usize),
}

#[derive(Clone, Debug)]
pub(in crate::assembly) struct Call {
    pub(crate) port: usize,
    /// None for any method with any arguments, which is all that a dependence says.
    pub(crate) method: Option<String>,
    pub(crate) arguments: Vec<Term>,
    /// The variable that takes the answer.
    pub(crate) result: Option<usize>,
}

impl Handler {
    /// One that so far only takes its event or its arguments.
    pub(super) fn begin(entry: Entry, span: &Range<usize>) -> Self {
        let mut handler = Self { entry, parameters: None, returns: None, code: Vec::new() };
        if handler.entry.method.is_none() {
            handler.emit(Op::Receive, ["dispatch".to_owned()], span);
        }
        handler
    }

    /// Adds an instruction, and gives its position.
    pub(super) fn emit(
        &mut self,
        op: Op,
        labels: impl IntoIterator<Item = String>,
        span: &Range<usize>,
    ) -> usize {
        self.code.push(Instruction { op, labels: Vec::from_iter(labels), span: span.clone() });
        self.code.len() - 1
    }

    /// Adds a test, for [`Self::patch_jump`] to complete.
    pub(super) fn test(&mut self, condition: Term, text: &str, span: &Range<usize>) -> usize {
        self.emit(Op::Test(condition, 0), [text.to_owned(), format!("not ({text})")], span)
    }

    /// Makes the instruction at `from` lead to the next one that is added.
    pub(super) fn patch_jump(&mut self, from: usize) {
        let here = self.code.len();
        match &mut self.code[from].op {
            Op::Test(_, target) | Op::Jump(target) => *target = here,
            Op::Choose(targets) => targets.push(here),
            op => unreachable!("{op:?} leads only to the next instruction"),
        }
    }

    /// Lets a method return after its last statement.
    pub(super) fn finish(&mut self, span: &Range<usize>) {
        if self.entry.method.is_some() {
            self.emit(Op::Return(None), ["return".to_owned()], span);
        }
    }
}

/// Calls each port that `entry` triggers in the mode of the moment, and then publishes on each.
///
/// If it `sets_modes`, it then leaves every mode at any value.
pub(super) fn assume(cx: Context<'_>, entry: Entry, sets_modes: bool) -> Handler {
    let Context { of_type, .. } = cx;
    let span = &of_type.ports[entry.port].span;
    let mut targets = IndexMap::<usize, Vec<Option<ModeValue>>>::new();
    for trigger in cx.triggers(entry.port) {
        targets.entry(trigger.to).or_default().push(trigger.when);
    }
    targets.sort_by_key(|&port, _| of_type.ports[port].role == Role::Publishes);

    let mut handler = Handler::begin(entry, span);
    for (port, modes) in targets {
        let modes = modes.into_iter().collect::<Option<Vec<_>>>();
        let test = modes.map(|modes| {
            let (expr, text) = any_of(cx, &modes);
            let term =
                cx.scope.compile(&expr, Some(Kind::Bool)).expect("the modes have the values");
            handler.test(term, &text, span)
        });
        let (op, verb) = match of_type.ports[port].role {
            Role::Publishes => (Op::Publish(port), "publish"),
            _ => {
                (Op::Call(Call { port, method: None, arguments: Vec::new(), result: None }), "call")
            }
        };
        handler.emit(op, [format!("{verb} {}", of_type.port_name(port))], span);
        test.into_iter().for_each(|test| handler.patch_jump(test));
    }
    for (mode, name) in of_type.modes.keys().enumerate().filter(|_| sets_modes) {
        handler.emit(Op::Any(mode), [format!("{name} = any")], span);
    }
    handler.finish(span);
    handler
}

/// The condition that the component is in one of `modes`, and its text.
fn any_of(cx: Context<'_>, modes: &[ModeValue]) -> (Expr, String) {
    let leaf = |kind| Expr { kind, span: cx.of_type.span.clone() };
    let join = |operator, sides| leaf(ExprKind::Binary(operator, Box::new(sides)));
    if let [mode] = modes {
        let (name, value) = cx.mode(*mode);
        let sides = [ExprKind::Name(name.to_owned()), ExprKind::Text(value.to_owned())].map(leaf);
        return (join(Operator::Compare(Comparison::Equal), sides), format!("{name} == {value}"));
    }
    let (first, second) = modes.split_at(modes.len() / 2);
    let (first, second) = (any_of(cx, first), any_of(cx, second));
    (join(Operator::Or, [first.0, second.0]), format!("{} or {}", first.1, second.1))
}
