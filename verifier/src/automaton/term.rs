//! Interaction terms and their derivatives: what remains of a diagram once an event has happened.
//!
//! Weak sequencing orders only what shares a lifeline. So an event of the second operand of a
//! sequence may come first if the first operand can still finish without touching that event's
//! lifelines, and the first operand is then cut down to the ways in which it can.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::EventId;

/// A participant, by its place in the diagram.
pub(super) type Lifeline = usize;

/// One end of one arrow. Several may be the same event.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Occurrence {
    pub(super) event: EventId,
    pub(super) thread: u8,
    pub(super) line: usize,
    /// Its own lifeline twice or, when it ends a synchronous message, its own and the sender's.
    /// That is what keeps the sender waiting.
    pub(super) lifelines: [Lifeline; 2],
}

/// A term. Equal terms have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct TermId(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Empty,
    /// An occurrence, strictly before a term.
    Prefix(Occurrence, TermId),
    /// Weak sequencing.
    Sequence(TermId, TermId),
    Choice(TermId, TermId),
}

/// Each occurrence that can come first, with the term that it leaves.
type Derivatives = Rc<[(Occurrence, TermId)]>;

/// Every term met so far, and what is known of each.
pub(super) struct Terms {
    terms: IndexSet<Term, FxBuildHasher>,
    may_end: Vec<bool>,
    derivatives: FxHashMap<TermId, Derivatives>,
    avoiding: FxHashMap<(TermId, Lifeline), Option<TermId>>,
    derivative_count: usize,
}

impl Terms {
    /// The term whose one trace has no events.
    pub(super) const EMPTY: TermId = TermId(0);

    pub(super) fn new() -> Self {
        Self {
            terms: IndexSet::from_iter([Term::Empty]),
            may_end: vec![true],
            derivatives: FxHashMap::default(),
            avoiding: FxHashMap::default(),
            derivative_count: 0,
        }
    }

    /// How many results are kept, which measures both time and memory.
    pub(super) fn size(&self) -> usize {
        self.terms.len() + self.avoiding.len() + self.derivative_count
    }

    pub(super) fn prefix(&mut self, first: Occurrence, rest: TermId) -> TermId {
        self.intern(Term::Prefix(first, rest), false)
    }

    pub(super) fn sequence(&mut self, first: TermId, second: TermId) -> TermId {
        match (first, second) {
            (Self::EMPTY, only) | (only, Self::EMPTY) => only,
            _ => {
                let may_end = self.may_end(first) && self.may_end(second);
                self.intern(Term::Sequence(first, second), may_end)
            }
        }
    }

    pub(super) fn choice(&mut self, one: TermId, other: TermId) -> TermId {
        if one == other {
            return one;
        }
        self.intern(Term::Choice(one, other), self.may_end(one) || self.may_end(other))
    }

    fn intern(&mut self, term: Term, may_end: bool) -> TermId {
        let (index, is_new) = self.terms.insert_full(term);
        if is_new {
            self.may_end.push(may_end);
        }
        TermId(index as u32)
    }

    /// Whether `term` allows the trace with no events.
    pub(super) fn may_end(&self, term: TermId) -> bool {
        self.may_end[term.0 as usize]
    }

    pub(super) fn derivatives(&mut self, term: TermId) -> Derivatives {
        if let Some(known) = self.derivatives.get(&term) {
            return Rc::clone(known);
        }
        let found: Derivatives = match self.terms[term.0 as usize] {
            Term::Empty => Rc::new([]),
            Term::Prefix(first, rest) => Rc::new([(first, rest)]),
            Term::Sequence(first, second) => self.derivatives_of_sequence(first, second).into(),
            Term::Choice(one, other) => {
                [self.derivatives(one), self.derivatives(other)].concat().into()
            }
        };
        self.derivative_count += found.len();
        self.derivatives.insert(term, Rc::clone(&found));
        found
    }

    fn derivatives_of_sequence(
        &mut self,
        first: TermId,
        second: TermId,
    ) -> Vec<(Occurrence, TermId)> {
        let mut found = Vec::new();
        for &(occurrence, rest) in self.derivatives(first).iter() {
            found.push((occurrence, self.sequence(rest, second)));
        }
        for &(occurrence, rest) in self.derivatives(second).iter() {
            let mut lifelines = occurrence.lifelines.into_iter();
            if let Some(overtaken) = lifelines.try_fold(first, |term, one| self.avoiding(term, one))
            {
                found.push((occurrence, self.sequence(overtaken, rest)));
            }
        }
        found
    }

    /// The traces of `term` that leave `lifeline` alone, if it has any.
    fn avoiding(&mut self, term: TermId, lifeline: Lifeline) -> Option<TermId> {
        if let Some(&known) = self.avoiding.get(&(term, lifeline)) {
            return known;
        }
        let found = match self.terms[term.0 as usize] {
            Term::Empty => Some(term),
            Term::Prefix(first, _) if first.lifelines.contains(&lifeline) => None,
            Term::Prefix(first, rest) => {
                self.avoiding(rest, lifeline).map(|rest| self.prefix(first, rest))
            }
            Term::Sequence(first, second) => self.avoiding(first, lifeline).and_then(|first| {
                self.avoiding(second, lifeline).map(|second| self.sequence(first, second))
            }),
            Term::Choice(one, other) => {
                match (self.avoiding(one, lifeline), self.avoiding(other, lifeline)) {
                    (Some(one), Some(other)) => Some(self.choice(one, other)),
                    (one, other) => one.or(other),
                }
            }
        };
        self.avoiding.insert((term, lifeline), found);
        found
    }
}
