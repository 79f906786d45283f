//! What a component does on an event or a call, as straight-line code that only jumps forward.

use std::ops::Range;

use gridwitness_verifier::expr::{Kind, Term};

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
