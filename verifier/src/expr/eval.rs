//! The one evaluator: a tree of variables, connectives and operations.
//!
//! What the values are is left to an [`Operation`], of which there are two. Monitors compute with
//! [`Number`](super::Number)s, which may be absent and never fail. Models compute with bare words,
//! because a search stores millions of them, and an overflow there is a fault of the model. The
//! tree is generic over the two, so that neither pays at run time for the other.

use std::cmp::Ordering;
use std::fmt::Debug;

use super::{Arithmetic, Comparison};

/// The operations on one kind of value.
pub(super) trait Operation {
    type Value: Copy + Debug;
    /// What says where a value is to be read.
    type Variable: Copy + Debug;
    type Fault;

    fn apply(&self, left: Self::Value, right: Self::Value) -> Result<Self::Value, Self::Fault>;

    fn is_true(value: Self::Value) -> bool;

    fn boolean(truth: bool) -> Self::Value;
}

/// An expression whose names are bound and whose types agree.
#[derive(Clone, Debug)]
pub(super) enum Node<O: Operation> {
    Constant(O::Value),
    Variable(O::Variable),
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
    If(Box<[Self; 3]>),
    Apply(O, Box<[Self; 2]>),
}

impl<O: Operation> Node<O> {
    /// Does `operation` now if its sides are constants, unless it fails: it may never be evaluated.
    pub(super) fn folded(operation: O, sides: [Self; 2]) -> Self {
        if let [Self::Constant(left), Self::Constant(right)] = sides
            && let Ok(value) = operation.apply(left, right)
        {
            return Self::Constant(value);
        }
        Self::Apply(operation, Box::new(sides))
    }

    /// Whether it has a variable that is `wanted`.
    pub(super) fn reads(&self, wanted: &impl Fn(O::Variable) -> bool) -> bool {
        let any = |nodes: &[Self]| nodes.iter().any(|node| node.reads(wanted));
        match self {
            Self::Constant(_) => false,
            Self::Variable(variable) => wanted(*variable),
            Self::Not(inner) => inner.reads(wanted),
            Self::And(sides) | Self::Or(sides) | Self::Apply(_, sides) => any(&sides[..]),
            Self::If(parts) => any(&parts[..]),
        }
    }

    /// Its value, given that of each variable. Most nodes are leaves, which cost no call.
    #[inline(always)]
    pub(super) fn value(
        &self,
        read: &impl Fn(O::Variable) -> O::Value,
    ) -> Result<O::Value, O::Fault> {
        match self {
            Self::Constant(value) => Ok(*value),
            Self::Variable(variable) => Ok(read(*variable)),
            _ => self.compute(read),
        }
    }

    /// The same as a truth. Most conditions are one comparison, which costs no call either.
    #[inline(always)]
    pub(super) fn holds(&self, read: &impl Fn(O::Variable) -> O::Value) -> Result<bool, O::Fault> {
        Ok(O::is_true(match self {
            Self::Apply(operation, sides) => {
                operation.apply(sides[0].value(read)?, sides[1].value(read)?)?
            }
            _ => self.value(read)?,
        }))
    }

    fn compute(&self, read: &impl Fn(O::Variable) -> O::Value) -> Result<O::Value, O::Fault> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Variable(variable) => read(*variable),
            Self::Not(inner) => O::boolean(!inner.holds(read)?),
            Self::And(sides) => O::boolean(sides[0].holds(read)? && sides[1].holds(read)?),
            Self::Or(sides) => O::boolean(sides[0].holds(read)? || sides[1].holds(read)?),
            Self::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                if condition.holds(read)? { then } else { otherwise }.value(read)?
            }
            Self::Apply(operation, sides) => {
                operation.apply(sides[0].value(read)?, sides[1].value(read)?)?
            }
        })
    }
}

impl Comparison {
    #[inline]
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
    #[inline]
    pub(super) fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Remainder => left.checked_rem_euclid(right),
            Self::Divide => unreachable!("the sides of a division are converted to numbers"),
        }
    }

    #[inline]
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
