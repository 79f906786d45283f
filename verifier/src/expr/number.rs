//! Numbers that keep every digit of a 64-bit integer, and conditions on them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use gridwitness_sim_core::observe::{FieldKind, Word};
use serde::{Deserialize, Serialize};

use super::{Arithmetic, Comparison, Condition, Expr, ExprError, ExprKind, Operator, Scope};

/// A sampled value. A boolean is 0 or 1. Numbers of different variants compare by their values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Number {
    /// A whole number.
    Integer(i64),
    /// A whole number that may be too large for [`Self::Integer`].
    Unsigned(u64),
    /// Any other finite number.
    Real(f64),
}

impl Number {
    /// The nearest floating-point number.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Unsigned(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }

    #[inline]
    fn whole(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer.into()),
            Self::Unsigned(integer) => Some(integer.into()),
            Self::Real(_) => None,
        }
    }

    fn from_whole(whole: i128) -> Option<Self> {
        (whole.try_into().map(Self::Integer)).or_else(|_| whole.try_into().map(Self::Unsigned)).ok()
    }

    /// Whether it stands for true.
    #[inline]
    pub(crate) fn is_set(self) -> bool {
        self.as_f64() != 0.0
    }

    /// Exact if both are whole and the result fits in 64 bits. Nothing if it is not finite.
    pub(super) fn calculate(self, arithmetic: Arithmetic, other: Self) -> Option<Self> {
        let exact = self.whole().zip(other.whole()).and_then(|(left, right)| match arithmetic {
            Arithmetic::Add => left.checked_add(right),
            Arithmetic::Subtract => left.checked_sub(right),
            Arithmetic::Multiply => left.checked_mul(right),
            Arithmetic::Remainder => left.checked_rem_euclid(right),
            Arithmetic::Divide => None,
        });
        let rounded = || arithmetic.on_numbers(self.as_f64(), other.as_f64()).map(Self::Real);
        exact.and_then(Self::from_whole).or_else(rounded)
    }
}

impl PartialOrd for Number {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Rounding keeps the order, but may make a tie. A real that ties with an integer is whole.
        let rounded = self.as_f64().partial_cmp(&other.as_f64())?;
        let exact = |number: &Self| number.whole().unwrap_or(number.as_f64() as i128);
        Some(rounded.then_with(|| exact(self).cmp(&exact(other))))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl From<f64> for Number {
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

impl From<bool> for Number {
    fn from(flag: bool) -> Self {
        Self::Integer(flag.into())
    }
}

impl FromStr for Number {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        // Programs that print every number as a float write an id as `12.0`.
        let digits = text.strip_suffix(".0").unwrap_or(text);
        let real = || text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::Real);
        digits.parse().ok().and_then(Self::from_whole).or_else(real).ok_or(())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Unsigned(integer) => integer.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}

/// An expression whose names all stand for [`Number`]s, any of which may be absent.
#[derive(Clone, Debug)]
pub(crate) enum Numeric {
    Constant(Number),
    Variable(usize),
    Not(Box<Numeric>),
    Binary(Operator, Box<[Numeric; 2]>),
}

impl Numeric {
    /// Compiles a condition. `position` gives each name's place among the values.
    pub(crate) fn condition(
        expr: &Expr,
        position: impl Fn(&str) -> usize,
    ) -> Result<Self, ExprError> {
        let mut expr = expr.clone();
        compare_flags(&mut expr, true);
        // This is only for its errors, which are worded there once for all conditions.
        Condition::compile(&expr, &Numbers)?;
        Ok(Self::of(&expr, &position))
    }

    fn of(expr: &Expr, position: &impl Fn(&str) -> usize) -> Self {
        let of = |expr| Self::of(expr, position);
        match &expr.kind {
            &ExprKind::Bool(flag) => Self::Constant(flag.into()),
            &ExprKind::Integer(integer) => Self::Constant(Number::Integer(integer)),
            &ExprKind::Number(real) => Self::Constant(real.into()),
            ExprKind::Name(name) => Self::Variable(position(name)),
            ExprKind::Not(inner) => Self::Not(Box::new(of(inner))),
            ExprKind::Negate(inner) => Self::Binary(
                Operator::Calculate(Arithmetic::Subtract),
                Box::new([Self::Constant(Number::Integer(0)), of(inner)]),
            ),
            ExprKind::Binary(operator, sides) => match (&sides[0].kind, &sides[1].kind) {
                (ExprKind::Text(left), ExprKind::Text(right)) => Self::Constant(
                    ((left == right) == (*operator == Operator::Compare(Comparison::Equal))).into(),
                ),
                _ => Self::Binary(*operator, Box::new(sides.each_ref().map(of))),
            },
            ExprKind::Text(_) | ExprKind::Any | ExprKind::Call(..) => {
                unreachable!("the types were checked")
            }
        }
    }

    /// A comparison with an absent value is false.
    #[inline]
    pub(crate) fn holds(&self, values: &[Option<Number>]) -> bool {
        match self {
            Self::Not(inner) => !inner.holds(values),
            Self::Binary(Operator::And, sides) => sides.iter().all(|side| side.holds(values)),
            Self::Binary(Operator::Or, sides) => sides.iter().any(|side| side.holds(values)),
            Self::Binary(Operator::Compare(comparison), sides) => {
                let both = sides[0].value(values).zip(sides[1].value(values));
                let order = both.and_then(|(left, right)| left.partial_cmp(&right));
                order.is_some_and(|order| comparison.accepts(order))
            }
            _ => self.value(values).is_some_and(Number::is_set),
        }
    }

    #[inline]
    fn value(&self, values: &[Option<Number>]) -> Option<Number> {
        match self {
            Self::Constant(number) => Some(*number),
            Self::Variable(position) => values[*position],
            Self::Binary(Operator::Calculate(arithmetic), sides) => {
                sides[0].value(values)?.calculate(*arithmetic, sides[1].value(values)?)
            }
            _ => Some(self.holds(values).into()),
        }
    }
}

/// Turns each name that stands for a truth into `name != 0`.
fn compare_flags(expr: &mut Expr, is_truth: bool) {
    let is_flag = |side: &Expr| matches!(side.kind, ExprKind::Bool(_) | ExprKind::Not(_));
    match &mut expr.kind {
        ExprKind::Name(_) if is_truth => {
            let zero = Expr { kind: ExprKind::Integer(0), span: expr.span.clone() };
            let sides = Box::new([expr.clone(), zero]);
            expr.kind = ExprKind::Binary(Operator::Compare(Comparison::NotEqual), sides);
        }
        ExprKind::Not(inner) => compare_flags(inner, true),
        ExprKind::Negate(inner) => compare_flags(inner, false),
        ExprKind::Binary(operator, sides) => {
            let are_truths =
                matches!(operator, Operator::And | Operator::Or) || sides.iter().any(is_flag);
            sides.iter_mut().for_each(|side| compare_flags(side, are_truths));
        }
        _ => {}
    }
}

/// A scope in which every name is a number.
struct Numbers;

impl Scope for Numbers {
    fn variable(&self, _: &str) -> Result<(usize, FieldKind), String> {
        Ok((0, FieldKind::Number))
    }

    fn host(&self, _: &str) -> Result<Word, String> {
        Err("a sampled value is a number".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str, values: [&str; 2]) -> bool {
        let position = |name: &str| usize::from(name == "b");
        let condition = Numeric::condition(&Expr::parse(text).unwrap(), position).unwrap();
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
