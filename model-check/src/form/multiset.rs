//! Sums of tokens, such as `for i in Seat: if i != 2: think(i) + 2 * fork(i)`.

use gridwitness_sim_core::Diagnostic;
use gridwitness_verifier::expr::{Arithmetic, Expr, ExprKind, Operator};
use gridwitness_verifier::mapping::table::{self, Text};

use super::types::{Piece, integer};
use super::{check_name, texts};
use crate::Value;
use crate::net::{Net, Tokens};

/// The most passes that the `for`s of one sum may make together.
const MAX_PASSES: u64 = 100_000;
/// The most `for`s and `if`s before one sum.
const MAX_CLAUSES: usize = 16;

/// Tokens, with the name of their place or message.
pub(super) struct Summand {
    pub(super) name: Text,
    pub(super) tokens: Tokens,
}

/// Reads a sum, or a list of sums. Summands of weight zero are kept, so that their names are
/// checked whatever the constants say.
pub(super) fn read(net: &Net, value: Option<table::Value<'_>>) -> Result<Vec<Summand>, Diagnostic> {
    let mut summands = Vec::new();
    for text in texts(value)? {
        let (clauses, sum) = parse(net, Piece::of(&text))?;
        let mut expansion = Expansion { net, bound: Vec::new(), passes: 0, into: &mut summands };
        expansion.expand(&clauses, &sum)?;
    }
    Ok(summands)
}

enum Clause<'a> {
    For(Piece<'a>, Piece<'a>),
    If(Expr),
}

fn parse<'a>(net: &Net, mut rest: Piece<'a>) -> Result<(Vec<Clause<'a>>, Expr), Diagnostic> {
    let mut clauses = Vec::new();
    while let Some(clause) = rest.after("for").or(rest.after("if")) {
        let help = "write `for i in Type: place(i)`, `for i in 1..n: place(i)` or `if flag: place`";
        let malformed = |problem: &str| rest.error(net, problem).help(help);
        if clauses.len() == MAX_CLAUSES {
            return Err(malformed(&format!("a sum can have {MAX_CLAUSES} clauses before it")));
        }
        let (head, body) = clause.split(":").ok_or_else(|| malformed("this clause has no `:`"))?;
        clauses.push(if rest.after("if").is_some() {
            Clause::If(head.expression(net)?)
        } else {
            let (name, values) = head.split(" in ").ok_or_else(|| malformed("`in` is missing"))?;
            check_name(
                &net.source,
                &Text { text: name.text.to_owned(), span: name.span(net) },
                "an index",
            )?;
            Clause::For(name, values)
        });
        rest = body;
    }
    let sum = rest.expression(net).map_err(|error| match error.message().starts_with("`,`") {
        true => error.help("join tokens with `+`"),
        false => error,
    })?;
    Ok((clauses, sum))
}

struct Expansion<'a, 'text> {
    net: &'a Net,
    /// The index of each `for` under way, and its value.
    bound: Vec<(&'text str, Value)>,
    passes: u64,
    into: &'a mut Vec<Summand>,
}

impl<'text> Expansion<'_, 'text> {
    fn expand(&mut self, clauses: &[Clause<'text>], sum: &Expr) -> Result<(), Diagnostic> {
        let net = self.net;
        match clauses.split_first() {
            None => self.add(&self.substituted(sum), 1),
            Some((Clause::If(condition), rest)) => {
                match net.evaluate(&self.substituted(condition))? {
                    Value::Bool(true) => self.expand(rest, sum),
                    Value::Bool(false) => self.add(&self.substituted(sum), 0),
                    other => {
                        let problem = format!("expected a boolean, but this is {}", other.kind());
                        let error = net.source.error(condition.span.clone(), problem);
                        Err(error.help("compare it with something, using `==` or `!=`"))
                    }
                }
            }
            Some((Clause::For(index, range), rest)) => {
                let values = range.values(net)?;
                self.passes = self.passes.saturating_add(values.size().unwrap_or(u64::MAX));
                let values = values.values().filter(|_| self.passes <= MAX_PASSES);
                for value in values.ok_or_else(|| {
                    let problem = format!("this repeats the sum more than {MAX_PASSES} times");
                    range.error(net, problem).help("use a smaller range, such as `1..5`")
                })? {
                    self.bound.push((index.text, value));
                    self.expand(rest, sum)?;
                    self.bound.pop();
                }
                Ok(())
            }
        }
    }

    fn substituted(&self, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.rewrite(&mut |part| {
            if let ExprKind::Name(name) = &part.kind
                && let Some((_, value)) = self.bound.iter().rfind(|(index, _)| index == name)
            {
                part.kind = value.clone().into();
            }
        });
        expr
    }

    fn add(&mut self, sum: &Expr, weight: i64) -> Result<(), Diagnostic> {
        let source = &self.net.source;
        let (name, tuple) = match &sum.kind {
            ExprKind::Name(name) => (name, Vec::new()),
            ExprKind::Call(name, arguments) => (name, arguments.clone()),
            ExprKind::Binary(Operator::Calculate(Arithmetic::Add), sides) => {
                return sides.iter().try_for_each(|side| self.add(side, weight));
            }
            ExprKind::Binary(Operator::Calculate(Arithmetic::Multiply), sides) => {
                let [count, tokens] = &**sides;
                let copies = if weight == 0 { 0 } else { integer(self.net, count)? };
                let weight = weight.checked_mul(copies).filter(|&weight| weight >= 0);
                let weight = weight.ok_or_else(|| {
                    let problem = format!("there cannot be {copies} copies of these tokens");
                    source.error(count.span.clone(), problem).help("count from zero")
                })?;
                return self.add(tokens, weight);
            }
            _ => {
                let help = "write tokens like `place`, `place(a, b)` or `2 * place + other(a)`";
                return Err(source.error(sum.span.clone(), "this is not a token").help(help));
            }
        };
        let span = sum.span.clone();
        let name = Text { text: name.clone(), span: span.clone() };
        self.into.push(Summand { name, tokens: Tokens { weight, tuple, span } });
        Ok(())
    }
}
