//! Splits an expression into tokens, and parses those to an [`Expr`] by precedence climbing.
//!
//! Numbers may be written as `1_000`, `0.5` or `1e-3`. `!a == b` is refused as unclear, and must be
//! `!(a == b)` or `(!a) == b`.

use std::ops::Range;

use super::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use super::Comparison::{AtLeast, AtMost, Equal, Greater, Less, NotEqual};
use super::Operator::{And, Calculate, Compare, Or};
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
        let (token, span) = token_at(text, range.start)?;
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
        (self.token, self.span) = token_at(self.text, passed.end)?;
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

#[derive(Clone, Debug, PartialEq)]
enum Token {
    /// A literal or a name.
    Atom(ExprKind),
    Operator(Operator),
    Not,
    Open,
    Close,
    Comma,
    End,
}

/// A symbol comes before any that is a prefix of it.
const SYMBOLS: [(&str, Token); 19] = [
    ("||", Token::Operator(Or)),
    ("&&", Token::Operator(And)),
    ("===", Token::Operator(Compare(Equal))),
    ("!==", Token::Operator(Compare(NotEqual))),
    ("==", Token::Operator(Compare(Equal))),
    ("!=", Token::Operator(Compare(NotEqual))),
    ("<=", Token::Operator(Compare(AtMost))),
    (">=", Token::Operator(Compare(AtLeast))),
    ("<", Token::Operator(Compare(Less))),
    (">", Token::Operator(Compare(Greater))),
    ("+", Token::Operator(Calculate(Add))),
    ("-", Token::Operator(Calculate(Subtract))),
    ("*", Token::Operator(Calculate(Multiply))),
    ("/", Token::Operator(Calculate(Divide))),
    ("%", Token::Operator(Calculate(Remainder))),
    ("!", Token::Not),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

/// The first token of `text` at or after the byte `from`, with its span.
fn token_at(text: &str, from: usize) -> Result<(Token, Range<usize>), ExprError> {
    let rest = text[from..].trim_start();
    let start = text.len() - rest.len();
    let span = |length: usize| start..start + length;
    let (token, length) = match rest.chars().next() {
        None => (Token::End, 0),
        Some(quote @ ('"' | '\'')) => {
            let (string, _) = rest[1..].split_once(quote).ok_or_else(|| {
                let help = format!("end it with {quote}");
                ExprError::new(&span(rest.len()), "this string is not closed", help)
            })?;
            (Token::Atom(ExprKind::Text(string.to_owned())), string.len() + 2)
        }
        Some('0'..='9' | '.') => {
            let digits = &rest[..number_length(rest)];
            (Token::Atom(number(digits, &span(digits.len()))?), digits.len())
        }
        Some(first) if is_in_word(first) => {
            let length = word_length(rest);
            (word(&rest[..length]), length)
        }
        Some(first) => (SYMBOLS.into_iter().find(|(symbol, _)| rest.starts_with(symbol)))
            .map(|(symbol, token)| (token, symbol.len()))
            .ok_or_else(|| stray(first, &span(first.len_utf8())))?,
    };
    Ok((token, span(length)))
}

pub(crate) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_in_word(c)).unwrap_or(text.len())
}

/// A whole word, so that `5kW` is one bad number, and the sign of its exponent.
fn number_length(text: &str) -> usize {
    let length = word_length(text);
    match text[length..].strip_prefix(['+', '-']) {
        Some(exponent) if text[..length].ends_with(['e', 'E']) => {
            length + 1 + word_length(exponent)
        }
        _ => length,
    }
}

fn number(digits: &str, span: &Range<usize>) -> Result<ExprKind, ExprError> {
    let plain = digits.replace('_', "");
    let parsed = match plain.bytes().all(|byte| byte.is_ascii_digit()) {
        true => plain.parse().ok().map(ExprKind::Integer),
        false => plain.parse().ok().filter(|n: &f64| n.is_finite()).map(ExprKind::Number),
    };
    parsed.ok_or_else(|| {
        let help = "write a number that fits in 64 bits, with no unit, such as 12, 0.5 or 1e-3";
        ExprError::new(span, format!("cannot read `{digits}` as a number"), help)
    })
}

fn word(word: &str) -> Token {
    match word.to_ascii_lowercase().as_str() {
        "or" => Token::Operator(Or),
        "and" => Token::Operator(And),
        "not" => Token::Not,
        "_" => Token::Atom(ExprKind::Any),
        "true" => Token::Atom(ExprKind::Bool(true)),
        "false" => Token::Atom(ExprKind::Bool(false)),
        _ => Token::Atom(ExprKind::Name(word.to_owned())),
    }
}

fn stray(symbol: char, span: &Range<usize>) -> ExprError {
    let help = match symbol {
        '=' => "compare with `==`, `<=` or `>=`",
        '&' => "write `&&` or `and`",
        '|' => "write `||` or `or`",
        '“' | '”' | '‘' | '’' => "use straight quotes",
        _ => "the operators are == != < <= > >= + - * / % and or not",
    };
    ExprError::new(span, format!("`{symbol}` has no meaning in an expression"), help)
}
