//! Reads place/transition and symmetric nets in PNML (ISO/IEC 15909-2), and the formula files of
//! the Model Checking Contest.

mod declarations;
mod formulas;
mod graph;
mod terms;

use gridwitness_sim_core::diagnostic::counted;
use gridwitness_sim_core::{Diagnostic, Source};
use gridwitness_verifier::expr::{Expr, ExprKind, Operator};

use crate::net::Net;
use crate::xml::{Document, Element};
pub use formulas::formulas;

/// The one net in a PNML file, with its id. Places and transitions are named by their ids too.
pub(crate) fn read(source: &Source) -> Result<(String, Net), Diagnostic> {
    let document = Document::parse(source)?;
    let root = document.root();
    let element = match root.name() {
        "net" => root,
        _ => root.required_child("net").map_err(|error| error.help("is this a PNML file?"))?,
    };
    if let Some(second) = root.children_named("net").nth(1) {
        return Err(second.error("this file has a second net").help("give each net its own file"));
    }
    let mut net = Net::new(source.clone());
    graph::read(element, &mut net)?;
    Ok((element.attribute("id").unwrap_or("net").to_owned(), net))
}

/// Refuses an element by name. `what` is the part that it plays.
fn unsupported(element: Element, what: &str) -> Diagnostic {
    let message = format!("the {what} `{}` is not supported", element.name());
    element.error(message).help("docs/pnml.md lists what is")
}

/// Makes expressions whose place is this element.
#[derive(Clone, Copy)]
struct At<'a>(Element<'a>);

impl At<'_> {
    fn expr(self, kind: ExprKind) -> Expr {
        Expr { kind, span: self.0.span() }
    }

    fn integer(self, integer: i64) -> Expr {
        self.expr(ExprKind::Integer(integer))
    }

    fn not(self, inner: Expr) -> Expr {
        self.expr(ExprKind::Not(Box::new(inner)))
    }

    fn binary(self, left: Expr, operator: Operator, right: Expr) -> Expr {
        self.expr(ExprKind::Binary(operator, Box::new([left, right])))
    }

    fn call(self, function: &str, arguments: Vec<Expr>) -> Expr {
        self.expr(ExprKind::Call(function.to_owned(), arguments))
    }

    /// Joins any number of operands with `and`, `or` or `+`.
    fn all(self, operator: Operator, operands: Vec<Expr>) -> Expr {
        let none = match operator {
            Operator::And | Operator::Or => ExprKind::Bool(operator == Operator::And),
            _ => ExprKind::Integer(0),
        };
        balanced(operands, |left, right| self.binary(left, operator, right))
            .unwrap_or_else(|| self.expr(none))
    }

    /// Holds `expr` to the depth that a parsed expression can have.
    fn shallow(self, expr: Expr) -> Result<Expr, Diagnostic> {
        fn fits(expr: &Expr, depth: usize) -> bool {
            expr.operands().iter().all(|operand| depth > 0 && fits(operand, depth - 1))
        }
        let message = || format!("this is more than {} operators deep", Expr::MAX_DEPTH);
        if fits(&expr, Expr::MAX_DEPTH) { Ok(expr) } else { Err(self.0.error(message())) }
    }
}

/// Joins `items` in pairs, then the pairs, so that a long list makes a shallow tree.
fn balanced<T>(mut items: Vec<T>, join: impl Fn(T, T) -> T) -> Option<T> {
    while items.len() > 1 {
        let mut rest = items.into_iter();
        let pair = || rest.next().map(|left| rest.next().into_iter().fold(left, &join));
        items = std::iter::from_fn(pair).collect();
    }
    items.pop()
}

/// The operands of `operator`, which takes exactly `N`.
fn exactly<T, const N: usize>(operator: Element, operands: Vec<T>) -> Result<[T; N], Diagnostic> {
    operands.try_into().map_err(|found: Vec<T>| {
        let wanted = counted(N, "operand");
        operator.error(format!("`{}` takes {wanted}, but has {}", operator.name(), found.len()))
    })
}
