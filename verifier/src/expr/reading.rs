//! Works out an expression as a number, such as the value of a sample.

use gridwitness_sim_core::observe::{FieldKind, Word};

use super::{Arithmetic, Condition, Expr, ExprError, ExprKind, Number, Operator, Scope, describe};

/// A boolean reads as 0 or 1.
#[derive(Clone, Debug)]
pub(crate) enum Reading {
    Constant(Number),
    Integer(usize),
    Number(usize),
    Truth(Condition),
    Calculate(Arithmetic, Box<[Reading; 2]>),
}

impl Reading {
    pub(crate) fn compile(expr: &Expr, scope: &impl Scope) -> Result<Self, ExprError> {
        let compile = |expr| Self::compile(expr, scope);
        let error = |message, help| ExprError::new(&expr.span, message, help);
        Ok(match &expr.kind {
            &ExprKind::Integer(integer) => Self::Constant(Number::Integer(integer)),
            &ExprKind::Number(number) => Self::Constant(number.into()),
            ExprKind::Name(name) => match scope.variable(name) {
                Ok((field, FieldKind::Bool | FieldKind::Integer)) => Self::Integer(field),
                Ok((field, FieldKind::Number)) => Self::Number(field),
                Ok((_, kind)) => {
                    let message = format!("a sample is a number, not {}", describe(kind));
                    return Err(error(message, "compare it with something, using `==`".to_owned()));
                }
                Err(help) => return Err(error(format!("unknown name `{name}`"), help)),
            },
            ExprKind::Negate(inner) => Self::Calculate(
                Arithmetic::Subtract,
                Box::new([Self::Constant(Number::Integer(0)), compile(inner)?]),
            ),
            ExprKind::Binary(Operator::Calculate(arithmetic), sides) => {
                Self::Calculate(*arithmetic, Box::new([compile(&sides[0])?, compile(&sides[1])?]))
            }
            _ => Self::Truth(Condition::compile(expr, scope)?),
        })
    }

    /// Nothing if a field is absent, or if the result is not finite.
    pub(crate) fn of(&self, values: &[Word]) -> Option<Number> {
        let present = |field: usize| Some(values[field]).filter(|&word| word != Word::ABSENT);
        match self {
            Self::Constant(value) => Some(*value),
            Self::Integer(field) => Some(Number::Integer(present(*field)?.0 as i64)),
            Self::Number(field) => {
                Some(f64::from_bits(values[*field].0)).filter(|it| it.is_finite()).map(Number::Real)
            }
            Self::Truth(condition) => Some(condition.holds(values).into()),
            Self::Calculate(arithmetic, sides) => {
                sides[0].of(values)?.calculate(*arithmetic, sides[1].of(values)?)
            }
        }
    }
}
