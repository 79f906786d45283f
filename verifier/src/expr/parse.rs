//! Parses tokens to an [`Expr`], by precedence climbing.

use std::ops::Range;

use super::lex::{self, Token};
use super::{Arithmetic, Expr, ExprError, ExprKind, Operator};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Whole,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Negation,
}

impl Precedence {
    fn of(operator: Operator) -> Self {
        match operator {
            Operator::Or => Self::Or,
            Operator::And => Self::And,
            Operator::Compare(_) => Self::Comparison,
            Operator::Calculate(Arithmetic::Add | Arithmetic::Subtract) => Self::Sum,
            Operator::Calculate(_) => Self::Product,
        }
    }
}

impl Expr {
    /// The deepest tree that is parsed, so that code may recurse over any [`Expr`].
    pub const MAX_DEPTH: usize = 128;

    /// Parses the whole of `text`.
    pub fn parse(text: &str) -> Result<Self, ExprError> {
        Self::parse_range(text, 0..text.len())
    }

    /// Parses a part of `text`. Spans count from the start of the whole.
    pub(crate) fn parse_range(text: &str, range: Range<usize>) -> Result<Self, ExprError> {
        let text = &text[..range.end];
        let (token, span) = lex::token(text, range.start)?;
        let mut parser = Parser { text, token, span };
        let (expr, _) = parser.expression(Precedence::Whole, 0)?;
        match parser.token {
            Token::End => Ok(expr),
            Token::Close => Err(parser.error("this `)` closes nothing", "remove it or add a `(`")),
            Token::Comma => Err(parser.error(
                "`,` has no meaning outside a function's brackets",
                "write numbers with a decimal point, and join conditions with `and`",
            )),
            _ => Err(parser.expected("an operator", "join conditions with `and` or `or`")),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// The next token and its span.
    token: Token,
    span: Range<usize>,
}

/// An expression and the height of its tree.
type Parsed = Result<(Expr, usize), ExprError>;

impl Parser<'_> {
    /// Reads operands joined by operators that bind more tightly than `outer`.
    fn expression(&mut self, outer: Precedence, depth: usize) -> Parsed {
        self.limit(depth)?;
        let (mut left, mut height) = self.operand(depth)?;
        let mut previous = Precedence::Whole;
        while let Token::Operator(operator) = self.token
            && let precedence = Precedence::of(operator)
            && precedence > outer
        {
            if precedence == Precedence::Comparison && previous == precedence {
                return Err(self.error("comparisons cannot be chained", "write `a < b and b < c`"));
            }
            self.advance()?;
            let (right, right_height) = self.expression(precedence, depth + 1)?;
            height = height.max(right_height) + 1;
            self.limit(depth + height)?;
            let span = left.span.start..right.span.end;
            left = Expr { kind: ExprKind::Binary(operator, Box::new([left, right])), span };
            previous = precedence;
        }
        Ok((left, height))
    }

    fn operand(&mut self, depth: usize) -> Parsed {
        match &self.token {
            Token::Atom(kind) => match (kind.clone(), self.advance()?) {
                (ExprKind::Name(name), span) if self.token == Token::Open => {
                    self.call(name, span.start, depth)
                }
                (kind, span) => Ok((Expr { kind, span }, 0)),
            },
            Token::Not if &self.text[self.span.clone()] == "!" => self.exclamation(depth),
            Token::Not => self.prefixed(ExprKind::Not, Precedence::Not, depth),
            Token::Operator(Operator::Calculate(Arithmetic::Subtract)) => {
                self.prefixed(ExprKind::Negate, Precedence::Negation, depth)
            }
            Token::Open => {
                let start = self.advance()?.start;
                let (inner, height) = self.expression(Precedence::Whole, depth + 1)?;
                if self.token != Token::Close {
                    return Err(self.expected("`)`", "close the bracket"));
                }
                Ok((Expr { span: start..self.advance()?.end, ..inner }, height))
            }
            _ => Err(self.expected("a value", "write a name, a number or a quoted string")),
        }
    }

    /// `!a == b` is `(!a) == b` in ECMAScript, but `not a == b` is `not (a == b)`, so it is refused.
    fn exclamation(&mut self, depth: usize) -> Parsed {
        let negation = self.prefixed(ExprKind::Not, Precedence::Negation, depth)?;
        match self.token {
            Token::Operator(operator) if Precedence::of(operator) > Precedence::Not => Err(self
                .error(
                    "it is unclear whether the `!` before this covers it",
                    "add brackets: `!(a == b)` or `(!a) == b`",
                )),
            _ => Ok(negation),
        }
    }

    /// Reads the bracketed arguments of the function `name`.
    fn call(&mut self, name: String, start: usize, depth: usize) -> Parsed {
        let (mut arguments, mut height) = (Vec::new(), 0);
        self.advance()?;
        while self.token != Token::Close {
            let (argument, argument_height) = self.expression(Precedence::Whole, depth + 1)?;
            arguments.push(argument);
            height = height.max(argument_height + 1);
            if self.token == Token::Comma {
                self.advance()?;
            } else if self.token != Token::Close {
                return Err(self.expected("`,` or `)`", "close the bracket"));
            }
        }
        let span = start..self.advance()?.end;
        Ok((Expr { kind: ExprKind::Call(name, arguments), span }, height))
    }

    fn prefixed(
        &mut self,
        kind: fn(Box<Expr>) -> ExprKind,
        precedence: Precedence,
        depth: usize,
    ) -> Parsed {
        let start = self.advance()?.start;
        let (inner, height) = self.expression(precedence, depth + 1)?;
        Ok((Expr { span: start..inner.span.end, kind: kind(Box::new(inner)) }, height + 1))
    }

    /// Passes the next token, and gives its span.
    fn advance(&mut self) -> Result<Range<usize>, ExprError> {
        let passed = self.span.clone();
        (self.token, self.span) = lex::token(self.text, passed.end)?;
        Ok(passed)
    }

    fn limit(&self, depth: usize) -> Result<(), ExprError> {
        if depth <= Expr::MAX_DEPTH {
            return Ok(());
        }
        let message = format!("this expression is more than {} operators deep", Expr::MAX_DEPTH);
        Err(self.error(message, "simplify it, or split it in two"))
    }

    fn expected(&self, what: &str, help: &str) -> ExprError {
        match &self.text[self.span.clone()] {
            "" => self.error(format!("expected {what}, but the expression ends"), help),
            found => self.error(format!("expected {what}, found `{found}`"), help),
        }
    }

    fn error(&self, message: impl Into<String>, help: &str) -> ExprError {
        ExprError::new(&self.span, message, help)
    }
}
