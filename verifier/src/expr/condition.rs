//! Evaluates a bound expression over words.

use std::cmp::Ordering;

use gridwitness_sim_core::observe::{FieldValue, Word};

use super::{Arithmetic, Comparison, Expr, ExprError, Scope, bind};

/// A boolean expression, compiled once against a [`Scope`]. Names are bound and types checked then, so
/// evaluation cannot fail. The default always holds.
///
/// ```
/// use gridwitness_sim_core::Hosts;
/// use gridwitness_sim_core::observe::{Field, FieldValue};
/// use gridwitness_verifier::expr::{Condition, Expr, FieldScope};
///
/// let fields = [Field::of::<u32>("outbox"), Field::of::<f64>("price")];
/// let scope = FieldScope { fields: &fields, hosts: &Hosts::default() };
/// let condition = Condition::compile(&Expr::parse("outbox > 0 and price < 0.1")?, &scope)?;
/// assert!(condition.holds(&[1.word(), 0.07.word()]));
/// # Ok::<(), gridwitness_verifier::expr::ExprError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Condition {
    /// Most conditions are these and nothing more.
    intervals: Intervals,
    /// The other conjuncts.
    others: Vec<Node>,
}

impl Condition {
    /// Binds the names of `expr` and checks that it is a well-typed boolean.
    pub fn compile(expr: &Expr, scope: &impl Scope) -> Result<Self, ExprError> {
        let mut condition = Self::default();
        condition.require(bind::boolean(expr, scope)?);
        Ok(condition)
    }

    fn require(&mut self, node: Node) {
        let Intervals { count, tests } = &mut self.intervals;
        match (Interval::of(&node), node) {
            (Some(interval), _) if *count < tests.len() => {
                tests[*count] = interval;
                *count += 1;
            }
            (_, Node::And(sides)) => sides.into_iter().for_each(|side| self.require(side)),
            (_, other) => self.others.push(other),
        }
    }

    /// The whole condition, if it is that simple.
    pub(crate) fn as_intervals(&self) -> Option<Intervals> {
        self.others.is_empty().then_some(self.intervals)
    }

    /// Whether the condition is true of `values`, which has a word for each variable of its scope.
    #[inline]
    pub fn holds(&self, values: &[Word]) -> bool {
        self.intervals.hold(values) && (self.others.is_empty() || self.others_hold(values))
    }

    #[inline(never)]
    fn others_hold(&self, values: &[Word]) -> bool {
        self.others.iter().all(|node| node.is_true(values))
    }
}

/// Up to two conjuncts that need no tree, as in `result and message == "Bid"`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Intervals {
    count: usize,
    tests: [Interval; 2],
}

impl Intervals {
    #[inline(always)]
    pub(crate) fn hold(&self, values: &[Word]) -> bool {
        let [first, second] = &self.tests;
        self.count == 0 || first.holds(values) && (self.count == 1 || second.holds(values))
    }
}

/// A variable compared with a whole constant: it is at most `width` above `low`, wrapping around.
#[derive(Clone, Copy, Debug, Default)]
struct Interval {
    variable: usize,
    low: u64,
    width: u64,
}

impl Interval {
    fn of(node: &Node) -> Option<Self> {
        let (variable, comparison, bound) = match node {
            &Node::Variable(variable) => (variable, Comparison::Equal, 1),
            Node::Compare(comparison, Domain::Integers, sides) => match **sides {
                [Node::Variable(variable), Node::Constant(bound)] if bound != Word::ABSENT => {
                    (variable, *comparison, bound.0 as i64)
                }
                _ => return None,
            },
            _ => return None,
        };
        let (low, high) = match comparison {
            Comparison::Equal => (bound, bound),
            Comparison::NotEqual => (bound.wrapping_add(1), bound.wrapping_sub(1)),
            Comparison::Less => (i64::MIN, bound.checked_sub(1)?),
            Comparison::AtMost => (i64::MIN, bound),
            Comparison::Greater => (bound.checked_add(1)?, i64::MAX),
            Comparison::AtLeast => (bound, i64::MAX),
        };
        Some(Self { variable, low: low as u64, width: high.wrapping_sub(low) as u64 })
    }

    #[inline]
    fn holds(&self, values: &[Word]) -> bool {
        let word = values[self.variable];
        word.0.wrapping_sub(self.low) <= self.width && word != Word::ABSENT
    }
}

/// How the two sides of an operator are read. Booleans, hosts and labels compare as integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    Integers,
    Numbers,
}

/// An expression whose names are bound and whose types agree.
#[derive(Clone, Debug)]
pub(super) enum Node {
    Constant(Word),
    Variable(usize),
    ToNumber(Box<Node>),
    Not(Box<Node>),
    And(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    Compare(Comparison, Domain, Box<[Node; 2]>),
    Calculate(Arithmetic, Domain, Box<[Node; 2]>),
}

impl Node {
    /// Does arithmetic on constants now, so that `n > -1` is an interval too.
    pub(super) fn folded(self) -> Self {
        let is_constant = match &self {
            Self::ToNumber(inner) => matches!(**inner, Self::Constant(_)),
            Self::Calculate(.., sides) => matches!(**sides, [Self::Constant(_), Self::Constant(_)]),
            _ => false,
        };
        if is_constant { Self::Constant(self.value(&[]).unwrap_or(Word::ABSENT)) } else { self }
    }

    fn is_true(&self, values: &[Word]) -> bool {
        self.value(values) == Some(true.word())
    }

    fn value(&self, values: &[Word]) -> Option<Word> {
        let both = |[left, right]: &[Self; 2]| left.value(values).zip(right.value(values));
        let word = match self {
            Self::Constant(word) => *word,
            Self::Variable(position) => values[*position],
            Self::ToNumber(inner) => (inner.value(values)?.0 as i64 as f64).word(),
            Self::Not(inner) => (!inner.is_true(values)).word(),
            Self::And(sides) => sides.iter().all(|side| side.is_true(values)).word(),
            Self::Or(sides) => sides.iter().any(|side| side.is_true(values)).word(),
            Self::Compare(comparison, domain, sides) => {
                let order = both(sides).and_then(|(left, right)| domain.order(left, right));
                order.is_some_and(|order| comparison.accepts(order)).word()
            }
            Self::Calculate(arithmetic, Domain::Integers, sides) => {
                let (left, right) = both(sides)?;
                arithmetic.on_integers(left.0 as i64, right.0 as i64).word()
            }
            Self::Calculate(arithmetic, Domain::Numbers, sides) => {
                let (left, right) = both(sides)?;
                arithmetic.on_numbers(f64::from_bits(left.0), f64::from_bits(right.0)).word()
            }
        };
        (word != Word::ABSENT).then_some(word)
    }
}

impl Domain {
    fn order(self, left: Word, right: Word) -> Option<Ordering> {
        match self {
            Self::Integers => Some((left.0 as i64).cmp(&(right.0 as i64))),
            Self::Numbers => f64::from_bits(left.0).partial_cmp(&f64::from_bits(right.0)),
        }
    }
}

impl Comparison {
    pub(super) fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

impl Arithmetic {
    pub(super) fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Remainder => left.checked_rem_euclid(right),
            Self::Divide => unreachable!("the sides of a division are converted to numbers"),
        }
    }

    pub(super) fn on_numbers(self, left: f64, right: f64) -> Option<f64> {
        let result = match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left.rem_euclid(right),
        };
        result.is_finite().then_some(result)
    }
}
