//! Makes the expressions that XML elements stand for.

use gridwitness_sim_core::Diagnostic;
use gridwitness_sim_core::diagnostic::counted;
use gridwitness_verifier::expr::{Expr, ExprKind, Operator};

use crate::xml::Element;

/// Makes expressions whose place is this element.
#[derive(Clone, Copy)]
pub(super) struct At<'a>(pub(super) Element<'a>);

impl At<'_> {
    pub(super) fn expr(self, kind: ExprKind) -> Expr {
        Expr { kind, span: self.0.span() }
    }

    pub(super) fn integer(self, integer: i64) -> Expr {
        self.expr(ExprKind::Integer(integer))
    }

    pub(super) fn not(self, inner: Expr) -> Expr {
        self.expr(ExprKind::Not(Box::new(inner)))
    }

    pub(super) fn binary(self, left: Expr, operator: Operator, right: Expr) -> Expr {
        self.expr(ExprKind::Binary(operator, Box::new([left, right])))
    }

    pub(super) fn call(self, function: &str, arguments: Vec<Expr>) -> Expr {
        self.expr(ExprKind::Call(function.to_owned(), arguments))
    }

    /// Joins any number of operands with `and`, `or` or `+`.
    pub(super) fn all(self, operator: Operator, operands: Vec<Expr>) -> Expr {
        let none = match operator {
            Operator::And | Operator::Or => ExprKind::Bool(operator == Operator::And),
            _ => ExprKind::Integer(0),
        };
        balanced(operands, |left, right| self.binary(left, operator, right))
            .unwrap_or_else(|| self.expr(none))
    }

    /// Holds `expr` to the depth that a parsed expression can have.
    pub(super) fn shallow(self, expr: Expr) -> Result<Expr, Diagnostic> {
        fn fits(expr: &Expr, depth: usize) -> bool {
            expr.operands().iter().all(|operand| depth > 0 && fits(operand, depth - 1))
        }
        let message = || format!("this is more than {} operators deep", Expr::MAX_DEPTH);
        if fits(&expr, Expr::MAX_DEPTH) { Ok(expr) } else { Err(self.0.error(message())) }
    }
}

/// Joins `items` in pairs, then the pairs, so that a long list makes a shallow tree.
pub(super) fn balanced<T>(mut items: Vec<T>, join: impl Fn(T, T) -> T) -> Option<T> {
    while items.len() > 1 {
        let mut rest = items.into_iter();
        let pair = || rest.next().map(|left| rest.next().into_iter().fold(left, &join));
        items = std::iter::from_fn(pair).collect();
    }
    items.pop()
}

/// The operands of `operator`, which takes exactly `N`.
pub(super) fn exactly<T, const N: usize>(
    operator: Element,
    operands: Vec<T>,
) -> Result<[T; N], Diagnostic> {
    operands.try_into().map_err(|found: Vec<T>| {
        let wanted = counted(N, "operand");
        operator.error(format!("`{}` takes {wanted}, but has {}", operator.name(), found.len()))
    })
}
