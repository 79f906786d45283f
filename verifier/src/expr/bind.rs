//! Binds the names of an [`Expr`] and checks its types.
//!
//! A string that is compared with a site's host or label must name one that exists.

use gridwitness_sim_core::Hosts;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Field, FieldKind, FieldValue, Symbol, Word};

use super::condition::{Encoding, Node, NumberOp, Variable};
use super::value::Usage;
use super::{Arithmetic, Comparison, Expr, ExprError, ExprKind, Number, Operator};

/// What the names and strings of an expression mean. An error is the remedy to show.
pub trait Scope {
    /// The position of the variable `name` among the values, and how to read it.
    fn variable(&self, name: &str) -> Result<(usize, FieldKind), String>;

    /// The word that stands for the host `name`.
    fn host(&self, name: &str) -> Result<Word, String>;
}

/// The scope of a mapping's condition: the fields of one site.
#[derive(Clone, Copy, Debug)]
pub struct FieldScope<'a> {
    /// The variables, in the order of their values.
    pub fields: &'a [Field],
    /// The hosts that strings can name.
    pub hosts: &'a Hosts,
}

impl Scope for FieldScope<'_> {
    fn variable(&self, name: &str) -> Result<(usize, FieldKind), String> {
        if let Some(position) = self.fields.iter().position(|field| field.name == name) {
            return Ok((position, self.fields[position].kind));
        }
        let is_label =
            |field: &Field| matches!(field.kind, FieldKind::Label(names) if names.contains(&name));
        Err(match self.fields.iter().any(is_label) {
            true => format!("to mean the string, quote it: '{name}'"),
            false => suggest(name, self.fields.iter().map(|field| field.name)),
        })
    }

    fn host(&self, name: &str) -> Result<Word, String> {
        let host = self.hosts.find(name).map(|host| host.word());
        host.ok_or_else(|| format!("the hosts are {}", self.hosts.outline()))
    }
}

/// What a kind of value is called in a message.
pub(crate) fn describe(kind: FieldKind) -> String {
    match kind {
        FieldKind::Bool => "a boolean".to_owned(),
        FieldKind::Integer => "an integer".to_owned(),
        FieldKind::Number => "a number".to_owned(),
        FieldKind::Any => "a value".to_owned(),
        FieldKind::Host => "a host".to_owned(),
        FieldKind::Label(names) => format!("a label ({})", names.join(", ")),
    }
}

type Typed = (Node, FieldKind);

/// A scope in which every name is untyped, and has the position given for it.
struct Positions<F>(F);

impl<F: Fn(&str) -> usize> Scope for Positions<F> {
    fn variable(&self, name: &str) -> Result<(usize, FieldKind), String> {
        Ok((self.0(name), FieldKind::Any))
    }

    fn host(&self, _: &str) -> Result<Word, String> {
        Err("there are no hosts here".to_owned())
    }
}

/// The position of an untyped variable, if that is all that `node` is. Until its use says
/// otherwise, it is read as a number.
fn untyped(node: &Node) -> Option<usize> {
    match *node {
        Node::Variable(Variable(position, Encoding::Untyped(Usage::Number))) => Some(position),
        _ => None,
    }
}

/// The boolean that `usage` makes of the untyped variable at `position`.
fn test(position: usize, usage: Usage) -> Typed {
    (Node::Variable(Variable(position, Encoding::Untyped(usage))), FieldKind::Bool)
}

/// `typed`, where a boolean is wanted.
fn as_flag(typed: Typed) -> Typed {
    untyped(&typed.0).map_or(typed, |position| test(position, Usage::Flag))
}

pub(super) struct Binder<'a> {
    scope: &'a dyn Scope,
    /// Whether the values are [`Number`]s, which keep all their digits, and not a site's words.
    is_exact: bool,
}

impl<'a> Binder<'a> {
    pub(super) fn of_fields(scope: &'a dyn Scope) -> Self {
        Self { scope, is_exact: false }
    }

    /// Lets `bind` use a binder whose names are all untyped, each at the `position` given for it.
    pub(super) fn untyped<T>(
        position: impl Fn(&str) -> usize,
        bind: impl FnOnce(&Binder<'_>) -> T,
    ) -> T {
        bind(&Binder { scope: &Positions(position), is_exact: true })
    }

    /// Binds an expression that must be a boolean.
    pub(super) fn boolean(&self, expr: &Expr) -> Result<Node, ExprError> {
        match as_flag(self.value(expr)?) {
            (node, FieldKind::Bool) => Ok(node),
            (_, kind) => {
                let message = format!("expected a condition, but this is {}", describe(kind));
                Err(ExprError::new(&expr.span, message, "compare it with something, as in `n > 0`"))
            }
        }
    }

    /// Binds the value of a sample, whose arithmetic is exact and takes booleans too.
    pub(super) fn sample(&self, expr: &Expr) -> Result<Node, ExprError> {
        let calculate = |arithmetic, sides| Node::folded(NumberOp::Calculate(arithmetic), sides);
        Ok(match &expr.kind {
            &ExprKind::Integer(integer) => Node::Constant(Some(Number::Integer(integer))),
            &ExprKind::Number(number) => Node::Constant(Some(number.into())),
            ExprKind::Name(name) => match self.variable(name, expr, Encoding::Finite)? {
                (node, kind) if kind == FieldKind::Bool || is_numeric(kind) => node,
                (_, kind) => {
                    let message = format!("expected a number, but this is {}", describe(kind));
                    let help = "compare it with something, using `==`";
                    return Err(ExprError::new(&expr.span, message, help));
                }
            },
            ExprKind::Negate(inner) => {
                calculate(Arithmetic::Subtract, [self.integer(0).0, self.sample(inner)?])
            }
            ExprKind::Binary(Operator::Calculate(arithmetic), sides) => {
                calculate(*arithmetic, [self.sample(&sides[0])?, self.sample(&sides[1])?])
            }
            _ => self.boolean(expr)?,
        })
    }

    fn numeric(&self, expr: &Expr) -> Result<Typed, ExprError> {
        match self.value(expr)? {
            typed if is_numeric(typed.1) => Ok(typed),
            (_, kind) => {
                let message = format!("expected a number, but this is {}", describe(kind));
                Err(ExprError::new(
                    &expr.span,
                    message,
                    "it can only be compared, with `==` or `!=`",
                ))
            }
        }
    }

    fn value(&self, expr: &Expr) -> Result<Typed, ExprError> {
        Ok(match &expr.kind {
            &ExprKind::Bool(flag) => constant(flag),
            &ExprKind::Integer(integer) => self.integer(integer),
            &ExprKind::Number(number) => (Node::Constant(Some(number.into())), FieldKind::Number),
            ExprKind::Text(_) => {
                let help = "compare it with a name, using `==` or `!=`";
                return Err(ExprError::new(&expr.span, "a string cannot be used here", help));
            }
            ExprKind::Name(name) => self.variable(name, expr, Encoding::Double)?,
            ExprKind::Any | ExprKind::Call(..) => {
                let message = match &expr.kind {
                    ExprKind::Call(function, _) if function == super::PREVIOUS => {
                        "`previous` takes the name of one sample, in a property's braces"
                    }
                    _ => "functions and `_` can only be used in a model",
                };
                return Err(ExprError::new(
                    &expr.span,
                    message,
                    "write names, values and operators",
                ));
            }
            ExprKind::Not(inner) => (Node::Not(Box::new(self.boolean(inner)?)), FieldKind::Bool),
            ExprKind::Negate(inner) => {
                self.calculate(Arithmetic::Subtract, [self.integer(0), self.numeric(inner)?])
            }
            ExprKind::Binary(operator, sides) => self.binary(*operator, sides)?,
        })
    }

    /// Among a site's words, one integer has the bits of [`Word::ABSENT`].
    fn integer(&self, integer: i64) -> Typed {
        let is_present = self.is_exact || integer.word() != Word::ABSENT;
        (Node::Constant(is_present.then_some(Number::Integer(integer))), FieldKind::Integer)
    }

    fn variable(&self, name: &str, expr: &Expr, doubles: Encoding) -> Result<Typed, ExprError> {
        let unknown = |help| ExprError::new(&expr.span, format!("unknown name `{name}`"), help);
        let (position, kind) = self.scope.variable(name).map_err(unknown)?;
        let encoding = match kind {
            FieldKind::Number => doubles,
            FieldKind::Any => Encoding::Untyped(Usage::Number),
            _ => Encoding::Integer,
        };
        Ok((Node::Variable(Variable(position, encoding)), kind))
    }

    fn binary(&self, operator: Operator, sides: &[Expr; 2]) -> Result<Typed, ExprError> {
        let [left, right] = sides;
        let booleans = || Ok(Box::new([self.boolean(left)?, self.boolean(right)?]));
        let numbers = || Ok([self.numeric(left)?, self.numeric(right)?]);
        let node = match operator {
            Operator::Calculate(arithmetic) => return Ok(self.calculate(arithmetic, numbers()?)),
            Operator::Or => Node::Or(booleans()?),
            Operator::And => Node::And(booleans()?),
            Operator::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)) => {
                self.compare(comparison, self.alike(sides)?)
            }
            Operator::Compare(comparison) => self.compare(comparison, numbers()?),
        };
        Ok((node, FieldKind::Bool))
    }

    /// Binds the two sides of an equality. A string becomes a word of the other side's kind.
    fn alike(&self, [left, right]: &[Expr; 2]) -> Result<[Typed; 2], ExprError> {
        let (text, string, other) = match (&left.kind, &right.kind) {
            (ExprKind::Text(a), ExprKind::Text(b)) => {
                return Ok([constant(a == b), constant(true)]);
            }
            (ExprKind::Text(text), _) => (text, left, right),
            (_, ExprKind::Text(text)) => (text, right, left),
            _ => {
                let mut sides = [self.value(left)?, self.value(right)?];
                if let Some((one, other)) = untyped(&sides[0].0).zip(untyped(&sides[1].0)) {
                    return Ok([test(one, Usage::SameAs(other)), constant(true)]);
                }
                if sides.iter().any(|(_, kind)| *kind == FieldKind::Bool) {
                    sides = sides.map(as_flag);
                }
                let kinds = [sides[0].1, sides[1].1];
                if kinds[0] == kinds[1] || kinds.into_iter().all(is_numeric) {
                    return Ok(sides);
                }
                let [a, b] = kinds.map(describe);
                return Err(ExprError::new(
                    &(left.span.start..right.span.end),
                    format!("cannot compare {a} with {b}"),
                    "compare like with like; name a host or a label in quotes",
                ));
            }
        };
        let (node, kind) = self.value(other)?;
        if let Some(position) = untyped(&node) {
            return Ok([test(position, Usage::Is(Symbol::new(text).as_str())), constant(true)]);
        }
        let word = match kind {
            FieldKind::Host => {
                self.scope.host(text).map_err(|help| (format!("unknown host `{text}`"), help))
            }
            FieldKind::Label(names) => (names.iter().position(|name| name == text))
                .map(|position| position.word())
                .ok_or_else(|| (format!("unknown label `{text}`"), suggest(text, names))),
            _ => Err((
                format!("cannot compare {} with a string", describe(kind)),
                "remove the quotes".to_owned(),
            )),
        };
        let word = word.map_err(|(message, help)| ExprError::new(&string.span, message, help))?;
        Ok([(node, kind), (Node::Constant(Encoding::Integer.decode(word)), kind)])
    }

    fn compare(&self, comparison: Comparison, sides: [Typed; 2]) -> Node {
        let operation = match has_double(&sides) && !self.is_exact {
            true => NumberOp::CompareDoubles(comparison),
            false => NumberOp::Compare(comparison),
        };
        Node::folded(operation, sides.map(|(node, _)| node))
    }

    /// Arithmetic on constants is done now, so that `n > -1` is an interval too.
    fn calculate(&self, arithmetic: Arithmetic, sides: [Typed; 2]) -> Typed {
        let is_whole = arithmetic != Arithmetic::Divide && !has_double(&sides);
        let is_untyped = sides.iter().any(|(_, kind)| *kind == FieldKind::Any);
        let operation = match is_whole && !is_untyped && !self.is_exact {
            true => NumberOp::CalculateChecked(arithmetic),
            false => NumberOp::Calculate(arithmetic),
        };
        let kind = match (is_whole, is_untyped) {
            (true, false) => FieldKind::Integer,
            (true, true) => FieldKind::Any,
            (false, _) => FieldKind::Number,
        };
        (Node::folded(operation, sides.map(|(node, _)| node)), kind)
    }
}

fn constant(truth: bool) -> Typed {
    (Node::Constant(Some(truth.into())), FieldKind::Bool)
}

fn is_numeric(kind: FieldKind) -> bool {
    matches!(kind, FieldKind::Integer | FieldKind::Number | FieldKind::Any)
}

fn has_double(sides: &[Typed; 2]) -> bool {
    sides.iter().any(|(_, kind)| *kind == FieldKind::Number)
}
