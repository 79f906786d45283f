//! Expressions that have a value, for models: booleans, numbers and strings.

use std::fmt;
use std::ops::Range;

use gridwitness_sim_core::diagnostic::{counted, suggest};

use super::eval::{self, Operation};
use super::{Arithmetic, Comparison, Expr, ExprError, ExprKind, Operator};

/// The type of a [`Term`]. Each is held in an `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// 0 or 1.
    Bool,
    /// Itself.
    Integer,
    /// The bits of a double, which only [`Names::has_numbers`] allows.
    Number,
    /// The number that [`Names::text`] gave the string.
    Text,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "a boolean",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Text => "a string",
        })
    }
}

/// What the names, strings and functions of a [`Term`] mean.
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

    /// Whether there are doubles, and with them `/`.
    fn has_numbers(&self) -> bool {
        self.is_ecmascript()
    }

    /// Whether every number is a double, and `%` has the sign of its left side.
    fn is_ecmascript(&self) -> bool {
        false
    }
}

/// The built-in functions, and how many arguments each takes.
const FUNCTIONS: [(&str, usize); 5] = [("abs", 1), ("div", 2), ("if", 3), ("max", 2), ("min", 2)];

/// A well-typed expression whose names are bound.
///
/// It may call `abs(a)`, `min(a, b)`, `max(a, b)`, `if(condition, a, b)` and `div(a, b)`, the
/// quotient that goes with `%`. `and`, `or` and `if` evaluate only what they need.
#[derive(Clone, Debug)]
pub struct Term {
    node: Node,
    kind: Kind,
}

type Node = eval::Node<WordOp>;

/// An operation on words, which its node's types say how to read.
#[derive(Clone, Debug)]
enum WordOp {
    Compare(Comparison),
    /// With the span at which an overflow is reported.
    Calculate(Function, Range<usize>),
    /// The integer on the left as a double.
    Widen,
    OnDoubles(fn(f64, f64) -> f64),
    CompareDoubles(Comparison),
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Arithmetic(Arithmetic),
    Quotient,
    /// Of the left side alone, as is `Magnitude`.
    Negation,
    Magnitude,
    Least,
    Greatest,
}

impl Term {
    /// A value that is known now.
    pub fn constant(value: i64, kind: Kind) -> Self {
        Self { node: Node::Constant(value), kind }
    }

    fn double(number: f64) -> Self {
        Self::constant(bits(number), Kind::Number)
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
            &ExprKind::Integer(integer) if names.is_ecmascript() => Self::double(integer as f64),
            &ExprKind::Integer(integer) => Self::constant(integer, Kind::Integer),
            &ExprKind::Number(number) if names.has_numbers() => Self::double(number),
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
                calculate(Function::Negation, [inner, &zero(inner)], &expr.span, names)?
            }
            ExprKind::Binary(operator, sides) => binary(*operator, sides, &expr.span, names)?,
        })
    }

    /// Compiles an expression that must be of `kind`.
    pub fn compile_as(expr: &Expr, kind: Kind, names: &mut dyn Names) -> Result<Self, ExprError> {
        Ok(Self { node: Self::compile(expr, names)?.convert(kind, &expr.span)?, kind })
    }

    fn convert(self, kind: Kind, span: &Range<usize>) -> Result<Node, ExprError> {
        let help = match (kind, self.kind) {
            (wanted, found) if wanted == found => return Ok(self.node),
            (Kind::Number, Kind::Integer) => {
                return Ok(Node::Apply(WordOp::Widen, Box::new([self.node, Node::Constant(0)])));
            }
            (Kind::Bool, _) => "compare it with something, using `==` or `!=`",
            (Kind::Text, _) => "write a string in quotes",
            (_, Kind::Bool) => "write `if(condition, 1, 0)`",
            _ => "a string can only be compared with another, by `==` or `!=`",
        };
        Err(ExprError::new(span, format!("expected {kind}, but this is {}", self.kind), help))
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
        self.node.value(variable).map_err(|fault| *fault)
    }
}

fn node(expr: &Expr, kind: Kind, names: &mut dyn Names) -> Result<Node, ExprError> {
    Ok(Term::compile_as(expr, kind, names)?.node)
}

/// The right side of an operation that has none.
fn zero(beside: &Expr) -> Expr {
    Expr { kind: ExprKind::Integer(0), span: beside.span.clone() }
}

/// Compiles two sides to doubles if either is one, and else to the kind that `usual` picks for them.
fn pair(
    [left, right]: [&Expr; 2],
    names: &mut dyn Names,
    usual: impl FnOnce(Kind, Kind) -> Result<Kind, ExprError>,
) -> Result<([Node; 2], Kind), ExprError> {
    let (one, other) = (Term::compile(left, names)?, Term::compile(right, names)?);
    let kind = match [one.kind, other.kind].contains(&Kind::Number) {
        true => Kind::Number,
        false => usual(one.kind, other.kind)?,
    };
    Ok(([one.convert(kind, &left.span)?, other.convert(kind, &right.span)?], kind))
}

fn binary(
    operator: Operator,
    [left, right]: &[Expr; 2],
    span: &Range<usize>,
    names: &mut dyn Names,
) -> Result<Term, ExprError> {
    let mut both = |kind| Ok([node(left, kind, names)?, node(right, kind, names)?]);
    let node = match operator {
        Operator::Calculate(arithmetic) => {
            return calculate(Function::Arithmetic(arithmetic), [left, right], span, names);
        }
        Operator::And => Node::And(Box::new(both(Kind::Bool)?)),
        Operator::Or => Node::Or(Box::new(both(Kind::Bool)?)),
        Operator::Compare(comparison) => {
            let usual = |left, right| match comparison {
                Comparison::Equal | Comparison::NotEqual if left != right => {
                    let message = format!("cannot compare {left} with {right}");
                    Err(ExprError::new(span, message, "compare like with like"))
                }
                Comparison::Equal | Comparison::NotEqual => Ok(left),
                _ => Ok(Kind::Integer),
            };
            match pair([left, right], names, usual)? {
                (sides, Kind::Number) => {
                    Node::Apply(WordOp::CompareDoubles(comparison), Box::new(sides))
                }
                (sides, _) => Node::Apply(WordOp::Compare(comparison), Box::new(sides)),
            }
        }
    };
    Ok(Term { node, kind: Kind::Bool })
}

fn built_in(
    function: &str,
    arguments: &[Expr],
    span: &Range<usize>,
    names: &mut dyn Names,
) -> Result<Term, ExprError> {
    match (function, arguments) {
        ("abs", [a]) => calculate(Function::Magnitude, [a, &zero(a)], span, names),
        ("div", [a, b]) => calculate(Function::Quotient, [a, b], span, names),
        ("max", [a, b]) => calculate(Function::Greatest, [a, b], span, names),
        ("min", [a, b]) => calculate(Function::Least, [a, b], span, names),
        ("if", [condition, then, otherwise]) => {
            let condition = node(condition, Kind::Bool, names)?;
            let ([then, otherwise], kind) = pair([then, otherwise], names, |kind, _| Ok(kind))?;
            Ok(Term { node: Node::If(Box::new([condition, then, otherwise])), kind })
        }
        _ => Err(bad_call(function, span, names)),
    }
}

fn bad_call(function: &str, span: &Range<usize>, names: &dyn Names) -> ExprError {
    if let Some((_, count)) = FUNCTIONS.iter().find(|(name, _)| *name == function) {
        let message = format!("`{function}` takes {}", counted(count, "argument"));
        return ExprError::new(span, message, "separate arguments with commas");
    }
    let known = names.functions().into_iter().chain(FUNCTIONS.map(|(name, _)| name.to_owned()));
    ExprError::new(span, format!("unknown name `{function}`"), suggest(function, known))
}

fn calculate(
    operation: Function,
    sides: [&Expr; 2],
    span: &Range<usize>,
    names: &mut dyn Names,
) -> Result<Term, ExprError> {
    let usual = match operation {
        Function::Arithmetic(Arithmetic::Divide) if names.has_numbers() => Kind::Number,
        Function::Arithmetic(Arithmetic::Divide) => {
            let help = "write `div(a, b)`, which leaves out the remainder";
            return Err(ExprError::new(
                span,
                "`/` may give a fraction, and a model has none",
                help,
            ));
        }
        _ => Kind::Integer,
    };
    let (sides, kind) = pair(sides, names, |_, _| Ok(usual))?;
    let node = match kind {
        Kind::Number => Node::Apply(
            WordOp::OnDoubles(operation.on_doubles(names.is_ecmascript())),
            Box::new(sides),
        ),
        _ => Node::folded(WordOp::Calculate(operation, span.clone()), sides),
    };
    Ok(Term { node, kind })
}

/// Every NaN gets the same bits, so that equal states are equal words.
fn bits(number: f64) -> i64 {
    if number.is_nan() { f64::NAN } else { number }.to_bits() as i64
}

impl Operation for WordOp {
    type Value = i64;
    type Variable = usize;
    /// Boxed, so that a result fits in two registers.
    type Fault = Box<ExprError>;

    #[inline(always)]
    fn apply(&self, left: i64, right: i64) -> Result<i64, Self::Fault> {
        let double = |word: i64| f64::from_bits(word as u64);
        Ok(match self {
            Self::Compare(comparison) => comparison.accepts(left.cmp(&right)).into(),
            Self::Calculate(function, span) => {
                function.on_integers(left, right).ok_or_else(|| function.fault(right, span))?
            }
            Self::Widen => bits(left as f64),
            Self::OnDoubles(apply) => bits(apply(double(left), double(right))),
            Self::CompareDoubles(comparison) => {
                let order = double(left).partial_cmp(&double(right));
                let of_nan = *comparison == Comparison::NotEqual;
                order.map_or(of_nan, |order| comparison.accepts(order)).into()
            }
        })
    }

    #[inline(always)]
    fn is_true(value: i64) -> bool {
        value != 0
    }

    #[inline(always)]
    fn boolean(truth: bool) -> i64 {
        truth.into()
    }
}

impl Function {
    #[cold]
    fn fault(self, right: i64, span: &Range<usize>) -> Box<ExprError> {
        let message = match (self, right) {
            (Self::Quotient | Self::Arithmetic(Arithmetic::Remainder), 0) => "this divides by zero",
            _ => "the result does not fit in 64 bits",
        };
        Box::new(ExprError::new(span, message, "rule this case out with a guard"))
    }

    #[inline]
    fn on_integers(self, left: i64, right: i64) -> Option<i64> {
        match self {
            Self::Arithmetic(arithmetic) => arithmetic.on_integers(left, right),
            Self::Quotient => left.checked_div_euclid(right),
            Self::Negation => left.checked_neg(),
            Self::Magnitude => left.checked_abs(),
            Self::Least => Some(left.min(right)),
            Self::Greatest => Some(left.max(right)),
        }
    }

    /// As IEEE 754 has it, so none fails.
    fn on_doubles(self, is_ecmascript: bool) -> fn(f64, f64) -> f64 {
        match self {
            Self::Arithmetic(Arithmetic::Add) => |a, b| a + b,
            Self::Arithmetic(Arithmetic::Subtract) => |a, b| a - b,
            Self::Arithmetic(Arithmetic::Multiply) => |a, b| a * b,
            Self::Arithmetic(Arithmetic::Divide) => |a, b| a / b,
            Self::Arithmetic(Arithmetic::Remainder) if is_ecmascript => |a, b| a % b,
            Self::Arithmetic(Arithmetic::Remainder) => f64::rem_euclid,
            Self::Quotient => f64::div_euclid,
            Self::Negation => |a, _| -a,
            Self::Magnitude => |a, _| a.abs(),
            Self::Least => |a, b| if a.is_nan() || a < b { a } else { b },
            Self::Greatest => |a, b| if a.is_nan() || a > b { a } else { b },
        }
    }
}
