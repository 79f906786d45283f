//! What monitors evaluate: conditions on a site's fields and on sampled values, and the value of a
//! sample.

use std::convert::Infallible;

use gridwitness_sim_core::observe::Word;

use super::bind::{self, Binder};
use super::eval::{self, Operation};
use super::{Arithmetic, Comparison, Expr, ExprError, Number, Scope};

pub(super) type Node = eval::Node<NumberOp>;

/// An operation on numbers that may be absent. Booleans, hosts and labels are integers.
#[derive(Clone, Copy, Debug)]
pub(super) enum NumberOp {
    Compare(Comparison),
    /// Of the nearest doubles, as a site's fields are compared if either is a double.
    CompareDoubles(Comparison),
    Calculate(Arithmetic),
    /// Of a site's integers, whose result is absent if it does not fit in a field.
    CalculateChecked(Arithmetic),
}

impl Operation for NumberOp {
    type Value = Option<Number>;
    type Variable = Variable;
    type Fault = Infallible;

    #[inline(always)]
    fn apply(&self, left: Self::Value, right: Self::Value) -> Result<Self::Value, Infallible> {
        let (comparison, order) = match (*self, left.zip(right)) {
            (Self::Compare(comparison), both) => {
                (comparison, both.and_then(|(left, right)| left.partial_cmp(&right)))
            }
            (Self::CompareDoubles(comparison), both) => {
                (comparison, both.and_then(|(a, b)| a.as_f64().partial_cmp(&b.as_f64())))
            }
            (Self::Calculate(arithmetic), Some((left, right))) => {
                return Ok(left.calculate(arithmetic, right));
            }
            (
                Self::CalculateChecked(arithmetic),
                Some((Number::Integer(a), Number::Integer(b))),
            ) => {
                let result = arithmetic.on_integers(a, b);
                return Ok(result.and_then(|it| Encoding::Integer.decode(Word(it as u64))));
            }
            _ => return Ok(None),
        };
        Ok(Self::boolean(order.is_some_and(|order| comparison.accepts(order))))
    }

    #[inline(always)]
    fn is_true(value: Self::Value) -> bool {
        matches!(value, Some(Number::Integer(1)))
    }

    #[inline(always)]
    fn boolean(truth: bool) -> Self::Value {
        Some(truth.into())
    }
}

/// A position among the values and, if those are words, how to read the one there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Variable(pub(super) usize, pub(super) Encoding);

#[derive(Clone, Copy, Debug)]
pub(super) enum Encoding {
    Integer,
    Double,
    /// A double that is absent unless it is finite.
    Finite,
}

impl Encoding {
    #[inline(always)]
    pub(super) fn decode(self, word: Word) -> Option<Number> {
        let double = f64::from_bits(word.0);
        match self {
            Self::Integer => (word != Word::ABSENT).then_some(Number::Integer(word.0 as i64)),
            Self::Double => (word != Word::ABSENT).then_some(double.into()),
            Self::Finite => double.is_finite().then_some(double.into()),
        }
    }
}

#[inline(always)]
fn decoder(words: &[Word]) -> impl Fn(Variable) -> Option<Number> {
    |Variable(position, encoding)| encoding.decode(words[position])
}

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
        condition.require(Binder::of_fields(scope).boolean(expr)?);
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
        self.others.iter().all(|node| node.holds(&decoder(values)) == Ok(true))
    }
}

/// Up to two conjuncts that need no tree, as in `result and message == "Bid"`. The fast path tests
/// these on every observation, where it could not afford the evaluator.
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
            &Node::Variable(Variable(variable, _)) => (variable, Comparison::Equal, 1),
            Node::Apply(NumberOp::Compare(comparison), sides) => match **sides {
                [
                    Node::Variable(Variable(variable, _)),
                    Node::Constant(Some(Number::Integer(bound))),
                ] => (variable, *comparison, bound),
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

/// The value of a sample, worked out from a site's fields. A boolean reads as 0 or 1.
#[derive(Clone, Debug)]
pub(crate) struct SampleExpr {
    node: Node,
    /// The same without a tree, if it is so simple a condition.
    intervals: Option<Intervals>,
}

impl SampleExpr {
    pub(crate) fn compile(expr: &Expr, scope: &impl Scope) -> Result<Self, ExprError> {
        let node = Binder::of_fields(scope).sample(expr)?;
        // A lone boolean that is absent is false as a condition, but gives no sample.
        let condition =
            Condition::compile(expr, scope).ok().filter(|_| !expr.operands().is_empty());
        Ok(Self { node, intervals: condition.and_then(|it| it.as_intervals()) })
    }

    /// Nothing if a field is absent, or if the result is not finite.
    pub(crate) fn of(&self, values: &[Word]) -> Option<Number> {
        if let Some(intervals) = &self.intervals {
            return Some(intervals.hold(values).into());
        }
        let Ok(value) = self.node.value(&decoder(values));
        value
    }
}

/// A condition whose names all stand for [`Number`]s. A comparison with an absent one is false.
#[derive(Clone, Debug)]
pub(crate) struct Predicate(Node);

impl Predicate {
    pub(crate) const TRUE: Self = Self(Node::Constant(Some(Number::Integer(1))));

    /// `position` gives each name's place among the values.
    pub(crate) fn compile(
        expr: &Expr,
        position: impl Fn(&str) -> usize,
    ) -> Result<Self, ExprError> {
        bind::over_numbers(expr, position).map(Self)
    }

    #[inline]
    pub(crate) fn holds(&self, values: &[Option<Number>]) -> bool {
        self.0.holds(&|Variable(position, _)| values[position]) == Ok(true)
    }

    /// Its truth in Kleene's three-valued logic, or else the `unknown` value on which that depends.
    pub(crate) fn try_holds(
        &self,
        values: &[Option<Number>],
        unknown: &[usize],
    ) -> Result<bool, usize> {
        if unknown.is_empty() { Ok(self.holds(values)) } else { kleene(&self.0, values, unknown) }
    }
}

fn kleene(node: &Node, values: &[Option<Number>], unknown: &[usize]) -> Result<bool, usize> {
    let truth = |node| kleene(node, values, unknown);
    match node {
        Node::Not(inner) => truth(inner).map(|truth| !truth),
        Node::And(sides) | Node::Or(sides) => {
            let decisive = Ok(matches!(node, Node::Or(_)));
            match (truth(&sides[0]), truth(&sides[1])) {
                (left, right) if left == decisive || right == decisive => decisive,
                (left, right) => right.and(left),
            }
        }
        _ => match unknown.iter().find(|&&it| node.reads(&|read| read.0 == it)) {
            Some(&position) => Err(position),
            None => Ok(node.holds(&|Variable(position, _)| values[position]) == Ok(true)),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str, values: [&str; 2]) -> bool {
        let position = |name: &str| usize::from(name == "b");
        let condition = Predicate::compile(&Expr::parse(text).unwrap(), position).unwrap();
        condition.holds(&values.map(|value| value.parse().ok()))
    }

    #[test]
    fn integers_keep_all_their_digits() {
        assert!(holds("a - b == 1", ["9007199254740993", "9007199254740992"]));
        assert!(holds("a > b and a % 2 == 1", ["18446744073709551615", "18446744073709551614"]));
        assert!(holds("a != b", ["-9223372036854775807", "-9223372036854775808"]));
        assert!(holds("a > b", ["9007199254740993", "9.007199254740992e15"]));
        assert!(holds("a == b", ["9007199254740993.0", "9007199254740993"]));
        assert!(holds("a * b > 3e38", ["18446744073709551615", "18446744073709551615"]));
    }

    #[test]
    fn what_is_absent_compares_as_false() {
        assert!(holds("not a < 1 and not a >= 1 and not 1 / b > 0 and not 1 % b == 0", ["", "0"]));
    }
}
