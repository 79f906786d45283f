//! Expressions that have a value, for models: booleans, whole numbers and strings.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::diagnostic::{counted, suggest};

use super::{Arithmetic, Comparison, Expr, ExprError, ExprKind, Operator};

/// The type of a [`Term`]. Each is held in an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Kind {
    /// 0 or 1.
    Bool,
    /// Itself.
    Integer,
    /// The number that [`Names::text`] gave the string.
    Text,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "a boolean",
            Self::Integer => "an integer",
            Self::Text => "a string",
        })
    }
}

/// What the names, strings and functions of a [`Term`] mean.
#[doc(hidden)]
pub trait Names {
    /// The variable or constant `name`. An error is the remedy to show.
    fn name(&mut self, name: &str) -> Result<Term, String>;

    /// The number of a string, which is the same for equal strings. An error is the remedy.
    fn text(&mut self, text: &str) -> Result<i64, String>;

    /// A call of one of the caller's own functions, which hide the built-in ones.
    ///
    /// A question about the state, such as `In('idle')`, becomes a [`Term::variable`] that the
    /// caller answers when it is read.
    fn call(
        &mut self,
        _function: &str,
        _arguments: &[Expr],
        _span: &Range<usize>,
    ) -> Result<Option<Term>, ExprError> {
        Ok(None)
    }

    /// The caller's own functions, to suggest one for a misspelt call.
    fn functions(&self) -> Vec<String> {
        Vec::new()
    }
}

/// The built-in functions, and how many arguments each takes.
const FUNCTIONS: [(&str, usize); 5] = [("abs", 1), ("div", 2), ("if", 3), ("max", 2), ("min", 2)];

/// A well-typed expression whose names are bound.
///
/// It may call `abs(a)`, `min(a, b)`, `max(a, b)`, `if(condition, a, b)` and `div(a, b)`, the
/// quotient that goes with `%`. `and`, `or` and `if` evaluate only what they need.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Term {
    node: Node,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Node {
    Constant(i64),
    Variable(usize),
    Not(Box<Node>),
    If(Box<[Node; 3]>),
    Compare(Comparison, Box<[Node; 2]>),
    Calculate(Box<Calculation>),
}

#[derive(Clone, Debug)]
struct Calculation {
    operation: Operation,
    sides: [Node; 2],
    span: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Arithmetic(Arithmetic),
    Quotient,
    Distance,
    Least,
    Greatest,
}

impl Term {
    /// A value that is known now.
    pub fn constant(value: i64, kind: Kind) -> Self {
        Self { node: Node::Constant(value), kind }
    }

    /// Whatever [`Term::evaluate`] is told of `number`.
    pub fn variable(number: usize, kind: Kind) -> Self {
        Self { node: Node::Variable(number), kind }
    }

    /// Binds the names of `expr` and checks its types.
    pub fn compile(expr: &Expr, names: &mut dyn Names) -> Result<Self, ExprError> {
        let error = |message: &str, help: &str| ExprError::new(&expr.span, message, help);
        Ok(match &expr.kind {
            &ExprKind::Bool(flag) => Self::constant(flag.into(), Kind::Bool),
            &ExprKind::Integer(integer) => Self::constant(integer, Kind::Integer),
            ExprKind::Number(_) => {
                return Err(error("a model has only whole numbers", "count in a smaller unit"));
            }
            ExprKind::Any => return Err(error("`_` has no value here", "write a name or a value")),
            ExprKind::Text(text) => {
                let unknown = |help: String| error(&format!("unknown string `{text}`"), &help);
                Self::constant(names.text(text).map_err(unknown)?, Kind::Text)
            }
            ExprKind::Name(name) => {
                names.name(name).map_err(|help| error(&format!("unknown name `{name}`"), &help))?
            }
            ExprKind::Call(function, arguments) => {
                match names.call(function, arguments, &expr.span)? {
                    Some(term) => term,
                    None => built_in(function, arguments, &expr.span, names)?,
                }
            }
            ExprKind::Not(inner) => Self {
                node: Node::Not(Box::new(node(inner, Kind::Bool, names)?)),
                kind: Kind::Bool,
            },
            ExprKind::Negate(inner) => {
                let sides = [Node::Constant(0), node(inner, Kind::Integer, names)?];
                calculate(Operation::Arithmetic(Arithmetic::Subtract), sides, &expr.span)
            }
            ExprKind::Binary(operator, sides) => binary(*operator, sides, &expr.span, names)?,
        })
    }

    /// Compiles an expression that must be of `kind`.
    pub fn compile_as(expr: &Expr, kind: Kind, names: &mut dyn Names) -> Result<Self, ExprError> {
        let term = Self::compile(expr, names)?;
        let help = match (kind, term.kind) {
            (wanted, found) if wanted == found => return Ok(term),
            (Kind::Bool, _) => "compare it with something, using `==` or `!=`",
            (Kind::Text, _) => "write a string in quotes",
            (Kind::Integer, Kind::Bool) => "write `if(condition, 1, 0)`",
            (Kind::Integer, _) => "a string can only be compared with another, by `==` or `!=`",
        };
        Err(ExprError::new(&expr.span, format!("expected {kind}, but this is {}", term.kind), help))
    }

    /// Its type.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its value, if it is a literal, a constant or arithmetic on them.
    pub fn as_constant(&self) -> Option<i64> {
        if let Node::Constant(value) = self.node { Some(value) } else { None }
    }

    /// The variable that it is, if it is no more than that.
    pub fn as_variable(&self) -> Option<usize> {
        if let Node::Variable(number) = self.node { Some(number) } else { None }
    }

    /// Whether it has a variable that is `wanted`.
    pub fn reads(&self, wanted: &impl Fn(usize) -> bool) -> bool {
        self.node.reads(wanted)
    }

    /// Its value, given that of each variable. It fails on overflow and on division by zero.
    #[inline]
    pub fn evaluate(&self, variable: &impl Fn(usize) -> i64) -> Result<i64, ExprError> {
        self.node.value(variable).map_err(|failed| failed.fault(variable))
    }
}

fn node(expr: &Expr, kind: Kind, names: &mut dyn Names) -> Result<Node, ExprError> {
    Ok(Term::compile_as(expr, kind, names)?.node)
}

fn binary(
    operator: Operator,
    [left, right]: &[Expr; 2],
    span: &Range<usize>,
    names: &mut dyn Names,
) -> Result<Term, ExprError> {
    let mut both = |kind| Ok([node(left, kind, names)?, node(right, kind, names)?]);
    let node = match operator {
        Operator::Calculate(Arithmetic::Divide) => {
            let help = "write `div(a, b)`, which leaves out the remainder";
            return Err(ExprError::new(
                span,
                "`/` may give a fraction, and a model has none",
                help,
            ));
        }
        Operator::Calculate(arithmetic) => {
            return Ok(calculate(Operation::Arithmetic(arithmetic), both(Kind::Integer)?, span));
        }
        Operator::And => {
            let [left, right] = both(Kind::Bool)?;
            Node::If(Box::new([left, right, Node::Constant(0)]))
        }
        Operator::Or => {
            let [left, right] = both(Kind::Bool)?;
            Node::If(Box::new([left, Node::Constant(1), right]))
        }
        Operator::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)) => {
            let (left, right) = (Term::compile(left, names)?, Term::compile(right, names)?);
            if left.kind != right.kind {
                let message = format!("cannot compare {} with {}", left.kind, right.kind);
                return Err(ExprError::new(span, message, "compare like with like"));
            }
            Node::Compare(comparison, Box::new([left.node, right.node]))
        }
        Operator::Compare(comparison) => Node::Compare(comparison, Box::new(both(Kind::Integer)?)),
    };
    Ok(Term { node, kind: Kind::Bool })
}

fn built_in(
    function: &str,
    arguments: &[Expr],
    span: &Range<usize>,
    names: &mut dyn Names,
) -> Result<Term, ExprError> {
    let mut integer = |expr| node(expr, Kind::Integer, names);
    let (operation, sides) = match (function, arguments) {
        ("abs", [a]) => (Operation::Distance, [integer(a)?, Node::Constant(0)]),
        ("div", [a, b]) => (Operation::Quotient, [integer(a)?, integer(b)?]),
        ("max", [a, b]) => (Operation::Greatest, [integer(a)?, integer(b)?]),
        ("min", [a, b]) => (Operation::Least, [integer(a)?, integer(b)?]),
        ("if", [condition, then, otherwise]) => {
            let condition = node(condition, Kind::Bool, names)?;
            let Term { node: then, kind } = Term::compile(then, names)?;
            let parts = [condition, then, node(otherwise, kind, names)?];
            return Ok(Term { node: Node::If(Box::new(parts)), kind });
        }
        _ => return Err(bad_call(function, span, names)),
    };
    Ok(calculate(operation, sides, span))
}

fn bad_call(function: &str, span: &Range<usize>, names: &dyn Names) -> ExprError {
    if let Some((_, count)) = FUNCTIONS.iter().find(|(name, _)| *name == function) {
        let message = format!("`{function}` takes {}", counted(count, "argument"));
        return ExprError::new(span, message, "separate arguments with commas");
    }
    let known = names.functions().into_iter().chain(FUNCTIONS.map(|(name, _)| name.to_owned()));
    ExprError::new(span, format!("unknown name `{function}`"), suggest(function, known))
}

/// Arithmetic on constants is done now, unless it fails: it may never be evaluated.
fn calculate(operation: Operation, sides: [Node; 2], span: &Range<usize>) -> Term {
    let node = if let [Node::Constant(left), Node::Constant(right)] = sides
        && let Some(value) = operation.apply(left, right)
    {
        Node::Constant(value)
    } else {
        Node::Calculate(Box::new(Calculation { operation, sides, span: span.clone() }))
    };
    Term { node, kind: Kind::Integer }
}

impl Node {
    fn reads(&self, wanted: &impl Fn(usize) -> bool) -> bool {
        let any = |nodes: &[Self]| nodes.iter().any(|node| node.reads(wanted));
        match self {
            Self::Constant(_) => false,
            Self::Variable(number) => wanted(*number),
            Self::Not(inner) => inner.reads(wanted),
            Self::If(parts) => any(&parts[..]),
            Self::Compare(_, sides) => any(&sides[..]),
            Self::Calculate(calculation) => any(&calculation.sides),
        }
    }

    /// The value, or the calculation that has none.
    fn value(&self, variable: &impl Fn(usize) -> i64) -> Result<i64, &Calculation> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Variable(number) => variable(*number),
            Self::Not(inner) => (inner.value(variable)? == 0).into(),
            Self::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                if condition.value(variable)? != 0 { then } else { otherwise }.value(variable)?
            }
            Self::Compare(comparison, sides) => {
                let order = sides[0].value(variable)?.cmp(&sides[1].value(variable)?);
                comparison.accepts(order).into()
            }
            Self::Calculate(calculation) => {
                let Calculation { operation, sides: [left, right], .. } = &**calculation;
                let result = operation.apply(left.value(variable)?, right.value(variable)?);
                result.ok_or(&**calculation)?
            }
        })
    }
}

impl Calculation {
    #[cold]
    fn fault(&self, variable: &impl Fn(usize) -> i64) -> ExprError {
        let divides = matches!(
            self.operation,
            Operation::Quotient | Operation::Arithmetic(Arithmetic::Remainder)
        );
        let message = match self.sides[1].value(variable) {
            Ok(0) if divides => "this divides by zero",
            _ => "the result does not fit in 64 bits",
        };
        ExprError::new(&self.span, message, "rule this case out with a guard")
    }
}

impl Operation {
    fn apply(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Arithmetic(arithmetic) => arithmetic.on_integers(left, right),
            Self::Quotient => left.checked_div_euclid(right),
            Self::Distance => left.abs_diff(right).try_into().ok(),
            Self::Least => Some(left.min(right)),
            Self::Greatest => Some(left.max(right)),
        }
    }
}
