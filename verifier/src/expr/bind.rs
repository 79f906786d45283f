//! Binds the names of an [`Expr`] and checks its types.

use gridwitness_sim_core::Hosts;
use gridwitness_sim_core::diagnostic::suggest;
use gridwitness_sim_core::observe::{Field, FieldKind, FieldValue, Word};

use super::condition::{Domain, Node};
use super::{Arithmetic, Comparison, Expr, ExprError, ExprKind, Operator};

/// What the names and strings of an expression mean. An error is the remedy to show.
#[doc(hidden)]
pub trait Scope {
    /// The position of the variable `name` among the values, and how to read it.
    fn variable(&self, name: &str) -> Result<(usize, FieldKind), String>;

    /// The word that stands for the host `name`.
    fn host(&self, name: &str) -> Result<Word, String>;
}

/// The scope of a mapping's condition: the fields of one site.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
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
        FieldKind::Host => "a host".to_owned(),
        FieldKind::Label(names) => format!("a label ({})", names.join(", ")),
    }
}

type Typed = (Node, FieldKind);

/// Binds an expression that must be a boolean.
pub(super) fn boolean(expr: &Expr, scope: &dyn Scope) -> Result<Node, ExprError> {
    match value(expr, scope)? {
        (node, FieldKind::Bool) => Ok(node),
        (_, kind) => {
            let message = format!("expected a condition, but this is {}", describe(kind));
            Err(ExprError::new(&expr.span, message, "compare it with something, as in `n > 0`"))
        }
    }
}

fn numeric(expr: &Expr, scope: &dyn Scope) -> Result<Typed, ExprError> {
    match value(expr, scope)? {
        typed @ (_, FieldKind::Integer | FieldKind::Number) => Ok(typed),
        (_, kind) => {
            let message = format!("expected a number, but this is {}", describe(kind));
            Err(ExprError::new(&expr.span, message, "it can only be compared, with `==` or `!=`"))
        }
    }
}

fn constant<T: FieldValue>(value: T) -> Typed {
    (Node::Constant(value.word()), T::KIND)
}

fn value(expr: &Expr, scope: &dyn Scope) -> Result<Typed, ExprError> {
    Ok(match &expr.kind {
        &ExprKind::Bool(flag) => constant(flag),
        &ExprKind::Integer(integer) => constant(integer),
        &ExprKind::Number(number) => constant(number),
        ExprKind::Text(_) => {
            let help = "compare it with a host or a label, using `==` or `!=`";
            return Err(ExprError::new(&expr.span, "a string cannot be used here", help));
        }
        ExprKind::Name(name) => {
            let unknown = |help| ExprError::new(&expr.span, format!("unknown name `{name}`"), help);
            let (position, kind) = scope.variable(name).map_err(unknown)?;
            (Node::Variable(position), kind)
        }
        ExprKind::Any | ExprKind::Call(..) => {
            let message = "functions and `_` can only be used in a model";
            return Err(ExprError::new(&expr.span, message, "write names, values and operators"));
        }
        ExprKind::Not(inner) => (Node::Not(Box::new(boolean(inner, scope)?)), FieldKind::Bool),
        ExprKind::Negate(inner) => {
            calculate(Arithmetic::Subtract, [constant(0), numeric(inner, scope)?])
        }
        ExprKind::Binary(operator, sides) => binary(*operator, sides, scope)?,
    })
}

fn binary(operator: Operator, sides: &[Expr; 2], scope: &dyn Scope) -> Result<Typed, ExprError> {
    let [left, right] = sides;
    let booleans = || Ok(Box::new([boolean(left, scope)?, boolean(right, scope)?]));
    let numbers = || Ok([numeric(left, scope)?, numeric(right, scope)?]);
    let node = match operator {
        Operator::Calculate(arithmetic) => return Ok(calculate(arithmetic, numbers()?)),
        Operator::Or => Node::Or(booleans()?),
        Operator::And => Node::And(booleans()?),
        Operator::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual)) => {
            compare(comparison, alike(sides, scope)?)
        }
        Operator::Compare(comparison) => compare(comparison, numbers()?),
    };
    Ok((node, FieldKind::Bool))
}

/// Binds the two sides of an equality. A string becomes a word of the other side's kind.
fn alike([left, right]: &[Expr; 2], scope: &dyn Scope) -> Result<[Typed; 2], ExprError> {
    let (text, string, other) = match (&left.kind, &right.kind) {
        (ExprKind::Text(a), ExprKind::Text(b)) => return Ok([constant(a == b), constant(true)]),
        (ExprKind::Text(text), _) => (text, left, right),
        (_, ExprKind::Text(text)) => (text, right, left),
        _ => {
            let sides = [value(left, scope)?, value(right, scope)?];
            let kinds = [sides[0].1, sides[1].1];
            let is_numeric = |kind| matches!(kind, FieldKind::Integer | FieldKind::Number);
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
    let (node, kind) = value(other, scope)?;
    let word = match kind {
        FieldKind::Host => {
            scope.host(text).map_err(|help| (format!("unknown host `{text}`"), help))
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
    Ok([(node, kind), (Node::Constant(word), kind)])
}

fn compare(comparison: Comparison, sides: [Typed; 2]) -> Node {
    let domain = domain(&sides);
    Node::Compare(comparison, domain, convert(sides, domain))
}

fn calculate(arithmetic: Arithmetic, sides: [Typed; 2]) -> Typed {
    let domain = if arithmetic == Arithmetic::Divide { Domain::Numbers } else { domain(&sides) };
    let kind = if domain == Domain::Numbers { FieldKind::Number } else { FieldKind::Integer };
    (Node::Calculate(arithmetic, domain, convert(sides, domain)).folded(), kind)
}

fn domain(sides: &[Typed; 2]) -> Domain {
    let has_number = sides.iter().any(|(_, kind)| *kind == FieldKind::Number);
    if has_number { Domain::Numbers } else { Domain::Integers }
}

fn convert(sides: [Typed; 2], domain: Domain) -> Box<[Node; 2]> {
    Box::new(sides.map(|(node, kind)| match (kind, domain) {
        (FieldKind::Integer, Domain::Numbers) => Node::ToNumber(Box::new(node)).folded(),
        _ => node,
    }))
}
